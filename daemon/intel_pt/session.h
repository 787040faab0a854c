/* How Intel PT was set up, and the side-band records that decoding it needs. */
#ifndef PERFVET_INTEL_PT_SESSION_H
#define PERFVET_INTEL_PT_SESSION_H

#include "trace/aux_buffers.h"
#include "trace/switches.h"

/* The words of AUXTRACE_INFO. Those that end in MASK pick bits of the event's `config`. */
enum ipt_info_word {
	IPT_INFO_PMU_TYPE,
	IPT_INFO_TIME_SHIFT,
	IPT_INFO_TIME_MULT,
	IPT_INFO_TIME_ZERO,
	IPT_INFO_TIME_IS_VALID,
	IPT_INFO_TSC_MASK,
	IPT_INFO_NORETCOMP_MASK,
	IPT_INFO_SWITCH_RECORDS,
	IPT_INFO_SNAPSHOTS,
	IPT_INFO_PER_CPU,
	IPT_INFO_MTC_MASK,
	IPT_INFO_MTC_PERIOD_MASK,
	IPT_INFO_TSC_CTC_NUMERATOR,
	IPT_INFO_TSC_CTC_DENOMINATOR,
	IPT_INFO_CYC_MASK,
	IPT_INFO_MAX_NON_TURBO_RATIO,
	IPT_INFO_FILTER_LENGTH,
	IPT_INFO_WORDS,
};

struct ipt_session {
	struct processes *processes;
	uint64_t info[IPT_INFO_WORDS]; /* 0 where an old perf wrote none */
	size_t info_words;
	struct switches switches;

	/* Sorted times, each a uint64_t. */
	GArray *poke_times;
	GArray *loss_times; /* of LOST records, which may hide a switch or a mapping */
	GArray *change_times; /* at which any code was mapped or poked */

	/* The rest is set by ipt_session_complete(). */
	const char *why_unfollowable; /* a sentence, if the settings rule out following the code */
	struct trace_clock clock; /* unknown unless its times can be compared with side-band */
	bool timestamps_on;
	bool cycle_counts_off;
	bool compresses_returns;
	bool filtered; /* an address filter may be in use */
	bool traces_user_code;
	bool system_wide;
	uint64_t most_bytes_to_psb; /* twice the period, which the processor overshoots */
	unsigned mtc_shift; /* MTC packets carry the crystal clock from this bit up */
};

/* The callbacks of struct trace_decoder, whose state is a struct ipt_session. */
void *ipt_session_new(struct processes *processes, uint64_t info_offset, struct cursor info,
		      uint32_t *ret_event_type);
void ipt_session_free(void *state);
int ipt_session_absorb(void *state, const struct record *record);
void ipt_session_complete(void *state, const struct aux_buffers *aux);

/* The first of the sorted `times` that is after `time`, or UINT64_MAX. */
uint64_t ipt_next_time(const GArray *times, uint64_t time);

#endif
