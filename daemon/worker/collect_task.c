#include "worker/collect_task.h"

#include "base/each.h"
#include "base/json_file.h"
#include "collect/survey.h"
#include "perfdata/build_id.h"
#include "worker/wire.h"
#include "worker/worker.h"

static json_object *run_survey(const void *this_host, const struct worker_services *services)
{
	AUTO(plan) plan = survey_run(&services->files, &services->image_roots, this_host);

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
	const struct image_root list[SURVEY_IMAGE_ROOTS] = {
		[SURVEY_MAPS] = { IMAGE_ROOT_SORTED_MAPS, maps_folder },
		[SURVEY_CACHE] = { IMAGE_ROOT_BUILDID_DIR, cache },
		[SURVEY_LIVE_HOST] = { IMAGE_ROOT_LIVE, "/proc" },
	};
	g_autoptr(GArray) image_roots = image_roots_new();
	struct plan *plan = plan_new();

	for (size_t i = 0; i < SURVEY_IMAGE_ROOTS; i++)
		image_roots_add(image_roots, list[i].kind, list[i].path);

	const struct worker_task task = {
		.limits = *limits,
		.input = input,
		.image_roots = image_roots,
		.run = run_survey,
		.argument = g_get_host_name(),
	};
	g_autoptr(json_object) answer = worker_call(task, &plan->error);

	if (answer && (wire_decode(plan_members, answer, plan) || !makes_sense(plan)) &&
	    !plan->error)
		plan->error = g_strdup("the worker's answer makes no sense");
	return plan;
}
