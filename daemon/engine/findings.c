/* pv_report(): from a check's evidence to a finding that stands without the recording. */
#include "engine/run.h"

#include "base/format.h"
#include "binary/demangle.h"

static void add_example(const struct examination *examination, struct finding *finding,
			const struct pv_location *where)
{
	const struct recording_files *files = &examination->job->files;
	struct example *example = &finding->examples[finding->example_count++];

	*example = (struct example){ .known = where->known,
				     .cpu = where->cpu,
				     .pid = where->pid,
				     .trace_id = where->trace_id,
				     .offset = where->offset,
				     .idx = where->idx,
				     .address = where->address,
				     .detail = g_strdup(where->detail) };
	if (where->part > 0 && where->part <= files->part_count)
		example->part = g_strdup(files->parts[where->part - 1].name);
	if (where->mapping && where->mapping->image) {
		const struct symbol *symbol = where->known & PV_AT_ADDRESS
						      ? code_symbol(&examination->processes,
								    where->mapping, where->address)
						      : NULL;

		example->image = g_strdup(where->mapping->image->path);
		example->symbol = symbol ? g_strdup(symbol->name) : NULL;
		example->demangled = symbol ? demangle(symbol->name) : NULL;
	}
}

/* Two builds under one path are two images, but a finding's id knows only the path. */
static char *identity_of(const struct pv_finding *reported)
{
	return g_strconcat(reported->cause, reported->image ? "/" : NULL,
			   reported->image ? reported->image->path : NULL, NULL);
}

static void replace_twin(struct result *result, struct finding *twin, struct finding *newest)
{
	const struct finding replaced = *twin;

	*twin = *newest;
	*newest = replaced;
	g_ptr_array_remove_index(result->findings, result->findings->len - 1);
}

static void mention_twin(struct finding *finding)
{
	static const char mention[] = " (the worst of several like it)";
	g_autofree char *message = finding->message;

	finding->message =
		g_strconcat(message, g_str_has_suffix(message, mention) ? "" : mention, NULL);
}

static bool is_worse(enum pv_severity severity, uint64_t count, const struct finding *than)
{
	return severity != than->severity ? severity > than->severity : count > than->count;
}

void pv_report(struct pv_run *run, const struct pv_finding *reported, const char *format, ...)
{
	const enum pv_severity given = reported->severity ?: run->check->severity;
	const enum pv_severity severity =
		run->workload && run->workload->notes_only ? PV_NOTE : given;
	const struct pv_tally *tally = reported->tally;

	if (tally->count == 0)
		return;

	g_autofree char *identity = identity_of(reported);
	struct finding *twin = g_hash_table_lookup(run->findings, identity);

	run->examined = true;
	run->reported = NULL;
	/* Twins are not added up: their totals may overlap, and no message would fit the sum. */
	if (twin && !is_worse(severity, tally->count, twin)) {
		mention_twin(twin);
		return;
	}

	struct finding *finding = result_add_finding(run->examination->result);

	finding->check = g_strdup(run->check->id);
	finding->cause = g_strdup(reported->cause);
	finding->remedy = g_strdup(reported->remedy ?: run->check->remedy);
	finding->of_workload = run->workload;
	if (run->workload && run->examination->workloads.several)
		finding->workload = g_strdup(run->workload->name);
	finding->image = reported->image ? g_strdup(reported->image->path) : NULL;
	finding->build_id = reported->image ? g_strdup(reported->image->build_id) : NULL;
	finding->severity = severity;
	finding->count = tally->count;
	finding->total = reported->total;
	finding->message = FORMAT_ARGUMENTS(format);
	for (size_t i = 0; i < MIN(tally->example_count, PV_MAX_EXAMPLES); i++)
		add_example(run->examination, finding, &tally->examples[i]);

	run->reported = twin ?: finding;
	if (twin) {
		mention_twin(finding);
		replace_twin(run->examination->result, twin, finding);
	} else {
		g_hash_table_insert(run->findings, g_steal_pointer(&identity), finding);
	}
}
