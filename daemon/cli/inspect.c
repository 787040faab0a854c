#include <stdlib.h>

#include "base/each.h"
#include "base/log.h"
#include "cli/check.h"
#include "common/remedy.h"
#include "input/elf_list.h"
#include "input/reopen.h"
#include "worker/inspect_task.h"

static const struct option_spec own_options[] = {
	CHECK_FORMAT_OPTION,
	CHECK_FAIL_ON_OPTION,
	{ "verbose", NULL, "also show the notes on files that are not yours", 'v' },
	{ "own", "GLOB",
	  "files that you build, though they lie among the\n"
	  "distribution's or are only needed; repeatable",
	  0 },
	{ "root", "DIR", "the root filesystem that the paths lie in", 0 },
	{ 0 },
};

struct inspect_run {
	const struct options *options;
	const struct settings *settings;
	struct check_manner manner;
	struct elf_list *list;
	sd_event *event;
	struct sandbox *sandbox;
	GQueue under_way; /* struct inspected, in the order of the list */
	unsigned busy_workers;
	struct check_totals totals;
	GHashTable *without_code; /* the listed files that were passed over, such as object files */
	bool judged_own;
};

struct inspected {
	struct inspect_run *run;
	const struct listed_elf *file;
	bool own;
	struct worker *worker;
	struct inspection *inspection;
	struct result *result; /* set when it is finished */
};

static void destroy_inspected(void *pointer)
{
	struct inspected *inspected = pointer;

	worker_free(inspected->worker);
	inspection_free(inspected->inspection);
	result_free(inspected->result);
	g_free(inspected);
}

static const char *owner_of(const struct inspect_run *run, const struct listed_elf *file)
{
	FOR_EACH_IN_ARRAY (const struct setting_flag, flag, run->options->own)
		if (g_str_equal(flag->name, "own") && glob_matches_path(flag->value, file->path))
			return "own";
	if (is_in_system_folder(file->path))
		return "distribution";
	return file->source == ELF_NEEDED ? "needed" : "own";
}

static void on_done(void *context, const struct worker_report *report)
{
	struct inspected *inspected = context;

	inspected->result = inspect_task_result(report, inspected->run->settings->policy->registry,
						inspected->inspection);
	inspected->run->busy_workers--;
	g_clear_pointer(&inspected->worker, worker_free);
}

static int start_worker(struct inspected *inspected, int fd, char **ret_error)
{
	const struct inspect_run *run = inspected->run;
	const struct inspect_job job = { fd, inspected->file->path, .own = inspected->own };
	g_autoptr(GArray) image_roots = image_roots_new();
	struct worker_task task = inspect_task(&job);

	image_roots_add(image_roots, IMAGE_ROOT_SYMFS, inspected->file->image_root);
	image_roots_add_all(image_roots, IMAGE_ROOT_BUILDID_DIR,
			    run->settings->policy->buildid_dirs);
	task.sandbox = run->sandbox;
	task.limits = run->settings->limits;
	task.image_roots = image_roots;
	task.done = on_done;
	task.context = inspected;
	return worker_start(run->event, &task, &inspected->worker, ret_error);
}

static void start(struct inspect_run *run, const struct listed_elf *file)
{
	struct inspected *inspected = g_new(struct inspected, 1);
	const char *owner = owner_of(run, file);
	AUTO_FD fd = file->error ? -EIO : listed_elf_open(file);
	g_autofree char *error = NULL;

	*inspected = (struct inspected){ run, file, g_str_equal(owner, "own"),
					 .inspection = inspection_new() };
	inspected->inspection->image = g_strdup(file->path);
	inspected->inspection->owner = g_strdup(owner);
	g_queue_push_tail(&run->under_way, inspected);
	if (fd >= 0 && start_worker(inspected, fd, &error) == 0) {
		run->busy_workers++;
		return;
	}
	inspected->result = result_new();
	result_fail(inspected->result, RESULT_FAILED, "%s",
		    file->error ?: error ?: open_regular_error(fd));
}

/* An image has hundreds of files that are not the user's, so each gets only its status line. */
static void drop_others_notes(const struct inspected *inspected, const struct verdict *verdict)
{
	const struct check_manner *manner = &inspected->run->manner;
	const size_t findings = json_object_array_length(verdict->entries) - 1;

	if (!inspected->own && inspected->file->source != ELF_NAMED && !manner->verbose &&
	    verdict->worst == PV_NOTE && manner->fail_on != PV_NOTE)
		json_object_array_del_idx(verdict->entries, 0, findings);
}

