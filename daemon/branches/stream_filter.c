#include "branches/stream_filter.h"

#include "base/each.h"
#include "base/table_memory.h"
#include "perfdata/sample.h"
#include "perfdata/stream.h"
#include "process/code.h"

#define PROBED_SAMPLES 65536
#define REMEMBERED_SOURCES 64
#define ARM_CALL_BYTES 4
#define X86_DIRECT_CALL_BYTES 5
#define X86_LONGEST_CALL_BYTES 7

/* A filter lets a jump through where it ends the trace, so one alone proves little. */
#define MIN_DECODED_JUMP_PERCENT 0.1
/* Signals, longjmp and retpolines also return past calls, so this evidence needs a wider margin. */
#define MIN_INFERRED_JUMP_PERCENT 5
#define MOST_JUMPS_INFERRED_AT_ONCE 4
#define LONGEST_INFERRED_JUMP_BYTES UINT64_C(1024)
#define MIN_CALL_OR_RETURN_PERCENT 90

/* What was seen of the branch at one address. */
struct probed_source {
	uint64_t address;
	uint64_t target;
	bool several_targets;
	uint64_t times_passed_over;
};

struct stream_probe {
	GHashTable *sources; /* struct probed_source, by address */
	uint64_t branches;
	uint64_t decoded_jumps;
	uint64_t decoded_calls_and_returns;

	/* The sources of the running thread's latest branches that nothing has returned to. */
	uint32_t tid;
	size_t open_count;
	struct probed_source *open[REMEMBERED_SOURCES];
};

static struct stream_probe *probe_new(void)
{
	struct stream_probe *probe = g_new0(struct stream_probe, 1);

	probe->sources = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return probe;
}

static void destroy_probe(void *data)
{
	struct stream_probe *probe = data;

	g_hash_table_unref(probe->sources);
	g_free(probe);
}

static void probe_code(struct stream_probe *probe, const struct processes *processes,
		       const struct pv_sample *sample)
{
	const struct viewpoint viewpoint = processes_viewpoint(processes, sample->pid, TIME_FINAL);
	struct instruction instruction;
	struct address_range range;

	address_range_find(processes, &viewpoint, sample->ip, sample->mode == PV_MODE_KERNEL,
			   &range);
	if (!range.has_code ||
	    code_decode(&range.window, range.window.image->file->isa, sample->ip,
			(struct time_span){ 0, TIME_FINAL }, &instruction) == CODE_UNKNOWN)
		return;

	/*
	 * perf takes any indirect jump in CoreSight trace for a return. Asking a direct jump for
	 * its encoded target keeps another build's instructions from counting.
	 */
	if (instruction.call || instruction.kind == INSTRUCTION_INDIRECT)
		probe->decoded_calls_and_returns++;
	else if (instruction.kind == INSTRUCTION_DIRECT &&
		 sample->ip + (uint64_t)instruction.displacement == sample->addr)
		probe->decoded_jumps++;
}

static bool returns_from(const struct pv_sample *sample, uint64_t call)
{
	const enum pv_trace_format format = sample->event->decoded_from;

	if (sample->addr - call == ARM_CALL_BYTES)
		return format != PV_FORMAT_INTEL_PT && call % ARM_CALL_BYTES == 0;
	return sample->addr - call == X86_DIRECT_CALL_BYTES && format != PV_FORMAT_CORESIGHT;
}

static struct probed_source *note_source(struct stream_probe *probe, const struct pv_sample *sample)
{
	struct probed_source *source =
		table_entry(probe->sources, GSIZE_TO_POINTER(sample->ip), sizeof(*source));

	if (!source->address)
		*source = (struct probed_source){ .address = sample->ip, .target = sample->addr };
	source->several_targets |= source->target != sample->addr;
	return source;
}

/*
 * Needs no code. A branch to just after an earlier source is the return of that call, so the
 * branches in between that nothing returned to were jumps.
 */
