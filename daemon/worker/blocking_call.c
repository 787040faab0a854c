#include <sys/signalfd.h>

#include "worker/worker.h"

struct call {
	sd_event *event;
	json_object *answer;
	char *error;
};

static void on_done(void *context, const struct worker_report *report)
{
	struct call *call = context;

	call->answer = json_object_get(report->answer);
	call->error = g_strdup(report->error);
	sd_event_exit(call->event, 0);
}

/* The signal is left pending, for the caller to be ended by. */
static int on_signal(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED int fd,
		     G_GNUC_UNUSED uint32_t events, void *userdata)
{
	struct call *call = userdata;

	call->error = g_strdup("interrupted");
	return sd_event_exit(call->event, 0);
}

static int run_to_end(struct call *call, const struct worker_task *task, char **ret_error)
{
	struct worker_task own_task = *task;
	AUTO(worker) worker = NULL;

	own_task.done = on_done;
	own_task.progress = NULL;
	own_task.context = call;

	const int r = worker_start(call->event, &own_task, &worker, ret_error);

	if (r < 0)
		return r;

	sd_event_loop(call->event);
	if (call->answer)
		return 0;

	*ret_error = call->error ?: g_strdup("cannot wait for the worker");
	return -ECHILD;
}

int worker_call(const struct worker_task *task, json_object **ret_answer, char **ret_error)
{
	AUTO_FD signal_fd = signalfd(-1, &task->interruptions, SFD_CLOEXEC | SFD_NONBLOCK);
	struct call call = { 0 };
	int r = signal_fd < 0 ? -errno : sd_event_new(&call.event);

	if (r >= 0)
		r = sd_event_add_io(call.event, NULL, signal_fd, EPOLLIN, on_signal, &call);
	if (r < 0)
		*ret_error = g_strdup_printf("cannot make an event loop: %s", g_strerror(-r));
	else
		r = run_to_end(&call, task, ret_error);
	sd_event_unref(call.event);
	if (r == 0)
		*ret_answer = call.answer;
	return r;
}
