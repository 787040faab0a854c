#include <sys/signalfd.h>

#include "base/format.h"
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

json_object *worker_call(struct worker_task task, char **ret_error)
{
	AUTO_FD signal_fd = signalfd(-1, &task.interruptions, SFD_CLOEXEC | SFD_NONBLOCK);
	__attribute__((cleanup(sd_event_unrefp))) sd_event *event = NULL;
	int r = signal_fd < 0 ? -errno : sd_event_new(&event);
	struct call call = { .event = event };
	AUTO(sandbox) sandbox = NULL;
	AUTO(worker) worker = NULL;

	if (r >= 0)
		r = sd_event_add_io(event, NULL, signal_fd, EPOLLIN, on_signal, &call);
	if (r < 0)
		return FAIL(ret_error, NULL, "cannot make an event loop: %s", g_strerror(-r));
	if (sandbox_new(&sandbox, ret_error) < 0)
		return NULL;

	task.sandbox = sandbox;
	task.done = on_done;
	task.context = &call;
	if (worker_start(event, &task, &worker, ret_error) < 0)
		return NULL;

	sd_event_loop(event);
	if (!call.answer)
		*ret_error = call.error ?: g_strdup("cannot wait for the worker");
	return call.answer;
}
