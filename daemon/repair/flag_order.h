/* Decides whether a recording's branch flags were written in the wrong order, and which. */
#ifndef PERFVET_REPAIR_FLAG_ORDER_H
#define PERFVET_REPAIR_FLAG_ORDER_H

#include <glib.h>
#include <perfvet/sample.h>

#define FLAG_ORDERS (PV_FLAGS_BYTE_SWAPPED + 1)

struct flag_vote {
	GHashTable *options; /* the thresholds, as flag_options in struct repair_job */
	uint64_t words; /* other than 0 */
	uint64_t explained[FLAG_ORDERS]; /* invalid as stored, and valid in this order */
	uint64_t likelihood[FLAG_ORDERS]; /* summed over those */
};

void flag_vote_cast(struct flag_vote *vote, uint64_t flags, bool big_endian);

bool flag_vote_finds_fault(const struct flag_vote *vote);

/* PV_FLAGS_AS_STORED unless one other order clearly wins. */
enum pv_flag_order flag_vote_winner(const struct flag_vote *vote);

#endif
