/* The legs that are known to agree with the code. A profile repeats a few hot ones endlessly. */
#ifndef PERFVET_BRANCHES_AGREED_H
#define PERFVET_BRANCHES_AGREED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Stand for "no code leads up to it" and "into other code" in a leg's shape. */
#define LEG_NO_LENGTH UINT32_MAX
#define LEG_FAR UINT32_C(0x80000001)

/* Fingerprints in an open table. GLib's takes several times as long, once per branch entry. */
struct agreed {
	uint64_t *slots; /* 0: free */
	unsigned bits;
	size_t count;
};

void agreed_init(struct agreed *agreed);
void agreed_done(struct agreed *agreed);
void agreed_add(struct agreed *agreed, uint64_t fingerprint);

/*
 * In terms that hold wherever the image is loaded. `source` is the image's number and the low half
 * of the link address; `shape` the length of the code before the branch, and its displacement.
 */
static inline uint64_t leg_fingerprint(uint64_t source, uint64_t shape)
{
	return (source * UINT64_C(0x9e3779b97f4a7c15) ^
		(shape ^ shape >> 29) * UINT64_C(0xc2b2ae3d27d4eb4f)) *
		       2 +
	       1;
}

static inline void agreed_prefetch(const struct agreed *agreed, uint64_t fingerprint)
{
	__builtin_prefetch(&agreed->slots[fingerprint >> (64 - agreed->bits)]);
}

/* The slot that has the fingerprint, or else the free one where it belongs. */
static inline uint64_t *agreed_slot(const struct agreed *agreed, uint64_t fingerprint)
{
	size_t at = fingerprint >> (64 - agreed->bits);

	while (__builtin_expect(agreed->slots[at] != fingerprint, 0) && agreed->slots[at])
		at = (at + 1) & (((size_t)1 << agreed->bits) - 1);
	return &agreed->slots[at];
}

#endif
