#include "engine/next_step.h"

#include "base/each.h"
#include "engine/record_command.h"
#include "engine/run.h"
#include "process/runtime.h"

#define MOST_LINES 6

struct step {
	const struct examination *examination;
	GPtrArray *findings; /* those that stand */
	struct record_change change;
	GPtrArray *by_hand; /* of char *, each once */
	GPtrArray *incurable; /* likewise, the ids of checks */
	bool helps;
};

/* With the result's finding as its key. */
struct kept_remedy {
	struct record_change change;
	char by_hand[];
};

void keep_remedy(struct pv_run *run, const struct remedy *remedy)
{
	if (!run->reported)
		return;

	const char *by_hand = remedy->by_hand ?: "";
	struct kept_remedy *kept = g_malloc(sizeof(*kept) + strlen(by_hand) + 1);

	kept->change = remedy->change;
	memcpy(kept->by_hand, by_hand, strlen(by_hand) + 1);
	g_hash_table_insert(run->examination->remedies, run->reported, kept);
}

/* That of a plug-in changes nothing. */
static const struct kept_remedy *remedy_of(const struct step *step, const struct finding *finding)
{
	return g_hash_table_lookup(step->examination->remedies, finding);
}

/* Stack dumps end in such code, so a host's JVM would pay for the cure of its neighbours. */
static uint64_t samples_that_need_frame_pointers(const struct pv_recording *recording)
{
	uint64_t samples = 0;

	for (size_t i = 0; i < recording->image_count; i++) {
		const struct pv_image *image = recording->images[i];

		if (pv_percent(image->samples, recording->totals.samples) >= 1 &&
		    (image->kind == PV_IMAGE_ANONYMOUS ||
		     runtime_of_image((const struct image *)image)->kind == PV_RUNTIME_GO))
			samples += image->samples;
	}
	return samples;
}

/* One recording has one mode. It goes to that which more stacks need. */
static enum call_graph choose_call_graph(const struct step *step)
{
	uint64_t needed_by[CALL_GRAPH_DWARF + 1] = { 0 };
	uint64_t dumps = 0;

	FOR_EACH_POINTER (const struct finding, finding, step->findings) {
		const struct kept_remedy *remedy = remedy_of(step, finding);

		if (remedy && finding->severity > PV_NOTE) {
			needed_by[remedy->change.call_graph] += finding->count;
			dumps += remedy->change.dump_bytes ? finding->count : 0;
		}
	}
	if (!needed_by[CALL_GRAPH_FP] && !needed_by[CALL_GRAPH_DWARF])
		return CALL_GRAPH_AS_IT_WAS;

	const uint64_t chains =
		MAX(needed_by[CALL_GRAPH_FP],
		    samples_that_need_frame_pointers(&step->examination->recording));

	return needed_by[CALL_GRAPH_DWARF] + dumps > chains ? CALL_GRAPH_DWARF : CALL_GRAPH_FP;
}

static bool changes_options(const struct record_change *change)
{
	return change->event || change->call_graph || change->dump_bytes || change->frequency ||
	       change->period || change->aux_buffer_mib || change->larger_buffer ||
	       change->monotonic_clock || change->build_ids || change->kcore ||
	       change->every_branch || change->longer_map_timeout || change->uncompressed;
}

static void merge(struct record_change *into, const struct record_change *change)
{
	into->event = into->event ?: change->event;
	into->dump_bytes = MAX(into->dump_bytes, change->dump_bytes);
	into->period = MAX(into->period, change->period);
	into->frequency = into->period ? 0
				       : MIN(into->frequency ?: change->frequency,
					     change->frequency ?: into->frequency);
	into->aux_buffer_mib = MAX(into->aux_buffer_mib, change->aux_buffer_mib);
	into->larger_buffer |= change->larger_buffer;
	into->monotonic_clock |= change->monotonic_clock;
	into->build_ids |= change->build_ids;
	into->uncompressed |= change->uncompressed;
	into->kcore |= change->kcore;
	into->every_branch |= change->every_branch;
	into->longer_map_timeout |= change->longer_map_timeout;
}

