#include "intel_pt/flow_packets.h"

/* The walk is given many packets' atoms at once, which spares it a mispredicted loop for each. */
#define MOST_WAITING_ATOMS 63

void ipt_flush_atoms(struct ipt_reader *reader)
{
	if (reader->atoms.count)
		walk_atoms(&reader->walk, reader->atoms_index, reader->atoms.bits,
			   reader->atoms.count);
	reader->atoms = (struct atoms){ 0 };
}

static inline void add_atoms(struct ipt_reader *reader, uint32_t index, uint64_t bits,
			     unsigned count, unsigned capacity)
{
	struct atoms *atoms = &reader->atoms;

	if (G_UNLIKELY(atoms->count + count > MOST_WAITING_ATOMS))
		ipt_flush_atoms(reader);
	reader->atoms_index = index;
	reader->source.view.branches += count;
	atoms->bits |= bits << atoms->count;
	atoms->count += count;
	atoms->deferrable = count;
	atoms->flushed = count < capacity;
}

void ipt_take_gap(struct ipt_reader *reader)
{
	struct atoms *atoms = &reader->atoms;
	const unsigned certain = atoms->count - atoms->deferrable;

	/* The newest atoms may be waiting for a deferred TIP that was lost. */
	walk_atoms(&reader->walk, reader->atoms_index, atoms->bits, certain);
	*atoms = (struct atoms){ .bits = atoms->bits >> certain, .count = atoms->deferrable };
	reader->walk.lenient = true;
	ipt_flush_atoms(reader);
	reader->walk.lenient = false;

	walk_gap(&reader->walk);
	walk_lose_calls(&reader->walk);
	reader->off = reader->has_fup = reader->may_be_interrupted = false;
	reader->next_fup = IPT_FUP_INTERRUPT;
	reader->item_size = 0;
}

void ipt_resume(struct ipt_reader *reader, uint64_t address)
{
	if (reader->context.stale)
		ipt_context_apply(&reader->context);
	walk_resume(&reader->walk, address);
	reader->has_fup = false;
}

static inline void take_branch_target(struct ipt_reader *reader, uint32_t index, uint64_t target)
{
	reader->source.view.branches++;
	walk_to_indirect_branch(&reader->walk, index, &reader->atoms, target);
	if (G_UNLIKELY(reader->context.stale))
		ipt_context_apply(&reader->context);
	walk_to_target(&reader->walk, target);
}

static void take_tip(struct ipt_reader *reader, uint32_t index, const struct ipt_packet *packet)
{
	if (!packet->has_ip) {
		ipt_take_gap(reader);
	} else if (reader->has_fup) {
		ipt_resume(reader, packet->payload);
	} else {
		reader->walk.lenient = reader->may_be_interrupted;
		take_branch_target(reader, index, packet->payload);
		reader->walk.lenient = false;
		if (reader->may_be_interrupted)
			walk_lose_calls(&reader->walk);
	}
}

static void take_tip_pgd(struct ipt_reader *reader, uint32_t index, const struct ipt_packet *packet)
{
	ipt_flush_atoms(reader);
	if (reader->has_fup || reader->off) {
		walk_pause(&reader->walk);
	} else {
		/* By erratum SKL014, a jump out of an address filter may not give its target. */
		reader->walk.lenient = reader->may_be_interrupted ||
				       (reader->session->filtered && !packet->has_ip);
		reader->source.view.branches++;
		walk_leave(&reader->walk, index, packet->has_ip ? &packet->payload : NULL);
		reader->walk.lenient = false;
	}
	reader->has_fup = false;
	reader->off = true;
}

