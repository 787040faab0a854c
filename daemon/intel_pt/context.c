#include "intel_pt/context.h"

/* More switches than this between two times of the trace are reason enough to doubt its task. */
#define MOST_SWITCHES 64
/* Other CPUs see patched code somewhat before or after the time of its record. */
#define POKE_SLACK_NS 100000

void ipt_context_init(struct ipt_context *context, const struct ipt_session *session,
		      struct flow_walk *walk)
{
	*context = (struct ipt_context){
		.session = session, .walk = walk, .stale = true, .long_mode = true
	};
}

static bool has_mappings(const struct ipt_context *context, uint32_t pid)
{
	const struct processes *processes = context->session->processes;

	return processes_viewpoint(processes, pid, TIME_FINAL).user != processes->nobody;
}

static bool goes_by_switches(const struct ipt_context *context)
{
	return context->walk->source->view.cpu != PV_UNKNOWN_ID &&
	       context->session->switches.recorded;
}

static struct running_task task_at(const struct ipt_context *context, uint64_t time)
{
	return switches_task_at(&context->session->switches, context->walk->source->view.cpu, time);
}

static bool other_process_ran(const struct ipt_context *context, uint32_t pid,
			      struct time_span span)
{
	struct running_task task = task_at(context, span.from_time);
	const uint64_t loss_time = ipt_next_time(context->session->loss_times, task.from_time);

	if (loss_time <= task.until_time && loss_time != UINT64_MAX)
		return context->session->processes->table.described_pids > 1;

	for (unsigned switches = 0; switches < MOST_SWITCHES; switches++) {
		if (task.pid != pid && has_mappings(context, task.pid))
			return true;
		if (task.until_time > span.to_time)
			return false;
		task = task_at(context, task.until_time);
	}
	return context->session->processes->table.described_pids > 1;
}

static bool was_remapped(const struct ipt_context *context, const struct contradiction *found,
			 uint64_t time)
{
	const struct processes *processes = context->session->processes;
	const struct viewpoint later = processes_viewpoint(processes, found->where.pid, time);
	const struct pv_mapping *before = found->where.mapping;
	const struct pv_mapping *after =
		processes_find_range(processes, &later, found->where.address, false).mapping;

	return !after || after->image != before->image ||
	       after->start - after->file_offset != before->start - before->file_offset;
}

static bool was_poked(const struct ipt_context *context, struct time_span span)
{
	const uint64_t poke_time = ipt_next_time(
		context->session->poke_times, span.from_time - MIN(span.from_time, POKE_SLACK_NS));

	return poke_time != UINT64_MAX && poke_time - MIN(poke_time, POKE_SLACK_NS) <= span.to_time;
}

static void date_until(struct ipt_context *context, uint64_t time)
{
	GArray *unconfirmed = context->walk->source->unconfirmed;

	context->dated = MIN(context->dated, unconfirmed->len);
	while (context->time_known && context->dated < unconfirmed->len) {
		struct contradiction *found =
			&g_array_index(unconfirmed, struct contradiction, context->dated);
		const struct time_span span = { found->time, MAX(found->time, time) };
		const bool kernel = image_is_kernel_code(image_of(found->where.mapping));

		if (kernel && was_poked(context, span)) {
			g_free(found->stretch);
			g_array_remove_index(unconfirmed, (unsigned)context->dated);
			continue;
		}
		found->undecided |= was_remapped(context, found, span.to_time) ||
				    (!kernel && goes_by_switches(context) &&
				     other_process_ran(context, found->where.pid, span));
		context->dated++;
	}
}

static bool clock_is_usable(const struct ipt_context *context)
{
	return trace_clock_is_known(&context->session->clock) && !context->clock_broken;
}

static uint64_t time_of(const struct ipt_context *context, uint64_t tsc)
{
	return MIN(trace_clock_time(&context->session->clock, tsc), TIME_FINAL);
}

