#include <linux/perf_event.h>
#include <perfvet/check.h>

#define REGISTER_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR)

static void refuse(struct pv_run *run, const char *cause, const char *what, const char *remedy)
{
	pv_report(run,
		  PV_FINDING(.cause = cause, .tally = PV_COUNT(1), .total = 1, .remedy = remedy),
		  "%s cannot read %s",
		  pv_recording(run)->consumer == PV_FOR_BOLT ? "perf2bolt" : "AutoFDO", what);
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const bool quipper = recording->consumer == PV_FOR_AUTOFDO;
	uint64_t with_registers = 0;

	(void)state;
	/* Android's recorders convert their own files. */
	if (recording->android)
		return;

	pv_examined(run);
	if (recording->directory)
		refuse(run, "directory", "a directory recording",
		       "Record to one file, without --threads; or make one with perf inject -i "
		       "DIRECTORY -o FILE.");
	if (recording->big_endian && (!quipper || recording->totals.stacks))
		refuse(run, "byte-order", "this big-endian recording on a little-endian host",
		       "Convert on a big-endian host, or with a tool that reads the output of perf "
		       "script.");
	if (!quipper)
		return;

	if (recording->compressed_records)
		refuse(run, "compressed", "compressed records",
		       "Record without -z, or unpack the file: perf inject -i FILE -o plain.data.");
	for (size_t i = 0; i < recording->event_count; i++)
		if (recording->events[i]->sample_type & REGISTER_FIELDS)
			with_registers += recording->events[i]->totals.samples;
	pv_report(run,
		  PV_FINDING(.cause = "registers", .tally = PV_COUNT(with_registers),
			     .total = recording->totals.samples),
		  "AutoFDO cannot read the registers or stack dumps in %s",
		  pv_ratio(run, with_registers, recording->totals.samples, "sample", "samples"));
}

const struct pv_check pv_check_consumer_cannot_read = {
	.size = sizeof(struct pv_check),
	.id = "consumer-cannot-read",
	.message_id = "70921e48ee7d46768597847e6bcd0866",
	.severity = PV_WARNING,
	.summary = "the recording is valid, but the converter's reader refuses it",
	.explanation = "AutoFDO reads perf.data with quipper, not with perf. quipper refuses "
		       "samples with registers or a stack dump, compressed records, directory "
		       "recordings, and branch stacks of the other byte order. perf2bolt runs "
		       "perf, but first wants a single file with a little-endian header. perfvet "
		       "assumes that converters run on a little-endian host.",
	.remedy = "Record plainly: perf record -b -e cycles:u -- COMMAND, without -z, --threads, "
		  "--call-graph dwarf or --intr-regs.",
	.consumers = PV_FOR_AUTOFDO | PV_FOR_BOLT,
	.finish = finish,
};
