/* What checking one recording found, before the operator's policy is applied to it. */
#ifndef PERFVET_RESULT_RESULT_H
#define PERFVET_RESULT_RESULT_H

#include <glib.h>
#include <perfvet/check.h>

#include "base/cleanup.h"
#include "base/origin.h"

#define RESULT_MAX_FINDINGS 2048
#define RESULT_MAX_IMAGES 12
#define RESULT_MAX_EVENTS 8
#define RESULT_MAX_SIDE_MAPS 1024
#define RESULT_MAX_PROCESSES 5
#define RESULT_MAX_WORKLOADS 100
/* A share that could not be told, which every sink leaves out. */
#define RESULT_NO_PERCENT (-1.0)

/*
 * Every string is owned by its structure and may be NULL unless it says otherwise. Strings can hold
 * any bytes that a recording held, so sinks escape them.
 */
struct example {
	uint32_t known; /* enum pv_location_field bits */
	uint32_t cpu;
	uint32_t pid;
	uint32_t trace_id;
	uint64_t offset;
	uint64_t idx;
	uint64_t address;
	char *part; /* the data.N file that `offset` is in */
	char *image;
	char *symbol;
	char *demangled; /* if `symbol` is mangled */
	char *detail;
};

struct finding {
	char *check; /* never NULL, nor are cause, message and remedy */
	char *cause;
	char *message;
	char *remedy;
	char *workload; /* NULL if it is about the file, or about the only workload */
	char *image;
	char *build_id;
	enum pv_severity severity;
	bool of_workload; /* even if that is the only one */
	uint64_t count;
	uint64_t total;
	size_t example_count;
	struct example examples[PV_MAX_EXAMPLES];
};

enum outcome {
	OUTCOME_NOT_APPLICABLE,
	OUTCOME_PASSED,
	OUTCOME_SKIPPED,
	/* The engine never gives these two: they depend on the operator's policy. */
	OUTCOME_FAILED,
	OUTCOME_DISABLED,
};

struct check_outcome {
	char *check; /* never NULL */
	enum outcome outcome;
	char *skip_reason;
	char *workload; /* that skipped it; NULL for the recording, which sums them up */
};

struct image_share {
	char *path; /* never NULL */
	char *build_id;
	char *file; /* that stood for it, or that was rejected if it is not `found` */
	double percent; /* of all code addresses seen */
	bool found;
	bool target; /* --binary or --target names it */
	uint64_t density_thousandths; /* 0 if it was not estimated */
	char *file_build_id; /* set only with a density, and if the recording has none */
};

struct event_summary {
	char *name; /* never NULL */
	char *call_graph; /* as perf record --call-graph names it; NULL if there is none */
	uint64_t samples;
	uint64_t frequency; /* at most one of these two is above 0 */
	uint64_t period;
};

struct process_share {
	uint32_t pid;
	char *name;
	double percent; /* of all samples */
};

/* What somebody owns, such as a service, under a name that is the same on every host. */
struct result_workload {
	char *name; /* never NULL */
	char *cgroup;
	char *program;
	uint64_t samples;
	double percent; /* of the samples that are not idle */
	uint64_t stacks;
	double rooted_percent; /* these four start as RESULT_NO_PERCENT */
	double whole_percent;
	double named_percent;
	double verified_percent;
};

/* A perf-PID.map that was found beside the recording, and belongs with it. */
struct side_map {
	uint32_t pid;
	uint64_t inode; /* of the file that was read */
	uint64_t version; /* see perf_map_version() */
	uint64_t run; /* see perf_map_run() */
};

enum result_state {
	RESULT_JUDGED,
	RESULT_UNSETTLED, /* it may still be growing, and was not judged */
	RESULT_NOT_A_RECORDING,
	RESULT_FAILED,
};

/* How far the file itself shows that it is whole, from worst to best. No check affects it. */
enum integrity {
	INTEGRITY_TRUNCATED,
	INTEGRITY_MALFORMED,
	INTEGRITY_NO_END_MARK, /* sound so far, but in pipe mode or a directory */
	INTEGRITY_WHOLE,
};

struct result {
	enum result_state state;
	enum integrity integrity;
	bool transient; /* it failed for a reason that may pass, such as a full disk */
	char *error; /* the cause, without the file's name, if it failed or is no recording */

	char *recording_id; /* 32 hexadecimal digits; NULL if the content was not read */
	uint64_t recorded_at_usec; /* since the epoch; 0 if unknown */
	char *origin[ORIGIN_FIELD_COUNT];

	uint64_t samples;
	uint64_t branch_entries;
	uint64_t trace_bytes;
	uint64_t instructions;
	double verified_percent;
	double compared_percent; /* the part of it that was held against the code */
	double build_id_only_percent; /* the part for which only the build-id is known to match */
	uint64_t spe_records;
	uint64_t duration_nsec; /* from the first sample to the last */
	uint64_t stacks; /* user call stacks */
	double rooted_percent; /* these five start as RESULT_NO_PERCENT */
	double whole_percent;
	double named_percent;
	double looked_up_percent; /* the judged ones that named_percent is a share of */
	double idle_percent; /* of all samples */
	/* If it has trace that nothing can decode, a sentence that says so. */
	char *undecoded_trace;
	char *record_options; /* of perf record, if recording again would help */
	char *next_step; /* lines: that command, and what only the user can do */

	uint64_t suppressed; /* findings that result_shortlist() left out for a suppression */
	GPtrArray *findings; /* struct finding */
	GPtrArray *outcomes; /* struct check_outcome: the job's checks, then workloads' skips */
	GPtrArray *images; /* struct image_share, busiest first */
	GPtrArray *events; /* struct event_summary, busiest first */
	GPtrArray *processes; /* struct process_share, busiest first */
	GPtrArray *workloads; /* struct result_workload, busiest first */
	bool several_workloads; /* though it may list only one */
	GPtrArray *side_maps; /* struct side_map */
};

struct result *result_new(void);
void result_free(struct result *result);
DEFINE_AUTO(result)

/* These append a zeroed element that the result owns. */
struct finding *result_add_finding(struct result *result);
struct check_outcome *result_add_outcome(struct result *result);
struct image_share *result_add_image(struct result *result);
struct event_summary *result_add_event(struct result *result);
struct process_share *result_add_process(struct result *result);
struct result_workload *result_add_workload(struct result *result);
struct side_map *result_add_side_map(struct result *result);

/* The name of the finding's workload, even if it is the only one; or NULL. */
const char *result_workload_of(const struct result *result, const struct finding *finding);

void result_fail(struct result *result, enum result_state state, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

#endif
