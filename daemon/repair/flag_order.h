/* Decides whether an event's branch flags were written in the wrong order, and which. */
#ifndef PERFVET_REPAIR_FLAG_ORDER_H
#define PERFVET_REPAIR_FLAG_ORDER_H

#include <perfvet/sample.h>

enum flag_order {
	FLAGS_AS_STORED,
	FLAGS_MIRRORED, /* the bit-fields of the other byte order */
	FLAGS_BYTE_SWAPPED,
	FLAG_ORDERS,
};

struct flag_vote {
	uint64_t words; /* other than 0 */
	uint64_t explained[FLAG_ORDERS]; /* invalid as stored, and valid in this order */
	uint64_t predicting[FLAG_ORDERS]; /* of those, with a prediction bit */
};

/* What `flags`, as a sample gives them, mean if they were written in that order. */
uint64_t flags_reordered(uint64_t flags, enum flag_order order, bool big_endian);

void flag_vote_cast(struct flag_vote *vote, uint64_t flags, bool big_endian);

/* FLAGS_AS_STORED unless one other order clearly wins. */
enum flag_order flag_vote_winner(const struct flag_vote *vote);

#endif
