/* Checks from shared objects. Their code, constructors included, runs only in confined workers. */
#ifndef PERFVET_WORKER_PLUGIN_H
#define PERFVET_WORKER_PLUGIN_H

#include <json.h>

#include "config/registry.h"

/* For struct settings_source: has a worker load the plug-in, and registers what it describes. */
int plugin_describe(const char *path, struct registry *registry, char **ret_error);

/* The part of that which reads the worker's answer. It trusts nothing. */
int plugin_register(json_object *answer, const char *path, struct registry *registry,
		    char **ret_error);

/*
 * Inside a worker: loads the plug-in from `fd`, which it takes over, and appends to `checks` valid,
 * full-sized struct pv_check that the array is to g_free(). `path` must stay valid.
 */
int plugin_load(const char *path, int fd, GPtrArray *checks, char **ret_error);

#endif
