/* The blocks that are known to agree with the code. A profile repeats a few hot ones endlessly. */
#ifndef PERFVET_BRANCHES_VERIFIED_BLOCKS_H
#define PERFVET_BRANCHES_VERIFIED_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Stand for "no code leads up to it" and "into other code" in a block's shape. */
#define BLOCK_NO_LENGTH UINT32_MAX
#define BLOCK_FAR UINT32_C(0x80000001)

/* Fingerprints in an open table. GLib's takes several times as long, once per branch entry. */
struct verified_blocks {
	uint64_t *slots; /* 0: free */
	unsigned bits;
	size_t count;
};

void verified_blocks_init(struct verified_blocks *verified);
void verified_blocks_done(struct verified_blocks *verified);
void verified_blocks_add(struct verified_blocks *verified, uint64_t fingerprint);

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

static inline void verified_blocks_prefetch(const struct verified_blocks *verified,
					    uint64_t fingerprint)
{
	__builtin_prefetch(&verified->slots[fingerprint >> (64 - verified->bits)]);
}

/* The slot that has the fingerprint, or else the free one where it belongs. */
static inline uint64_t *verified_blocks_slot(const struct verified_blocks *verified,
					     uint64_t fingerprint)
{
	size_t at = fingerprint >> (64 - verified->bits);

	while (__builtin_expect(verified->slots[at] != fingerprint, 0) && verified->slots[at])
		at = (at + 1) & (((size_t)1 << verified->bits) - 1);
	return &verified->slots[at];
}

#endif
