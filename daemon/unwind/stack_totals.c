#include "unwind/stack_totals.h"

#include "base/search.h"

/* Past this many, further functions are counted under their image alone. */
#define MOST_GROUPS 65536
/* Code with no known functions is told apart in buckets of this size. */
#define BUCKET_BYTES 256
#define CURED_PERCENT 95

static unsigned hash_group(const void *key)
{
	const struct stack_group_key *group = key;

	return (unsigned)(group->function * 31 + group->cause) ^ GPOINTER_TO_UINT(group->image) ^
	       GPOINTER_TO_UINT(group->leaf_in) * 3 ^ GPOINTER_TO_UINT(group->program) * 5;
}

static int groups_equal(const void *left, const void *right)
{
	const struct stack_group_key *a = left;
	const struct stack_group_key *b = right;

	return a->cause == b->cause && a->dumped == b->dumped && a->image == b->image &&
	       a->function == b->function && a->state == b->state && a->program == b->program &&
	       a->leaf_in == b->leaf_in && a->misfit_in == b->misfit_in && a->owner == b->owner;
}

void stack_totals_init(struct stack_totals *totals)
{
	*totals = (struct stack_totals){
		.groups = g_hash_table_new_full(hash_group, groups_equal, g_free, NULL),
		.faults = g_ptr_array_new_with_free_func(g_free),
	};
}

void stack_totals_done(struct stack_totals *totals)
{
	g_hash_table_unref(totals->groups);
	g_ptr_array_unref(totals->faults);
}

static uint64_t function_of(const struct stack_diagnosis *diagnosis)
{
	const struct stack_frame *frame = &diagnosis->blamed;
	uint64_t offset;

	if (!frame->mapping)
		return 0;
	offset = stack_frame_file_offset(frame);
	return frame->binary ? offset - diagnosis->into_function : offset / BUCKET_BYTES;
}

static struct stack_group *charge(struct stack_totals *totals, const struct stack_walk *walk,
				  const struct stack_diagnosis *diagnosis, uint64_t count)
{
	const struct stack_frame *frame = &diagnosis->blamed;
	const struct pv_sample *sample = walk->sample;
	const struct process *process = walk->viewpoint->process;
	const struct pv_mapping *program =
		diagnosis->state == PV_STACK_CUT && process ? process->program : NULL;
	struct stack_group_key key = { .state = diagnosis->state,
				       .cause = diagnosis->cause,
				       .dumped = sample->user_stack_size > 0,
				       .image = frame->mapping ? frame->mapping->image : NULL,
				       .function = function_of(diagnosis),
				       .program = program ? program->image : NULL,
				       .leaf_in = walk->leaf_in,
				       .misfit_in = walk->misfit_in };
	struct stack_group **recent = &totals->recent[hash_group(&key) % RECENT_GROUPS];
	struct stack_group *group = *recent && groups_equal(*recent, &key)
					    ? *recent
					    : g_hash_table_lookup(totals->groups, &key);

	if (!group && g_hash_table_size(totals->groups) >= MOST_GROUPS) {
		key.function = 0;
		group = g_hash_table_lookup(totals->groups, &key);
	}
	if (!group) {
		group = g_new(struct stack_group, 1);
		*group = (struct stack_group){ .key = key,
					       .where = pv_sample_location(
						       sample, frame->address - !frame->exact) };
		group->where.mapping = frame->mapping;
		stack_blame_describe(walk, diagnosis, group);
		/* The program may be to blame although no stack shows it. */
		if (diagnosis->cause == PV_CAUSE_FRAME_POINTER_UNSET)
			frame_sites_find_binary(walk->sites,
						&(struct stack_frame){ .mapping = program });
		g_hash_table_add(totals->groups, group);
	}
	group->count += count;
	*recent = group;
	return group;
}

static void note_dump_size(struct stack_totals *totals, const struct stack_diagnosis *diagnosis)
{
	totals->small_dumps++;
	if (diagnosis->least_dump_bytes > PV_LARGEST_STACK_DUMP_BYTES)
		totals->view.beyond_any_dump++;
	else if (diagnosis->most_dump_bytes &&
		 diagnosis->most_dump_bytes <= PV_LARGEST_STACK_DUMP_BYTES)
		totals->cured_by[(diagnosis->most_dump_bytes - 1) / DUMP_STEP_BYTES]++;
}

struct stack_group *stack_totals_add(struct stack_totals *totals, const struct stack_walk *walk,
				     const struct stack_diagnosis *diagnosis, uint64_t count)
{
	totals->view.count += count;
	if (walk->deeper_than_shown && diagnosis->state > PV_STACK_CUT)
		totals->view.deep_deferred += count;
	if (diagnosis->cause == PV_CAUSE_DEPTH_LIMIT)
		totals->view.deepest_cut = MAX(totals->view.deepest_cut, walk->sample->frame_count);
	if (diagnosis->cause == PV_CAUSE_DUMP_TOO_SMALL)
		note_dump_size(totals, diagnosis);
	return charge(totals, walk, diagnosis, count);
}

