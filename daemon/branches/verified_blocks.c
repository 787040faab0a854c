#include "branches/verified_blocks.h"

#include <glib.h>

#define FEWEST_BITS 10
#define MOST_BITS 15 /* 512 KiB */

static void allocate(struct verified_blocks *verified, unsigned bits)
{
	verified->buckets = g_malloc0_n((size_t)1 << bits, sizeof(*verified->buckets));
	verified->bits = bits;
	verified->additions_left = bits == MOST_BITS ? SIZE_MAX : (size_t)4 << bits;
}

void verified_blocks_init(struct verified_blocks *verified)
{
	allocate(verified, FEWEST_BITS);
}

void verified_blocks_done(struct verified_blocks *verified)
{
	g_free(verified->buckets);
}

/* It starts empty again, and the blocks are judged once more. */
void verified_blocks_grow(struct verified_blocks *verified)
{
	verified_blocks_done(verified);
	allocate(verified, MIN(verified->bits + 1, MOST_BITS));
}
