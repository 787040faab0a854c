#include "worker/collect_task.h"

#include "base/each.h"
#include "base/json_file.h"
#include "collect/survey.h"
#include "perfdata/build_id.h"
#include "worker/wire.h"
#include "worker/worker.h"

struct survey_job {
	struct recording_files files;
	const char *this_host;
};

static json_object *run_survey(const void *argument, const struct worker_services *services)
{
	struct survey_job job = *(const struct survey_job *)argument;

	job.files.scratch_fd = services->scratch_fd;
	job.files.scratch_limit_bytes = services->scratch_limit_bytes;
	AUTO(plan) plan = survey_run(&job.files, &services->image_roots, job.this_host);

	return wire_encode(plan_members, plan);
}

static bool makes_sense(const struct plan *plan)
{
	FOR_EACH_POINTER (const struct plan_item, item, plan->items) {
		g_autofree char *map_name = g_strdup_printf("perf-%s.map", item->id);

		if (item->kind == ITEM_PERF_MAP ? !input_is_perf_map_name(map_name) || !item->source
						: !build_id_parse(item->id).size)
			return false;
	}
	return plan->manifest;
}

struct plan *collect_plan_in_worker(const struct input *input, const char *maps_folder,
				    const char *cache, const struct worker_limits *limits)
{
	const struct image_root image_roots[SURVEY_IMAGE_ROOTS] = {
		[SURVEY_MAPS] = { IMAGE_ROOT_SORTED_MAPS, maps_folder },
		[SURVEY_CACHE] = { IMAGE_ROOT_BUILDID_DIR, cache },
		[SURVEY_LIVE_HOST] = { IMAGE_ROOT_LIVE, "/proc" },
	};
	const struct survey_job job = { input->files, g_get_host_name() };
	g_autoptr(GArray) fds = input_fds(input);
	struct plan *plan = plan_new();
	const struct worker_task task = {
		.limits = *limits,
		.fds = (const void *)fds->data,
		.fd_count = fds->len,
		.image_roots = image_roots,
		.image_root_count = SURVEY_IMAGE_ROOTS,
		.run = run_survey,
		.argument = &job,
	};
	g_autoptr(json_object) answer = worker_call(task, &plan->error);

	if (answer && (wire_decode(plan_members, answer, plan) || !makes_sense(plan)) &&
	    !plan->error)
		plan->error = g_strdup("the worker's answer makes no sense");
	return plan;
}
