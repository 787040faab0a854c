/*
 * A confined, disposable process that runs one function. It dies with its parent, and keeps only
 * the descriptors that its task names. worker/check_task.h has the task that checks a recording.
 */
#ifndef PERFVET_WORKER_WORKER_H
#define PERFVET_WORKER_WORKER_H

#include <json.h>
#include <systemd/sd-event.h>

#include "base/thread_pool.h"
#include "binary/image_roots.h"
#include "input/input.h"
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
	struct recording_files files; /* those of the input, if any, and a scratch file */
	struct image_roots image_roots;
	struct thread_pool *threads; /* NULL if the worker has only one */
	void (*progress)(void *context, double fraction);
	void *progress_context;
};

/* Nothing here has to outlive worker_start(), except `context`. */
struct worker_task {
	const struct sandbox *sandbox;
	struct worker_limits limits;
	const struct input *input; /* optional; the worker keeps its descriptors */
	const int *fds; /* others that it keeps, under the same numbers; -1 is ignored */
	size_t fd_count;
	unsigned threads; /* that the function may use; 0 is taken for 1 */
	GArray *image_roots; /* optional, from image_roots_new(); the worker keeps a reference */
	struct opener_pool *openers; /* optional; must outlive the worker, and needs `input` */
	sigset_t interruptions; /* blocked signals; worker_call() gives up once one is pending */

	/* Runs in the worker, on its copy of the caller's memory. Returns a JSON object. */
	json_object *(*run)(const void *argument, const struct worker_services *services);
	const void *argument;

	/* Called once, from the loop, when the process is gone. It may free the worker. */
	void (*done)(void *context, const struct worker_report *report);
	void (*progress)(void *context, double fraction); /* optional; a few times a second */
	void *context;
};

/* An array of struct image_root that owns the paths. Adding NULL does nothing. */
GArray *image_roots_new(void);
void image_roots_add(GArray *image_roots, enum image_root_kind kind, const char *path);
void image_roots_add_all(GArray *image_roots, enum image_root_kind kind, const GPtrArray *paths);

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
