/* The trace between two addresses that it states: a test that the code passes or fails. */
#ifndef PERFVET_FLOW_STRETCH_H
#define PERFVET_FLOW_STRETCH_H

#include <stddef.h>
#include <stdint.h>

#define STRETCH_MAX_ATOMS 1024

enum stretch_end {
	STRETCH_ENDS_OPEN, /* in a gap, or it was too long to keep */
	STRETCH_ENDS_AT_ADDRESS,
	STRETCH_ENDS_IN_EXCEPTION, /* `end` is where it returns to */
};

/* Addresses are link addresses of the code that it starts in. */
struct stretch {
	uint64_t start;
	uint64_t end;
	enum stretch_end ending;
	uint32_t atom_count;
	/* Oldest in bit 0; 1 for E. A stored stretch has only the words that it needs. */
	uint64_t atoms[STRETCH_MAX_ATOMS / 64];
};

static inline size_t stretch_bytes(const struct stretch *stretch)
{
	return offsetof(struct stretch, atoms) + (stretch->atom_count + 63) / 64 * sizeof(uint64_t);
}

#endif
