/* The recordings that make-recording can write. */
#ifndef PERFVET_BUILDER_SCENARIO_H
#define PERFVET_BUILDER_SCENARIO_H

#include "builder/framed.h"
#include "builder/tracing.h"

struct scene {
	const struct scenario *scenario;
	struct rec *rec;
	struct program *program; /* the same for every seed, so recordings can share a root */
	struct objfile file; /* saved under the root when the scenario ends */
	struct framed *framed; /* if a scenario sets it, it is freed after `file` is saved */
	struct execution execution;
	uint64_t size_bytes; /* to grow to; 0: small */
	const char *root; /* where a scenario saves any further files; or NULL */
	FILE *truth; /* if set, gets each traced instruction and branch */
};

struct scenario {
	const char *name;
	const char *summary;
	void (*write)(struct scene *scene);
	const char *image; /* NULL: the A64 program that most share */
	enum cpu_family family;
	bool killed;
	enum rec_flag_layout flag_layout;
	struct tracing_options tracing;
};

/* Each ends with an entry that has no name. */
extern const struct scenario sample_scenarios[];
extern const struct scenario host_scenarios[];
extern const struct scenario trace_scenarios[];
extern const struct scenario spe_scenarios[];
extern const struct scenario ipt_scenarios[];

/* Starts the program in a new process. */
void scene_exec(struct scene *scene);

#endif
