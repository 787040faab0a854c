#include "cli/batch.h"

#include <fcntl.h>

#include "base/format.h"
#include "base/log.h"
#include "cli/progress.h"
#include "worker/check_task.h"

/* How far the workers may run ahead of a slow recording, which bounds the verdicts held. */
#define WINDOW 1024

struct slot {
	struct batch *batch;
	const struct input_path *input_path;
	struct check_task *check_task;
	double fraction;
	struct verdict *verdict; /* set when it is finished */
	char *error;
	char *printed;
	bool stray;
};

struct batch {
	const struct settings *settings;
	const GArray *input_paths;
	const struct fold_request *fold;
	sd_event *event;
	struct sandbox *sandbox;
	char *user_buildid_dir;
	struct progress progress;
	size_t started;
	size_t delivered;
	unsigned busy_cores;
	struct slot slots[WINDOW];
};

static void slot_clear(struct slot *slot)
{
	check_task_free(slot->check_task);
	verdict_free(slot->verdict);
	g_free(slot->error);
	g_free(slot->printed);
	*slot = (struct slot){ 0 };
}

static void batch_free(struct batch *batch)
{
	if (!batch)
		return;

	for (size_t i = batch->delivered; i < batch->started; i++)
		slot_clear(&batch->slots[i % WINDOW]);
	sd_event_unref(batch->event);
	sandbox_free(batch->sandbox);
	g_free(batch->user_buildid_dir);
	g_free(batch);
}
DEFINE_AUTO(batch)

static bool may_be_stray(const struct input_path *input_path)
{
	return input_path->trust == INPUT_LISTED && !input_is_recording_name(input_path->path) &&
	       !input_is_directory_recording(AT_FDCWD, input_path->path);
}

static void conclude(struct slot *slot, const struct result *result)
{
	slot->verdict = verdict_new(&(struct verdict_request){
		.result = result,
		.policy = slot->batch->settings->policy,
		.file = slot->input_path->path,
		.now_usec = (uint64_t)g_get_real_time(),
	});
	slot->stray = result->state == RESULT_NOT_A_RECORDING && may_be_stray(slot->input_path);
	if (slot->verdict->status == STATUS_FAILED)
		slot->error = g_strdup(result->error ?: "it was not judged");
}

static void start(struct slot *slot, unsigned idle_cores);

static void on_done(void *context, const struct check_task_report *report)
{
	struct slot *slot = context;
	AUTO(check_task) ended = g_steal_pointer(&slot->check_task);

	slot->batch->busy_cores -= check_task_cores(ended);
	if (report->try_one_core) {
		start(slot, 0);
		return;
	}

	conclude(slot, report->result);
	/* Otherwise it is only OpenCSD's chatter. */
	if (report->end == WORKER_CRASHED || slot->batch->settings->plugins->len > 0)
		slot->printed = g_strdup(report->printed);
}

static void on_progress(void *context, double fraction)
{
	struct slot *slot = context;

	slot->fraction = fraction;
}

/* The cores that are left are shared out among it and the recordings that have yet to start. */
static unsigned idle_cores_for_latest(const struct batch *batch)
{
	const size_t sharers = 1 + batch->input_paths->len - batch->started;

	return (unsigned)MAX((batch->settings->jobs - batch->busy_cores) / sharers, 1) - 1;
}

static void start(struct slot *slot, unsigned idle_cores)
{
	struct batch *batch = slot->batch;
	g_autofree char *error = NULL;
	AUTO(input) input = NULL;
	const int r = input_path_open(slot->input_path, &input, &error);
	const struct check_task_request request = {
		.sandbox = batch->sandbox,
		.limits = batch->settings->limits,
		.policy = batch->settings->policy,
		.input = input,
		.file = slot->input_path->path,
		.path = g_str_equal(slot->input_path->path, "-") ? NULL : slot->input_path->path,
		.idle_cores = idle_cores,
		.user_buildid_dir = batch->user_buildid_dir,
		.fold = batch->fold,
		.done = on_done,
		.progress = on_progress,
		.context = slot,
	};

	if (r == 0 && check_task_start(batch->event, &request, &slot->check_task, &error) == 0) {
		batch->busy_cores += check_task_cores(slot->check_task);
		return;
	}

	AUTO(result) result = result_new();

	result_fail(result, r == -EBADFD ? RESULT_NOT_A_RECORDING : RESULT_FAILED, "%s", error);
	conclude(slot, result);
}

static void start_next(struct batch *batch)
{
	struct slot *slot = &batch->slots[batch->started % WINDOW];

	slot->batch = batch;
	slot->input_path = &g_array_index(batch->input_paths, struct input_path, batch->started++);
	/* Standard input cannot be read a second time, should threads run out of memory. */
	start(slot, g_str_equal(slot->input_path->path, "-") ? 0 : idle_cores_for_latest(batch));
}

static int deliver(struct batch *batch, struct slot *slot,
		   int (*take)(void *, const struct batch_outcome *), void *context)
{
	progress_clear(&batch->progress);

	const int r =
		take(context, &(struct batch_outcome){ slot->input_path, slot->verdict, slot->error,
						       slot->stray, slot->printed });

	slot_clear(slot);
	batch->delivered++;
	return r;
}

static int wait_for_workers(struct batch *batch, const struct slot *first, char **ret_error)
{
	progress_show(&batch->progress, first->input_path->path, first->fraction, batch->delivered,
		      batch->input_paths->len);

	const int r = sd_event_run(batch->event, G_USEC_PER_SEC);

	if (r < 0)
		*ret_error = g_strdup_printf("cannot wait for the workers: %s", g_strerror(-r));
	return MIN(r, 0);
}

int batch_run(const struct settings *settings, const GArray *input_paths,
	      const struct fold_request *fold,
	      int (*take)(void *context, const struct batch_outcome *outcome), void *context)
{
	AUTO(batch) batch = g_new0(struct batch, 1);
	g_autofree char *error = NULL;
	int r = sd_event_new(&batch->event);

	batch->settings = settings;
	batch->input_paths = input_paths;
	batch->fold = fold;
	batch->user_buildid_dir = g_build_filename(g_get_home_dir(), ".debug", NULL);
	progress_init(&batch->progress);
	r = r < 0 ? FAIL(&error, r, "cannot make an event loop: %s", g_strerror(-r))
		  : sandbox_new(&batch->sandbox, &error);
	while (r == 0 && batch->delivered < input_paths->len) {
		struct slot *first = &batch->slots[batch->delivered % WINDOW];

		if (first->verdict)
			r = deliver(batch, first, take, context);
		else if (batch->busy_cores < settings->jobs &&
			 batch->started < MIN(input_paths->len, batch->delivered + WINDOW))
			start_next(batch);
		else
			r = wait_for_workers(batch, first, &error);
	}
	progress_clear(&batch->progress);
	if (r < 0)
		log_line("%s%s",
			 error ? "" : "cannot write to standard output: ", error ?: g_strerror(-r));
	return r;
}
