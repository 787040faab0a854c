/* The rules that keep a file which is still arriving from being called damaged. */
#ifndef PERFVET_SPOOL_SETTLING_H
#define PERFVET_SPOOL_SETTLING_H

#include "input/input.h"
#include "spool/intake.h"
#include "verdict/verdict.h"

/* How sure we are that the file is whole. `input` is NULL if it could not be opened. */
enum arrival settling_arrival(const struct settings *settings, const struct waiting *waiting,
			      const struct input *input, uint64_t now_usec);

/* When to look again at a file that was not ready. */
uint64_t settling_next_look(const struct settings *settings, const struct waiting *waiting,
			    uint64_t now_usec);

/* Whether the name is one that uploaders rename when they are done, such as perf.data.part. */
bool settling_is_draft(const char *name);

/* Whether a verdict reached at this stage would also hold once the file has settled. */
bool settling_trusts(enum arrival arrival, const struct result *result,
		     const struct verdict *verdict, const struct sighting *sighting);

#endif
