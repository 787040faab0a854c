#include "intel_pt/reader.h"

#include "base/each.h"
#include "intel_pt/flow_packets.h"

/* Counters of different cores are not exactly in step. perf tolerates as much. */
#define TSC_SLACK 0x10000
#define MAX_UNCONFIRMED_TSCS 4096
/* A tracer starts with a PSB, so only padding can come before the first one of a stream. */
#define MOST_LEADING_BYTES 64

struct unconfirmed_tsc {
	uint64_t value;
	uint32_t index;
	bool guest;
};

struct ipt_reader *ipt_reader_new(struct flow_verifier *verifier, const struct ipt_session *session,
				  const struct ipt_portion *first)
{
	const struct pv_trace_source view = { .format = PV_FORMAT_INTEL_PT,
					      .cpu = first->fragment.cpu,
					      .timestamps_on = session->timestamps_on,
					      .timestamp_bits = IPT_TSC_BITS };
	const struct flow_rules rules = { .isa = ISA_X86_64,
					  .return_stack = session->compresses_returns,
					  .silent_jumps = true };
	struct ipt_reader *reader = g_new0(struct ipt_reader, 1);

	reader->session = session;
	reader->in_opening_group = first->starts_batch;
	reader->walk.source = &reader->source;
	reader->unconfirmed_tscs = g_array_new(false, false, sizeof(struct unconfirmed_tsc));
	source_init(&reader->source, verifier, &view, &rules);
	source_restart(&reader->source, &first->fragment, PV_UNKNOWN_ID);
	reader->source.cpu_known = view.cpu != PV_UNKNOWN_ID;
	reader->source.most_bytes_to_sync =
		first->fragment.stream_offset || session->info[IPT_INFO_SNAPSHOTS]
			? session->most_bytes_to_psb
			: MOST_LEADING_BYTES;
	ipt_context_init(&reader->context, session, &reader->walk);
	return reader;
}

void ipt_reader_free(struct ipt_reader *reader)
{
	if (!reader)
		return;

	walk_gap(&reader->walk);
	source_done(&reader->source);
	g_array_unref(reader->unconfirmed_tscs);
	g_free(reader);
}

static void confirm_tscs(struct ipt_reader *reader)
{
	FOR_EACH_IN_ARRAY (const struct unconfirmed_tsc, tsc, reader->unconfirmed_tscs) {
		const uint64_t previous = reader->source.previous_time;
		const bool slipped = tsc->value && previous - tsc->value < TSC_SLACK;

		if (reader->in_opening_group)
			reader->source.previous_time = tsc->value;
		else
			source_timestamp(&reader->source, tsc->index,
					 slipped ? previous : tsc->value);
		if (tsc->guest)
			continue;
		if (!tsc->value || tsc->value + TSC_SLACK <= reader->last_host_tsc)
			ipt_context_break_clock(&reader->context);
		reader->last_host_tsc = tsc->value;
	}
	g_array_set_size(reader->unconfirmed_tscs, 0);
}

/* All that was found so far stands. It happened before the counter reached `tsc`. */
static void confirm(struct ipt_reader *reader, uint64_t tsc)
{
	confirm_tscs(reader);
	ipt_context_date(&reader->context, tsc);
	source_confirm(&reader->source);
	reader->source.most_bytes_to_sync = reader->session->most_bytes_to_psb;
	reader->may_have_hole = false;
	reader->context.dated = 0;
}

static void lose_sync(struct ipt_reader *reader)
{
	ipt_take_gap(reader);
	reader->sync = IPT_NEEDS_PSB;
}

/* The trace since the last sync point has proved damaged by the time of `index`. */
static void retract(struct ipt_reader *reader, uint32_t index)
{
	source_retract(&reader->source);
	if (reader->may_have_hole)
		reader->source.skipped_bytes +=
			reader->portion_position + index - reader->hole_position;
	reader->may_have_hole = false;
	reader->context.dated = 0;
	g_array_set_size(reader->unconfirmed_tscs, 0);
	if (!reader->in_opening_group)
		source_report(&reader->source, PV_TRACE_BAD_PACKET, index);
}

static void take_bad_packet(struct ipt_reader *reader, uint32_t index)
{
	lose_sync(reader);
	retract(reader, index);
}

/* Zeros parse as padding. They were a hole if the trace does not go on across them. */
static void retract_if_hole(struct ipt_reader *reader, uint32_t index)
{
	walk_count_branches(&reader->walk);
	if (reader->may_have_hole &&
	    (reader->source.unconfirmed->len || reader->source.ran_unmapped))
		retract(reader, index);
}

/* Returns how many there are. The driver pads too, but only while nothing is traced. */
static size_t take_zeros(struct ipt_reader *reader, uint32_t index, const uint8_t *bytes,
			 size_t size)
{
	const uint64_t position = reader->portion_position + index;
	size_t count = 0;
	bool too_many;

	while (count < size && bytes[count] == 0)
		count++;
	if (position != reader->zeros_end)
		reader->zeros_start = position;
	reader->zeros_end = position + count;
	too_many = reader->zeros_end - reader->zeros_start > reader->session->most_bytes_to_psb;
	if (!reader->may_have_hole && (!reader->off || too_many)) {
		reader->may_have_hole = true;
		reader->hole_position = reader->zeros_start;
	}
	if (too_many)
		take_bad_packet(reader, index + (uint32_t)count);
	return count;
}

