#include "worker/archive_task.h"

#include "base/transient.h"
#include "binary/archive.h"
#include "worker/wire.h"

#define MOST_BUILDS 16384

static json_object *list_builds(const void *archive_fd, const struct worker_services *services)
{
	const struct recording_files files = { .archive_fd = *(const int *)archive_fd };
	struct problems problems;
	struct scratch scratch = { .fd = services->files.scratch_fd,
				   .limit_bytes = services->files.scratch_limit_bytes,
				   .problems = &problems };

	problems_init(&problems);

	struct image_archive *archive = image_archive_new(&files, &scratch);
	g_autoptr(GPtrArray) ids = image_archive_list(archive);
	json_object *answer = json_object_new_object();
	json_object *builds = json_object_new_array();

	for (size_t i = 0; i < MIN(ids->len, MOST_BUILDS); i++)
		json_object_array_add(builds, json_object_new_string(ids->pdata[i]));
	json_object_object_add(answer, error_is_transient(problems.error_code) ? "cut" : "builds",
			       builds);
	image_archive_free(archive);
	problems_done(&problems);
	return answer;
}

struct worker_task archive_task(const int *archive_fd)
{
	return (struct worker_task){
		.fds = archive_fd, .fd_count = 1, .run = list_builds, .argument = archive_fd
	};
}

char *archive_task_builds(const struct worker_report *report)
{
	if (!report->answer)
		return g_strdup("[]");

	json_object *builds = wire_array(report->answer, "builds", MOST_BUILDS);

	return builds ? g_strdup(json_object_to_json_string_ext(builds, JSON_C_TO_STRING_PLAIN))
		      : NULL;
}
