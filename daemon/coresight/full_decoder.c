#include "coresight/full_decoder.h"

#include "coresight/decode_tree.h"
#include "coresight/ranges.h"

/* Bad packets become fatal, which keeps OpenCSD 1.3.3 from crashing on an empty return stack. */
#define HALT_ON_BAD_PACKETS 0x200

/* Its walk through straight-line code has no bound but the bytes that it is given. */
#define MAX_BYTES_PER_PACKET (UINT64_C(4) << 20)

/* Its cache reads out of bounds if an address plus a length wraps. No code lies in the top page. */
#define LAST_CODE_ADDRESS (UINT64_MAX - 4096)

struct full_decoder {
	struct etm_source *etm;
	struct flow_source *source; /* that of `etm` */
	struct ranges ranges;
	uint32_t from_index;
	bool synced;
	bool saw_damage;
	uint64_t unseen_bytes; /* of the source, in no packet so far */
	uint64_t bytes_read;
	uint64_t uncounted_branches;
};

static void count_branches(struct full_decoder *decoder)
{
	const struct ranges *ranges = &decoder->ranges;

	if (ranges->located)
		source_count_branches(decoder->source, ranges->mapping, decoder->uncounted_branches,
				      ranges->has_code);
	if (!ranges->located || !ranges->has_code)
		decoder->source->lost_branches += decoder->uncounted_branches;
	decoder->source->unconfirmed_kernel |=
		ranges->located && ranges->kernel && decoder->uncounted_branches;
	decoder->uncounted_branches = 0;
}

static enum packet_class classify_etm3(const ocsd_etmv3_pkt *packet, unsigned *ret_branches)
{
	*ret_branches = packet->type == ETM3_PKT_P_HDR ? packet->atom.num
						       : packet->type == ETM3_PKT_BRANCH_ADDRESS;
	return packet->type == ETM3_PKT_A_SYNC	       ? PACKET_SYNC
	       : packet->type >= ETM3_PKT_BAD_SEQUENCE ? PACKET_BAD
						       : PACKET_IRRELEVANT;
}

static enum packet_class classify_ptm(const ocsd_ptm_pkt *packet, unsigned *ret_branches)
{
	*ret_branches = packet->type == PTM_PKT_ATOM ? packet->atom.num
						     : packet->type == PTM_PKT_BRANCH_ADDRESS;
	return packet->type == PTM_PKT_A_SYNC	      ? PACKET_SYNC
	       : packet->type >= PTM_PKT_BAD_SEQUENCE ? PACKET_BAD
						      : PACKET_IRRELEVANT;
}

static enum packet_class classify_etm4(const ocsd_etmv4_i_pkt *packet, unsigned *ret_branches)
{
	*ret_branches = 0;
	switch (packet->type) {
	case ETM4_PKT_I_ATOM_F6 ... ETM4_PKT_I_ATOM_F3:
		*ret_branches = packet->atom.num;
		return PACKET_IRRELEVANT;
	case ETM4_PKT_I_ASYNC:
		return PACKET_SYNC;
	case ETM4_PKT_I_OVERFLOW:
		return PACKET_OVERFLOW;
	case ETE_PKT_I_TRANS_ST:
	case ETE_PKT_I_TRANS_COMMIT:
	case ETE_PKT_I_TRANS_FAIL:
	case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
		return PACKET_UNMODELLED;
	case ETM4_PKT_I_BAD_SEQUENCE ... ETM4_PKT_I_RESERVED_CFG:
	case ETM4_PKT_I_NUM_DS_MKR ... ETM4_PKT_I_UNNUM_DS_MKR:
	case ETM4_PKT_I_COND_I_F2 ... ETM4_PKT_I_COND_I_F3:
		return PACKET_BAD;
	default:
		return PACKET_IRRELEVANT;
	}
}

