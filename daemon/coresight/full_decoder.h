/*
 * OpenCSD's full decoder, for what the walk does not model: AArch32, ETMv3, PTM, speculation, Q
 * elements and transactions. The tests on its output are ours, so every version finds the same.
 */
#ifndef PERFVET_CORESIGHT_FULL_DECODER_H
#define PERFVET_CORESIGHT_FULL_DECODER_H

#include "coresight/decode_tree.h"
#include "coresight/etm_source.h"

struct full_decoder;

/*
 * For the source's current fragment; trace before `from_index` is decoded but not judged. NULL if
 * OpenCSD cannot decode what the tracer was set to trace.
 */
struct full_decoder *full_decoder_new(struct etm_source *etm, uint32_t from_index,
				      uint64_t source_bytes);
void full_decoder_free(struct full_decoder *decoder);
DEFINE_AUTO(full_decoder)

struct decode_tree *full_decoder_tree(struct full_decoder *decoder);

#endif
