#include "unwind/stack_judge.h"

#include <perfvet/origin.h>

#include "unwind/known_chains.h"
#include "unwind/perf_unwinder.h"
#include "unwind/stack_dump.h"

#define DEFERRED_MAX_STACK 510

static enum isa isa_of_registers(const struct images *images)
{
	if (images->perfdata->big_endian)
		return ISA_UNKNOWN;
	if (images->machines == MACHINE_ARM)
		return ISA_A64;
	return images->machines == MACHINE_X86 ? ISA_X86_64 : ISA_UNKNOWN;
}

void stack_judge_init(struct stack_judge *judge, const struct processes *processes)
{
	*judge = (struct stack_judge){
		.processes = processes,
		.isa = isa_of_registers(processes->images),
		.perf_unwinder = perf_unwinder_of(processes->perfdata),
		.waiting = g_hash_table_new(NULL, NULL),
		.known_chains = g_new0(struct known_chains, 1),
		.deferred_frames = g_array_new(false, false, sizeof(uint64_t)),
	};
	frame_sites_init(&judge->sites, processes->images);
}

void stack_judge_done(struct stack_judge *judge)
{
	frame_sites_done(&judge->sites);
	g_array_unref(judge->deferred_frames);
	g_hash_table_unref(judge->waiting);
	known_chains_free(judge->known_chains);
	g_free(judge->trail);
}

void stack_judge_keep_trail(struct stack_judge *judge)
{
	if (!judge->trail)
		judge->trail = g_new0(struct stack_trail, 1);
}

/* Member by member, which is much faster than clearing the whole structure. */
static inline void start_walk(struct stack_judge *judge, const struct pv_sample *sample,
			      const struct viewpoint *viewpoint, struct stack_walk *ret)
{
	ret->sites = &judge->sites;
	ret->viewpoint = viewpoint;
	ret->sample = sample;
	ret->pointer_authentication = judge->isa == ISA_A64;
	ret->range = (struct space_range){ 0 };
	ret->in_target = !judge->processes->images->targets;
	ret->deeper_than_shown = false;
	ret->leaf_in = ret->misfit_in = NULL;
	ret->perf_unwinder = judge->perf_unwinder;
	ret->misread_cause = PV_CAUSE_NONE;
	ret->trail = judge->trail;
	ret->record.from_time = 0;
	ret->record.until_time = UINT64_MAX;
	ret->record.binary_count = 0;
	ret->record.overflowed = false;
}

/* The kernel's frames come first, and count towards the same limit. */
static struct frame_pointer_chain user_chain_of(const struct pv_sample *sample)
{
	struct frame_pointer_chain chain = { .count = 0 };
	const size_t limit = stack_depth_limit(sample->event);
	size_t kernel_depth = 0;
	size_t first = 0;

	while (first < sample->frame_count && sample->frames[first] != PERF_CONTEXT_USER)
		kernel_depth += sample->frames[first++] < PV_FIRST_CONTEXT_MARKER;
	if (first == sample->frame_count)
		return chain;

	chain.frames = sample->frames + first + 1;
	chain.count = sample->frame_count - first - 1;
	if (kernel_depth + chain.count >= limit)
		chain.limit_reached = PV_CAUSE_DEPTH_LIMIT;
	chain.limit_unknown = kernel_depth + chain.count > limit;
	return chain;
}

/* The hardware kept the calls that had not returned, so no frame is false or missing. */
static struct stack_diagnosis judge_recorded_calls(struct stack_walk *walk)
{
	const struct pv_sample *sample = walk->sample;
	struct stack_frame frame = stack_walk_frame(walk, sample->ip, true);

	for (size_t i = 0; i < sample->branch_count && !frame.site->outermost; i++) {
		stack_trail_add(walk->trail, &frame, false);
		frame = stack_walk_frame(walk, sample->branches[i].from, true);
	}
	stack_trail_add(walk->trail, &frame, false);
	if (frame.site->outermost)
		return (struct stack_diagnosis){ .state = PV_STACK_WHOLE };
	return stack_walk_give_up(walk, &frame);
}

static struct stack_diagnosis judge_dump(const struct stack_judge *judge, struct stack_walk *walk,
					 const struct sample *sample)
{
	struct stack_frame leaf;

	if (judge->isa != ISA_UNKNOWN)
		return stack_dump_judge(walk, sample, judge->isa);
	leaf = stack_walk_frame(walk, sample->view.ip, true);
	stack_trail_add(walk->trail, &leaf, false);
	return stack_walk_diagnose(walk, PV_STACK_UNKNOWN, PV_CAUSE_OTHER_MACHINE, &leaf);
}

