/* Runs the checks over one recording in a worker. `check` and `watch` share this. */
#ifndef PERFVET_WORKER_CHECK_TASK_H
#define PERFVET_WORKER_CHECK_TASK_H

#include "engine/engine.h"
#include "input/input.h"
#include "worker/worker.h"

/* Borrowed until the callback returns. */
struct check_task_report {
	/* Validated, and never NULL. With no answer, it is RESULT_FAILED and has the cause. */
	const struct result *result;
	enum worker_end end;
	const char *printed; /* as in struct worker_report */
	bool try_one_core; /* it ran out of memory, which its threads may be to blame for */
};

/* Only `policy` and `context` have to outlive check_task_start(); the input may be freed. */
struct check_task_request {
	const struct sandbox *sandbox;
	struct opener_pool *openers; /* as in struct worker_task */
	struct worker_limits limits;
	const struct policy *policy;
	const struct input *input;
	/* As the verdict will be given them, so that suppressed findings crowd out no others. */
	const char *file;
	GHashTable *labels;
	const char *assumed_host;
	const char *path; /* of the input, for finding what lies beside it; NULL for a stream */
	const char *arrival_folder; /* if it has been sorted since; late maps are there */
	unsigned idle_cores; /* besides its own, that a large recording may be split between */
	enum integrity required_integrity; /* as in struct engine_job */
	const char *user_buildid_dir; /* tried after the policy's, such as ~/.debug; or NULL */
	const struct fold_request *fold; /* optional */

	/* Called once, from the loop. It may free the task. */
	void (*done)(void *context, const struct check_task_report *report);
	void (*progress)(void *context, double fraction); /* optional; a few times a second */
	void *context;
};

struct check_task;

/* Fails only for want of processes, descriptors or memory, which says nothing of the recording. */
int check_task_start(sd_event *event, const struct check_task_request *request,
		     struct check_task **ret, char **ret_error);

/* The cores that it uses, from 1. */
unsigned check_task_cores(const struct check_task *check_task);

/* Cancels it if it still runs; `done` is then never called. */
void check_task_free(struct check_task *check_task);
DEFINE_AUTO(check_task)

#endif
