#include "intel_pt/timing.h"

#define TMA_CRYSTAL_BITS 16

void ipt_timing_tsc(struct ipt_timing *timing, uint64_t payload, uint64_t reference)
{
	const unsigned spare_bits = 64 - IPT_TSC_BITS;
	const int64_t distance = (int64_t)((payload - reference) << spare_bits) >> spare_bits;

	timing->tsc = reference ? reference + (uint64_t)distance : payload;
	timing->tied = false;
}

void ipt_timing_tma(struct ipt_timing *timing, const struct ipt_session *session, uint64_t payload)
{
	const unsigned crystal = payload & 0xffff;
	const unsigned fast_counter = payload >> 24 & 0x1ff;
	const unsigned shift = session->mtc_shift;

	timing->tied = timing->tsc && session->info[IPT_INFO_TSC_CTC_DENOMINATOR];
	timing->tsc_at_tie = timing->tsc - fast_counter;
	timing->crystal_ticks = 0;
	timing->ticks_into_period = crystal & ((1U << shift) - 1);
	timing->last_mtc = (uint8_t)(crystal >> shift);
	timing->known_mtc_bits = (uint8_t)((1U << (TMA_CRYSTAL_BITS - shift)) - 1);
}

bool ipt_timing_mtc(struct ipt_timing *timing, const struct ipt_session *session, uint8_t payload)
{
	const uint64_t periods = (uint8_t)(payload - timing->last_mtc) & timing->known_mtc_bits;

	if (!timing->tied || !periods)
		return false;

	timing->last_mtc = payload;
	timing->known_mtc_bits = UINT8_MAX;
	timing->crystal_ticks += periods << session->mtc_shift;
	timing->tsc = timing->tsc_at_tie + (timing->crystal_ticks - timing->ticks_into_period) *
						   session->info[IPT_INFO_TSC_CTC_NUMERATOR] /
						   session->info[IPT_INFO_TSC_CTC_DENOMINATOR];
	return true;
}