static void probe_nesting(struct stream_probe *probe, const struct pv_sample *sample)
{
	struct probed_source *source = note_source(probe, sample);
	size_t count = probe->open_count;

	if (count > 0 && sample->addr - probe->open[count - 1]->address <= X86_LONGEST_CALL_BYTES) {
		probe->open_count--;
		return;
	}
	for (size_t i = count; i-- > 0;) {
		if (!returns_from(sample, probe->open[i]->address))
			continue;
		for (size_t j = i + 1; j < MIN(count, i + 1 + MOST_JUMPS_INFERRED_AT_ONCE); j++)
			probe->open[j]->times_passed_over++;
		probe->open_count = i;
		return;
	}
	if (count == REMEMBERED_SOURCES)
		memmove(probe->open, probe->open + 1, --count * sizeof(void *));
	probe->open[count] = source;
	probe->open_count = count + 1;
}

/* Indirect jumps may have passed the filter. Those go far, or to several places. */
static uint64_t count_inferred_jumps(const struct stream_probe *probe)
{
	uint64_t count = 0;
	void *value;

	FOR_EACH_IN_TABLE (probe->sources, NULL, &value) {
		const struct probed_source *source = value;

		if (!source->several_targets &&
		    source->target - source->address + LONGEST_INFERRED_JUMP_BYTES <
			    2 * LONGEST_INFERRED_JUMP_BYTES)
			count += source->times_passed_over;
	}
	return count;
}

static void probe_sample(struct stream_probe *probe, const struct processes *processes,
			 const struct pv_sample *sample)
{
	const bool gap = !sample->ip || !sample->addr || sample->ip == PV_PLACEHOLDER_ADDRESS ||
			 sample->addr == PV_PLACEHOLDER_ADDRESS;

	if (gap || sample->tid != probe->tid)
		probe->open_count = 0;
	probe->tid = sample->tid;
	if (gap)
		return;

	probe->branches++;
	probe_code(probe, processes, sample);
	probe_nesting(probe, sample);
}

/* Older versions of perf store their arguments, which settle what the samples leave open. */
static bool arguments_rule_out_filter(const char *command_line)
{
	const char *option = command_line ? strstr(command_line, " --itrace") : NULL;
	const char *value = option ? option + strlen(" --itrace") : NULL;

	return value && strcspn(value, "cr") >= strcspn(value, " ");
}

static void conclude(const struct stream_probe *probe, const char *command_line,
		     struct pv_event *event)
{
	if (probe->branches == 0 ||
	    pv_percent(probe->decoded_jumps, probe->branches) >= MIN_DECODED_JUMP_PERCENT)
		return;

	if (pv_percent(probe->decoded_calls_and_returns, probe->branches) >=
	    MIN_CALL_OR_RETURN_PERCENT) {
		event->every_branch = false;
	} else if (pv_percent(count_inferred_jumps(probe), probe->branches) <
			   MIN_INFERRED_JUMP_PERCENT &&
		   !arguments_rule_out_filter(command_line)) {
		event->every_branch = false;
		event->filter_unknown = true;
	}
}

static int probe_samples(struct perfdata *perfdata, const struct processes *processes,
			 GHashTable *probes)
{
	AUTO(stream) stream = stream_new(perfdata, STREAM_LATER_PASS);
	struct sample sample = { 0 };
	struct record record;
	int r = 0;

	for (size_t probed = 0;
	     probed < PROBED_SAMPLES && (r = stream_next(stream, &record)) > 0;) {
		sample_reserve(&sample, record.body.left);
		/* The pass over all samples reports the malformed ones. */
		if (record.type != PERF_RECORD_SAMPLE ||
		    !sample_try_parse(perfdata, &record, &sample))
			continue;

		struct stream_probe *probe = g_hash_table_lookup(probes, sample.view.event);

		if (probe) {
			probe_sample(probe, processes, &sample.view);
			probed++;
		}
	}
	sample_done(&sample);
	return MIN(r, 0);
}

int stream_filters_detect(struct perfdata *perfdata, const struct processes *processes)
{
	g_autoptr(GHashTable) probes = g_hash_table_new_full(NULL, NULL, NULL, destroy_probe);
	void *event;
	void *probe;
	int r;

	for (size_t i = 0; i < perfdata->events.list->len; i++) {
		struct pv_event *view = &events_at(&perfdata->events, i)->view;

		if (view->decoded && view->branch_stream && view->every_branch)
			g_hash_table_insert(probes, view, probe_new());
	}
	if (g_hash_table_size(probes) == 0)
		return 0;

	r = probe_samples(perfdata, processes, probes);
	FOR_EACH_IN_TABLE (probes, &event, &probe)
		conclude(probe, perfdata->command_line, event);
	return r;
}
