#include "engine/run.h"

#include "base/number.h"

static void run_free(void *data)
{
	struct pv_run *run = data;

	g_string_chunk_free(run->texts);
	g_ptr_array_unref(run->allocations);
	g_clear_pointer(&run->keyed_states, g_hash_table_unref);
	g_clear_pointer(&run->image_states, g_hash_table_unref);
	g_hash_table_unref(run->findings);
	g_free(run->state);
	g_free(run->skip_reason);
	g_free(run);
}

void runs_start(struct examination *examination)
{
	const struct engine_job *job = examination->job;

	examination->runs = g_ptr_array_new_with_free_func(run_free);
	examination->record_runs = g_ptr_array_new();
	for (size_t i = 0; i < job->check_count; i++) {
		const struct pv_check *check = job->checks[i].check;
		struct pv_run *run = g_new0(struct pv_run, 1);

		run->examination = examination;
		run->check = check;
		run->options = job->checks[i].options;
		run->active = !check->consumers || (check->consumers & job->consumer);
		run->state = g_malloc0(check->state_size);
		run->findings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
		run->texts = g_string_chunk_new(256);
		run->allocations = g_ptr_array_new_with_free_func(g_free);
		g_ptr_array_add(examination->runs, run);
		if (run->active && check->record)
			g_ptr_array_add(examination->record_runs, run);
		if (run->active && check->start)
			check->start(run, run->state);
	}
}

void runs_finish(struct examination *examination)
{
	for (size_t i = 0; i < examination->runs->len; i++) {
		struct pv_run *run = g_ptr_array_index(examination->runs, i);
		struct check_outcome *outcome = result_add_outcome(examination->result);

		if (run->active && run->check->finish)
			run->check->finish(run, run->state);

		outcome->check = g_strdup(run->check->id);
		outcome->skip_reason = g_steal_pointer(&run->skip_reason);
		if (outcome->skip_reason)
			outcome->outcome = OUTCOME_SKIPPED;
		else
			outcome->outcome = run->examined ? OUTCOME_PASSED : OUTCOME_NOT_APPLICABLE;
	}
}

void pv_examined(struct pv_run *run)
{
	run->examined = true;
}

void pv_skip(struct pv_run *run, const char *format, ...)
{
	va_list arguments;

	if (run->skip_reason)
		return;

	va_start(arguments, format);
	run->skip_reason = g_strdup_vprintf(format, arguments);
	va_end(arguments);
}

const struct pv_recording *pv_recording(const struct pv_run *run)
{
	return &run->examination->recording;
}

const struct pv_call_stacks *pv_call_stacks(const struct pv_run *run)
{
	return &run->examination->file.stacks.view;
}

uint64_t pv_damaged_trace_bytes(const struct pv_run *run)
{
	return run->examination->trace.damaged_bytes;
}

const char *pv_option_text(const struct pv_run *run, const char *name)
{
	const char *value = run->options ? g_hash_table_lookup(run->options, name) : NULL;

	for (const struct pv_option *option = run->check->options; option && option->name; option++)
		if (strcmp(option->name, name) == 0)
			return value ? value : option->default_value;
	g_error("the check %s asked for an option that it does not declare: %s", run->check->id,
		name);
}

double pv_option_number(const struct pv_run *run, const char *name)
{
	const char *text = pv_option_text(run, name);

	return strcmp(text, "true") == 0 ? 1 : g_ascii_strtod(text, NULL);
}

static void *state_in(GHashTable **table, uint64_t key, size_t size)
{
	void *state;

	if (!*table)
		*table = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	state = g_hash_table_lookup(*table, GSIZE_TO_POINTER(key));
	if (!state) {
		state = g_malloc0(MAX(size, 1));
		g_hash_table_insert(*table, GSIZE_TO_POINTER(key), state);
	}
	return state;
}

void *pv_image_state(struct pv_run *run, const struct pv_image *image)
{
	return state_in(&run->image_states, image->index, run->check->image_state_size);
}

void *pv_keyed_state(struct pv_run *run, uint64_t key, size_t size)
{
	return state_in(&run->keyed_states, key, size);
}

const struct pv_mapping *pv_mapping_at(struct pv_run *run, const struct pv_sample *sample,
				       uint64_t address)
{
	const struct examination *examination = run->examination;

	if (!examination->viewpoint)
		return NULL;
	return processes_find_range(&examination->processes, examination->viewpoint, address,
				    sample->mode == PV_MODE_KERNEL)
		.mapping;
}

bool pv_is_kernel_address(const struct pv_run *run, uint64_t address)
{
	const struct examination *examination = run->examination;
	const struct viewpoint nobody = { .user = examination->processes.nobody,
					  .time = TIME_FINAL };

	return address != PV_PLACEHOLDER_ADDRESS &&
	       processes_find_range(&examination->processes, examination->viewpoint ?: &nobody,
				    address, false)
		       .kernel;
}

struct pv_location *pv_tally_sample(struct pv_run *run, struct pv_tally *tally,
				    const struct pv_sample *sample, uint64_t address)
{
	struct pv_location where;

	if (tally->example_count == PV_MAX_EXAMPLES)
		return pv_tally_add(tally, 1, NULL);

	where = pv_sample_location(sample, address);
	where.mapping = pv_mapping_at(run, sample, address);
	return pv_tally_add(tally, 1, &where);
}

const char *pv_text(struct pv_run *run, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return g_string_chunk_insert(run->texts, text);
}

const char *pv_number(struct pv_run *run, uint64_t number)
{
	return g_string_chunk_insert(run->texts, number_format(number).text);
}

const char *pv_percentage(struct pv_run *run, double percent)
{
	return g_string_chunk_insert(run->texts, percent_format(percent).text);
}