/* What OpenCSD follows by itself is irrelevant here, but for its number of branches. */
static enum packet_class classify(const struct trace_unit *unit, const void *packet,
				  unsigned *ret_branches)
{
	if (unit_is_etm4(unit))
		return classify_etm4(packet, ret_branches);
	return unit->protocol == PROTOCOL_PTM ? classify_ptm(packet, ret_branches)
					      : classify_etm3(packet, ret_branches);
}

/* ETE's instrumentation packet, which OpenCSD before 1.4 calls bad. */
static bool is_only_too_new(const struct trace_unit *unit, const ocsd_etmv4_i_pkt *packet)
{
	return unit->protocol == PROTOCOL_ETE && packet->type >= ETM4_PKT_I_BAD_SEQUENCE &&
	       packet->err_hdr_val == 0x09;
}

/* Sees each packet before the decoder does. */
static void monitor(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
		    const void *packet, uint32_t size, const uint8_t *bytes)
{
	struct full_decoder *decoder = (struct full_decoder *)context;
	struct flow_source *source = decoder->source;
	enum packet_class class;
	unsigned branches;

	(void)bytes;
	count_branches(decoder);
	decoder->bytes_read = 0;
	if (operation == OCSD_OP_RESET) {
		decoder->synced = false;
		ranges_gap(&decoder->ranges);
		etm_source_restart(decoder->etm, source->fragment);
	}
	if (operation != OCSD_OP_DATA || !packet)
		return;

	decoder->unseen_bytes -= MIN(size, decoder->unseen_bytes);
	class = classify(decoder->etm->unit, packet, &branches);
	decoder->synced |= class == PACKET_SYNC;
	if (!decoder->synced && index >= decoder->from_index)
		source->skipped_bytes += size;
	if (!decoder->synced || index < decoder->from_index)
		return;

	source->view.branches += branches;
	decoder->uncounted_branches += branches;
	if (class == PACKET_SYNC) {
		source->view.syncs++;
		source_confirm(source);
	} else if (class == PACKET_OVERFLOW) {
		source_report(source, PV_TRACE_OVERFLOW, index);
	} else if (class == PACKET_BAD) {
		decoder->synced = false;
		ranges_gap(&decoder->ranges);
		source_retract(source);
		source->damaged = !is_only_too_new(decoder->etm->unit, packet);
		decoder->saw_damage |= source->damaged;
		if (source->damaged)
			source_report(source, PV_TRACE_BAD_PACKET, index);
	} else if (class == PACKET_UNMODELLED) {
		/* A source address makes ranges that skip branches, and no element says so. */
		decoder->ranges.suspended = true;
		decoder->ranges.suspended_index = index;
	}
}

static void take_context(struct full_decoder *decoder, const ocsd_pe_context *context)
{
	ranges_flush(&decoder->ranges);
	if (etm_source_set_context(decoder->etm, context->vmid_valid ? &context->vmid : NULL,
				   context->ctxt_id_valid ? &context->context_id : NULL,
				   context->el_valid ? (unsigned)context->exception_level : 0))
		decoder->ranges.expecting = false;
}

