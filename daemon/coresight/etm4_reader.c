#include "coresight/etm4_reader.h"

struct etm4_reader *etm4_reader_new(struct flow_verifier *verifier, const struct trace_unit *unit)
{
	struct etm4_reader *reader = g_new0(struct etm4_reader, 1);

	etm_source_init(&reader->source, verifier, unit);
	reader->walk.source = &reader->source.flow;
	return reader;
}

void etm4_reader_free(struct etm4_reader *reader)
{
	if (!reader)
		return;

	source_done(&reader->source.flow);
	g_free(reader);
}

static void lose_sync(struct etm4_reader *reader)
{
	walk_gap(&reader->walk);
	source_stop_clock(&reader->source.flow);
	reader->state = ETM4_READER_NEEDS_SYNC;
	reader->has_context = false;
	reader->exception_pending = false;
}

void etm4_reader_begin(struct etm4_reader *reader, const struct fragment *fragment)
{
	lose_sync(reader);
	source_confirm(&reader->source.flow);
	etm_source_restart(&reader->source, fragment);
	reader->timestamps_valid = !reader->source.unit->timestamps_need_marker;
}

void etm4_reader_end(struct etm4_reader *reader)
{
	walk_gap(&reader->walk);
	if (reader->state != ETM4_READER_GAVE_UP)
		source_confirm(&reader->source.flow);
}

/* Damage can look like what the walk cannot follow, so the full decoder is left to confirm. */
static void give_up(struct etm4_reader *reader, uint32_t index)
{
	walk_gap(&reader->walk);
	reader->state = ETM4_READER_GAVE_UP;
	reader->gave_up_index = source_fragment_index(&reader->source.flow, index);
}

static void take_bad_packet(struct etm4_reader *reader, uint32_t index)
{
	lose_sync(reader);
	source_retract(&reader->source.flow);
	source_report(&reader->source.flow, PV_TRACE_BAD_PACKET, index);
}

static void take_context(struct etm4_reader *reader, uint32_t index,
			 const struct etm4_context *context)
{
	if (!context->aarch64) {
		give_up(reader, index);
		return;
	}
	reader->has_context = true;
	if (etm_source_set_context(&reader->source, context->has_vmid ? &context->vmid : NULL,
				   context->has_context_id ? &context->context_id : NULL,
				   context->exception_level))
		walk_change_process(&reader->walk);
}

static inline void take_address(struct etm4_reader *reader, uint32_t index, uint64_t address)
{
	if (reader->exception_pending)
		walk_exception(&reader->walk, index, address, reader->exception_is_at_target);
	else if (reader->has_context)
		walk_address(&reader->walk, index, address);
	reader->exception_pending = false;
}

static void take_packet(struct etm4_reader *reader, uint32_t index,
			const struct etm4_packet *packet)
{
	struct flow_source *source = &reader->source.flow;

	if (packet->context.updated)
		take_context(reader, index, &packet->context);

	switch (packet->class) {
	case PACKET_ADDRESS:
		if (reader->state == ETM4_READER_RUNNING)
			take_address(reader, index, packet->history.addresses[0]);
		break;
	case PACKET_SYNC:
		source->view.syncs++;
		walk_count_branches(&reader->walk);
		source_confirm(source);
		break;
	case PACKET_INFO:
		walk_forget_calls(&reader->walk);
		break;
	case PACKET_TRACE_ON:
		walk_gap(&reader->walk);
		source_stop_clock(source);
		break;
	case PACKET_EXCEPTION:
		reader->exception_pending = true;
		reader->exception_is_at_target = packet->exception_is_at_target;
		break;
	case PACKET_TIMESTAMP:
		if (reader->timestamps_valid)
			source_timestamp(source, index, packet->history.time);
		break;
	case PACKET_TIMESTAMP_MARKER:
		reader->timestamps_valid = true;
		break;
	case PACKET_OVERFLOW:
		source_report(source, PV_TRACE_OVERFLOW, index);
		lose_sync(reader);
		break;
	case PACKET_DISCARD:
		lose_sync(reader);
		break;
	case PACKET_INFO_IN_TRANSACTION:
	case PACKET_UNMODELLED:
		give_up(reader, index);
		break;
	case PACKET_BAD:
		take_bad_packet(reader, index);
		break;
	default:
		break;
	}
}

/* Returns the bytes used, or 0 if the packet is not whole. */
static size_t take_slowly(struct etm4_reader *reader, uint32_t index, const uint8_t *bytes,
			  size_t size)
{
	struct etm4_packet packet;

	if (bytes[0] >= ETM4_FIRST_ATOMS_HEADER) {
		/* An exception's address must come next. Before Trace Info, nothing counts. */
		if (reader->state == ETM4_READER_RUNNING)
			take_bad_packet(reader, index);
		return 1;
	}

	etm4_parse(reader->source.unit, &reader->history, bytes, &packet);
	if (packet.size > size)
		return 0;

	reader->history = packet.history;
	if (packet.class == PACKET_INFO || packet.class == PACKET_INFO_IN_TRANSACTION)
		reader->state = ETM4_READER_RUNNING;
	if (reader->state == ETM4_READER_RUNNING || packet.class == PACKET_SYNC)
		take_packet(reader, index, &packet);
	/* A sync point may start inside what looked like a packet. */
	return packet.class == PACKET_BAD ? 1 : packet.size;
}

/* Takes atoms and short addresses, which are nearly all packets. Returns where it stopped. */
static size_t take_common_packets(struct etm4_reader *reader, const uint8_t *bytes, size_t at,
				  size_t size)
{
	while (at < size) {
		unsigned packet_size = 1;

		if (bytes[at] >= ETM4_FIRST_ATOMS_HEADER) {
			const struct etm4_atoms *atoms =
				&etm4_atoms[bytes[at] - ETM4_FIRST_ATOMS_HEADER];

			reader->source.flow.view.branches += atoms->count;
			walk_atoms(&reader->walk, (uint32_t)at, atoms->bits, atoms->count);
		} else if (bytes[at] == ETM4_SHORT_ADDRESS_HEADER && size - at > 2) {
			etm4_history_push(&reader->history,
					  etm4_short_address(bytes + at, 2,
							     reader->history.addresses[0],
							     &packet_size));
			take_address(reader, (uint32_t)at, reader->history.addresses[0]);
		} else {
			break;
		}
		at += packet_size;
	}
	return at;
}

size_t etm4_reader_feed(struct etm4_reader *reader, const uint8_t *bytes, size_t size)
{
	size_t at = 0;

	while (reader->state != ETM4_READER_GAVE_UP) {
		size_t used;

		if (reader->state == ETM4_READER_NEEDS_SYNC) {
			const uint8_t *sync =
				memmem(bytes + at, size - at, etm4_sync, ETM4_SYNC_BYTES);
			const size_t next = sync ? (size_t)(sync - bytes)
						 : size - MIN(size - at, ETM4_SYNC_BYTES - 1);

			reader->source.flow.skipped_bytes += next - at;
			at = next;
			if (!sync)
				return at;
			reader->state = ETM4_READER_NEEDS_INFO;
		}
		if (reader->state == ETM4_READER_RUNNING && !reader->exception_pending)
			at = take_common_packets(reader, bytes, at, size);

		used = at < size ? take_slowly(reader, (uint32_t)at, bytes + at, size - at) : 0;
		if (!used)
			return at;
		at += used;
	}
	return size;
}
