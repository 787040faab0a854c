/* Ordering and binary search. */
#ifndef PERFVET_BASE_SEARCH_H
#define PERFVET_BASE_SEARCH_H

#include <stddef.h>
#include <stdint.h>

/* Negative, 0 or positive, as a function for sorting must answer. Chain keys with `?:`. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For sorting an array of uint64_t. */
static inline int compare_u64(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/*
 * Of the positions from 0 to `count`, those for which `holds` is true must come first. Gives how
 * many they are. `holds` is an expression in the variable that `position` names.
 */
#define PARTITION_POINT(position, count, holds)                            \
	({                                                                 \
		size_t low_ = 0;                                           \
                                                                           \
		for (size_t high_ = (count); low_ < high_;) {              \
			const size_t position = low_ + (high_ - low_) / 2; \
                                                                           \
			if (holds)                                         \
				low_ = (position) + 1;                     \
			else                                               \
				high_ = position;                          \
		}                                                          \
		low_;                                                      \
	})

#endif
