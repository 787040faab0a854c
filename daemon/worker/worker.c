#include "worker/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/format.h"
#include "worker/child.h"
#include "worker/limits.h"
#include "worker/message.h"
#include "worker/opener.h"

#define PRINTED_KEPT_BYTES 16384
#define SLOW_OPEN_USEC (100 * G_TIME_SPAN_MILLISECOND)
#define TIMER_ACCURACY_USEC (10 * G_TIME_SPAN_MILLISECOND)

struct worker {
	struct worker_limits limits;
	GArray *image_roots;
	void (*done)(void *context, const struct worker_report *report);
	void (*progress)(void *context, double fraction);
	void *context;

	struct opener *opener; /* NULL if the supervisor opens images itself */
	const struct image_root *last_image_root; /* where it last asked for a file, and when */
	int64_t last_open_usec;

	int socket_fd;
	int print_fd;
	sd_event_source *process;
	sd_event_source *messages;
	sd_event_source *prints;
	sd_event_source *deadline;

	GString *answer;
	GString *printed;
	char *crash_site;
	bool no_memory;
	bool no_mappings;
	bool timed_out;
	char *fault; /* why it was stopped, other than for time */
};

static void clear_image_root(void *image_root)
{
	g_free((char *)((struct image_root *)image_root)->path);
}

GArray *image_roots_new(void)
{
	GArray *image_roots = g_array_new(false, false, sizeof(struct image_root));

	g_array_set_clear_func(image_roots, clear_image_root);
	return image_roots;
}

void image_roots_add(GArray *image_roots, enum image_root_kind kind, const char *path)
{
	if (path)
		g_array_append_vals(image_roots, &(struct image_root){ kind, g_strdup(path) }, 1);
}

void image_roots_add_all(GArray *image_roots, enum image_root_kind kind, const GPtrArray *paths)
{
	for (size_t i = 0; i < paths->len; i++)
		image_roots_add(image_roots, kind, paths->pdata[i]);
}

void worker_free(struct worker *worker)
{
	if (!worker)
		return;

	sd_event_source_disable_unref(worker->messages);
	sd_event_source_disable_unref(worker->prints);
	sd_event_source_disable_unref(worker->deadline);
	sd_event_source_disable_unref(worker->process);
	opener_release(worker->opener);
	fd_close(&worker->socket_fd);
	fd_close(&worker->print_fd);
	g_array_unref(worker->image_roots);
	g_string_free(worker->answer, true);
	g_string_free(worker->printed, true);
	g_free(worker->crash_site);
	g_free(worker->fault);
	g_free(worker);
}

/* Takes over `fault`, which may be NULL. */
static void stop(struct worker *worker, char *fault)
{
	if (worker->fault)
		g_free(fault);
	else
		worker->fault = fault;
	sd_event_source_send_child_signal(worker->process, SIGKILL, NULL, 0);
}

static int serve_open(struct worker *worker, const struct message *request)
{
	if (request->image_root >= worker->image_roots->len)
		return -EBADMSG;

	g_autofree char *path = g_strndup(request->text, request->text_length);

	worker->last_image_root =
		&g_array_index(worker->image_roots, struct image_root, request->image_root);
	worker->last_open_usec = g_get_monotonic_time();
	if (!worker->opener)
		return open_for_worker(worker->last_image_root, path, worker->socket_fd);
	return opener_request(worker->opener, worker->last_image_root, path, worker->socket_fd);
}

static int handle(struct worker *worker, const struct message *message)
{
	switch (message->type) {
	case MESSAGE_OPEN:
		return serve_open(worker, message);
	case MESSAGE_PROGRESS:
		if (worker->progress)
			worker->progress(worker->context, message->fraction);
		break;
	case MESSAGE_ANSWER:
		if (worker->answer->len + message->text_length > MESSAGE_MAX_ANSWER_BYTES)
			return -EMSGSIZE;
		g_string_append_len(worker->answer, message->text, (gssize)message->text_length);
		break;
	case MESSAGE_CRASH_SITE:
		if (!worker->crash_site)
			worker->crash_site = g_strndup(message->text, message->text_length);
		break;
	case MESSAGE_NO_MEMORY:
		worker->no_memory = true;
		break;
	case MESSAGE_NO_MAPPINGS:
		worker->no_mappings = true;
		break;
	case MESSAGE_SETUP_FAILED:
		stop(worker,
		     g_strdup_printf("the worker %.*s", (int)message->text_length, message->text));
		break;
	}
	return 0;
}

