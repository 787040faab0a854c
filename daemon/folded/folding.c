#include "folded/folding.h"

#include "base/each.h"
#include "base/table_memory.h"
#include "folded/stack_table.h"

/* Each frame may have a mark, and a record has room for as many of the kernel's. */
#define MOST_LABELS (3 * TRAIL_MOST_FRAMES)

/* Samples whose user frames come in a record of their own, which has the same cookie. */
struct deferral {
	GHashTable *waiting; /* a table of their stacks, as far as the samples have them */
	GPtrArray *user_labels; /* NULL until that record has been read */
	bool in_target;
};

struct folding {
	struct stack_judge *judge;
	struct labels labels;
	GHashTable *table;
	GHashTable *deferrals; /* by cookie */
	struct folded_stack *stack; /* the one that is being made */
	bool in_target; /* it has a frame in an image that --target names */
};

static void destroy_deferral(void *data)
{
	struct deferral *deferral = data;

	g_hash_table_unref(deferral->waiting);
	g_clear_pointer(&deferral->user_labels, g_ptr_array_unref);
	g_free(deferral);
}

struct folding *folding_new(struct stack_judge *judge)
{
	struct folding *folding = g_new0(struct folding, 1);

	stack_judge_keep_trail(judge);
	judge->trail->puts_back_callers = true;
	folding->judge = judge;
	labels_init(&folding->labels, judge->processes, &judge->sites);
	folding->table = stack_table_new();
	folding->deferrals = g_hash_table_new_full(NULL, NULL, NULL, destroy_deferral);
	folding->stack = g_malloc(sizeof(*folding->stack) + MOST_LABELS * sizeof(void *));
	return folding;
}

void folding_free(struct folding *folding)
{
	if (!folding)
		return;

	g_free(folding->stack);
	g_hash_table_unref(folding->deferrals);
	g_hash_table_unref(folding->table);
	labels_done(&folding->labels);
	g_free(folding);
}

static void start_stack(struct folding *folding, const struct pv_event *event, uint64_t weight)
{
	*folding->stack = (struct folded_stack){ .weight = weight, .event = event };
	folding->in_target = !folding->judge->processes->images->targets;
}

static inline void push(struct folding *folding, const struct label *label)
{
	if (folding->stack->count < MOST_LABELS)
		folding->stack->labels[folding->stack->count++] = label;
}

static inline void push_code(struct folding *folding, const struct pv_mapping *mapping,
			     uint64_t address)
{
	folding->in_target |= mapping && mapping->image->target;
	push(folding, label_of_code(&folding->labels, mapping, address));
}

static void push_user_frames(struct folding *folding)
{
	const struct stack_trail *trail = folding->judge->trail;

	if (trail->count && trail->end != TRAIL_ROOTED)
		push(folding, trail->end == TRAIL_CUT
				      ? label_of_cut(&folding->labels,
						     trail->frames[trail->count - 1].mapping)
				      : folding->labels.unverified);
	for (size_t i = trail->count; i-- > 0;) {
		if (trail->frames[i].lacks_caller && i + 1 < trail->count)
			push(folding, folding->labels.missing_caller);
		push_code(folding, trail->frames[i].mapping, trail->frames[i].address);
	}
}

/* The kernel unwinds its own stack, and its frames come first. Returns whether there are any. */
static bool push_kernel_frames(struct folding *folding, const struct pv_sample *sample,
			       const struct viewpoint *viewpoint)
{
	size_t end = 1;

	if (!sample->frame_count || sample->frames[0] != PERF_CONTEXT_KERNEL)
		return false;
	while (end < sample->frame_count && sample->frames[end] < PV_FIRST_CONTEXT_MARKER)
		end++;

	for (size_t i = end - 1; i > 0; i--) {
		const uint64_t address = sample->frames[i] - (i > 1);
		const struct pv_mapping *mapping =
			processes_find_range(folding->judge->processes, viewpoint, address, true)
				.mapping;

		if (i == end - 1 && i == stack_depth_limit(sample->event))
			push(folding, label_of_cut(&folding->labels, mapping));
		push_code(folding, mapping, address);
	}
	return end > 1;
}

