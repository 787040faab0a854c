#include "engine/run.h"

#include "base/format.h"
#include "base/number.h"

void pv_examined(struct pv_run *run)
{
	run->examined = true;
}

void pv_skip(struct pv_run *run, const char *format, ...)
{
	/* What could only have been a note is not missed. */
	if (run->skip_reason || (run->workload && run->workload->notes_only))
		return;

	run->skip_reason = FORMAT_ARGUMENTS(format);
}

const struct pv_recording *pv_recording(const struct pv_run *run)
{
	return &run->examination->recording;
}

const struct pv_call_stacks *pv_call_stacks(const struct pv_run *run)
{
	return run->workload ? &run->workload->scope.stacks.view
			     : &run->examination->file_stacks->view;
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
	if (!*table)
		*table = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return table_entry(*table, GSIZE_TO_POINTER(key), MAX(size, 1));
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
	g_autofree char *text = FORMAT_ARGUMENTS(format);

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
