/* repeat_trace IN OUT MIB: a recording with the runs of IN's trace over and over. */
#include <err.h>
#include <stdlib.h>

#include "bench/traced.h"
#include "builder/rec.h"
#include "perfdata/stream.h"

static void copy_side_band(struct perfdata *perfdata, struct rec *rec)
{
	AUTO(stream) stream = stream_new(perfdata, STREAM_LATER_PASS);
	struct record record;

	while (stream_next(stream, &record) > 0) {
		struct trailer trailer = { 0 };

		if (record.type != RECORD_AUXTRACE_INFO && record.type != PERF_RECORD_COMM &&
		    record.type != PERF_RECORD_MMAP && record.type != PERF_RECORD_MMAP2 &&
		    record.type != PERF_RECORD_ITRACE_START && record.type != RECORD_TIME_CONV)
			continue;
		if (record.type < RECORD_FIRST_TOOL_TYPE)
			trailer = record_trailer(perfdata, &record);
		blob_bytes(rec_begin(rec), record.body.at, record.body.left - trailer.size);
		rec_end(rec, record.type, record.misc);
	}
}

static void add_run(struct rec *rec, const struct fragment *fragment, uint64_t *stream_offset)
{
	AUTO(blob) bytes = blob_new(false);

	blob_fill(bytes, 0, fragment->bytes.size);
	if (extent_read(&fragment->bytes, 0, bytes->size, bytes->data) < 0)
		errx(1, "cannot read the trace");

	rec->cpu = fragment->cpu == PV_UNKNOWN_ID ? 0 : fragment->cpu;
	rec_aux(rec, *stream_offset, bytes->size, 0);
	rec_auxtrace(rec, *stream_offset, bytes, fragment->cpu == PV_UNKNOWN_ID);
	rec_round(rec);
	*stream_offset += bytes->size;
}

int main(int argc, char **argv)
{
	static struct traced traced;
	struct examination *examination;
	AUTO(rec) rec = NULL;

	if (argc != 4)
		errx(2, "usage: repeat_trace IN OUT MIB");

	examination = traced_open(&traced, argv[1]);

	const bool spe = examination->recording.trace_format == PV_FORMAT_ARM_SPE;

	rec = rec_new(.path = argv[2]);
	/*
	 * SPE records keep their own times, so the process has to be there before and after them.
	 */
	rec->time = spe ? 1 : rec->time;
	for (size_t i = 0; i < examination->recording.event_count; i++) {
		const struct pv_event *event = examination->recording.events[i];

		if (event->trace_format != PV_FORMAT_NONE)
			rec_event(rec, .name = event->name, .pmu = spe ? "arm_spe_0" : "cs_etm",
				  .type = event->type, .config = event->config, .period = 1,
				  .exclude_kernel = event->exclude_kernel,
				  .without = ~event->sample_type);
	}
	copy_side_band(examination->perfdata, rec);
	for (uint64_t offset = 0; offset >> 20 < strtoull(argv[3], NULL, 10);)
		for (size_t i = 0; i < examination->trace.aux.fragments->len; i++)
			add_run(rec, fragment_at(&examination->trace.aux, i), &offset);
	if (!spe)
		rec_exit(rec);
	rec_finish(rec);
	return 0;
}
