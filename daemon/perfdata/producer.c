#include "perfdata/producer.h"

#include <fnmatch.h>

#include "base/each.h"

/* Bits of branch_sample_type that say what to record about a branch, not which branches. */
#define BRANCH_DETAIL_BITS                                                                         \
	(PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES | \
	 PERF_SAMPLE_BRANCH_TYPE_SAVE | PERF_SAMPLE_BRANCH_HW_INDEX |                              \
	 PERF_SAMPLE_BRANCH_PRIV_SAVE | BRANCH_SAMPLE_COUNTERS)
#define BRANCH_NARROWING_BITS \
	(PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_NO_TX)

/* perf inject numbers the events that it makes up from the tracer's id plus this. */
#define DECODED_ID_BASE UINT64_C(1000000000)

struct origin {
	enum machine machine;
	enum pv_trace_format flow_format; /* of a tracer that records branches */
	bool only_spe;
};

static enum machine machine_of(const char *arch)
{
	if (!arch)
		return MACHINE_ANY;
	if (g_str_has_prefix(arch, "x86") || fnmatch("i?86", arch, 0) == 0)
		return MACHINE_X86;
	if (g_str_has_prefix(arch, "arm") || g_str_has_prefix(arch, "aarch64"))
		return MACHINE_ARM;
	if (g_str_has_prefix(arch, "ppc") || g_str_has_prefix(arch, "powerpc"))
		return MACHINE_POWER;
	return g_str_has_prefix(arch, "s390") ? MACHINE_S390 : MACHINE_OTHER;
}

static struct origin find_origin(const struct perfdata *perfdata)
{
	struct origin origin = { .machine = machine_of(perfdata->arch) };
	bool has_spe = false;

	for (size_t i = 0; i < perfdata->events.list->len; i++) {
		const enum pv_trace_format format =
			events_at(&perfdata->events, i)->view.trace_format;

		has_spe |= format == PV_FORMAT_ARM_SPE;
		if (format != PV_FORMAT_NONE && format != PV_FORMAT_ARM_SPE)
			origin.flow_format = format;
	}
	origin.only_spe = has_spe && !origin.flow_format;
	return origin;
}

static enum pv_producer hardware_of(enum machine machine)
{
	switch (machine) {
	case MACHINE_X86:
		return PV_PRODUCER_X86;
	case MACHINE_ARM:
		return PV_PRODUCER_BRBE;
	case MACHINE_POWER:
		return PV_PRODUCER_BHRB;
	default:
		return PV_PRODUCER_OTHER_HARDWARE;
	}
}

static bool has_made_up_id(const struct events *events, const struct event *event)
{
	const uint64_t base = event->first_id - DECODED_ID_BASE;

	if (event->first_id < DECODED_ID_BASE)
		return false;
	/* Counted up from the tracer's, past those of at most a few other made-up events. */
	for (uint64_t back = 0; back < 8 && back <= base; back++) {
		const struct event *tracer = events_find(events, base - back);

		if (tracer && tracer != event && tracer->view.type >= PERF_TYPE_MAX)
			return true;
	}
	return false;
}

static void classify(const struct events *events, const struct origin *origin, struct event *event)
{
	struct pv_event *view = &event->view;
	const uint64_t filter = view->branch_sample_type & ~(uint64_t)BRANCH_DETAIL_BITS;
	const uint64_t levels = view->branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL;
	const bool has_stacks = view->sample_type & PERF_SAMPLE_BRANCH_STACK;
	const uint64_t stream_fields = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR;

	view->unknown_fields = view->sample_type & ~KNOWN_SAMPLE_BITS;
	view->branch_stream = view->type == PERF_TYPE_HARDWARE &&
			      view->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS && !view->freq &&
			      view->sample_period == 1 && !has_stacks &&
			      (view->sample_type & stream_fields) == stream_fields;
	/*
	 * The kernel refuses to record stacks with no filter at all, so these came from a decoder.
	 * A stream is Intel BTS's only if it has the kernel's id and no tracer stands beside it.
	 */
	view->decoded = has_made_up_id(events, event) || (has_stacks && filter == 0) ||
			(view->branch_stream &&
			 (origin->flow_format || event->first_id >= DECODED_ID_BASE));
	if (view->decoded)
		view->decoded_from = origin->only_spe ? PV_FORMAT_ARM_SPE : origin->flow_format;
	if (!has_stacks && !view->branch_stream)
		return;

	if (view->decoded) {
		view->producer = origin->only_spe ? PV_PRODUCER_SPE : PV_PRODUCER_DECODER;
		view->every_branch = !origin->only_spe;
	} else {
		view->producer = hardware_of(origin->machine);
		view->every_branch = view->branch_stream || ((filter & PERF_SAMPLE_BRANCH_ANY) &&
							     !(filter & BRANCH_NARROWING_BITS));
	}
	/* With no level of its own, the filter takes those of the event. */
	view->user_branches_only =
		levels ? !(levels & PERF_SAMPLE_BRANCH_KERNEL) : view->exclude_kernel;
	view->kernel_branches_only =
		levels ? !(levels & PERF_SAMPLE_BRANCH_USER) : view->exclude_user;
}

unsigned producers_classify(struct perfdata *perfdata, enum pv_trace_format trace_format)
{
	const struct origin origin = find_origin(perfdata);
	unsigned machines = origin.machine;

	FOR_EACH_POINTER (struct event, event, perfdata->events.list) {
		classify(&perfdata->events, &origin, event);
		/* An old perf inject names its own host, and x86 hosts decode CoreSight. */
		if (event->view.decoded)
			machines |= MACHINE_ARM;
	}
	return trace_format == PV_FORMAT_CORESIGHT ? MACHINE_ARM : machines;
}