void ipt_context_date(struct ipt_context *context, uint64_t tsc)
{
	date_until(context, tsc && clock_is_usable(context) ? time_of(context, tsc) : TIME_FINAL);
}

void ipt_context_set_time(struct ipt_context *context, uint64_t tsc)
{
	if (!clock_is_usable(context) || context->guest)
		return;

	context->time = time_of(context, tsc);
	date_until(context, context->time);
	context->stale |= !context->time_known || context->time < context->valid_from ||
			  context->time >= context->valid_until;
	context->time_known = true;
}

void ipt_context_break_clock(struct ipt_context *context)
{
	GArray *unconfirmed = context->walk->source->unconfirmed;

	/* The walk may already have gone by the wrong time. */
	for (size_t i = 0; context->time_known && i < unconfirmed->len; i++)
		g_array_index(unconfirmed, struct contradiction, i).time = 0;
	context->dated = 0;
	date_until(context, TIME_FINAL);
	context->stale |= context->time_known;
	context->clock_broken = true;
	context->time_known = false;
}

void ipt_context_set_mode(struct ipt_context *context, bool guest, bool long_mode)
{
	context->stale |= guest != context->guest || long_mode != context->long_mode;
	context->guest = guest;
	context->long_mode = long_mode;
}

static uint32_t thread_without_time(struct ipt_context *context)
{
	const struct fragment *fragment = context->walk->source->fragment;
	const struct process_table *table = &context->session->processes->table;

	if (fragment->cpu == PV_UNKNOWN_ID)
		return fragment->tid;
	if (fragment->sole_pid != PV_UNKNOWN_ID)
		return fragment->sole_pid;

	if (table->described_pids == 1)
		return process_table_sole_pid(table);
	if (context->session->traces_user_code && table->described_pids > 1)
		context->why_unfollowed =
			"per-CPU Intel PT trace without switch records and a sound clock cannot be "
			"given to a process; record with perf's defaults, or with --per-thread";
	return PV_UNKNOWN_ID;
}

/* If the task at this early time cannot be running traced user code, the next one will be. */
static uint32_t thread_by_time(struct ipt_context *context)
{
	const struct running_task task = task_at(context, context->time);
	const bool traced = task.pid != 0 && task.pid != PV_UNKNOWN_ID &&
			    (context->session->system_wide || has_mappings(context, task.pid));

	context->valid_until = MIN(context->valid_until, task.until_time);
	return traced || task.until_time == UINT64_MAX ? task.tid
						       : task_at(context, task.until_time).tid;
}

void ipt_context_apply(struct ipt_context *context)
{
	const struct ipt_session *session = context->session;
	struct flow_walk *walk = context->walk;
	struct flow_source *source = walk->source;
	const bool in_user_code = walk->state != WALK_NOWHERE && !walk->kernel;
	const bool poked = ipt_next_time(session->poke_times, context->valid_from) <= context->time;
	const bool by_time = context->time_known && goes_by_switches(context);

	walk_forget_range(walk);
	context->stale = false;
	context->valid_from = context->time;
	context->valid_until = ipt_next_time(session->change_times, context->time);
	source_set_time_span(source, context->time_known
					     ? (struct time_span){ context->time, context->time }
					     : (struct time_span){ 0, TIME_FINAL });

	/* Since the change, the walk may have followed the wrong code and pushed wrong calls. */
	if ((source_set_thread(source,
			       by_time ? thread_by_time(context) : thread_without_time(context)) &&
	     in_user_code) ||
	    poked)
		walk_lose_calls(walk);

	source->guest = context->guest || !context->long_mode || session->why_unfollowable;
	if (context->guest)
		context->why_unfollowed = "some Intel PT trace is of a virtual machine, whose code "
					  "is not followed; record inside the guest";
	else if (!context->long_mode)
		context->why_unfollowed =
			"some Intel PT trace is of 32-bit or 16-bit code, which is not followed; "
			"check the output of perf inject --itrace";
}