static uint32_t sufficient_dump_bytes(const struct stack_totals *totals)
{
	uint64_t cured = 0;

	for (uint32_t step = 0; totals->small_dumps && step < DUMP_STEPS; step++) {
		cured += totals->cured_by[step];
		if (pv_percent(cured, totals->small_dumps) >= CURED_PERCENT)
			return MIN((step + 1) * DUMP_STEP_BYTES, PV_LARGEST_STACK_DUMP_BYTES);
	}
	return 0;
}

static size_t rank_of(const struct pv_image *image)
{
	return image ? image->index + 1 : 0;
}

/* Groups of one fault come together, the largest first. */
static int compare_groups(const void *left, const void *right)
{
	const struct stack_group *a = left;
	const struct stack_group *b = right;
	const int by_cause = COMPARE(a->key.cause, b->key.cause);
	const int by_state =
		COMPARE(a->key.state, b->key.state) ?: COMPARE(a->key.dumped, b->key.dumped);
	const int by_owner = COMPARE(rank_of(a->key.owner), rank_of(b->key.owner));
	const int by_place = COMPARE(rank_of(a->key.image), rank_of(b->key.image))
				     ?: COMPARE(a->key.function, b->key.function);

	return by_cause ?: by_state ?: by_owner ?: COMPARE(b->count, a->count) ?: by_place;
}

static int compare_faults(const void *left, const void *right)
{
	const struct pv_stack_fault *a = *(const struct pv_stack_fault *const *)left;
	const struct pv_stack_fault *b = *(const struct pv_stack_fault *const *)right;

	return COMPARE(b->tally->count, a->tally->count);
}

static struct stack_fault *add_fault(struct stack_totals *totals, const struct frame_sites *sites,
				     const struct stack_group *first)
{
	struct stack_fault *fault = g_new0(struct stack_fault, 1);
	struct sampled_binary *binary =
		first->key.owner ? sites->binaries[first->key.owner->index] : NULL;

	fault->view = (struct pv_stack_fault){ .state = first->key.state,
					       .cause = first->key.cause,
					       .image = first->key.owner,
					       .tally = &fault->tally,
					       .dumped = first->key.dumped };
	fault->view.built_with_frame_pointers =
		binary && sampled_binary_keeps_frame_pointers(binary);
	/* AArch64 compilers keep them unless they are told not to. */
	if (first->key.cause == PV_CAUSE_SIGNED_RETURN_ADDRESS)
		fault->view.built_with_frame_pointers = !binary || binary->framed_callers >= 0;
	fault->code = first->code;
	fault->view.in_c_library = first->key.owner && image_is_c_library(first->key.owner);
	g_ptr_array_add(totals->faults, fault);
	return fault;
}

static int compare_offsets(const void *left, const void *right)
{
	const struct pv_location *a = &((const struct stack_group *)left)->where;
	const struct pv_location *b = &((const struct stack_group *)right)->where;

	return COMPARE(a->part, b->part) ?: COMPARE(a->offset, b->offset);
}

/* Once the owners are settled, nothing else tells two groups in one function apart. */
static GList *merge_groups(const GList *groups)
{
	g_autoptr(GHashTable) merged = g_hash_table_new(hash_group, groups_equal);

	for (const GList *item = groups; item; item = item->next) {
		struct stack_group *group = item->data;
		struct stack_group *same;

		group->key.program = NULL;
		group->key.leaf_in = group->key.misfit_in = NULL;
		if ((same = g_hash_table_lookup(merged, group)))
			same->count += group->count;
		else
			g_hash_table_add(merged, group);
	}
	return g_hash_table_get_keys(merged);
}

static void make_faults(struct stack_totals *totals, const struct frame_sites *sites)
{
	g_autoptr(GList) all = g_list_sort(g_hash_table_get_keys(totals->groups), compare_offsets);
	g_autoptr(GList) groups = NULL;
	struct stack_fault *fault = NULL;

	stack_blame_settle(all, sites);
	groups = g_list_sort(merge_groups(all), compare_groups);
	for (const GList *item = groups; item; item = item->next) {
		const struct stack_group *group = item->data;

		totals->view.by_state[group->key.state] += group->count;
		if (group->key.cause == PV_CAUSE_NONE)
			continue;
		if (!fault || fault->view.cause != group->key.cause ||
		    fault->view.state != group->key.state ||
		    fault->view.dumped != group->key.dumped ||
		    fault->view.image != group->key.owner)
			fault = add_fault(totals, sites, group);
		pv_tally_add(&fault->tally, group->count, &group->where);
	}
	g_ptr_array_sort(totals->faults, compare_faults);
}

void stack_totals_conclude(struct stack_totals *totals, const struct frame_sites *sites)
{
	struct pv_call_stacks *view = &totals->view;

	make_faults(totals, sites);
	view->sufficient_dump_bytes = sufficient_dump_bytes(totals);
	view->fault_count = totals->faults->len;
	view->faults = (const struct pv_stack_fault *const *)totals->faults->pdata;
}