static void take_fup(struct ipt_reader *reader, uint32_t index, const struct ipt_packet *packet)
{
	const enum ipt_fup_role role = reader->next_fup;

	reader->next_fup = IPT_FUP_INTERRUPT;
	if (role == IPT_FUP_STATUS || reader->off || !packet->has_ip)
		return;

	ipt_flush_atoms(reader);
	reader->walk.lenient = role != IPT_FUP_INTERRUPT;
	walk_to_position(&reader->walk, index, packet->payload);
	reader->walk.lenient = false;
	reader->has_fup = true;
	reader->fup_ip = packet->payload;
	reader->may_be_interrupted = role == IPT_FUP_UNSURE;
	if (role == IPT_FUP_UNSURE)
		ipt_resume(reader, packet->payload);
}

bool ipt_take_flow_packet(struct ipt_reader *reader, uint32_t index,
			  const struct ipt_packet *packet)
{
	if (reader->off && (packet->kind == IPT_TNT || packet->kind == IPT_TIP))
		return false;

	switch (packet->kind) {
	case IPT_TNT:
		if (reader->has_fup)
			ipt_resume(reader, reader->fup_ip);
		add_atoms(reader, index, packet->payload, packet->count,
			  packet->size == 1 ? IPT_SHORT_TNT_ATOMS : IPT_LONG_TNT_ATOMS);
		break;
	case IPT_TIP:
		take_tip(reader, index, packet);
		break;
	case IPT_TIP_PGE:
		ipt_flush_atoms(reader);
		walk_pause(&reader->walk);
		reader->off = reader->has_fup = false;
		if (packet->has_ip)
			ipt_resume(reader, packet->payload);
		break;
	case IPT_TIP_PGD:
		take_tip_pgd(reader, index, packet);
		break;
	default:
		take_fup(reader, index, packet);
		return true;
	}
	reader->next_fup = IPT_FUP_INTERRUPT;
	reader->may_be_interrupted = false;
	reader->item_size = 0;
	return true;
}

/* Takes short TNT packets for as long as their atoms can wait, and returns how many. */
static inline size_t take_short_tnts(struct ipt_reader *reader, uint32_t index,
				     const uint8_t *bytes, size_t size)
{
	struct atoms *atoms = &reader->atoms;
	size_t used = 0;
	unsigned last;

	if (atoms->count + ipt_tnt_count(bytes[0] >> 1) > MOST_WAITING_ATOMS)
		ipt_flush_atoms(reader);

	uint64_t bits = atoms->bits;
	unsigned count = atoms->count;

	do {
		last = ipt_tnt_count(bytes[used] >> 1);
		bits |= (uint64_t)ipt_short_tnt_atoms(bytes[used], last) << count;
		count += last;
	} while (++used < size && ipt_is_short_tnt(bytes[used]) &&
		 count + IPT_SHORT_TNT_ATOMS <= MOST_WAITING_ATOMS);

	reader->atoms_index = index + (uint32_t)used - 1;
	reader->source.view.branches += count - atoms->count;
	*atoms = (struct atoms){ bits, count, last, last < IPT_SHORT_TNT_ATOMS };
	return used;
}

size_t ipt_take_common_packets(struct ipt_reader *reader, uint32_t index, const uint8_t *bytes,
			       size_t size)
{
	size_t used = 0;

	if (reader->sync != IPT_IN_SYNC || reader->off || reader->item_size || reader->has_fup ||
	    reader->may_be_interrupted || reader->next_fup != IPT_FUP_INTERRUPT)
		return 0;

	while (used < size) {
		const uint8_t first = bytes[used];
		struct ipt_packet tip;

		if (ipt_is_short_tnt(first)) {
			used += take_short_tnts(reader, index + (uint32_t)used, bytes + used,
						size - used);
		} else if (first == 0 && !ipt_is_long_padding(bytes + used)) {
			used++;
		} else if (ipt_is_tip(first) &&
			   (tip = ipt_parse_ip(IPT_TIP, bytes + used, reader->last_ip)).kind ==
				   IPT_TIP &&
			   tip.has_ip) {
			reader->last_ip = tip.payload;
			take_branch_target(reader, index + (uint32_t)used, tip.payload);
			used += tip.size;
		} else {
			break;
		}
	}
	return used;
}