/* Returns whether there may be more. */
static bool receive_message(struct worker *worker)
{
	uint8_t bytes[MESSAGE_MAX_BYTES + 1];
	const ssize_t size = recv(worker->socket_fd, bytes, sizeof(bytes), MSG_DONTWAIT);
	struct message message;

	if (size < 0 && errno == EAGAIN)
		return false;
	if (size > 0) {
		const int r =
			message_parse(bytes, (size_t)size, &message) ?: handle(worker, &message);

		if (r == 0)
			return true;
		stop(worker, g_strdup_printf("the worker was stopped for what it sent: %s",
					     g_strerror(-r)));
	}
	sd_event_source_set_enabled(worker->messages, SD_EVENT_OFF);
	return false;
}

static bool receive_print(struct worker *worker)
{
	GString *printed = worker->printed;
	char text[PRINTED_KEPT_BYTES];
	const ssize_t size = read(worker->print_fd, text, sizeof(text));

	if (size == 0)
		sd_event_source_set_enabled(worker->prints, SD_EVENT_OFF);
	for (ssize_t i = 0; i < size; i++)
		if (text[i])
			g_string_append_c(printed, text[i]);
	if (printed->len > PRINTED_KEPT_BYTES)
		g_string_erase(printed, 0, (gssize)(printed->len - PRINTED_KEPT_BYTES));
	return size > 0;
}

static int on_readable(G_GNUC_UNUSED sd_event_source *source, int fd, G_GNUC_UNUSED uint32_t events,
		       void *userdata)
{
	struct worker *worker = userdata;

	if (fd == worker->socket_fd)
		receive_message(worker);
	else
		receive_print(worker);
	return 0;
}

static int on_deadline(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED uint64_t usec,
		       void *userdata)
{
	struct worker *worker = userdata;

	worker->timed_out = true;
	stop(worker, NULL);
	return 0;
}

/* GLib, libstdc++ and AddressSanitizer each print a message of their own before they abort. */
static bool ran_out_of_memory(const struct worker *worker)
{
	const char *printed = worker->printed->str;

	return worker->no_memory || strstr(printed, "failed to allocate") ||
	       strstr(printed, "std::bad_alloc") || strstr(printed, "out of memory");
}

static char *describe_crash(const struct worker *worker, int signal_number, int status)
{
	g_autofree char *where =
		worker->crash_site ? g_strconcat(" inside ", worker->crash_site, NULL) : NULL;
	const char *hint = g_strcmp0(worker->crash_site, MESSAGE_SITE_OPENCSD) == 0
				   ? ", as some damaged trace makes it do"
				   : "";

	if (signal_number == SIGKILL)
		return g_strdup("the worker was killed, perhaps by the kernel for want of memory");
	if (signal_number == SIGBUS && !where)
		return g_strdup(
			"the worker crashed (Bus error); did an image shrink while it was read?");
	if (signal_number)
		return g_strdup_printf("the worker crashed%s (%s)%s", where ?: "",
				       strsignal(signal_number), hint);
	if (where)
		return g_strdup_printf("the worker crashed%s (exit status %d)%s", where, status,
				       hint);
	return g_strdup_printf("the worker ended with exit status %d and no valid answer", status);
}

static enum worker_end explain(const struct worker *worker, const siginfo_t *exit, char **ret_error)
{
	const int signal_number = exit->si_code == CLD_EXITED ? 0 : exit->si_status;
	g_autofree char *limit = NULL;

	if (worker->fault) {
		*ret_error = g_strdup(worker->fault);
		return WORKER_CRASHED;
	}
	if (worker->timed_out && worker->opener && opener_is_busy(worker->opener) &&
	    g_get_monotonic_time() - worker->last_open_usec >= SLOW_OPEN_USEC) {
		limit = describe_time_limit(&worker->limits, false);
		*ret_error = g_strdup_printf("opening a file under %s still hung after %s",
					     worker->last_image_root->path, limit);
		return WORKER_OPEN_HUNG;
	}
	if (worker->timed_out || signal_number == SIGXCPU) {
		limit = describe_time_limit(&worker->limits, !worker->timed_out);
		*ret_error = g_strdup_printf("the worker timed out after %s", limit);
		return WORKER_TIMED_OUT;
	}
	if (signal_number == SIGXFSZ) {
		limit = describe_scratch_limit(&worker->limits);
		*ret_error = g_strdup_printf("the worker had to write over %s", limit);
		return WORKER_OUT_OF_SCRATCH;
	}
	if (ran_out_of_memory(worker)) {
		limit = worker->no_mappings ? describe_mapping_limit()
					    : describe_memory_limit(&worker->limits);
		*ret_error = g_strdup_printf("the worker ran out of memory%s%s at %s",
					     worker->crash_site ? " inside " : "",
					     worker->crash_site ?: "", limit);
		return WORKER_OUT_OF_MEMORY;
	}
	*ret_error = describe_crash(worker, signal_number, exit->si_status);
	return WORKER_CRASHED;
}

