#include "repair/repair.h"

#include "base/number.h"
#include "engine/first_pass.h"
#include "repair/for_converter.h"
#include "repair/sections.h"

static int copy_file(struct perfdata *perfdata, const struct extent *file, int output_fd)
{
	g_autofree struct writer *writer = writer_new(perfdata, output_fd);

	writer_copy(writer, file, 0, file->size);
	return writer_flush(writer);
}

static int copy_unchanged(const struct repair_job *job, struct perfdata *perfdata)
{
	int r = copy_file(perfdata, &perfdata->file, job->output_fds[0]);

	for (size_t i = 0; r == 0 && i < job->files.part_count; i++) {
		struct extent part;

		r = extent_of_file(job->files.parts[i].fd, &part);
		r = r < 0 ? perfdata_read_failed(perfdata, r)
			  : copy_file(perfdata, &part, job->output_fds[i + 1]);
	}
	return r;
}

static int refuse_damage(struct perfdata *perfdata, enum pv_damage_kind kind, const char *refusal)
{
	const struct pv_tally *damage = &perfdata->problems.damage[kind];

	if (damage->count == 0)
		return 0;
	return problems_fail(&perfdata->problems, -EBADMSG, "%s: %s", refusal,
			     damage->examples[0].detail);
}

/* Unpacking these would drop bytes that could not be read. */
static int refuse_unsafe_unpacking(struct perfdata *perfdata)
{
	if (perfdata->compressed_records && perfdata->android)
		return problems_fail(
			&perfdata->problems, -EOPNOTSUPP,
			"cannot repair a recording that simpleperf or hiperf compressed");
	return refuse_damage(perfdata, PV_DAMAGE_COMPRESSION,
			     "cannot repair it without losing records");
}

static void log_missing_records(const struct perfdata *perfdata, struct repair_log *log)
{
	const uint64_t claimed = perfdata->claimed_data_bytes;
	/* With a stated size, an early end of this file took only features. */
	const bool open_ended = perfdata->ends_early
					? claimed == 0
					: perfdata->problems.damage[PV_DAMAGE_CUT].count > 0;

	if (claimed > perfdata->data.size)
		repair_log_loss(log, "missing-records", claimed - perfdata->data.size,
				"the last %s of its %s bytes of records were cut off",
				number_format(claimed - perfdata->data.size).text,
				number_format(claimed).text);
	else if (open_ended)
		repair_log_loss(log, "missing-records", 1,
				"it ends early, and nothing tells how many records are missing");
}

static int rewrite(const struct repair_job *job, const struct processes *processes,
		   struct sample_fixer *fixer, bool for_converter, struct repair_log *log)
{
	struct perfdata *perfdata = processes->perfdata;
	g_autoptr(GArray) moved_traces = g_array_new(false, false, sizeof(struct moved_trace));
	g_autofree struct writer *writer = writer_new(perfdata, job->output_fds[0]);
	int r = refuse_unsafe_unpacking(perfdata);

	if (r < 0)
		return r;

	r = for_converter ? write_for_converter(processes, job->consumer, fixer, writer, log)
			  : records_rewrite(job, fixer, writer, moved_traces, log);
	sample_fixer_log(fixer, log);
	log_missing_records(perfdata, log);
	if (r == 0 && !for_converter && !perfdata->pipe_mode)
		r = sections_rewrite(writer, moved_traces, log);
	return r ?: writer_flush(writer);
}

static int repair_after_first_pass(const struct repair_job *job, const struct processes *processes,
				   struct repair_log *log)
{
	struct perfdata *perfdata = processes->perfdata;
	const struct pv_tally *damage = perfdata->problems.damage;
	AUTO(sample_fixer) fixer = sample_fixer_new(processes, job->consumer);

	if (perfdata->events.list->len == 0)
		return problems_fail(&perfdata->problems, -EBADMSG,
				     "there is nothing to save: it describes no event");

	if ((job->consumer & PV_FOR_CONVERTERS) && perfdata->android && job->files.part_count)
		return problems_fail(
			&perfdata->problems, -EOPNOTSUPP,
			"cannot make one file of an Android recording that has several");

	const int has_defects = sample_fixer_scan(fixer, job->flag_options, log);

	if (has_defects < 0)
		return has_defects;

	repair_log_change(log, "unpacked-file", perfdata->packed, "unpacked the compressed file");

	/* Android's recorders convert their own files, which must stay in their dialect. */
	const bool for_converter = (job->consumer & PV_FOR_CONVERTERS) && !perfdata->android;

	if (for_converter || has_defects || damage[PV_DAMAGE_CUT].count ||
	    damage[PV_DAMAGE_UNFINISHED].count)
		return rewrite(job, processes, fixer, for_converter, log);
	return copy_unchanged(job, perfdata);
}

/* The engine's own first pass tells who wrote each event, and what was mapped where. */
static int repair_open(const struct repair_job *job, struct perfdata *perfdata,
		       struct repair_log *log)
{
	AUTO(result) result = result_new();
	const struct engine_job engine_job = { .files = job->files,
					       .image_roots = job->image_roots,
					       .targets = job->targets };
	struct examination examination = { .job = &engine_job,
					   .result = result,
					   .perfdata = perfdata };
	int r;

	first_pass_init(&examination);
	r = first_pass_run(&examination)
		    ?: repair_after_first_pass(job, &examination.processes, log);
	first_pass_done(&examination);
	return r;
}

struct repair_log *repair_run(const struct repair_job *job)
{
	AUTO(perfdata) perfdata = perfdata_new(&job->files);
	struct repair_log *log = repair_log_new();
	/* A checksum that fails casts doubt on every byte, and a plain copy would hide that. */
	const int r = perfdata_open(perfdata)
		?: refuse_damage(perfdata, PV_DAMAGE_COMPRESSION, "cannot trust what it unpacks to")
		?: refuse_damage(perfdata, PV_DAMAGE_HEADER, "cannot repair a malformed header")
		?: repair_open(job, perfdata, log);

	if (r < 0 || perfdata->problems.error)
		log->error = g_strdup(perfdata->problems.error ?: g_strerror(-r));
	return log;
}
