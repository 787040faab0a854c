/* The part of the reader that takes TNT, TIP, TIP.PGE, TIP.PGD and FUP packets. */
#ifndef PERFVET_INTEL_PT_FLOW_PACKETS_H
#define PERFVET_INTEL_PT_FLOW_PACKETS_H

#include "intel_pt/packets.h"
#include "intel_pt/reader.h"

/* For any such packet outside a PSB group. Returns false if it cannot be where it is. */
bool ipt_take_flow_packet(struct ipt_reader *reader, uint32_t index,
			  const struct ipt_packet *packet);

/*
 * The fast path. Takes short TNTs, TIPs and padding that start in the first `size` bytes, until it
 * meets anything else. Returns the bytes used.
 */
size_t ipt_take_common_packets(struct ipt_reader *reader, uint32_t index, const uint8_t *bytes,
			       size_t size);

/* Gives the walk the atoms that are waiting, none of which can belong after a later target. */
void ipt_flush_atoms(struct ipt_reader *reader);

/* Packets are missing from here on. */
void ipt_take_gap(struct ipt_reader *reader);

void ipt_resume(struct ipt_reader *reader, uint64_t address);

#endif
