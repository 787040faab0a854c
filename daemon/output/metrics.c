#include "output/metrics.h"

#include <fcntl.h>
#include <glib.h>
#include <string.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/replace.h"
#include "verdict/entry.h"
#include "verdict/status.h"

/* A share of fewer is chance, and would make an alert flap. */
#define FEWEST_STACKS 30

static const struct {
	const char *name;
	const char *help;
} definitions[METRIC_COUNT] = {
	[METRIC_RECORDINGS] = { "perfvet_recordings_total", "Verdicts given." },
	[METRIC_BY_STATUS] = { "perfvet_recordings_by_status_total",
			       "Verdicts given, with unverified "
			       "recordings apart from clean ones." },
	[METRIC_INCOMPLETE] = { "perfvet_incomplete_recordings_total",
				"Verdicts for which some check could not run." },
	[METRIC_FINDINGS] = { "perfvet_findings_total", "Findings, without suppressed ones." },
	[METRIC_STRAYS] = { "perfvet_stray_files_total", "Files that are not recordings." },
	[METRIC_WORKER_CRASHES] = { "perfvet_worker_crashes_total", "Workers that died." },
	[METRIC_SORT_FAILURES] = { "perfvet_sort_failures_total",
				   "Recordings that could not be moved when they were judged." },
	[METRIC_SPOOL_UP] = { "perfvet_spool_up", "Whether the spool can be read." },
	[METRIC_LAST_RECORDING] = { "perfvet_last_recording_timestamp_seconds",
				    "When a new recording last got its verdict; 0 if none has." },
	[METRIC_WAITING] = { "perfvet_waiting_files",
			     "Files that are settling, queued or being checked." },
	[METRIC_OLDEST_WAITING] = { "perfvet_oldest_waiting_age_seconds",
				    "How long ago the oldest waiting file was noticed." },
	[METRIC_INCOMPLETE_RATIO] = { "perfvet_incomplete_ratio",
				      "Share of the judged recordings in the spool that were not "
				      "checked completely." },
	[METRIC_UNSENT] = { "perfvet_unsent_verdicts", "Verdicts that wait for the sink." },
	[METRIC_LAST_SCAN] = { "perfvet_last_scan_timestamp_seconds",
			       "When the last scan of all spools ended." },
	[METRIC_LEDGER_UP] = { "perfvet_ledger_up", "Whether the ledger can be written." },
	[METRIC_RELOAD_OK] = { "perfvet_last_reload_successful",
			       "Whether the configuration was accepted when it was last read." },
	[METRIC_WORKLOAD_SEEN] = { "perfvet_workload_last_seen_timestamp_seconds",
				   "When a recording with this workload last got its verdict." },
	[METRIC_WORKLOAD_STATUS] = { "perfvet_workload_status",
				     "Its status then: 0 clean, 1 unverified, 2 suspect, 3 bad." },
	[METRIC_WORKLOAD_ROOTED] = { "perfvet_workload_rooted_ratio",
				     "Share of its stacks that reached main, "
				     "when that was last known." },
	[METRIC_WORKLOAD_NAMED] = { "perfvet_workload_named_ratio",
				    "Share of its samples that got a name, "
				    "when that was last known." },
};

struct metrics {
	GTree *samples[METRIC_COUNT]; /* labels, as they stand between the braces, to a double */
	char *written; /* what the file holds */
};

static int compare_labels(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
	return strcmp(a, b);
}

struct metrics *metrics_new(void)
{
	struct metrics *metrics = g_new0(struct metrics, 1);

	for (size_t i = 0; i < METRIC_COUNT; i++)
		metrics->samples[i] = g_tree_new_full(compare_labels, NULL, g_free, g_free);
	return metrics;
}

void metrics_free(struct metrics *metrics)
{
	if (!metrics)
		return;
	for (size_t i = 0; i < METRIC_COUNT; i++)
		g_tree_unref(metrics->samples[i]);
	g_free(metrics->written);
	g_free(metrics);
}

static void append_label(GString *labels, const char *name, const char *value)
{
	if (!value)
		return;

	g_autofree char *text = escape_text(value);
	g_string_append_printf(labels, "%s%s=\"", labels->len > 0 ? "," : "", name);
	for (const char *c = text; *c; c++) {
		if (*c == '"' || *c == '\\')
			g_string_append_c(labels, '\\');
		g_string_append_c(labels, *c);
	}
	g_string_append_c(labels, '"');
}

/* The arguments after `spool` are the names and values of more labels, in turn. */
G_GNUC_NULL_TERMINATED
static double *sample(struct metrics *metrics, enum metric metric, const char *spool, ...)
{
	g_autoptr(GString) labels = g_string_new(NULL);
	va_list more;

	append_label(labels, "spool", spool);
	va_start(more, spool);
	for (const char *name; (name = va_arg(more, const char *));)
		append_label(labels, name, va_arg(more, const char *));
	va_end(more);

	double *value = g_tree_lookup(metrics->samples[metric], labels->str);
	if (!value) {
		value = g_new0(double, 1);
		g_tree_insert(metrics->samples[metric], g_strdup(labels->str), value);
	}
	return value;
}

void metrics_add_spool(struct metrics *metrics, const char *spool)
{
	for (const struct name *kind = verdict_names; kind->name; kind++)
		sample(metrics, METRIC_RECORDINGS, spool, "verdict", kind->name, NULL);
	for (const struct name *status = status_names; status->name; status++)
		sample(metrics, METRIC_BY_STATUS, spool, "status", status->name, NULL);
	sample(metrics, METRIC_INCOMPLETE, spool, NULL);
	sample(metrics, METRIC_STRAYS, spool, NULL);
	sample(metrics, METRIC_WORKER_CRASHES, spool, NULL);
	sample(metrics, METRIC_SORT_FAILURES, spool, NULL);
}

