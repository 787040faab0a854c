#include "unwind/perf_unwinder.h"

#include <fnmatch.h>
#include <perfvet/origin.h>

#define PERF "perf "

/* perf 6.13 made libdw the default. Fedora, Red Hat and their like had always built it so. */
enum perf_unwinder perf_unwinder_of(const struct perfdata *perfdata)
{
	const char *recorder = perfdata->recorder ?: "";
	/* Some builds store no version. perf is packaged with its kernel. */
	const char *release =
		g_str_has_prefix(recorder, PERF) && g_ascii_isdigit(recorder[strlen(PERF)])
			? recorder + strlen(PERF)
			: perfdata->kernel ?: "";

	if (perfdata->android)
		return PERF_UNWINDER_OTHER;
	return pv_release_before(release, 6, 13) && fnmatch("*.el[0-9]*", release, 0) &&
			       fnmatch("*.fc[0-9]*", release, 0)
		       ? PERF_UNWINDER_LIBUNWIND
		       : PERF_UNWINDER_LIBDW;
}

enum pv_stack_cause perf_unwinder_obstacle(struct stack_walk *walk, const struct stack_frame *frame)
{
	if (walk->perf_unwinder != PERF_UNWINDER_LIBUNWIND)
		return PV_CAUSE_NONE;
	if (stale_loads_shadow(&walk->sites->stale_loads, walk->viewpoint->process, frame->mapping))
		return PV_CAUSE_LOADED_BEFORE_EXEC;
	return frame->site->eludes_libunwind ? PV_CAUSE_NO_TABLE_INDEX : PV_CAUSE_NONE;
}

/*
 * perf unwinds one step with no stack and no frame pointer. If libunwind finds no rule, or one that
 * needs the frame pointer as clang's do, it falls back on the link register.
 */
bool perf_unwinder_trusts_link_register(const struct stack_walk *walk,
					const struct frame_site *leaf)
{
	return walk->perf_unwinder == PERF_UNWINDER_LIBUNWIND && leaf->rule &&
	       (leaf->eludes_libunwind || leaf->rule->cfa.base == A64_FP);
}
