#include "engine/first_pass.h"

#include "base/each.h"
#include "binary/binaries.h"
#include "binary/manifest.h"
#include "branches/density.h"
#include "branches/stream_filter.h"
#include "perfdata/stream.h"
#include "process/huge_pages.h"
#include "process/sideband.h"

void first_pass_init(struct examination *examination)
{
	images_init(&examination->images, examination->perfdata, &examination->job->image_roots,
		    examination->job->targets);
	processes_init(&examination->processes, examination->perfdata, &examination->images);
	trace_init(&examination->trace, &examination->processes);
	chunk_index_init(&examination->chunks, examination->job->chunk_bytes);
	examination->density = density_new(&examination->processes, examination->job->consumer);
}

void first_pass_done(struct examination *examination)
{
	density_free(examination->density);
	chunk_index_done(&examination->chunks);
	trace_done(&examination->trace);
	processes_done(&examination->processes);
	images_done(&examination->images);
}

/* perf lists the threads that it records, and names thread -1 if it records whole CPUs. */
static bool maps_no_thread(struct cursor thread_map)
{
	return cursor_u64(&thread_map) == 1 && (uint32_t)cursor_u64(&thread_map) == PV_UNKNOWN_ID;
}

static int absorb(struct examination *examination, const struct record *record)
{
	const int r = sideband_absorb(&examination->processes, record);

	if (record->type == RECORD_THREAD_MAP)
		examination->recording.system_wide = maps_no_thread(record->body);
	return r < 0 ? r : trace_absorb(&examination->trace, record);
}

/* perf numbers the files from 0, and keeps empty ones. Only a lost last one goes unseen. */
static void check_part_numbers(struct examination *examination)
{
	struct perfdata *perfdata = examination->perfdata;
	const struct recording_files *files = perfdata->files;
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < files->part_count; i++)
		g_hash_table_add(names, (char *)files->parts[i].name);
	for (size_t i = 0; i < files->part_count; i++) {
		g_autofree char *name = g_strdup_printf("data.%zu", i);

		if (g_hash_table_contains(names, name))
			continue;
		problems_damage(&perfdata->problems, PV_DAMAGE_CUT, 0, 0,
				"the directory has later data.N files, but no %s", name);
		perfdata->problems.records_hidden = true;
		examination->recording.parts_missing = true;
		return;
	}
}

/* perf inject may leave the mark of a directory on a single file, which then has the samples. */
static void check_parts(struct examination *examination, bool has_samples)
{
	struct perfdata *perfdata = examination->perfdata;

	check_part_numbers(examination);
	if (!perfdata->has_feature[FEATURE_DIR_FORMAT] || perfdata->files->part_count ||
	    has_samples || perfdata->pipe_mode)
		return;

	problems_damage(&perfdata->problems, PV_DAMAGE_CUT, 0, 0,
			"it is the header of a directory recording, without the data.N files");
	perfdata->problems.records_hidden = true;
	examination->recording.parts_missing = true;
}

static int read_records(struct examination *examination)
{
	AUTO(stream) stream = stream_new(examination->perfdata, STREAM_FIRST_PASS);
	struct record record;
	bool has_samples = false;
	int status;

	stream_read_ahead(stream, examination->job->threads);
	while ((status = stream_next(stream, &record)) > 0) {
		if (examination->job->threads)
			chunk_index_add(&examination->chunks, &record);
		if (record.type != PERF_RECORD_SAMPLE &&
		    (status = absorb(examination, &record)) < 0)
			break;
		if (record.number % PROGRESS_RECORDS == 0)
			examination_progress(examination, STAGE_FIRST_PASS,
					     stream_progress(stream));
		examination->recording.records = record.number;
		has_samples |= record.type == PERF_RECORD_SAMPLE || record.type == RECORD_AUXTRACE;
	}
	if (status < 0)
		return status;

	check_parts(examination, has_samples);
	examination->result->recording_id = stream_content_id(stream);
	examination->recording.size_bytes = stream_total_bytes(stream);
	return 0;
}