/* A path may have a newline in it, which must not start a line of the step. */
static void add_once(GPtrArray *list, const char *text)
{
	g_autofree char *line = g_strdelimit(g_strdup(text), "\n", ' ');

	if (*line && list->len < MOST_LINES &&
	    !g_ptr_array_find_with_equal_func(list, line, g_str_equal, NULL))
		g_ptr_array_add(list, g_steal_pointer(&line));
}

/* What several images need is said once, of the first. Their findings name the others. */
static void add_by_hand(struct step *step, const struct finding *finding, const char *text)
{
	/* Memory that no file backs has a path such as //anon. */
	const bool of_file = finding->image && !g_str_has_prefix(finding->image, "//");
	g_autofree char *line =
		of_file ? g_strdup_printf("%s: %s", finding->image, text) : g_strdup(text);

	for (size_t i = 0; i < step->by_hand->len; i++)
		if (g_str_has_suffix(step->by_hand->pdata[i], text))
			return;
	if (*text)
		add_once(step->by_hand, line);
}

static bool any_check_skipped(const struct result *result)
{
	for (size_t i = 0; i < result->outcomes->len; i++)
		if (((const struct check_outcome *)result->outcomes->pdata[i])->outcome ==
		    OUTCOME_SKIPPED)
			return true;
	return false;
}

static void add_finding(struct step *step, const struct finding *finding)
{
	static const struct record_change none;
	const struct kept_remedy *remedy = remedy_of(step, finding);
	const struct record_change *change = remedy ? &remedy->change : &none;
	const enum call_graph needed = change->dump_bytes ? CALL_GRAPH_DWARF : change->call_graph;

	/* A note is cured along the way, unless that takes another event, mode or rate. */
	if (finding->severity == PV_NOTE) {
		if (!change->event && !change->frequency && !change->period)
			merge(&step->change, change);
		step->helps |= change->build_ids && any_check_skipped(step->examination->result);
	} else if (change->incurable ||
		   (needed && step->change.call_graph && needed != step->change.call_graph)) {
		add_once(step->incurable, finding->check);
	} else {
		merge(&step->change, change);
		step->helps |= change->again || changes_options(change);
		add_by_hand(step, finding,
			    remedy && (*remedy->by_hand || changes_options(change))
				    ? remedy->by_hand
				    : finding->remedy);
	}
}

static void write_step(const struct step *step, struct result *result)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (step->helps) {
		g_autofree char *workload = record_command_workload(step->examination);

		result->record_options = record_command_options(step->examination, &step->change);
		g_string_printf(text, "perf record %s %s\n", result->record_options, workload);
	}
	for (size_t i = 0; i < step->incurable->len; i++)
		g_string_append_printf(
			text,
			"No perf record command can %scure the warning of %s; see its remedy.\n",
			step->helps ? "also " : "", (const char *)step->incurable->pdata[i]);
	for (size_t i = 0; step->helps && i < step->by_hand->len; i++)
		g_string_append_printf(text, "%s\n", (const char *)step->by_hand->pdata[i]);
	result->next_step = text->len ? g_strndup(text->str, text->len - 1) : NULL;
}

void next_step_describe(const struct examination *examination)
{
	const struct engine_job *job = examination->job;
	struct result *result = examination->result;
	g_autoptr(GPtrArray) findings = g_ptr_array_new();
	g_autoptr(GPtrArray) by_hand = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) incurable = g_ptr_array_new_with_free_func(g_free);
	struct step step = { examination, findings, .by_hand = by_hand, .incurable = incurable };

	if (!record_command_is_known(&examination->recording))
		return;

	for (size_t i = 0; i < result->findings->len; i++)
		if (!job->is_suppressed ||
		    !job->is_suppressed(job->suppressions, result, result->findings->pdata[i]))
			g_ptr_array_add(findings, result->findings->pdata[i]);
	step.change.call_graph = choose_call_graph(&step);
	for (size_t i = 0; i < findings->len; i++)
		add_finding(&step, findings->pdata[i]);
	write_step(&step, result);
}
