#include "branches/verified_blocks.h"

#include <glib.h>

#define FEWEST_BITS 10
#define MOST_BITS 22
/* A look-up that has to try a second slot is a mispredicted branch, so the table stays sparse. */
#define SLOTS_PER_BLOCK 4

static struct verified_blocks table_of_size(unsigned bits)
{
	return (struct verified_blocks){ g_new0(uint64_t, (size_t)1 << bits), bits, 0 };
}

void verified_blocks_init(struct verified_blocks *verified)
{
	*verified = table_of_size(FEWEST_BITS);
}

void verified_blocks_done(struct verified_blocks *verified)
{
	g_free(verified->slots);
}

/* At its largest it forgets, and the blocks are judged again. */
static void make_room(struct verified_blocks *verified)
{
	struct verified_blocks roomier = table_of_size(MIN(verified->bits + 1, MOST_BITS));

	for (size_t i = 0; roomier.bits > verified->bits && i < (size_t)1 << verified->bits; i++) {
		if (verified->slots[i]) {
			*verified_blocks_slot(&roomier, verified->slots[i]) = verified->slots[i];
			roomier.count++;
		}
	}
	verified_blocks_done(verified);
	*verified = roomier;
}

void verified_blocks_add(struct verified_blocks *verified, uint64_t fingerprint)
{
	if (verified->count * SLOTS_PER_BLOCK >= (size_t)1 << verified->bits)
		make_room(verified);
	*verified_blocks_slot(verified, fingerprint) = fingerprint;
	verified->count++;
}
