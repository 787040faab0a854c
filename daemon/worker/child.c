#include "worker/child.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "worker/crash.h"
#include "worker/heap.h"
#include "worker/message.h"

#define PROGRESS_INTERVAL_USEC (100 * G_TIME_SPAN_MILLISECOND)

#define MOST_ABSENT_FOLDERS 32

/* Binaries and debug files are sought in many places, and each question costs a round trip. */
struct absent_folder {
	size_t image_root;
	char *folder; /* with the slash at its end */
};

struct channel {
	struct absent_folder absent[MOST_ABSENT_FOLDERS];
	size_t absent_count;
	int socket_fd;
	const struct sandbox *sandbox;
	uint8_t progress;
	int64_t progress_sent_usec;
};

static void send_message(const struct channel *channel, const uint8_t *header, size_t header_size,
			 const char *text, size_t text_length)
{
	const struct iovec vector[] = { { (void *)header, header_size },
					{ (void *)text, text_length } };

	if (TEMP_FAILURE_RETRY(writev(channel->socket_fd, vector, G_N_ELEMENTS(vector))) < 0)
		_exit(EXIT_FAILURE);
}

static bool is_known_absent(const struct channel *channel, size_t image_root, const char *path)
{
	for (size_t i = 0; i < MIN(channel->absent_count, MOST_ABSENT_FOLDERS); i++)
		if (channel->absent[i].image_root == image_root &&
		    g_str_has_prefix(path, channel->absent[i].folder))
			return true;
	return false;
}

static void note_absent(struct channel *channel, size_t image_root, const char *path, size_t length)
{
	struct absent_folder *oldest =
		&channel->absent[channel->absent_count++ % MOST_ABSENT_FOLDERS];

	g_free(oldest->folder);
	*oldest = (struct absent_folder){ image_root, g_strndup(path, length + strlen("/")) };
}

static int ask_to_open(void *context, size_t image_root, const char *path)
{
	struct channel *channel = context;
	const uint8_t header[] = { MESSAGE_OPEN, (uint8_t)(image_root >> 8), (uint8_t)image_root };
	struct open_reply answer;
	int fd = -EMFILE;

	if (strlen(path) >= PATH_MAX)
		return -ENAMETOOLONG;
	if (is_known_absent(channel, image_root, path))
		return -ENOENT;

	send_message(channel, header, sizeof(header), path, strlen(path));
	if (receive_with_fd(channel->socket_fd, &answer, sizeof(answer), &fd) != sizeof(answer))
		_exit(EXIT_FAILURE);
	if (answer.absent_length > 0)
		note_absent(channel, image_root, path, answer.absent_length);
	return answer.status < 0 ? answer.status : fd;
}

static void tell_progress(void *context, double fraction)
{
	struct channel *channel = context;
	const uint8_t progress =
		fraction > 0 ? (uint8_t)(MIN(fraction, 1) * MESSAGE_PROGRESS_DONE) : 0;

	if (progress == channel->progress)
		return;

	const int64_t now_usec = g_get_monotonic_time();

	channel->progress = progress;
	if (now_usec - channel->progress_sent_usec < PROGRESS_INTERVAL_USEC)
		return;

	channel->progress_sent_usec = now_usec;
	send_message(channel, (const uint8_t[]){ MESSAGE_PROGRESS, progress }, 2, NULL, 0);
}

static void send_answer(const struct channel *channel, json_object *answer)
{
	size_t left = 0;
	const char *text = json_object_to_json_string_length(answer, JSON_C_TO_STRING_PLAIN, &left);

	while (left > 0) {
		const size_t length = MIN(left, MESSAGE_MAX_BYTES - 1);

		send_message(channel, (const uint8_t[]){ MESSAGE_ANSWER }, 1, text, length);
		text += length;
		left -= length;
	}
}

/* A signal for the whole process group, such as Ctrl-C, is the supervisor's to act on. */
static void reset_signals(void)
{
	sigset_t blocked;

	signal(SIGXCPU, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGINT);
	sigaddset(&blocked, SIGHUP);
	sigaddset(&blocked, SIGTERM);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static int compare_fds(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static int keep_only(const struct worker_task *task, int socket_fd, int print_fd)
{
	g_autoptr(GArray) kept =
		task->input ? input_fds(task->input) : g_array_new(false, false, sizeof(int));
	int next = STDERR_FILENO + 1;

	for (int fd = 0; fd < next; fd++)
		if (dup2(print_fd, fd) < 0)
			return -errno;
	__fpurge(stdout);
	setvbuf(stdout, NULL, _IONBF, 0);

	g_array_append_val(kept, socket_fd);
	g_array_append_vals(kept, task->fds, (unsigned)task->fd_count);
	g_array_sort(kept, compare_fds);
	for (size_t i = 0; i < kept->len; i++) {
		const int fd = g_array_index(kept, int, i);

		if (fd > next && close_range((unsigned)next, (unsigned)fd - 1, 0) < 0)
			while (next < fd)
				close(next++);
		next = MAX(next, fd + 1);
	}
	closefrom(next);
	return 0;
}

/* /var/tmp is on disk, where /tmp is often memory. Most recordings never touch the file. */
static int open_scratch(void)
{
	const int fd = open(g_getenv("TMPDIR") ?: "/var/tmp",
			    O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);

	return fd >= 0 ? fd : memfd_create("scratch", MFD_CLOEXEC);
}

static _Noreturn void give_up(const struct channel *channel, const char *error)
{
	send_message(channel, (const uint8_t[]){ MESSAGE_SETUP_FAILED }, 1, error, strlen(error));
	_exit(EXIT_FAILURE);
}

static void confine_thread(void *context)
{
	const struct channel *channel = context;
	char *error = NULL;

	if (sandbox_confine_thread(channel->sandbox, &error) < 0)
		give_up(channel, error);
}

void child_main(const struct worker_task *task, pid_t parent, int socket_fd, int print_fd)
{
	struct channel channel = { .socket_fd = socket_fd,
				   .sandbox = task->sandbox,
				   .progress_sent_usec = g_get_monotonic_time() };
	char *error = NULL;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		_exit(EXIT_FAILURE);
	prctl(PR_SET_NAME, "perfvet-worker");
	reset_signals();
	if (keep_only(task, socket_fd, print_fd) < 0)
		give_up(&channel, "cannot close the supervisor's descriptors");

	const GArray *image_roots = task->image_roots ?: &(GArray){ 0 };
	struct worker_services services = {
		.files = task->input ? task->input->files : RECORDING_FILES_NONE,
		.image_roots = { (const void *)image_roots->data, image_roots->len, ask_to_open,
				 &channel },
		.progress = tell_progress,
		.progress_context = &channel,
	};

	services.files.scratch_fd = open_scratch();
	services.files.scratch_limit_bytes = task->limits.scratch_bytes;
	if (services.files.scratch_fd < 0)
		give_up(&channel,
			g_strdup_printf("cannot make a scratch file: %s", g_strerror(errno)));
	heap_prepare();
	crash_watch(socket_fd);
	/* The filter allows no new thread, so they are all made first. */
	services.threads = thread_pool_new(task->threads, confine_thread, &channel);
	if (sandbox_enter(task->sandbox, &task->limits, thread_pool_size(services.threads),
			  &error) < 0)
		give_up(&channel, error);

	errno = 0;
	send_answer(&channel, task->run(task->argument, &services));
	/* Exit handlers are the supervisor's, or a plug-in's. */
	_exit(EXIT_SUCCESS);
}
