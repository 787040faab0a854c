/* Encodes an execution of x86-64 code as the Intel PT packets that a processor would write. */
#ifndef PERFVET_BUILDER_IPT_H
#define PERFVET_BUILDER_IPT_H

#include "builder/execution.h"

#define IPT_CALL_DEPTH 64
#define IPT_MTC_SHIFT 3
#define IPT_TSC_PER_CRYSTAL_TICK 100

struct ipt_options {
	bool no_return_compression;
	bool long_tnt;
	bool deferred_tips;
	bool cycle_counts;
	bool no_tsc;
	bool no_mtc;
	bool early_fup; /* erratum BDM70: a PSB group has a FUP just before tracing starts */
	bool status_packets; /* now and then padding, a frequency change or a short transaction */
	uint32_t psb_period; /* in bytes; 0 means 2048 */
};

struct ipt {
	/* Tests set these freely. */
	uint64_t tsc; /* each instruction adds 1, unless it is 0 */
	struct execution *handler; /* the kernel's code, if that is traced too */
	GArray *log; /* if set, gets each struct step that was encoded */
	struct blob *out;

	/* The builder's own. */
	struct ipt_options options;
	struct dice dice;
	bool on;
	bool synced;
	uint64_t position; /* the next instruction, while tracing is on */
	uint64_t last_ip;
	uint64_t outcomes; /* not written yet, with the oldest highest */
	unsigned outcome_count;
	GArray *deferred; /* uint64_t targets that wait for those */
	size_t size_at_psb;
	uint64_t last_mtc_period;
	uint64_t calls[IPT_CALL_DEPTH];
	unsigned call_top;
	unsigned call_count;
};

struct ipt *ipt_new(const struct ipt_options *options);
void ipt_free(struct ipt *ipt);
DEFINE_AUTO(ipt)

void ipt_step(struct ipt *ipt, const struct step *step);
void ipt_run(struct ipt *ipt, struct execution *execution, size_t steps);

/* An interrupt takes execution out of what is traced. */
void ipt_stop(struct ipt *ipt);

/* The tracer is switched on again, and says what time it is. */
void ipt_restart(struct ipt *ipt);

/* The next `steps` are lost to an overflow. */
void ipt_overflow(struct ipt *ipt, struct execution *execution, size_t steps);

/* Has the next step start with a PSB. */
void ipt_want_psb(struct ipt *ipt);

/* Any bytes, in hexadecimal, after the outcomes that are waiting. */
void ipt_packets(struct ipt *ipt, const char *hex);

/* Stops, and takes what was written. */
struct blob *ipt_take(struct ipt *ipt);

#endif