void metrics_remove_spool(struct metrics *metrics, const char *spool)
{
	g_autoptr(GString) prefix = g_string_new(NULL);

	append_label(prefix, "spool", spool);
	for (size_t i = 0; i < METRIC_COUNT; i++) {
		GTreeNode *node;

		while ((node = g_tree_lower_bound(metrics->samples[i], prefix->str)) &&
		       g_str_has_prefix(g_tree_node_key(node), prefix->str))
			g_tree_remove(metrics->samples[i], g_tree_node_key(node));
	}
}

void metrics_set(struct metrics *metrics, enum metric metric, const char *spool, double value)
{
	*sample(metrics, metric, spool, NULL) = value;
}

void metrics_increment(struct metrics *metrics, enum metric metric, const char *spool)
{
	*sample(metrics, metric, spool, NULL) += 1;
}

void metrics_count_verdict(struct metrics *metrics, const char *spool, json_object *entries)
{
	FOR_EACH_ELEMENT (entry, entries) {
		const char *kind = entry_text(entry, "verdict");

		if (!kind) {
			*sample(metrics, METRIC_FINDINGS, spool, "check",
				entry_text(entry, "check"), "severity",
				entry_text(entry, "severity"), NULL) += 1;
			continue;
		}
		*sample(metrics, METRIC_RECORDINGS, spool, "verdict", kind, NULL) += 1;
		*sample(metrics, METRIC_BY_STATUS, spool, "status", status_of_summary(entry),
			NULL) += 1;
		if (!entry_flag(entry, "complete"))
			metrics_increment(metrics, METRIC_INCOMPLETE, spool);
	}
}

static void forget_stalest_workload(struct metrics *metrics)
{
	GTreeNode *stalest = g_tree_node_first(metrics->samples[METRIC_WORKLOAD_SEEN]);

	for (GTreeNode *node = stalest; node; node = g_tree_node_next(node))
		if (*(double *)g_tree_node_value(node) < *(double *)g_tree_node_value(stalest))
			stalest = node;

	g_autofree char *labels = g_strdup(g_tree_node_key(stalest));

	for (size_t i = METRIC_WORKLOAD_SEEN; i < METRIC_COUNT; i++)
		g_tree_remove(metrics->samples[i], labels);
}

static void set_workload(struct metrics *metrics, const char *spool, json_object *workload,
			 double now)
{
	const char *name = entry_text(workload, "name");
	const bool has_stacks = entry_count(workload, "stacks") >= FEWEST_STACKS;
	/* A gauge whose value is not known, and so negative, keeps its last one. */
	const double values[METRIC_COUNT] = {
		[METRIC_WORKLOAD_SEEN] = now,
		[METRIC_WORKLOAD_STATUS] =
			name_value(status_names, entry_text(workload, "status"), -1),
		[METRIC_WORKLOAD_ROOTED] =
			has_stacks ? entry_figure(workload, "rooted_percent") / 100 : -1,
		[METRIC_WORKLOAD_NAMED] = entry_figure(workload, "named_percent") / 100,
	};

	for (enum metric metric = METRIC_WORKLOAD_SEEN; metric < METRIC_COUNT; metric++)
		if (values[metric] >= 0)
			*sample(metrics, metric, spool, "workload", name, NULL) = values[metric];
}

void metrics_set_workloads(struct metrics *metrics, const char *spool, json_object *summary,
			   bool with_programs)
{
	json_object *workloads = entry_member(summary, "workloads", json_type_array);
	const double now = (double)g_get_real_time() / G_USEC_PER_SEC;

	FOR_EACH_ELEMENT (workload, workloads) {
		const char *name = entry_text(workload, "name");

		if (name &&
		    (with_programs || g_strcmp0(name, entry_text(workload, "program")) != 0))
			set_workload(metrics, spool, workload, now);
	}
	while (g_tree_nnodes(metrics->samples[METRIC_WORKLOAD_SEEN]) > METRICS_MOST_WORKLOADS)
		forget_stalest_workload(metrics);
}

char *metrics_text(const struct metrics *metrics)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < METRIC_COUNT; i++) {
		const char *name = definitions[i].name;

		g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name,
				       definitions[i].help, name,
				       g_str_has_suffix(name, "_total") ? "counter" : "gauge");
		for (GTreeNode *node = g_tree_node_first(metrics->samples[i]); node;
		     node = g_tree_node_next(node)) {
			const char *labels = g_tree_node_key(node);
			const double *value = g_tree_node_value(node);
			char number[G_ASCII_DTOSTR_BUF_SIZE];

			g_string_append(text, name);
			if (*labels)
				g_string_append_printf(text, "{%s}", labels);
			g_string_append_printf(
				text, " %s\n",
				g_ascii_formatd(number, sizeof(number), "%.15g", *value));
		}
	}
	return g_string_free(text, FALSE);
}

int metrics_write(struct metrics *metrics, const char *path)
{
	g_autofree char *text = metrics_text(metrics);

	if (g_strcmp0(text, metrics->written) == 0 && file_exists(path))
		return 0;

	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	AUTO_FD folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	const int r = folder_fd < 0 ? -errno : file_replace(folder_fd, name, text, 0644);
	if (r < 0)
		return r;

	g_free(metrics->written);
	metrics->written = g_steal_pointer(&text);
	return 0;
}
