#include "coresight/verifier.h"

#include "coresight/packets.h"

/* Of an exception's address: it is also the target of the branch before. */
#define ADDRESS_IS_TARGET 2

struct verifier *verifier_new(struct session *session, const struct trace_unit *unit)
{
	struct verifier *verifier = g_new0(struct verifier, 1);

	source_init(&verifier->source, session, unit);
	verifier->walk.source = &verifier->source;
	return verifier;
}

void verifier_free(struct verifier *verifier)
{
	source_done(&verifier->source);
	g_free(verifier);
}

static void lose_sync(struct verifier *verifier)
{
	walk_gap(&verifier->walk);
	source_stop_clock(&verifier->source);
	verifier->state = VERIFIER_NEEDS_SYNC;
	verifier->has_context = false;
	verifier->exception_pending = false;
}

void verifier_begin(struct verifier *verifier, const struct fragment *fragment)
{
	lose_sync(verifier);
	source_restart(&verifier->source, fragment);
	verifier->timestamps_valid = !verifier->source.unit->timestamps_need_marker;
}

void verifier_end(struct verifier *verifier)
{
	walk_gap(&verifier->walk);
	source_confirm(&verifier->source);
}

static void give_up(struct verifier *verifier, uint32_t index)
{
	verifier_end(verifier);
	verifier->state = VERIFIER_GAVE_UP;
	verifier->gave_up_index = index;
}

static void take_bad_packet(struct verifier *verifier, uint32_t index,
			    const ocsd_etmv4_i_pkt *packet)
{
	lose_sync(verifier);
	source_retract(&verifier->source);
	if (!packet_is_only_too_new(verifier->source.unit, packet))
		source_report(&verifier->source, PV_TRACE_BAD_PACKET, index);
}

static void take_context(struct verifier *verifier, uint32_t index, const etmv4_context_t *context)
{
	const enum thread_field field = verifier->source.unit->thread_field;
	const uint32_t *tid = field == THREAD_IN_VMID && context->updated_v ? &context->VMID
			      : field == THREAD_IN_CONTEXT_ID && context->updated_c
				      ? &context->ctxtID
				      : NULL;

	if (!context->updated)
		return;
	if (!context->SF) {
		give_up(verifier, index);
		return;
	}
	verifier->has_context = true;
	if (source_set_context(&verifier->source, tid, context->EL))
		walk_change_process(&verifier->walk);
}

static void take_address(struct verifier *verifier, uint32_t index, uint64_t address)
{
	if (verifier->exception_pending)
		walk_exception(&verifier->walk, index, address, verifier->exception_is_at_target);
	else if (verifier->has_context)
		walk_address(&verifier->walk, index, address);
	verifier->exception_pending = false;
}

static void take_address_in_context(struct verifier *verifier, uint32_t index,
				    const ocsd_etmv4_i_pkt *packet)
{
	take_context(verifier, index, &packet->context);
	if (verifier->state == VERIFIER_RUNNING)
		take_address(verifier, index, packet->v_addr.val);
}

static void take_rare(struct verifier *verifier, uint32_t index, const ocsd_etmv4_i_pkt *packet)
{
	struct source *source = &verifier->source;

	switch (packet_class(packet)) {
	case PACKET_SYNC:
		source->view.syncs++;
		source_confirm(source);
		break;
	case PACKET_INFO:
		walk_forget_calls(&verifier->walk);
		if (packet->trace_info.bits.in_trans_state)
			give_up(verifier, index);
		break;
	case PACKET_TRACE_ON:
		walk_gap(&verifier->walk);
		source_stop_clock(source);
		break;
	case PACKET_CONTEXT:
		take_context(verifier, index, &packet->context);
		break;
	case PACKET_EXCEPTION:
		verifier->exception_pending = true;
		verifier->exception_is_at_target =
			packet->exception_info.addr_interp == ADDRESS_IS_TARGET;
		break;
	case PACKET_TIMESTAMP:
		if (verifier->timestamps_valid)
			source_timestamp(source, index, packet->ts.timestamp);
		break;
	case PACKET_TIMESTAMP_MARKER:
		verifier->timestamps_valid = true;
		break;
	case PACKET_OVERFLOW:
		source_report(source, PV_TRACE_OVERFLOW, index);
		lose_sync(verifier);
		break;
	case PACKET_DISCARD:
		lose_sync(verifier);
		break;
	case PACKET_UNMODELLED:
		give_up(verifier, index);
		break;
	case PACKET_SPECULATION:
	case PACKET_BAD:
		take_bad_packet(verifier, index, packet);
		break;
	default:
		break;
	}
}

static void find_sync(struct verifier *verifier, uint32_t index, const ocsd_etmv4_i_pkt *packet)
{
	if (verifier->state == VERIFIER_GAVE_UP)
		return;

	if (packet_class(packet) == PACKET_SYNC)
		verifier->state = VERIFIER_NEEDS_INFO;
	else if (packet_class(packet) == PACKET_INFO && verifier->state == VERIFIER_NEEDS_INFO)
		verifier->state = VERIFIER_RUNNING;
	else
		return;
	take_rare(verifier, index, packet);
}

ocsd_datapath_resp_t verifier_take(const void *context, ocsd_datapath_op_t operation,
				   ocsd_trc_index_t index, const void *untyped_packet)
{
	struct verifier *verifier = (struct verifier *)context;
	const ocsd_etmv4_i_pkt *packet = untyped_packet;

	if (operation != OCSD_OP_DATA) {
		/* A barrier, which drivers write where trace was lost. */
		if (operation == OCSD_OP_RESET && verifier->state != VERIFIER_GAVE_UP)
			verifier_begin(verifier, verifier->source.fragment);
		return OCSD_RESP_CONT;
	}
	if (verifier->state != VERIFIER_RUNNING) {
		find_sync(verifier, index, packet);
		return OCSD_RESP_CONT;
	}

	switch (packet_class(packet)) {
	case PACKET_ATOMS:
		if (verifier->exception_pending) {
			take_bad_packet(verifier, index, packet);
			break;
		}
		verifier->source.view.branches += packet->atom.num;
		walk_atoms(&verifier->walk, index, packet->atom.En_bits, packet->atom.num);
		break;
	case PACKET_ADDRESS:
		take_address(verifier, index, packet->v_addr.val);
		break;
	case PACKET_ADDRESS_IN_CONTEXT:
		take_address_in_context(verifier, index, packet);
		break;
	default:
		take_rare(verifier, index, packet);
	}
	return OCSD_RESP_CONT;
}
