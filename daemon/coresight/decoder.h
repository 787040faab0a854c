/*
 * OpenCSD's full decoder, for what the verifier does not model: AArch32, ETMv3, PTM, speculation, Q
 * elements and transactions. The tests on its output are ours, so every version finds the same.
 */
#ifndef PERFVET_CORESIGHT_DECODER_H
#define PERFVET_CORESIGHT_DECODER_H

#include "coresight/source.h"
#include "coresight/tree.h"

struct decoder;

/*
 * For the source's current fragment; trace before `from_index` is decoded but not judged. NULL if
 * OpenCSD cannot decode what the tracer was set to trace.
 */
struct decoder *decoder_new(struct source *source, uint32_t from_index);
void decoder_free(struct decoder *decoder);
DEFINE_AUTO(decoder)

struct tree *decoder_tree(struct decoder *decoder);

#endif
