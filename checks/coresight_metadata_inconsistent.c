#include "common/check.h"

struct state {
	struct pv_tally unowned;
	struct pv_tally threadless;
	struct pv_tally zero_threads;
	bool thread_ids_on;
	struct tracers tracers;
};

static void on_damage(struct pv_run *run, void *state, const struct pv_damage *damage)
{
	const struct pv_tally *tally = damage->tally;

	if (damage->kind == PV_DAMAGE_TRACE_METADATA)
		report(FINDING(run, "header", .tally = tally, .total = tally->count),
		       "the tracers are described wrongly: %s", tally->examples[0].detail);
	else if (damage->kind == PV_DAMAGE_TRACE_IDS)
		report(FINDING(run, "trace-ids", .tally = tally, .total = tally->count,
			       .remedy.text =
				       "Trace only CPUs that have an ID and a sink, and keep the "
				       "program on them with taskset. From Linux 6.12 on, each "
				       "sink has IDs of its own for 111 CPUs."),
		       "[CPU has|CPUs have] no usable trace ID, so what ran there is lost: %s",
		       tally->examples[0].detail);
}

static void on_trace(struct pv_run *run, void *state, const struct pv_trace_event *event)
{
	struct state *seen = state;

	count_tracers(run, &seen->tracers, event);
	if (event->kind == PV_TRACE_UNOWNED) {
		tally_once(run, &seen->unowned, event->where.trace_id, &event->where);
	} else if (event->kind == PV_TRACE_SOURCE_END) {
		seen->thread_ids_on |= event->source->thread_ids_on;
		if (event->source->thread_ids_zero && event->source->branches)
			pv_tally_add(&seen->zero_threads, 1, &event->where);
		else if (event->source->thread_ids_missing && event->source->branches)
			pv_tally_add(&seen->threadless, 1, &event->where);
	}
}

static bool traces_user_code(const struct pv_recording *recording)
{
	FOR_EACH_EVENT (event, recording)
		if (event->trace_format == PV_FORMAT_CORESIGHT && !event->exclude_user)
			return true;
	return false;
}

static const char *remedy_for_missing_ids(const struct pv_run *run, const struct state *seen)
{
	if (seen->thread_ids_on)
		return "The driver leaves context IDs out when the recorder runs in a PID "
		       "namespace. Record from the host, outside the container.";
	return recorder_of(run)->context_ids
		       ?: "Record with perf record -e cs_etm/contextid/ on a kernel built with "
			  "CONFIG_PID_IN_CONTEXTIDR, or trace a single thread with --per-thread.";
}

static void finish(struct pv_run *run, void *state)
{
	const struct pv_recording *recording = pv_recording(run);
	const struct state *seen = state;
	const uint64_t tracers = seen->tracers.count;

	if (recording->trace_format != PV_FORMAT_CORESIGHT)
		return;

	pv_examined(run);
	report(FINDING(run, "unknown-id", .severity = warning_if(!seen->tracers.syncs),
		       .tally = &seen->unowned, .total = seen->unowned.count + tracers),
	       "<trace ID|trace IDs> in the data {belongs|belong} to no CPU");
	if (!traces_user_code(recording))
		return;

	report(FINDING(run, "no-context-id", .tally = &seen->threadless, .total = tracers,
		       .remedy.text = remedy_for_missing_ids(run, seen)),
	       "<tracer|tracers> {does|do} not say which process runs");
	report(FINDING(run, "zero-context-id", .tally = &seen->zero_threads, .total = tracers,
		       .remedy.text = "Record on a kernel built with CONFIG_PID_IN_CONTEXTIDR."),
	       "<tracer|tracers> {says|say} that thread 0 runs user code, which perf then cannot "
	       "decode");
}

const struct pv_check pv_check_coresight_metadata_inconsistent = {
	.size = sizeof(struct pv_check),
	.id = "coresight-metadata-inconsistent",
	.message_id = "6a540723657047cab32d0bc75e96b80b",
	.severity = PV_WARNING,
	.summary = "the description of the tracers does not fit the trace",
	.explanation =
		"The recording's description of its tracers is wrong in one of these ways: its "
		"version is unknown, trace IDs are reserved or used twice, framed and raw data are "
		"mixed, or trace arrives under an ID that belongs to no CPU. perf then usually "
		"stops, saying only \"failed to process type: 70\". Per-CPU trace of several "
		"processes also needs context IDs, which say whose code ran. The driver leaves "
		"them out in a container, and a kernel without CONFIG_PID_IN_CONTEXTIDR makes them "
		"all 0. A machine with many CPUs can run out of trace IDs, and then loses what "
		"runs on the others.\n\n"
		"It is normal for the kernel's records to replace the IDs in the header, and for "
		"different sinks to use the same ID. Unknown IDs are only a note if other trace "
		"decodes, because other devices can share a sink.",
	.remedy = "Record with a perf at least as new as the kernel, and with its default settings "
		  "for cs_etm.",
	.state_size = sizeof(struct state),
	.trace = on_trace,
	.damage = on_damage,
	.finish = finish,
};