static void leave_shared_group(struct ipt_reader *reader)
{
	if (!reader->in_opening_group && !reader->in_closing_group)
		return;

	confirm_tscs(reader);
	reader->finished = !reader->in_opening_group;
	reader->in_opening_group = false;
}

static void take_psb(struct ipt_reader *reader, uint32_t index)
{
	if (reader->sync == IPT_IN_PSB_GROUP) {
		take_bad_packet(reader, index);
		leave_shared_group(reader);
		if (reader->finished)
			return;
	}

	ipt_flush_atoms(reader);
	reader->sync = IPT_IN_PSB_GROUP;
	reader->source.view.syncs += !reader->in_opening_group;
	reader->may_be_interrupted |= reader->has_fup;
	reader->has_fup = false;
	reader->last_ip = 0;
	reader->item_size = 0;
	ipt_context_set_mode(&reader->context, false, reader->context.long_mode);
}

/*
 * A FUP in the group means that tracing is on. By erratum BDM70 there can be one while it is still
 * off, but the TIP.PGE that follows then starts the walk again.
 */
static void take_psb_end(struct ipt_reader *reader, uint32_t index)
{
	if (reader->has_fup)
		walk_to_position(&reader->walk, index, reader->fup_ip);
	walk_pause(&reader->walk);
	retract_if_hole(reader, index);
	confirm(reader, reader->timing.tsc);
	walk_forget_calls(&reader->walk);

	reader->sync = IPT_IN_SYNC;
	reader->off = !reader->has_fup;
	reader->next_fup = IPT_FUP_INTERRUPT;
	if (reader->has_fup)
		ipt_resume(reader, reader->fup_ip);
}

static void take_tsc(struct ipt_reader *reader, uint32_t index, uint64_t value)
{
	const struct unconfirmed_tsc tsc = { value, index, reader->context.guest };

	if (reader->unconfirmed_tscs->len == MAX_UNCONFIRMED_TSCS)
		confirm_tscs(reader);
	g_array_append_val(reader->unconfirmed_tscs, tsc);
	ipt_timing_tsc(&reader->timing, value, reader->portion->reference);
	if (value)
		ipt_context_set_time(&reader->context, reader->timing.tsc);
}

/* Erratum SKZ84: in some guests a TMA is corrupt, and one stray byte follows it. */
static bool is_stray_byte(const struct ipt_reader *reader, const uint8_t *bytes)
{
	const uint8_t *next = bytes + 1;

	if (bytes[0] == 0 || (reader->sync == IPT_IN_SYNC && !reader->off) ||
	    (bytes[0] == 2 && (bytes[1] == 0x03 || bytes[1] == 0x23)))
		return false;
	while (*next == 0 && next < bytes + 7)
		next++;
	return next[0] == 2 && (next[1] == 0x03 || next[1] == 0x23);
}

/* Returns the size of the TMA packet, with any stray byte after it. */
static unsigned take_tma(struct ipt_reader *reader, const uint8_t *bytes,
			 const struct ipt_packet *packet)
{
	const uint8_t after = bytes[packet->size];
	const bool stray = is_stray_byte(reader, bytes + packet->size);
	const bool one_byte_cyc = (after & 7) == 3;

	if (!stray || one_byte_cyc)
		ipt_timing_tma(&reader->timing, reader->session, packet->payload);
	return packet->size + (unsigned)stray;
}

static void take_overflow(struct ipt_reader *reader, uint32_t index)
{
	ipt_take_gap(reader);
	if (!reader->in_opening_group)
		source_report(&reader->source, PV_TRACE_OVERFLOW, index);
	reader->sync = IPT_IN_SYNC;
	/* MTC packets were dropped too, and perhaps a whole turn of their counter. */
	reader->timing.tied = false;
	/* By errata SKD010 and APL12, the FUP with the place to resume can be missing or false. */
	reader->next_fup = IPT_FUP_UNSURE;
}

static void take_mode(struct ipt_reader *reader, const struct ipt_packet *packet)
{
	if (packet->kind == IPT_MODE_TSX) {
		reader->next_fup = packet->payload & IPT_TSX_ABORT ? IPT_FUP_ABORT : IPT_FUP_STATUS;
		return;
	}
	/* With event trace, a change of the interrupt flag is a MODE.Exec with a FUP of its own. */
	reader->next_fup = IPT_FUP_UNSURE;
	ipt_context_set_mode(&reader->context, reader->context.guest,
			     packet->payload & IPT_EXEC_64_BIT);
}

static bool take_flow_packet(struct ipt_reader *reader, uint32_t index,
			     const struct ipt_packet *packet)
{
	if (packet->has_ip)
		reader->last_ip = packet->payload;
	if (reader->sync == IPT_IN_SYNC)
		return ipt_take_flow_packet(reader, index, packet);

	reader->has_fup = packet->has_ip;
	reader->fup_ip = packet->payload;
	return packet->kind == IPT_FUP;
}

