#include "unwind/stack_totals.h"

#include "process/counts.h"

/* Past this many, further functions are counted under their image alone. */
#define MOST_CULPRITS 65536
/* Code with no known functions is told apart in pieces of this size. */
#define PIECE_BYTES 256
#define CURED_PERCENT 95

struct dump_counts {
	uint64_t started; /* in the binary */
	uint64_t shadowed; /* rooted ones that first meet a stale load in it */
};

struct owned_fault {
	struct pv_stack_fault view;
	struct pv_tally tally;
};

static unsigned hash_culprit(const void *key)
{
	const struct culprit_key *culprit = key;

	return (unsigned)(culprit->function * 31 + culprit->cause) ^
	       GPOINTER_TO_UINT(culprit->image) ^ GPOINTER_TO_UINT(culprit->leaf_in) * 3 ^
	       GPOINTER_TO_UINT(culprit->program) * 5;
}

static int culprits_equal(const void *left, const void *right)
{
	const struct culprit_key *a = left;
	const struct culprit_key *b = right;

	return a->cause == b->cause && a->dumped == b->dumped && a->image == b->image &&
	       a->function == b->function && a->state == b->state && a->program == b->program &&
	       a->leaf_in == b->leaf_in && a->misfit_in == b->misfit_in && a->owner == b->owner;
}

void stack_totals_init(struct stack_totals *totals)
{
	*totals = (struct stack_totals){
		.culprits = g_hash_table_new_full(hash_culprit, culprits_equal, g_free, NULL),
		.dumps = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.faults = g_ptr_array_new_with_free_func(g_free),
	};
}

void stack_totals_done(struct stack_totals *totals)
{
	g_hash_table_unref(totals->culprits);
	g_hash_table_unref(totals->dumps);
	g_ptr_array_unref(totals->faults);
}

static uint64_t function_of(const struct stack_verdict *verdict)
{
	const struct stack_frame *frame = &verdict->blamed;
	uint64_t offset;

	if (!frame->mapping)
		return 0;
	offset = stack_frame_file_offset(frame);
	return frame->binary ? offset - verdict->into_function : offset / PIECE_BYTES;
}

static void charge(struct stack_totals *totals, const struct stack_walk *walk,
		   const struct stack_verdict *verdict, uint64_t count)
{
	const struct stack_frame *frame = &verdict->blamed;
	const struct pv_sample *sample = walk->sample;
	const struct process *process = walk->viewpoint->process;
	const struct pv_mapping *program =
		verdict->state == PV_STACK_CUT && process ? process->program : NULL;
	struct culprit_key key = { .state = verdict->state,
				   .cause = verdict->cause,
				   .dumped = sample->user_stack_size > 0,
				   .image = frame->mapping ? frame->mapping->image : NULL,
				   .function = function_of(verdict),
				   .program = program ? program->image : NULL,
				   .leaf_in = walk->leaf_in,
				   .misfit_in = walk->misfit_in };
	struct stack_culprit **recent = &totals->recent[hash_culprit(&key) % RECENT_CULPRITS];
	struct stack_culprit *culprit = *recent && culprits_equal(*recent, &key)
						? *recent
						: g_hash_table_lookup(totals->culprits, &key);

	if (!culprit && g_hash_table_size(totals->culprits) >= MOST_CULPRITS) {
		key.function = 0;
		culprit = g_hash_table_lookup(totals->culprits, &key);
	}
	if (!culprit) {
		culprit = g_new(struct stack_culprit, 1);
		*culprit = (struct stack_culprit){
			.key = key,
			.where = pv_sample_location(sample, frame->address - !frame->exact)
		};
		culprit->where.mapping = frame->mapping;
		culprit->where.detail = stack_blame_detail(verdict);
		/* The program may be to blame although no stack shows it. */
		if (verdict->cause == PV_CAUSE_FRAME_POINTER_UNSET)
			frame_sites_find_binary(walk->sites,
						&(struct stack_frame){ .mapping = program });
		g_hash_table_add(totals->culprits, culprit);
	}
	culprit->count += count;
	*recent = culprit;
}

static void note_dump_size(struct stack_totals *totals, const struct stack_verdict *verdict)
{
	totals->small_dumps++;
	if (verdict->least_dump_bytes > PV_LARGEST_STACK_DUMP_BYTES)
		totals->view.beyond_any_dump++;
	else if (verdict->most_dump_bytes &&
		 verdict->most_dump_bytes <= PV_LARGEST_STACK_DUMP_BYTES)
		totals->cured_by[(verdict->most_dump_bytes - 1) / DUMP_STEP_BYTES]++;
}

static struct dump_counts *dumps_in(struct stack_totals *totals,
				    const struct sampled_binary *binary)
{
	return counts_entry(totals->dumps, binary, sizeof(struct dump_counts));
}

