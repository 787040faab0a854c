/*
 * An Arm SPE session in a recording: the event, its description, its clock and its records.
 *
 *	AUTO(spe) spe = spe_new(rec, .cpus = 2);
 *
 *	rec_map(rec, &file);
 *	spe_sample(spe, &execution, 1000);
 *	spe_flush(spe);
 */
#ifndef PERFVET_BUILDER_SPE_H
#define PERFVET_BUILDER_SPE_H

#include "builder/execution.h"

#define SPE_MAX_CPUS 8
#define SPE_PMU_TYPE 10
#define SPE_TICK_NSEC 40

/* Bits of the event's config. */
#define SPE_BRANCH_FILTER (UINT64_C(1) << 32)
#define SPE_LOAD_FILTER (UINT64_C(1) << 33)
#define SPE_DISCARD (UINT64_C(1) << 35)

/* The header and the payload of an Operation packet. */
enum spe_class {
	SPE_OTHER = 0x4800,
	SPE_LOAD = 0x4900,
	SPE_STORE = 0x4901,
	SPE_BRANCH = 0x4a00,
	SPE_CONDITIONAL = 0x4a01,
	SPE_INDIRECT = 0x4a02,
};

struct spe_options {
	uint32_t cpus;
	uint64_t config; /* further bits */
	uint64_t event_filter;
	uint64_t min_latency;
	bool header_v2;
	bool per_thread; /* its side-band records have no times */
	bool no_context;
	bool no_timestamps;
	bool previous_targets;
	bool latencies_first; /* the order of packets that some cores use, and wider Events */
	bool kernel; /* the event does not exclude it */
};

struct spe_operation {
	uint64_t pc; /* with the top bit set, it is at EL2 */
	enum spe_class class;
	uint64_t target;
	uint64_t previous_target;
	bool not_taken;
	bool speculated;
};

struct spe {
	/* Tests set these freely. Records belong to the recording's current CPU and thread. */
	struct blob *out[SPE_MAX_CPUS];
	uint64_t aux_flags; /* PERF_AUX_FLAG_* for the next flush */
	const uint64_t *stuck_ticks; /* if set, every timestamp has this value */
	FILE *truth; /* if set, gets the CPU and the PC of each record */

	/* The builder's own. */
	struct rec *rec;
	struct spe_options options;
	uint64_t aux_offsets[SPE_MAX_CPUS];
	uint64_t previous_target;
};

/* Adds the events and writes the first records, so any other events come before it. */
struct spe *spe_start(struct rec *rec, const struct spe_options *options);
#define spe_new(rec, ...) spe_start(rec, &(const struct spe_options){ __VA_ARGS__ })
void spe_free(struct spe *spe);
DEFINE_AUTO(spe)

void spe_add_record(struct spe *spe, const struct spe_operation *operation);
#define spe_record(spe, ...) spe_add_record(spe, &(const struct spe_operation){ __VA_ARGS__ })

/* Runs on, and writes `count` records of instructions that the dice pick and the filter keeps. */
void spe_sample(struct spe *spe, struct execution *execution, size_t count);

/* The current CPU switches to the process `pid`, which becomes the current one. */
void spe_switch(struct spe *spe, uint32_t pid);

/* Writes what each CPU holds as one run. */
void spe_flush(struct spe *spe);

#endif
