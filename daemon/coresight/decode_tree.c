#include "coresight/decode_tree.h"

/* Raw trace has no IDs, but OpenCSD wants a valid one. */
#define ANY_TRACE_ID 0x10

void decode_tree_init(struct decode_tree *tree, bool raw)
{
	*tree = (struct decode_tree){
		.handle = ocsd_create_dcd_tree(
			raw ? OCSD_TRC_SRC_SINGLE : OCSD_TRC_SRC_FRAME_FORMATTED,
			OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC),
		.raw = raw,
	};
	if (!tree->handle)
		g_error("OpenCSD cannot make a decode tree");
}

void decode_tree_done(struct decode_tree *tree)
{
	ocsd_destroy_dcd_tree(tree->handle);
}

/*
 * OpenCSD's ETE decoder is its ETMv4 one with the major version 5. Asking for it in that way works
 * in 1.3.3 too, whose C API cannot attach packet callbacks to ETE by name.
 */
static uint32_t version_register(const struct trace_unit *unit)
{
	if (unit->protocol != PROTOCOL_ETE)
		return unit->idr1;
	return ETE_ARCH_VERSION << 8 | ((unit->devarch >> 16) & 0xf) << 4;
}

bool decode_tree_add(struct decode_tree *tree, const struct trace_unit *unit, int flags,
		     uint8_t *ret_channel)
{
	const uint32_t id = tree->raw ? ANY_TRACE_ID : unit->id;
	const ocsd_etmv3_cfg etm3 = { .reg_idr = unit->idr1,
				      .reg_ctrl = unit->config,
				      .reg_ccer = unit->ccer,
				      .reg_trc_id = id,
				      .arch_ver = ARCH_V7,
				      .core_prof = profile_CortexA };
	const ocsd_ptm_cfg ptm = { .reg_idr = unit->idr1,
				   .reg_ctrl = unit->config,
				   .reg_ccer = unit->ccer,
				   .reg_trc_id = id,
				   .arch_ver = ARCH_V7,
				   .core_prof = profile_CortexA };
	/* ARCH_AA64 only adds opcodes to ARCH_V8, such as the branches that authenticate. */
	const ocsd_etmv4_cfg etm4 = { .reg_idr0 = unit->idr0,
				      .reg_idr1 = version_register(unit),
				      .reg_idr2 = unit->idr2,
				      .reg_idr8 = unit->idr8,
				      .reg_configr = unit->config,
				      .reg_traceidr = id,
				      .arch_ver = ARCH_AA64,
				      .core_prof = profile_CortexA };
	const struct {
		const char *name;
		const void *registers;
	} decoders[] = {
		[PROTOCOL_ETM3] = { OCSD_BUILTIN_DCD_ETMV3, &etm3 },
		[PROTOCOL_PTM] = { OCSD_BUILTIN_DCD_PTM, &ptm },
		[PROTOCOL_ETM4] = { OCSD_BUILTIN_DCD_ETMV4I, &etm4 },
		[PROTOCOL_ETE] = { OCSD_BUILTIN_DCD_ETMV4I, &etm4 },
	};

	return ocsd_dt_create_decoder(tree->handle, decoders[unit->protocol].name, flags,
				      decoders[unit->protocol].registers, ret_channel) == OCSD_OK;
}

static void send(const struct decode_tree *tree, ocsd_datapath_op_t operation)
{
	ocsd_dt_process_data(tree->handle, operation, 0, 0, NULL, NULL);
}

/* OpenCSD knows a barrier only by its words in the host's byte order. */
static void swap_barriers(uint8_t *frames, size_t size)
{
	static const uint32_t stored[] = { GUINT32_TO_LE(FRAME_SYNC), GUINT32_TO_LE(FRAME_SYNC),
					   GUINT32_TO_LE(FRAME_SYNC), GUINT32_TO_LE(FRAME_SYNC) };
	static const uint32_t known[] = { FRAME_SYNC, FRAME_SYNC, FRAME_SYNC, FRAME_SYNC };

	for (size_t at = 0; at + FRAME_BYTES <= size; at += FRAME_BYTES)
		if (memcmp(frames + at, stored, FRAME_BYTES) == 0)
			memcpy(frames + at, known, FRAME_BYTES);
}

void decode_tree_feed(struct decode_tree *tree, uint8_t *bytes, size_t size)
{
	const uint32_t least = tree->raw ? 1 : FRAME_BYTES;

	if (G_BYTE_ORDER == G_BIG_ENDIAN && !tree->raw)
		swap_barriers(bytes, size);

	while (size >= least) {
		uint32_t used = 0;
		const ocsd_datapath_resp_t response = ocsd_dt_process_data(
			tree->handle, OCSD_OP_DATA, tree->index, (uint32_t)size, bytes, &used);

		if (!OCSD_DATA_RESP_IS_CONT(response) || used == 0) {
			send(tree, OCSD_OP_RESET);
			used = MAX((used + least - 1) / least * least, least);
		}
		used = (uint32_t)MIN(used, size);
		tree->index += used;
		bytes += used;
		size -= used;
	}
}

void decode_tree_finish(struct decode_tree *tree)
{
	send(tree, OCSD_OP_EOT);
	send(tree, OCSD_OP_RESET);
	tree->index = 0;
}