static int deliver(struct inspect_run *run, const struct inspected *inspected)
{
	const struct listed_elf *file = inspected->file;
	const struct result *result = inspected->result;

	if (result->state == RESULT_NOT_A_RECORDING && file->source != ELF_NAMED) {
		g_hash_table_add(run->without_code, (void *)file);
		return 0;
	}

	AUTO(verdict)
	verdict = verdict_new(&(struct verdict_request){
		.result = result,
		.inspection = inspected->inspection,
		.policy = run->settings->policy,
		.file = file->shown,
		.now_usec = (uint64_t)g_get_real_time(),
	});

	FOR_EACH_POINTER (const struct needed_library, library, inspected->inspection->needed)
		if (library->image)
			elf_list_add_needed(run->list, file, library->image);
	run->judged_own |= inspected->own;
	if (verdict->status == STATUS_FAILED)
		log_line("%s: %s", file->shown, result->error ?: "it was not judged");
	else if (run->manner.format == FORMAT_TEXT)
		drop_others_notes(inspected, verdict);
	return check_deliver(&run->totals, &run->manner, verdict);
}

/* The list grows meanwhile, by the libraries that its files need. */
static int inspect_all(struct inspect_run *run)
{
	const GPtrArray *files = run->list->files;
	size_t started = 0;
	int r = sd_event_new(&run->event);

	while (r >= 0 && (started < files->len || run->under_way.length)) {
		struct inspected *first = g_queue_peek_head(&run->under_way);

		if (first && first->result) {
			r = deliver(run, first);
			destroy_inspected(g_queue_pop_head(&run->under_way));
		} else if (started < files->len && run->busy_workers < run->settings->jobs) {
			start(run, files->pdata[started++]);
		} else {
			r = sd_event_run(run->event, UINT64_MAX);
		}
	}
	g_queue_clear_full(&run->under_way, destroy_inspected);
	sd_event_unref(run->event);
	return MIN(r, 0);
}

/* A gate must not pass on a folder in which nothing was looked at. */
static void complain_of_empty_folders(struct inspect_run *run)
{
	for (size_t i = 0; i < run->options->operand_count; i++) {
		const GPtrArray *files = run->list->by_operand->pdata[i];
		bool fruitful = false;

		for (size_t j = 0; j < files->len; j++)
			fruitful |= !g_hash_table_contains(run->without_code, files->pdata[j]);
		if (!fruitful)
			run->totals.status = verb_fail(
				"%s: there is no ELF program or shared library in this folder",
				run->options->operands[i]);
	}
}

static enum exit_status inspect_paths(struct inspect_run *run, const char *image_root)
{
	AUTO(elf_list)
	list = elf_list_new(run->options->operands, run->options->operand_count, image_root);
	g_autoptr(GHashTable) without_code = g_hash_table_new(NULL, NULL);
	g_autofree char *error = NULL;

	run->list = list;
	run->without_code = without_code;

	const int r = sandbox_new(&run->sandbox, &error) ?: inspect_all(run);

	sandbox_free(run->sandbox);
	if (r < 0)
		return verb_fail("%s%s", error ? "" : "cannot go on: ", error ?: g_strerror(-r));
	complain_of_empty_folders(run);
	if (run->manner.format != FORMAT_JSON)
		check_print_totals(&run->totals, "files");
	if (!run->judged_own && run->totals.status == EXIT_CLEAN)
		log_line("all of these count as the distribution's; name any of yours with --own");
	return run->totals.status;
}

static enum exit_status run_inspect(const struct options *options)
{
	struct inspect_run run = { .options = options, .settings = options->settings };

	if (check_read_manner(options, &run.manner) < 0)
		return EXIT_TROUBLE;
	if (options->operand_count == 0)
		return options_complain(options, "name a program, a library or a folder of them");

	const char *given = options_value(options, "root");
	g_autofree char *image_root = given ? realpath(given, NULL) : NULL;

	if (given && !image_root)
		return options_complain(options, "--root: %s: %s", given, g_strerror(errno));
	return inspect_paths(&run, image_root);
}

const struct verb inspect_verb = {
	.operands = "PATH...",
	.about =
		"Says whether programs, libraries or all ELF files under a folder can be profiled.\n"
		"It warns of missing frame pointers (callchain-broken), names (unnamed-samples)\n"
		"and build-ids (build-id-missing). Needed libraries and the distribution's files\n"
		"are only listed. The exit status is that of `perfvet check`.",
	.groups = OPTIONS_CONFIG | OPTIONS_INSPECT,
	.options = own_options,
	.run = run_inspect,
};