/* Returns false if the packet cannot be where it is. */
static bool take_packet(struct ipt_reader *reader, uint32_t index, const struct ipt_packet *packet)
{
	switch (packet->kind) {
	case IPT_TNT ... IPT_FUP:
		return take_flow_packet(reader, index, packet);
	case IPT_PSB:
		take_psb(reader, index);
		break;
	case IPT_PSBEND:
		/* An overflow can swallow the start of a group. */
		if (reader->sync == IPT_IN_PSB_GROUP)
			take_psb_end(reader, index);
		break;
	case IPT_OVF:
		take_overflow(reader, index);
		break;
	case IPT_TRACE_STOP:
		ipt_take_gap(reader);
		break;
	case IPT_MODE_EXEC:
	case IPT_MODE_TSX:
		take_mode(reader, packet);
		break;
	case IPT_PIP:
		ipt_context_set_mode(&reader->context, packet->payload & IPT_PIP_GUEST,
				     reader->context.long_mode);
		break;
	case IPT_TSC:
		take_tsc(reader, index, packet->payload);
		break;
	case IPT_MTC:
		if (ipt_timing_mtc(&reader->timing, reader->session, (uint8_t)packet->payload))
			ipt_context_set_time(&reader->context, reader->timing.tsc);
		break;
	case IPT_CYC:
		/* One in four random bytes reads as one. */
		return !reader->session->cycle_counts_off;
	case IPT_BLOCK_BEGIN:
	case IPT_BLOCK_END:
	case IPT_STATUS:
	case IPT_EVENT:
		if (packet->kind <= IPT_BLOCK_END)
			reader->item_size = packet->count;
		if (packet->has_ip)
			reader->next_fup =
				packet->kind == IPT_EVENT ? IPT_FUP_UNSURE : IPT_FUP_STATUS;
		break;
	default:
		break;
	}
	return packet->kind != IPT_BAD;
}

/* Takes one packet of any kind, or skips to a PSB. Returns how many of the bytes it used. */
static size_t take_slowly(struct ipt_reader *reader, uint32_t index, const uint8_t *bytes,
			  size_t size)
{
	const struct ipt_packet packet = ipt_parse(bytes, reader->last_ip, reader->item_size);

	if (reader->sync == IPT_NEEDS_PSB && packet.kind != IPT_PSB) {
		const uint8_t *psb = ipt_find_psb(bytes, size);
		const size_t skipped = psb ? (size_t)(psb - bytes)
					   : MAX(size, IPT_PSB_BYTES) - (IPT_PSB_BYTES - 1);

		reader->source.skipped_bytes += skipped;
		return skipped;
	}
	if (size >= IPT_LONGEST_PACKET && ipt_is_long_padding(bytes))
		return take_zeros(reader, index, bytes, size);
	if (reader->portion->ends_in_gap && MAX(packet.size, bytes[0] == 2 ? 2U : 1U) > size)
		return size;
	if (packet.size <= size && packet.kind == IPT_TMA)
		return MIN(take_tma(reader, bytes, &packet), size);
	if (packet.size <= size && take_packet(reader, index, &packet))
		return packet.size;

	take_bad_packet(reader, index);
	reader->source.skipped_bytes++;
	return 1;
}

size_t ipt_reader_feed(struct ipt_reader *reader, uint32_t index, const uint8_t *bytes, size_t size,
		       bool last)
{
	/* No packet that starts before this runs past the end. */
	const size_t safe_size = size - MIN(size, IPT_LONGEST_PACKET);
	size_t used = 0;

	while (used < (last ? size : safe_size) && !reader->finished) {
		if (used < safe_size && !reader->in_closing_group)
			used += ipt_take_common_packets(reader, index + (uint32_t)used,
							bytes + used, safe_size - used);
		if (used < (last ? size : safe_size))
			used += take_slowly(reader, index + (uint32_t)used, bytes + used,
					    size - used);
		if (reader->sync != IPT_IN_PSB_GROUP)
			leave_shared_group(reader);
	}
	return used;
}

void ipt_reader_begin_portion(struct ipt_reader *reader, const struct ipt_portion *portion)
{
	reader->in_closing_group = reader->portion && portion->starts_batch;
	reader->portion_position += reader->portion ? reader->portion->fragment.bytes.size : 0;
	reader->portion = portion;
	reader->source.fragment = &portion->fragment;
	reader->atoms_index = 0;
}

void ipt_reader_end_portion(struct ipt_reader *reader)
{
	const uint32_t size = (uint32_t)reader->portion->fragment.bytes.size;

	/* Trace does not end in zeros while the tracer is on. */
	if (reader->portion->ends_in_gap && reader->may_have_hole && !reader->finished &&
	    reader->zeros_end == reader->portion_position + size)
		take_bad_packet(reader, size);
	confirm_tscs(reader);
	if (!reader->portion->ends_in_gap || reader->finished)
		return;

	lose_sync(reader);
	retract_if_hole(reader, size);
	confirm(reader, reader->portion->reference);
}