void stack_totals_add(struct stack_totals *totals, const struct stack_walk *walk,
		      const struct stack_verdict *verdict, uint64_t count)
{
	totals->view.count += count;
	charge(totals, walk, verdict, count);
	if (walk->dumped_in)
		dumps_in(totals, walk->dumped_in)->started++;
	if (walk->shadowed_in && verdict->state > PV_STACK_CUT)
		dumps_in(totals, walk->shadowed_in)->shadowed++;
	if (walk->deeper_than_shown && verdict->state > PV_STACK_CUT)
		totals->view.deep_deferred += count;
	if (verdict->cause == PV_CAUSE_DEPTH_LIMIT)
		totals->view.deepest_cut = MAX(totals->view.deepest_cut, walk->sample->frame_count);
	if (verdict->cause == PV_CAUSE_DUMP_TOO_SMALL)
		note_dump_size(totals, verdict);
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

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static size_t rank_of(const struct pv_image *image)
{
	return image ? image->index + 1 : 0;
}

/* Culprits of one fault come together, the largest first. */
static int compare_culprits(const void *left, const void *right)
{
	const struct stack_culprit *a = left;
	const struct stack_culprit *b = right;

	return COMPARE(a->key.cause, b->key.cause) ?: COMPARE(a->key.dumped, b->key.dumped) ?:
	       COMPARE(rank_of(a->key.owner), rank_of(b->key.owner)) ?:
	       COMPARE(b->count, a->count) ?: COMPARE(rank_of(a->key.image), rank_of(b->key.image)) ?:
	       COMPARE(a->key.function, b->key.function);
}

static int compare_faults(const void *left, const void *right)
{
	const struct pv_stack_fault *a = *(const struct pv_stack_fault *const *)left;
	const struct pv_stack_fault *b = *(const struct pv_stack_fault *const *)right;

	return COMPARE(b->tally->count, a->tally->count);
}

static struct owned_fault *add_fault(struct stack_totals *totals, const struct frame_sites *sites,
				     const struct stack_culprit *first)
{
	struct owned_fault *fault = g_new0(struct owned_fault, 1);
	struct sampled_binary *binary =
		first->key.owner ? sites->binaries[first->key.owner->index] : NULL;

	fault->view = (struct pv_stack_fault){ .state = first->key.state,
					       .cause = first->key.cause,
					       .image = first->key.owner,
					       .tally = &fault->tally,
					       .dumped = first->key.dumped };
	fault->view.built_with_frame_pointers =
		binary && sampled_binary_keeps_frame_pointers(binary);
	fault->view.in_c_library = first->key.owner && image_is_c_library(first->key.owner);
	g_ptr_array_add(totals->faults, fault);
	return fault;
}

static int compare_offsets(const void *left, const void *right)
{
	const struct pv_location *a = &((const struct stack_culprit *)left)->where;
	const struct pv_location *b = &((const struct stack_culprit *)right)->where;

	return COMPARE(a->part, b->part) ?: COMPARE(a->offset, b->offset);
}

/* Once the owners are settled, nothing else tells two culprits in one function apart. */
static GList *merge_culprits(const GList *culprits)
{
	g_autoptr(GHashTable) merged = g_hash_table_new(hash_culprit, culprits_equal);

	for (const GList *item = culprits; item; item = item->next) {
		struct stack_culprit *culprit = item->data;
		struct stack_culprit *same;

		culprit->key.program = NULL;
		culprit->key.leaf_in = culprit->key.misfit_in = NULL;
		if ((same = g_hash_table_lookup(merged, culprit)))
			same->count += culprit->count;
		else
			g_hash_table_add(merged, culprit);
	}
	return g_hash_table_get_keys(merged);
}

static void group_culprits(struct stack_totals *totals, const struct frame_sites *sites)
{
	g_autoptr(GList) all =
		g_list_sort(g_hash_table_get_keys(totals->culprits), compare_offsets);
	g_autoptr(GList) culprits = NULL;
	struct owned_fault *fault = NULL;

	stack_blame_settle(all, sites);
	culprits = g_list_sort(merge_culprits(all), compare_culprits);
	for (const GList *item = culprits; item; item = item->next) {
		const struct stack_culprit *culprit = item->data;

		totals->view.by_state[culprit->key.state] += culprit->count;
		if (culprit->key.cause == PV_CAUSE_NONE)
			continue;
		if (!fault || fault->view.cause != culprit->key.cause ||
		    fault->view.dumped != culprit->key.dumped ||
		    fault->view.image != culprit->key.owner)
			fault = add_fault(totals, sites, culprit);
		pv_tally_add(&fault->tally, culprit->count, &culprit->where);
	}
	g_ptr_array_sort(totals->faults, compare_faults);
}

static int compare_binaries(const void *left, const void *right)
{
	return COMPARE(((const struct sampled_binary *)left)->image->view.index,
		       ((const struct sampled_binary *)right)->image->view.index);
}

static void find_images_that_perf_loses(struct stack_totals *totals)
{
	g_autoptr(GList) binaries =
		g_list_sort(g_hash_table_get_keys(totals->dumps), compare_binaries);
	struct pv_call_stacks *view = &totals->view;
	uint64_t most_shadowed = 0;

	for (const GList *item = binaries; item; item = item->next) {
		const struct sampled_binary *binary = item->data;
		const struct dump_counts *dumps = dumps_in(totals, binary);

		if (dumps->started > view->unindexed_dumps && binary->has_tables &&
		    frame_tables_elude_libunwind(&binary->tables)) {
			view->unindexed_image = &binary->image->view;
			view->unindexed_dumps = dumps->started;
		}
		view->shadowed_dumps += dumps->shadowed;
		if (dumps->shadowed > most_shadowed) {
			view->shadowed_image = &binary->image->view;
			most_shadowed = dumps->shadowed;
		}
	}
}

void stack_totals_conclude(struct stack_totals *totals, const struct frame_sites *sites)
{
	struct pv_call_stacks *view = &totals->view;

	group_culprits(totals, sites);
	find_images_that_perf_loses(totals);
	view->sufficient_dump_bytes = sufficient_dump_bytes(totals);
	view->fault_count = totals->faults->len;
	view->faults = (const struct pv_stack_fault *const *)totals->faults->pdata;
}
