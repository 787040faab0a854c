/* parse_packets FILE: has OpenCSD parse the trace into packets, and does nothing with them. */
#include <err.h>
#include <stdio.h>

#include "bench/traced.h"
#include "coresight/decode_tree.h"

#define CHUNK_BYTES ((size_t)128 * 1024)

static ocsd_datapath_resp_t count(const void *packets, ocsd_datapath_op_t operation,
				  ocsd_trc_index_t index, const void *packet)
{
	(void)index;
	(void)packet;
	*(uint64_t *)packets += operation == OCSD_OP_DATA;
	return OCSD_RESP_CONT;
}

int main(int argc, char **argv)
{
	static struct traced traced;
	static uint8_t chunk[CHUNK_BYTES];
	const struct examination *examination;
	const struct units *units;
	uint64_t packets = 0;
	struct decode_tree tree;
	uint8_t channel;

	if (argc != 2)
		errx(2, "usage: parse_packets FILE");

	examination = traced_open(&traced, argv[1]);
	if (examination->recording.trace_format != PV_FORMAT_CORESIGHT)
		errx(1, "%s is not CoreSight trace", argv[1]);
	units = examination->trace.decoder_state;
	decode_tree_init(&tree, false);
	for (size_t i = 0; i < units->list->len; i++)
		if (decode_tree_add(&tree, &g_array_index(units->list, struct trace_unit, i),
				    OCSD_CREATE_FLG_PACKET_PROC, &channel))
			ocsd_dt_attach_packet_callback(tree.handle, channel, OCSD_C_API_CB_PKT_SINK,
						       (void *)count, &packets);

	for (size_t i = 0; i < examination->trace.aux.fragments->len; i++) {
		const struct extent *bytes = &fragment_at(&examination->trace.aux, i)->bytes;

		for (uint64_t offset = 0; offset < bytes->size; offset += CHUNK_BYTES) {
			const size_t size = MIN(bytes->size - offset, CHUNK_BYTES);

			if (extent_read(bytes, offset, size, chunk) < 0)
				errx(1, "cannot read %s", argv[1]);
			decode_tree_feed(&tree, chunk, size);
		}
		decode_tree_finish(&tree);
	}
	printf("%" PRIu64 " packets\n", packets);
	return packets == 0;
}