/*
 * If perf started the workload, the first file has its exec before any other change to a process.
 * Mappings with no exec at all were written when --switch-output began another file. With -a or -p,
 * the pieces look like whole recordings.
 */
static void find_workload_start(struct examination *examination)
{
	bool changed = false;
	bool mapped = false;

	examination->started_pid = PV_UNKNOWN_ID;
	FOR_EACH_POINTER (const struct event, event, examination->perfdata->events.list)
		examination->perf_starts_workload |= event->view.enable_on_exec;
	if (!examination->perf_starts_workload)
		return;

	FOR_EACH_IN_ARRAY (const struct space_change, change, examination->processes.changes) {
		if (change->kind == CHANGE_EXEC) {
			examination->started_pid = changed ? PV_UNKNOWN_ID : change->mapping.pid;
			return;
		}
		mapped |= change->kind == CHANGE_MAPPING;
		changed |= mapped || change->kind == CHANGE_FORK;
	}
	examination->recording.later_piece = mapped;
}

static const char *first_symfs(const struct images *images)
{
	FOR_EACH_IMAGE_ROOT (image_root, images)
		if (image_root->kind == IMAGE_ROOT_SYMFS)
			return image_root->path;
	return NULL;
}

static void describe(struct examination *examination)
{
	const struct perfdata *perfdata = examination->perfdata;
	struct pv_recording *recording = &examination->recording;

	recording->host = perfdata->host;
	recording->kernel = perfdata->kernel;
	recording->arch = perfdata->arch;
	recording->cpu_model = perfdata_cpu_model(perfdata);
	recording->recorder = perfdata->recorder;
	recording->command_line = perfdata->command_line;
	recording->big_endian = perfdata->big_endian;
	recording->pipe_mode = perfdata->pipe_mode;
	recording->directory = examination->job->files.directory;
	recording->compressed_records = perfdata->compressed_records;
	recording->packed = perfdata->packed;
	recording->symfs = first_symfs(&examination->images);
	recording->android = perfdata->android;
	recording->counts_only =
		perfdata->has_feature[FEATURE_STAT] || perfdata->has_scheduler_counts;
	recording->has_kcore = examination->images.kcore;
	recording->recorded_here = examination->images.recorded_here;
	recording->kernel_mapped = examination->processes.kernel_located;
	recording->has_targets = examination->images.targets;
	recording->consumer = examination->job->consumer;
	recording->trace_format = trace_format_id(&examination->trace);
	recording->trace_bytes = examination->trace.aux.trace_bytes;
	recording->spe = &examination->spe;
	recording->undecoded_trace = trace_why_undecoded(&examination->trace);
	recording->read_to_end = !perfdata->problems.records_hidden && !perfdata->ends_early;

	/* Each view is the first member of its structure. */
	recording->event_count = perfdata->events.list->len;
	recording->events = (const struct pv_event *const *)perfdata->events.list->pdata;
	recording->image_count = examination->images.list->len;
	recording->images = (const struct pv_image *const *)examination->images.list->pdata;
}

int first_pass_run(struct examination *examination)
{
	struct perfdata *perfdata = examination->perfdata;
	int r = read_records(examination);

	if (r == 0)
		r = trace_end_first_pass(&examination->trace);
	if (r < 0)
		return r;

	examination->images.machines =
		producers_classify(perfdata, trace_format_id(&examination->trace));
	examination->images.recorded_here =
		perfdata->host && g_strcmp0(perfdata->host, examination->job->this_host) == 0;
	processes_replay(&examination->processes);
	images_apply_build_id_table(&examination->images);
	manifest_load(&examination->images, examination->result->recording_id);
	binaries_match(&examination->images);
	if (examination->job->consumer & (PV_FOR_BOLT | PV_FOR_LLVM_PROFGEN))
		huge_pages_attribute(&examination->processes);
	find_workload_start(examination);
	describe(examination);
	return stream_filters_detect(perfdata, &examination->processes);
}
