/* An OpenCSD decode tree: it takes frames apart, and passes each source's bytes to its decoder. */
#ifndef PERFVET_CORESIGHT_DECODE_TREE_H
#define PERFVET_CORESIGHT_DECODE_TREE_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "coresight/deformatter.h"
#include "coresight/units.h"

struct decode_tree {
	dcd_tree_handle_t handle;
	bool raw;
	uint32_t index; /* of the next byte, from the start of the fragment */
};

void decode_tree_init(struct decode_tree *tree, bool raw);
void decode_tree_done(struct decode_tree *tree);

/* `flags` are OpenCSD's for creating a decoder. False if it refuses the unit's registers. */
bool decode_tree_add(struct decode_tree *tree, const struct trace_unit *unit, int flags,
		     uint8_t *ret_channel);

/*
 * Only once it has a decoder. Framed trace must come in whole frames. What OpenCSD cannot parse is
 * stepped over. A big-endian host changes the bytes.
 */
void decode_tree_feed(struct decode_tree *tree, uint8_t *bytes, size_t size);

/* Ends a fragment, and leaves the tree ready for another. */
void decode_tree_finish(struct decode_tree *tree);

#endif
