/* pv_report(): from a check's evidence to a finding that stands without the recording. */
#include "engine/run.h"

#include "process/demangle.h"

/* A system-wide recording can have thousands of images, and a reader has patience for few. */
#define MAX_FINDINGS_PER_CHECK 16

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
static struct finding *find_twin(const struct pv_run *run, const struct pv_finding *reported)
{
	const GPtrArray *findings = run->examination->result->findings;

	for (size_t i = 0; i < findings->len; i++) {
		struct finding *finding = g_ptr_array_index(findings, i);

		if (strcmp(finding->check, run->check->id) == 0 &&
		    strcmp(finding->cause, reported->cause) == 0 &&
		    g_strcmp0(finding->image, reported->image ? reported->image->path : NULL) == 0)
			return finding;
	}
	return NULL;
}

static struct finding *finding_new(struct pv_run *run, const char *cause, const char *remedy)
{
	struct finding *finding = result_add_finding(run->examination->result);

	finding->check = g_strdup(run->check->id);
	finding->cause = g_strdup(cause);
	finding->remedy = g_strdup(remedy ? remedy : run->check->remedy);
	run->finding_count++;
	return finding;
}

static void count_overflow(struct pv_run *run, enum pv_severity severity)
{
	if (!run->overflow) {
		run->overflow = finding_new(run, "more", NULL);
		run->overflow->message = g_strdup(
			"this check has more findings like those shown, which are only counted");
	}
	run->overflow->total = ++run->overflow->count;
	run->overflow->severity = MAX(run->overflow->severity, severity);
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
	const enum pv_severity severity =
		reported->severity ? reported->severity : run->check->severity;
	const struct pv_tally *tally = reported->tally;
	va_list arguments;

	if (tally->count == 0)
		return;

	struct finding *twin = find_twin(run, reported);
	const bool no_room = run->finding_count >= MAX_FINDINGS_PER_CHECK && severity <= run->worst;

	run->examined = true;
	/* A plug-in may use the overflow's cause, and must not replace that finding. */
	if (twin ? twin == run->overflow : no_room) {
		count_overflow(run, severity);
		return;
	}
	/* Twins are not added up: their totals may overlap, and no message would fit the sum. */
	if (twin && !is_worse(severity, tally->count, twin)) {
		mention_twin(twin);
		return;
	}

	struct finding *finding = finding_new(run, reported->cause, reported->remedy);

	finding->image = reported->image ? g_strdup(reported->image->path) : NULL;
	finding->build_id = reported->image ? g_strdup(reported->image->build_id) : NULL;
	finding->severity = severity;
	finding->count = tally->count;
	finding->total = reported->total;
	va_start(arguments, format);
	finding->message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < MIN(tally->example_count, PV_MAX_EXAMPLES); i++)
		add_example(run->examination, finding, &tally->examples[i]);
	run->worst = MAX(run->worst, severity);

	if (twin) {
		mention_twin(finding);
		g_ptr_array_remove(run->examination->result->findings, twin);
		run->finding_count--;
	}
}
