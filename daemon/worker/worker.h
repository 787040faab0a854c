/*
 * A confined, disposable process that runs one function. It dies with its parent, and keeps only
 * the descriptors that its task names. See worker/check_task.h for the task that checks a
 * recording.
 */
#ifndef PERFVET_WORKER_WORKER_H
#define PERFVET_WORKER_WORKER_H

#include <json.h>
#include <systemd/sd-event.h>

#include "base/thread_pool.h"
#include "binary/image_roots.h"
#include "input/reader_rights.h"
#include "worker/sandbox.h"

enum worker_end {
	WORKER_ANSWERED, /* another try would give the same */
	WORKER_CRASHED, /* a signal, an exit with no answer, or a message that makes no sense */
	WORKER_TIMED_OUT,
	WORKER_OPEN_HUNG, /* it timed out while it waited for an image to be opened */
	WORKER_OUT_OF_MEMORY,
	WORKER_OUT_OF_SCRATCH, /* it wrote more than limits.scratch_bytes */
};

/* Borrowed until the callback returns. */
struct worker_report {
	enum worker_end end;
	json_object *answer; /* if it answered: an object of bounded size, and not to be trusted */
	const char *error; /* otherwise: the cause, such as a crash inside OpenCSD */
	const char *printed; /* the end of its stdout and stderr, unescaped; never NULL */
};

/* What the function has inside the worker. */
struct worker_services {
	int scratch_fd; /* an empty unlinked file */
	uint64_t scratch_limit_bytes;
	struct image_roots image_roots;
	struct thread_pool *threads; /* NULL if the worker has only one */
	void (*progress)(void *context, double fraction);
	void *progress_context;
};

/* Nothing here has to outlive worker_start(), except `context`. */
struct worker_task {
	const struct sandbox *sandbox;
	struct worker_limits limits;
	const int *fds; /* those that the worker keeps, under the same numbers; -1 is ignored */
	size_t fd_count;
	unsigned threads; /* that the function may use; 0 is taken for 1 */
	bool reads_stream; /* its writer sets the pace, so only CPU time counts as time */
	const struct image_root *image_roots;
	size_t image_root_count;
	struct opener_pool *openers; /* optional; it must outlive the worker */
	struct reader_rights rights; /* with which `openers` open images */
	sigset_t interruptions; /* blocked signals; worker_call() gives up once one is pending */

	/* Runs in the worker, on its copy of the caller's memory. Returns a JSON object. */
	json_object *(*run)(const void *argument, const struct worker_services *services);
	const void *argument;

	/* Called once, from the loop, when the process is gone. It may free the worker. */
	void (*done)(void *context, const struct worker_report *report);
	void (*progress)(void *context, double fraction); /* optional; a few times a second */
	void *context;
};

struct worker;

int worker_start(sd_event *event, const struct worker_task *task, struct worker **ret,
		 char **ret_error);

/* Kills the process if it still runs; `done` is then never called. */
void worker_free(struct worker *worker);
DEFINE_AUTO(worker)

/*
 * Runs a task, which has no sandbox and no callbacks, to its end on a loop of its own. Returns the
 * answer, which the caller puts, or NULL and the cause.
 */
json_object *worker_call(struct worker_task task, char **ret_error);

#endif
