/* The blocks that are known to agree with the code. A profile repeats a few hot ones endlessly. */
#ifndef PERFVET_BRANCHES_VERIFIED_BLOCKS_H
#define PERFVET_BRANCHES_VERIFIED_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Stand for "no code leads up to it" and "into other code" in a block's shape. */
#define BLOCK_NO_LENGTH UINT32_MAX
#define BLOCK_FAR UINT32_C(0x80000001)

/*
 * Fingerprints, in buckets of two that forget their older one. The table stays small enough for the
 * processor's cache, since judging a block again costs less than a miss in a large one.
 */
struct verified_blocks {
	uint64_t (*buckets)[2];
	unsigned bits;
	size_t additions_left; /* before it grows */
};

void verified_blocks_init(struct verified_blocks *verified);
void verified_blocks_done(struct verified_blocks *verified);
void verified_blocks_grow(struct verified_blocks *verified);

/*
 * In terms that hold wherever the image is loaded. `source` is the image's number and the low half
 * of the link address; `shape` the length of the code before the branch, and its displacement.
 */
static inline uint64_t block_fingerprint(uint64_t source, uint64_t shape)
{
	return (source * UINT64_C(0x9e3779b97f4a7c15) ^
		(shape ^ shape >> 29) * UINT64_C(0xc2b2ae3d27d4eb4f)) *
		       2 +
	       1;
}

static inline bool verified_blocks_hold(const struct verified_blocks *verified,
					uint64_t fingerprint)
{
	const uint64_t *bucket = verified->buckets[fingerprint >> (64 - verified->bits)];

	return (bucket[0] == fingerprint) | (bucket[1] == fingerprint);
}

static inline void verified_blocks_add(struct verified_blocks *verified, uint64_t fingerprint)
{
	uint64_t *bucket;

	if (verified->additions_left-- == 0)
		verified_blocks_grow(verified);
	bucket = verified->buckets[fingerprint >> (64 - verified->bits)];
	bucket[1] = bucket[0];
	bucket[0] = fingerprint;
}

#endif
