/* A result as a worker's answer. */
#ifndef PERFVET_WORKER_RESULT_CODEC_H
#define PERFVET_WORKER_RESULT_CODEC_H

#include <json.h>

#include "config/registry.h"
#include "result/result.h"

/* Long texts are cut. */
json_object *result_encode(const struct result *result);

/*
 * Trusts nothing and has no effects. What it gives keeps every promise of result.h, and names only
 * checks of the registry. Fails with -EBADMSG.
 */
int result_decode(json_object *answer, const struct registry *registry, struct result **ret,
		  char **ret_error);

#endif
