/* Why samples get no function name, and what to do about it. */
#ifndef PERFVET_COMMON_UNNAMED_H
#define PERFVET_COMMON_UNNAMED_H

#include "common/check.h"

#define MOST_RUNTIMES 8

#define KEEP_THE_MAP "Then put perf-PID.map from /tmp beside the recording."

/* The samples that lack a name for one reason, in one image. */
struct unnamed_code {
	enum pv_naming naming;
	const struct pv_image *image; /* NULL for code made at run time */
	struct picked_samples samples;
	uint64_t by_callers; /* of those, the ones whose own function has a name */
	struct runtime_count {
		const struct pv_runtime *runtime;
		uint64_t samples;
	} runtimes[MOST_RUNTIMES];
	struct unnamed_code *next;
};

struct diagnosis {
	const char *cause;
	const char *reason; /* follows the word "because" */
	struct remedy remedy;
};

struct diagnosis diagnose_unnamed(struct pv_run *run, const struct unnamed_code *code);
struct diagnosis diagnose_jitdump(struct pv_run *run);

#endif
