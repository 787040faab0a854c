#include "worker/inspect_task.h"

#include "worker/result_codec.h"
#include "worker/wire.h"

static json_object *run_inspector(const void *argument, const struct worker_services *services)
{
	struct inspect_job job = *(const struct inspect_job *)argument;
	AUTO(result) result = result_new();
	AUTO(inspection) inspection = inspection_new();

	job.image_roots = services->image_roots;
	job.files = &services->files;
	inspector_run(&job, result, inspection);

	json_object *answer = result_encode(result);

	json_object_object_add(answer, "inspection", wire_encode(inspection_members, inspection));
	return answer;
}

struct worker_task inspect_task(const struct inspect_job *job)
{
	return (struct worker_task){
		.fds = &job->fd, .fd_count = 1, .run = run_inspector, .argument = job
	};
}

struct result *inspect_task_result(const struct worker_report *report,
				   const struct registry *registry, struct inspection *inspection)
{
	g_autofree char *error = NULL;
	struct result *result = NULL;

	if (report->answer &&
	    !wire_decode(inspection_members, json_object_object_get(report->answer, "inspection"),
			 inspection) &&
	    result_decode(report->answer, registry, &result, &error) == 0)
		return result;

	result = result_new();
	result_fail(result, RESULT_FAILED, "%s",
		    report->answer ? error ?: "the worker's answer makes no sense" : report->error);
	return result;
}
