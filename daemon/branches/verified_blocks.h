/* The blocks that are known to agree with the code. A profile repeats a few hot ones endlessly. */
#ifndef PERFVET_BRANCHES_VERIFIED_BLOCKS_H
#define PERFVET_BRANCHES_VERIFIED_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Stand for "no code leads up to it" and "into other code" in a block's shape. */
#define BLOCK_NO_LENGTH UINT32_MAX
#define BLOCK_FAR UINT32_C(0x80000001)

/*
 * The top bits of a fingerprint pick a bucket, which holds the low halves of its four newest. So
 * one block in a billion passes for another. The table stays small enough for the processor's
 * cache, since judging a block again costs less than a miss in a large table.
 */
struct verified_bucket {
	uint32_t tags __attribute__((vector_size(16)));
};

struct verified_blocks {
	struct verified_bucket *buckets;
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
	const uint64_t mixed = source * UINT64_C(0x9e3779b97f4a7c15) ^
			       (shape ^ shape >> 29) * UINT64_C(0xc2b2ae3d27d4eb4f);

	return (mixed ^ mixed >> 32) | 1;
}

static inline bool verified_blocks_hold(const struct verified_blocks *verified,
					uint64_t fingerprint)
{
	const __auto_type equal = verified->buckets[fingerprint >> (64 - verified->bits)].tags ==
				  (uint32_t)fingerprint;
	uint64_t halves[2];

	memcpy(halves, &equal, sizeof(halves));
	return halves[0] | halves[1];
}

static inline void verified_blocks_add(struct verified_blocks *verified, uint64_t fingerprint)
{
	struct verified_bucket *bucket;

	if (verified->additions_left-- == 0)
		verified_blocks_grow(verified);
	bucket = &verified->buckets[fingerprint >> (64 - verified->bits)];
	*bucket = (struct verified_bucket){ { (uint32_t)fingerprint, bucket->tags[0],
					      bucket->tags[1], bucket->tags[2] } };
}

#endif