static int on_process_end(G_GNUC_UNUSED sd_event_source *source, const siginfo_t *exit,
			  void *userdata)
{
	struct worker *worker = userdata;
	g_autofree char *error = NULL;

	while (receive_message(worker) || receive_print(worker))
		continue;
	sd_event_source_set_enabled(worker->deadline, SD_EVENT_OFF);

	g_autofree char *printed = g_strdup(worker->printed->str);
	struct worker_report report = { .end = WORKER_ANSWERED, .printed = printed };

	if (worker->fault || exit->si_code != CLD_EXITED || exit->si_status != 0 ||
	    message_parse_answer(worker->answer->str, worker->answer->len, &report.answer) < 0) {
		report.end = explain(worker, exit, &error);
		report.error = error;
	}
	worker->done(worker->context, &report);
	json_object_put(report.answer);
	return 0;
}

static struct worker *worker_new(const struct worker_task *task)
{
	struct worker *worker = g_new(struct worker, 1);

	*worker = (struct worker){
		.limits = task->limits,
		.image_roots =
			task->image_roots ? g_array_ref(task->image_roots) : image_roots_new(),
		.done = task->done,
		.progress = task->progress,
		.context = task->context,
		.socket_fd = -1,
		.print_fd = -1,
		.answer = g_string_new(NULL),
		.printed = g_string_new(NULL),
	};
	return worker;
}

static pid_t spawn(struct worker *worker, const struct worker_task *task)
{
	const pid_t parent = getpid();
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;
	worker->socket_fd = ends[0];
	AUTO_FD their_socket = ends[1];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	worker->print_fd = ends[0];
	AUTO_FD their_print = ends[1];

	if (fcntl(worker->print_fd, F_SETFL, O_NONBLOCK) < 0)
		return -errno;

	const pid_t pid = fork();

	if (pid == 0)
		child_main(task, parent, their_socket, their_print);
	return pid < 0 ? -errno : pid;
}

static int supervise(struct worker *worker, sd_event *event, pid_t pid, bool has_deadline)
{
	int r = sd_event_add_child(event, &worker->process, pid, WEXITED, on_process_end, worker);

	if (r < 0) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
		return r;
	}

	/* Freeing the source now kills and reaps the process. */
	r = sd_event_source_set_child_process_own(worker->process, true);
	if (r >= 0)
		r = sd_event_add_io(event, &worker->messages, worker->socket_fd, EPOLLIN,
				    on_readable, worker);
	if (r >= 0)
		r = sd_event_add_io(event, &worker->prints, worker->print_fd, EPOLLIN, on_readable,
				    worker);
	/* The loop's own clock stands still while a handler blocks. */
	if (r >= 0 && has_deadline)
		r = sd_event_add_time(event, &worker->deadline, CLOCK_MONOTONIC,
				      (uint64_t)g_get_monotonic_time() + worker->limits.time_usec,
				      TIMER_ACCURACY_USEC, on_deadline, worker);
	return r;
}

int worker_start(sd_event *event, const struct worker_task *task, struct worker **ret,
		 char **ret_error)
{
	/* A stream's writer sets the pace, so only CPU time counts as time. */
	const bool reads_stream = task->input && !S_ISREG(task->input->stat.st_mode);
	AUTO(worker) worker = worker_new(task);
	int r = task->openers ? opener_acquire(task->openers, &task->input->rights, &worker->opener)
			      : 0;

	if (r == 0) {
		const pid_t pid = spawn(worker, task);

		r = pid < 0 ? pid : supervise(worker, event, pid, !reads_stream);
	}
	if (r < 0)
		return FAIL(ret_error, r, "cannot start a worker: %s", g_strerror(-r));
	*ret = g_steal_pointer(&worker);
	return 0;
}