static ocsd_datapath_resp_t take_element(const void *context, ocsd_trc_index_t index,
					 uint8_t channel, const ocsd_generic_trace_elem *element)
{
	struct full_decoder *decoder = (struct full_decoder *)context;

	(void)channel;
	if (element->elem_type == OCSD_GEN_TRC_ELEM_PE_CONTEXT) {
		take_context(decoder, &element->context);
	} else if (index < decoder->from_index) {
		return OCSD_RESP_CONT;
	} else if (element->elem_type == OCSD_GEN_TRC_ELEM_TIMESTAMP) {
		source_timestamp(decoder->source, index, element->timestamp);
	} else {
		ranges_take(&decoder->ranges, index, element);
	}
	return OCSD_RESP_CONT;
}

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint8_t channel, uint32_t wanted, uint8_t *ret_bytes)
{
	struct full_decoder *decoder = (struct full_decoder *)context;
	const struct address_range *addresses =
		&source_range_at(decoder->source, address)->addresses;
	size_t size;

	(void)space;
	(void)channel;
	if (!addresses->has_code || decoder->bytes_read > MAX_BYTES_PER_PACKET)
		return 0;

	const bool a64 = addresses->window.image->file->isa == ISA_A64 && address % 4 == 0;

	/*
	 * OpenCSD loads opcodes in the host's byte order. Thumb ones can start at every second
	 * byte, so those that need swapping go one at a time.
	 */
	if (G_BYTE_ORDER == G_BIG_ENDIAN && !a64)
		wanted = MIN(wanted, 4);

	size = code_read(&addresses->window, address, decoder->source->time_span,
			 MIN(wanted, addresses->size - (address - addresses->start)), ret_bytes);
	decoder->bytes_read += size;

	for (size_t at = 0; at + 4 <= size; at += 4) {
		const uint32_t opcode = load_u32(ret_bytes + at, false);
		const uint32_t known = a64 ? a64_oldest_equivalent(opcode) : opcode;

		/* Ending the code here is the one way to make every version stop. */
		if (a64 && a64_is_undefined(opcode))
			return (uint32_t)at;
		memcpy(ret_bytes + at, &known, sizeof(known));
	}
	return (uint32_t)size;
}

static bool attach(struct full_decoder *decoder, struct decode_tree *tree)
{
	const struct trace_unit *unit = decoder->etm->unit;
	const int flags =
		OCSD_CREATE_FLG_FULL_DECODER | (unit_is_etm4(unit) ? HALT_ON_BAD_PACKETS : 0);
	uint8_t channel;

	return decode_tree_add(tree, unit, flags, &channel) &&
	       ocsd_dt_set_gen_elem_outfn(tree->handle, take_element, decoder) == OCSD_OK &&
	       ocsd_dt_attach_packet_callback(tree->handle, channel, OCSD_C_API_CB_PKT_MON,
					      (void *)monitor, decoder) == OCSD_OK &&
	       ocsd_dt_add_callback_trcid_mem_acc(tree->handle, 0, LAST_CODE_ADDRESS,
						  OCSD_MEM_SPACE_ANY, read_code,
						  decoder) == OCSD_OK;
}

static int feed(struct decode_tree *tree, const struct fragment *fragment)
{
	uint8_t chunk[DEFORMATTER_CHUNK_BYTES];

	for (uint64_t offset = 0; offset < fragment->bytes.size; offset += sizeof(chunk)) {
		const int size = deformatter_read_chunk(fragment, offset, chunk);

		if (size < 0)
			return size;
		decode_tree_feed(tree, chunk, (size_t)size);
	}
	decode_tree_finish(tree);
	return 0;
}

int full_decode(struct etm_source *etm, uint32_t from_index, uint64_t source_bytes)
{
	struct flow_source *source = &etm->flow;
	struct full_decoder decoder = { .etm = etm,
					.source = source,
					.ranges = { .source = source, .unit = etm->unit },
					.from_index = from_index,
					.unseen_bytes = source_bytes };
	/* A tree of its own: OpenCSD 1.3.3 caches code by address alone, whoever's it is. */
	struct decode_tree tree;
	int r = 0;

	decode_tree_init(&tree, source->fragment->raw);
	etm_source_restart(etm, source->fragment);
	if (attach(&decoder, &tree))
		r = feed(&tree, source->fragment);
	else
		source->view.undecodable = true;

	count_branches(&decoder);
	ranges_flush(&decoder.ranges);
	source_confirm(source);
	/* The reset after a bad packet makes OpenCSD drop frames until one states its ID again. */
	if (decoder.saw_damage)
		source->verifier->totals->damaged_bytes += decoder.unseen_bytes;
	decode_tree_done(&tree);
	return r;
}
