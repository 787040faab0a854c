/*
 * OpenCSD's full decoder, for what the walk does not model: AArch32, ETMv3, PTM, speculation, Q
 * elements and transactions. The tests on its output are ours, so every version finds the same.
 */
#ifndef PERFVET_CORESIGHT_FULL_DECODER_H
#define PERFVET_CORESIGHT_FULL_DECODER_H

#include "coresight/etm_source.h"

/*
 * Decodes the source's current fragment; trace before `from_index` is not judged. Marks the source
 * as undecodable if OpenCSD refuses its settings. Returns the negative errno of a failed read.
 */
int full_decode(struct etm_source *etm, uint32_t from_index, uint64_t source_bytes);

#endif
