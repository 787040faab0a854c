#include "engine/sample_resolver.h"

void sample_resolver_init(struct sample_resolver *resolver, struct sites *sites,
			  const struct workloads *workloads)
{
	*resolver =
		(struct sample_resolver){ .processes = sites->processes,
					  .workloads = workloads,
					  .counts = g_new0(struct counts, workloads->list->len) };
	branch_walker_init(&resolver->walker, sites);
}

void sample_resolver_done(struct sample_resolver *resolver)
{
	for (size_t i = 0; i < resolver->workloads->list->len; i++) {
		if (!resolver->counts[i].by_image)
			continue;
		counts_add(&workloads_at(resolver->workloads, i)->scope.counts,
			   &resolver->counts[i]);
		counts_done(&resolver->counts[i]);
	}
	g_free(resolver->counts);
	branch_walker_done(&resolver->walker);
}

static inline void look_from(struct sample_resolver *resolver, uint32_t pid, uint64_t time,
			     struct viewpoint *ret)
{
	struct viewpoint *latest = &resolver->viewpoint;

	if (!latest->user || latest->pid != pid || time < latest->from_time ||
	    time >= latest->until_time)
		*latest = processes_viewpoint(resolver->processes, pid, time);
	*ret = *latest;
	ret->time = time;
}

static struct mapped_range find_ip(struct sample_resolver *resolver,
				   struct resolved_sample *resolved, uint64_t record_number)
{
	const struct pv_sample *view = &resolved->sample.view;
	const struct processes *processes = resolver->processes;
	const bool kernel_mode = view->mode == PV_MODE_KERNEL;
	const uint64_t time = processes_sample_time(processes, view, record_number);
	/* The mappings of pid 0 are a blend of all processes outside perf's PID namespace. */
	const uint32_t pid = view->pid ?: PV_UNKNOWN_ID;
	struct mapped_range mapped;

	look_from(resolver, pid, time, &resolved->viewpoint);
	mapped = processes_find_range(processes, &resolved->viewpoint, view->ip, kernel_mode);
	if (mapped.mapping || processes->timed || time == TIME_FINAL)
		return mapped;

	/* Without times, a mapping made on another CPU may come later in the file. */
	look_from(resolver, pid, TIME_FINAL, &resolved->viewpoint);
	return processes_find_range(processes, &resolved->viewpoint, view->ip, kernel_mode);
}

static void resolve_ip(struct sample_resolver *resolver, struct resolved_sample *resolved,
		       uint64_t record_number)
{
	struct pv_sample *view = &resolved->sample.view;
	const struct mapped_range mapped = find_ip(resolver, resolved, record_number);

	if (view->ip == 0 || view->ip == PV_PLACEHOLDER_ADDRESS)
		return;

	view->mapping = mapped.mapping;
	resolved->in_kernel = mapped.kernel || view->mode == PV_MODE_KERNEL;
	view->traits |= resolved->in_kernel ? PV_HAS_KERNEL_ADDRESS : 0U;
	if (!view->mapping) {
		view->traits |= PV_HAS_UNMAPPED_ADDRESS;
		/* The walk through the branches counts a stream's. */
		resolved->unmapped_addresses = !view->event->branch_stream;
	} else if (view->mapping->image->kind == PV_IMAGE_ANONYMOUS) {
		view->traits |= PV_HAS_ANONYMOUS_IP;
	}
}

static uint32_t time_traits(const struct pv_sample *view)
{
	if (!sample_has_time(view))
		return 0;
	if (view->time == 0)
		return PV_HAS_ZERO_TIME;
	return view->time >= NEGATIVE_TIME || (view->operation && view->operation->time_wrapped)
		       ? PV_HAS_NEGATIVE_TIME
		       : 0U;
}

void sample_resolve(struct sample_resolver *resolver, struct resolved_sample *resolved,
		    uint64_t record_number)
{
	struct pv_sample *view = &resolved->sample.view;

	view->traits = (view->frame_count ? PV_HAS_CALLCHAIN : 0U) |
		       (view->user_stack_size ? PV_HAS_USER_STACK : 0U) |
		       (view->time_enabled ? PV_HAS_COUNTER_TIMES : 0U) |
		       (view->pid == 0 && view->mode == PV_MODE_USER ? PV_HAS_HIDDEN_PID : 0U) |
		       (view->ip == PV_PLACEHOLDER_ADDRESS ? PV_HAS_PLACEHOLDER : 0U) |
		       time_traits(view);
	view->mapping = NULL;
	view->naming = PV_NAMING_UNKNOWN;
	view->stack_state = PV_STACK_NONE;
	resolved->in_kernel = false;
	resolved->unmapped_addresses = 0;
	if (view->mode >= PV_MODE_HYPERVISOR) {
		look_from(resolver, view->pid,
			  processes_sample_time(resolver->processes, view, record_number),
			  &resolved->viewpoint);
		resolved->viewpoint.user = NULL;
		resolved->unmapped_addresses = (uint32_t)(1 + 2 * view->branch_count);
	} else {
		resolve_ip(resolver, resolved, record_number);
	}
	resolved->workload = owners_find(&resolver->workloads->owners, &resolved->sample,
					 resolved->viewpoint.process)
				     ->workload;
	if (!view->branch_count || view->event->branch_stream)
		return;

	struct counts *counts = &resolver->counts[resolved->workload->index];

	if (!counts->by_image)
		counts_init(counts, resolver->processes->perfdata);
	branch_walk(&resolver->walker, &resolved->sample,
		    resolved->viewpoint.user ? &resolved->viewpoint : NULL, counts);
}
