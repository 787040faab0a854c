/* Seeded random numbers that are the same on every machine (SplitMix64). */
#ifndef PERFVET_BUILDER_DICE_H
#define PERFVET_BUILDER_DICE_H

#include <stdbool.h>
#include <stdint.h>

struct dice {
	uint64_t state;
};

/* From 0 to bound - 1. */
static inline uint32_t dice_below(struct dice *dice, uint32_t bound)
{
	uint64_t mixed = dice->state += UINT64_C(0x9e3779b97f4a7c15);

	mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
	return (uint32_t)(((mixed ^ mixed >> 31) >> 32) * bound >> 32);
}

static inline bool dice_percent(struct dice *dice, uint32_t percent)
{
	return dice_below(dice, 100) < percent;
}

#endif