static struct deferral *deferral_of(struct folding *folding, uint64_t cookie)
{
	struct deferral *deferral =
		table_entry(folding->deferrals, GSIZE_TO_POINTER(cookie), sizeof(*deferral));

	if (!deferral->waiting)
		deferral->waiting = stack_table_new();
	return deferral;
}

/* The user's frames go between the program and the kernel's. */
static void complete_stacks(struct folding *folding, const struct deferral *deferral)
{
	const GPtrArray *user_labels = deferral->user_labels;
	void *key;

	FOR_EACH_IN_TABLE (deferral->waiting, &key, NULL) {
		const struct folded_stack *part = key;

		start_stack(folding, part->event, part->weight);
		push(folding, part->labels[0]);
		if (!user_labels)
			push(folding, label_of_cut(&folding->labels, NULL));
		for (size_t i = 0; user_labels && i < user_labels->len; i++)
			push(folding, user_labels->pdata[i]);
		for (size_t i = 1; i < part->count; i++)
			push(folding, part->labels[i]);
		if (folding->in_target || deferral->in_target)
			stack_table_add(folding->table, folding->stack);
	}
}

/* With a fixed period, perf need not store it in each sample. */
static uint64_t weight_of(const struct pv_sample *sample)
{
	return sample->period ?: sample->event->freq ? 1 : MAX(sample->event->sample_period, 1);
}

void folding_add_sample(struct folding *folding, const struct sample *sample,
			const struct viewpoint *viewpoint)
{
	const struct pv_sample *view = &sample->view;
	const bool has_user_frames = folding->judge->trail->count || view->user_frames_deferred;

	start_stack(folding, view->event, weight_of(view));
	push(folding, label_of_program(&folding->labels, viewpoint ? viewpoint->process : NULL));
	push_user_frames(folding);
	if (!(viewpoint && push_kernel_frames(folding, view, viewpoint)) &&
	    (!has_user_frames || view->mode == PV_MODE_KERNEL)) {
		push(folding, has_user_frames ? folding->labels.missing_caller
					      : label_of_cut(&folding->labels, view->mapping));
		push_code(folding, view->mapping, view->ip);
	}

	if (view->user_frames_deferred) {
		struct deferral *deferral = deferral_of(folding, sample->deferral_cookie);

		deferral->in_target |= folding->in_target;
		stack_table_add(deferral->waiting, folding->stack);
	} else if (folding->in_target) {
		stack_table_add(folding->table, folding->stack);
	}
}

/* A chain that comes before its samples, from another CPU's buffer, is kept until the end. */
void folding_add_deferred_chain(struct folding *folding, const struct record *record)
{
	struct cursor body = record->body;
	const uint64_t cookie = cursor_u64(&body);
	struct deferral *deferral = deferral_of(folding, cookie);

	start_stack(folding, NULL, 0);
	push_user_frames(folding);
	deferral->in_target |= folding->in_target;
	g_clear_pointer(&deferral->user_labels, g_ptr_array_unref);
	deferral->user_labels = g_ptr_array_new();
	for (size_t i = 0; i < folding->stack->count; i++)
		g_ptr_array_add(deferral->user_labels, (void *)folding->stack->labels[i]);

	if (g_hash_table_size(deferral->waiting)) {
		complete_stacks(folding, deferral);
		g_hash_table_remove(folding->deferrals, GSIZE_TO_POINTER(cookie));
	}
}

int folding_write(struct folding *folding, const bool *chosen, int fd)
{
	void *deferral;

	FOR_EACH_IN_TABLE (folding->deferrals, NULL, &deferral)
		complete_stacks(folding, deferral);
	return stack_table_write(folding->table, &folding->labels, chosen, fd);
}
