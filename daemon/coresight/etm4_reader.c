#include "coresight/etm4_reader.h"

#include "coresight/packets.h"

/* Of an exception's address: it is also the target of the branch before. */
#define ADDRESS_IS_TARGET 2

struct etm4_reader *etm4_reader_new(struct flow_verifier *verifier, const struct trace_unit *unit)
{
	struct etm4_reader *reader = g_new0(struct etm4_reader, 1);

	etm_source_init(&reader->source, verifier, unit);
	reader->walk.source = &reader->source.flow;
	return reader;
}

void etm4_reader_free(struct etm4_reader *reader)
{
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
	etm_source_restart(&reader->source, fragment);
	reader->timestamps_valid = !reader->source.unit->timestamps_need_marker;
}

void etm4_reader_end(struct etm4_reader *reader)
{
	walk_gap(&reader->walk);
	source_confirm(&reader->source.flow);
}

static void give_up(struct etm4_reader *reader, uint32_t index)
{
	etm4_reader_end(reader);
	reader->state = ETM4_READER_GAVE_UP;
	reader->gave_up_index = index;
}

static void take_bad_packet(struct etm4_reader *reader, uint32_t index,
			    const ocsd_etmv4_i_pkt *packet)
{
	lose_sync(reader);
	source_retract(&reader->source.flow);
	if (!packet_is_only_too_new(reader->source.unit, packet))
		source_report(&reader->source.flow, PV_TRACE_BAD_PACKET, index);
}

static void take_context(struct etm4_reader *reader, uint32_t index, const etmv4_context_t *context)
{
	const enum thread_field field = reader->source.unit->thread_field;
	const uint32_t *tid = field == THREAD_IN_VMID && context->updated_v ? &context->VMID
			      : field == THREAD_IN_CONTEXT_ID && context->updated_c
				      ? &context->ctxtID
				      : NULL;

	if (!context->updated)
		return;
	if (!context->SF) {
		give_up(reader, index);
		return;
	}
	reader->has_context = true;
	if (etm_source_set_context(&reader->source, tid, context->EL))
		walk_change_process(&reader->walk);
}

static void take_address(struct etm4_reader *reader, uint32_t index, uint64_t address)
{
	if (reader->exception_pending)
		walk_exception(&reader->walk, index, address, reader->exception_is_at_target);
	else if (reader->has_context)
		walk_address(&reader->walk, index, address);
	reader->exception_pending = false;
}

static void take_address_in_context(struct etm4_reader *reader, uint32_t index,
				    const ocsd_etmv4_i_pkt *packet)
{
	take_context(reader, index, &packet->context);
	if (reader->state == ETM4_READER_RUNNING)
		take_address(reader, index, packet->v_addr.val);
}

static void take_rare(struct etm4_reader *reader, uint32_t index, const ocsd_etmv4_i_pkt *packet)
{
	struct flow_source *source = &reader->source.flow;

	switch (packet_class(packet)) {
	case PACKET_SYNC:
		source->view.syncs++;
		source_confirm(source);
		break;
	case PACKET_INFO:
		walk_forget_calls(&reader->walk);
		if (packet->trace_info.bits.in_trans_state)
			give_up(reader, index);
		break;
	case PACKET_TRACE_ON:
		walk_gap(&reader->walk);
		source_stop_clock(source);
		break;
	case PACKET_CONTEXT:
		take_context(reader, index, &packet->context);
		break;
	case PACKET_EXCEPTION:
		reader->exception_pending = true;
		reader->exception_is_at_target =
			packet->exception_info.addr_interp == ADDRESS_IS_TARGET;
		break;
	case PACKET_TIMESTAMP:
		if (reader->timestamps_valid)
			source_timestamp(source, index, packet->ts.timestamp);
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
	case PACKET_UNMODELLED:
		give_up(reader, index);
		break;
	case PACKET_SPECULATION:
	case PACKET_BAD:
		take_bad_packet(reader, index, packet);
		break;
	default:
		break;
	}
}

static void find_sync(struct etm4_reader *reader, uint32_t index, const ocsd_etmv4_i_pkt *packet)
{
	if (reader->state == ETM4_READER_GAVE_UP)
		return;

	if (packet_class(packet) == PACKET_SYNC)
		reader->state = ETM4_READER_NEEDS_INFO;
	else if (packet_class(packet) == PACKET_INFO && reader->state == ETM4_READER_NEEDS_INFO)
		reader->state = ETM4_READER_RUNNING;
	else
		return;
	take_rare(reader, index, packet);
}

ocsd_datapath_resp_t etm4_reader_take(const void *context, ocsd_datapath_op_t operation,
				      ocsd_trc_index_t index, const void *untyped_packet)
{
	struct etm4_reader *reader = (struct etm4_reader *)context;
	const ocsd_etmv4_i_pkt *packet = untyped_packet;

	if (operation != OCSD_OP_DATA) {
		/* A barrier, which drivers write where trace was lost. */
		if (operation == OCSD_OP_RESET && reader->state != ETM4_READER_GAVE_UP)
			etm4_reader_begin(reader, reader->source.flow.fragment);
		return OCSD_RESP_CONT;
	}
	if (reader->state != ETM4_READER_RUNNING) {
		find_sync(reader, index, packet);
		return OCSD_RESP_CONT;
	}

	switch (packet_class(packet)) {
	case PACKET_ATOMS:
		if (reader->exception_pending) {
			take_bad_packet(reader, index, packet);
			break;
		}
		reader->source.flow.view.branches += packet->atom.num;
		walk_atoms(&reader->walk, index, packet->atom.En_bits, packet->atom.num);
		break;
	case PACKET_ADDRESS:
		take_address(reader, index, packet->v_addr.val);
		break;
	case PACKET_ADDRESS_IN_CONTEXT:
		take_address_in_context(reader, index, packet);
		break;
	default:
		take_rare(reader, index, packet);
	}
	return OCSD_RESP_CONT;
}