/* perf probe makes a tracepoint of a uprobe, and only those have samples in user code. */
static bool is_uprobe_hit(const struct perfdata *perfdata, const struct pv_sample *sample,
			  const struct frame_pointer_chain *chain)
{
	const uint32_t type = sample->event->type;

	return sample->ip == chain->frames[0] &&
	       (type == PERF_TYPE_TRACEPOINT ||
		(type >= PERF_TYPE_MAX &&
		 g_strcmp0(g_hash_table_lookup(perfdata->pmu_names, GUINT_TO_POINTER(type)),
			   "uprobe") == 0));
}

/* False if the sample has no chain of user frame pointers. */
static bool read_chain(const struct stack_judge *judge, const struct sample *sample,
		       struct frame_pointer_chain *ret)
{
	const struct pv_sample *view = &sample->view;
	const struct perfdata *perfdata = judge->processes->perfdata;
	struct user_registers registers;

	*ret = user_chain_of(view);
	if (ret->count == 0 || view->event->exclude_callchain_user ||
	    (view->event->sample_type & PERF_SAMPLE_STACK_USER) ||
	    (view->event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		return false;

	ret->unwound = perfdata->android;
	if (judge->isa == ISA_A64) {
		user_registers_read(sample, ISA_A64, &registers);
		ret->link_register = user_register(&registers, A64_LR);
	} else if (is_uprobe_hit(perfdata, view, ret)) {
		ret->uprobe = true;
		ret->kernel_adds_caller =
			perfdata->kernel && !pv_release_before(perfdata->kernel, 6, 12);
	}
	return true;
}

static void await_deferred_chain(struct stack_judge *judge, uint32_t tid)
{
	const size_t waiting =
		GPOINTER_TO_SIZE(g_hash_table_lookup(judge->waiting, GUINT_TO_POINTER(tid)));

	g_hash_table_insert(judge->waiting, GUINT_TO_POINTER(tid), GSIZE_TO_POINTER(waiting + 1));
}

static bool may_have_stack(const struct pv_sample *sample)
{
	return (sample->event->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) &&
	       !sample->event->decoded && !sample->user_frames_deferred;
}

/* A stack is charged to one cause, the worst for the user. Its state stays as recorded. */
static bool misreading_is_worse(const struct stack_walk *walk,
				const struct stack_diagnosis *diagnosis)
{
	if (walk->misread_cause == PV_CAUSE_LEAF_DOUBLED)
		return diagnosis->cause == PV_CAUSE_NONE;
	return walk->misread_cause && diagnosis->state != PV_STACK_CUT;
}

static struct chain_effects add_stack(struct stack_judge *judge, struct stack_totals *totals,
				      struct stack_walk *walk, struct stack_diagnosis *diagnosis,
				      uint64_t count)
{
	struct chain_effects effects = { .state = diagnosis->state };

	if (walk->trail)
		stack_trail_finish(walk, diagnosis);
	if (!walk->in_target)
		return effects;
	if (misreading_is_worse(walk, diagnosis))
		*diagnosis = stack_walk_diagnose(walk, diagnosis->state, walk->misread_cause,
						 &walk->misread_at);

	effects.group = stack_totals_add(totals, walk, diagnosis, count);
	if (judge->file_totals)
		effects.file_group = stack_totals_add(judge->file_totals, walk, diagnosis, count);
	return effects;
}

static enum pv_stack_state judge_chain(struct stack_judge *judge, struct stack_totals *totals,
				       struct stack_walk *walk,
				       const struct frame_pointer_chain *chain)
{
	struct chain_search search;
	const struct known_chain *known =
		known_chains_find(judge->known_chains, walk, chain, totals, &search);

	if (known) {
		stack_totals_repeat(totals, known->effects.group);
		stack_totals_repeat(judge->file_totals, known->effects.file_group);
		return known->effects.state;
	}

	struct stack_diagnosis diagnosis = frame_pointers_judge(walk, chain);
	const struct chain_effects effects = add_stack(judge, totals, walk, &diagnosis, 1);

	known_chains_add(&search, walk, &effects);
	return effects.state;
}

static enum pv_stack_state judge_stack(struct stack_judge *judge, struct stack_totals *totals,
				       struct stack_walk *walk, const struct sample *sample)
{
	const struct pv_sample *view = &sample->view;
	struct frame_pointer_chain chain;
	struct stack_diagnosis diagnosis;

	if (view->user_stack_size)
		diagnosis = judge_dump(judge, walk, sample);
	else if ((view->event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) &&
		 view->branch_count)
		diagnosis = judge_recorded_calls(walk);
	else
		return read_chain(judge, sample, &chain) ? judge_chain(judge, totals, walk, &chain)
							 : PV_STACK_NONE;
	return add_stack(judge, totals, walk, &diagnosis, 1).state;
}

void stack_judge_sample(struct stack_judge *judge, struct stack_totals *totals,
			struct sample *sample, const struct viewpoint *viewpoint)
{
	struct pv_sample *view = &sample->view;
	struct stack_frame leaf = { .address = view->ip, .exact = true, .mapping = view->mapping };
	struct stack_walk walk;

	if (leaf.mapping && leaf.mapping->image->kind == PV_IMAGE_FILE) {
		frame_sites_find_binary(&judge->sites, &leaf);
		if (leaf.binary)
			sample_fit_add_sample(&judge->sites, &leaf, view, judge->processes,
					      viewpoint);
	}
	if (view->user_frames_deferred)
		await_deferred_chain(judge, view->tid);
	if (!may_have_stack(view))
		return;

	start_walk(judge, view, viewpoint, &walk);
	walk.leaf_in = leaf.binary;
	view->stack_state = judge_stack(judge, totals, &walk, sample);
}

static bool read_deferred_chain(struct stack_judge *judge, struct cursor body,
				struct frame_pointer_chain *ret)
{
	GArray *frames = g_array_set_size(judge->deferred_frames, 0);
	struct cursor words;
	uint64_t count;

	cursor_skip(&body, 8);
	count = cursor_u64(&body);
	words = cursor_slice(&body, MIN(count, UINT16_MAX) * 8);
	while (words.left) {
		const uint64_t frame = cursor_u64(&words);

		if (frame < PV_FIRST_CONTEXT_MARKER)
			g_array_append_val(frames, frame);
	}
	*ret = (struct frame_pointer_chain){
		.frames = (const uint64_t *)(void *)frames->data,
		.count = frames->len,
		.limit_reached = frames->len >= DEFERRED_MAX_STACK ? PV_CAUSE_DEFERRED_DEPTH_LIMIT
								   : PV_CAUSE_NONE,
	};
	return !body.overrun;
}

/*
 * All samples that a thread takes before it returns to user code share one chain. If the thread
 * moved to another CPU meanwhile, the chain may come first in the file, and stands for one sample.
 */
void stack_judge_deferred(struct stack_judge *judge, struct stack_totals *totals,
			  const struct record *record)
{
	const struct processes *processes = judge->processes;
	const struct trailer trailer = record_trailer(processes->perfdata, record);
	const struct viewpoint viewpoint = processes_viewpoint(
		processes, trailer.pid, processes_time_of(processes, record, &trailer));
	const struct pv_sample owner = { .offset = record->offset,
					 .part = record->part,
					 .cpu = trailer.cpu,
					 .pid = trailer.pid,
					 .tid = trailer.tid };
	struct stack_walk walk;
	struct cursor body = record->body;
	struct frame_pointer_chain chain;
	struct stack_diagnosis diagnosis;
	void *waiting = NULL;
	uint64_t count;

	body.left -= trailer.size;
	if (!read_deferred_chain(judge, body, &chain)) {
		record_too_short(processes->perfdata, record);
		return;
	}
	g_hash_table_steal_extended(judge->waiting, GUINT_TO_POINTER(trailer.tid), NULL, &waiting);
	count = MAX(GPOINTER_TO_SIZE(waiting), 1);
	if (chain.count == 0)
		return;

	start_walk(judge, &owner, &viewpoint, &walk);
	diagnosis = frame_pointers_judge(&walk, &chain);
	walk.deeper_than_shown = chain.count > DEFAULT_MAX_STACK;
	add_stack(judge, totals, &walk, &diagnosis, count);
}

bool stack_judge_image(const struct stack_judge *judge, const struct image *image,
		       struct pv_contradiction *ret)
{
	const struct sampled_binary *binary = judge->sites.binaries[image->view.index];

	/* A file of another build is reported by its build-id, and its samples only add to that. */
	return binary && sample_fit_conclude(binary, ret) && image->has_code;
}
