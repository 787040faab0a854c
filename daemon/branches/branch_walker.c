#include "branches/branch_walker.h"

#define SPECULATION_BITS UINT64_C(0x3000000)
#define WRONG_PATH UINT64_C(0x1000000)
/* AutoFDO's limit for a loop that a repeated top entry could close. */
#define LONGEST_LOOP_BYTES 4096
#define LONGEST_RUN STRAIGHT_MOST_BLOCKS
#define NO_ADDRESS_TRAITS (PV_HAS_ZERO_BRANCH_END | PV_HAS_PLACEHOLDER)

/* Where straight-line code resumed after the previous branch. */
struct landing {
	uint64_t address;
	struct cached_range *cached; /* NULL if nothing can be said of what follows */
};

struct stream_end {
	uint64_t address;
	uint32_t tid;
};

void branch_walker_init(struct branch_walker *walker, struct sites *sites)
{
	*walker = (struct branch_walker){
		.processes = sites->processes,
		.stream_ends = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	comparison_init(&walker->comparison, sites);
	verified_blocks_init(&walker->verified);
}

void branch_walker_done(struct branch_walker *walker)
{
	verified_blocks_done(&walker->verified);
	g_hash_table_unref(walker->stream_ends);
}

static void count_addresses(struct branch_walker *walker, const struct cached_range *cached)
{
	if (cached->addresses == 0)
		return;

	walker->sample->view.traits |= cached->traits;
	if (cached->range.mapping) {
		struct image_counts *counted =
			counts_of_image(walker->counts, cached->range.mapping->image);

		counted->branch_ends += cached->addresses;
		counted->compared_branch_ends += cached->compared ? cached->addresses : 0;
	} else if (cached->traits & PV_HAS_UNMAPPED_ADDRESS) {
		walker->counts->unmapped_addresses += cached->addresses;
	}
}

/* Keeping the two marks out of every other range spares a test for them on each entry. */
static void cut_out(struct address_range *range, uint64_t address, uint64_t mark)
{
	if (!address_range_holds(range, mark))
		return;

	if (address < mark) {
		range->size = mark - range->start;
	} else {
		range->size -= mark + 1 - range->start;
		range->start = mark + 1;
	}
}

static void describe_range(const struct branch_walker *walker, uint64_t address,
			   struct cached_range *cached)
{
	struct address_range *range = &cached->range;

	cached->addresses = 0;
	cached->compared = false;
	if (address == 0 || address == PV_PLACEHOLDER_ADDRESS) {
		*range = (struct address_range){ .start = address, .size = 1 };
		cached->traits = address ? PV_HAS_PLACEHOLDER : PV_HAS_ZERO_BRANCH_END;
		return;
	}

	if (walker->viewpoint)
		address_range_find(walker->processes, walker->viewpoint, address, false, range);
	else
		*range = (struct address_range){ address & TOP_HALF, TOP_HALF,
						 .kernel = address >= TOP_HALF };
	cut_out(range, address, 0);
	cut_out(range, address, PV_PLACEHOLDER_ADDRESS);
	cached->traits = (range->kernel ? PV_HAS_KERNEL_ADDRESS : 0U) |
			 (walker->viewpoint && !range->mapping ? PV_HAS_UNMAPPED_ADDRESS : 0U);
	cached->compared = comparison_applies(range);
	if (cached->compared)
		cached->image_key = (range->window.image->view.index + 1) << 32;
}

/* The two cached ranges in use stay as they are. */
static struct cached_range *find_range(struct branch_walker *walker, uint64_t address,
				       const struct cached_range *in_use,
				       const struct cached_range *also_in_use)
{
	struct cached_range *cached;

	for (size_t i = 0; i < walker->cached_count; i++)
		if (address_range_holds(&walker->cache[i].range, address))
			return &walker->cache[i];

	if (walker->cached_count < BRANCH_CACHED_RANGES) {
		cached = &walker->cache[walker->cached_count++];
	} else {
		do
			cached = &walker->cache[walker->next_victim++ % BRANCH_CACHED_RANGES];
		while (cached == in_use || cached == also_in_use);
		count_addresses(walker, cached);
	}
	describe_range(walker, address, cached);
	return cached;
}

static void judge_block(struct branch_walker *walker, size_t position,
			const struct cached_range *source, const struct cached_range *target,
			uint64_t fingerprint)
{
	const struct executed_block block = { &walker->sample->view, walker->viewpoint->time,
					      position, &source->range, &target->range };

	if (comparison_judge(&walker->comparison, &block))
		verified_blocks_add(&walker->verified, fingerprint);
}

static inline uint64_t fingerprint_of(const struct pv_branch *branch, uint64_t length,
				      uint64_t image_key, uint64_t bias, bool near)
{
	return block_fingerprint(
		image_key | (uint32_t)(branch->from - bias),
		length << 32 | (near ? (uint32_t)(branch->to - branch->from) : BLOCK_FAR));
}

static void compare(struct branch_walker *walker, size_t position, uint64_t length,
		    const struct cached_range *source, const struct cached_range *target)
{
	const struct pv_branch *branch = &walker->sample->branches[position];
	const uint64_t fingerprint = fingerprint_of(branch, length, source->image_key,
						    source->range.window.bias, source == target);
	const struct code_window *window = &source->range.window;
	const uint64_t start = branch->from - (length == BLOCK_NO_LENGTH ? 0 : length);
	struct straight_block block = { .end.agrees = false };

	if (verified_blocks_hold(&walker->verified, fingerprint))
		return;

	if (source == target && code_window_is_fixed(window) &&
	    address_range_holds(&source->range, start) &&
	    comparison_describe(window, start, branch, &block))
		straight_blocks_match(window->image->file->isa, &block, 1);
	if (block.end.agrees) {
		comparison_confirm(&walker->comparison, window->image,
				   sites_marks(walker->comparison.sites, window->image), &block);
		verified_blocks_add(&walker->verified, fingerprint);
	} else {
		judge_block(walker, position, source, target, fingerprint);
	}
}

/*
 * The bits of `entries` and the `fingerprints` count from the entry `oldest` on. The code of a
 * large program is not in the processor's caches, so all that is needed is asked for before any is
 * read.
 */
static void compare_unverified(struct branch_walker *walker, const struct cached_range *cached,
			       size_t oldest, uint64_t entries, const uint64_t *fingerprints)
{
	const struct code_window *window = &cached->range.window;
	const struct pv_branch *branches = walker->sample->branches;
	const struct pv_join *joins = walker->sample->joins;
	struct code_marks *marks = sites_marks(walker->comparison.sites, window->image);
	struct straight_block blocks[LONGEST_RUN];
	struct straight_block *block = blocks;
	bool described = code_window_is_fixed(window);

	for (uint64_t left = entries; left && described; left &= left - 1, block++) {
		const size_t position = oldest - (size_t)__builtin_ctzll(left);

		described = comparison_describe(window, joins[position].start, &branches[position],
						block);
		__builtin_prefetch(window->bytes + (joins[position].start - window->start));
		__builtin_prefetch(window->bytes + (branches[position].from - window->start) + 4);
		code_marks_prefetch(marks,
				    code_window_file_offset(window, branches[position].from));
	}
	if (described)
		straight_blocks_match(window->image->file->isa, blocks, (size_t)(block - blocks));

	for (block = blocks; entries; entries &= entries - 1, block++) {
		const size_t i = (size_t)__builtin_ctzll(entries);

		/* A loop repeats its blocks within one stack. */
		if (verified_blocks_hold(&walker->verified, fingerprints[i]))
			continue;
		if (described && block->end.agrees) {
			comparison_confirm(&walker->comparison, window->image, marks, block);
			verified_blocks_add(&walker->verified, fingerprints[i]);
		} else {
			judge_block(walker, oldest - i, cached, cached, fingerprints[i]);
		}
	}
}

/* Entries `oldest` down to `newest` lie in the range and join up. */
static void compare_run(struct branch_walker *walker, size_t newest, size_t oldest,
			const struct cached_range *cached)
{
	const struct pv_branch *branches = walker->sample->branches;
	const struct pv_join *joins = walker->sample->joins;
	const uint64_t image_key = cached->image_key;
	const uint64_t bias = cached->range.window.bias;
	const struct verified_blocks verified = walker->verified;
	uint64_t fingerprints[LONGEST_RUN];
	uint64_t unverified = 0;

	for (size_t i = 0; i <= oldest - newest; i++) {
		const struct pv_branch *branch = &branches[oldest - i];

		fingerprints[i] = fingerprint_of(branch, branch->from - joins[oldest - i].start,
						 image_key, bias, true);
		unverified |= (uint64_t)!verified_blocks_hold(&verified, fingerprints[i]) << i;
	}
	if (G_UNLIKELY(unverified))
		compare_unverified(walker, cached, oldest, unverified, fingerprints);
}

static bool is_impossible_repeat(const struct pv_sample *sample, size_t position)
{
	const struct pv_branch *branches = sample->branches;

	return position == 0 && sample->branch_count > 1 && !sample->event->decoded &&
	       branches[0].from == branches[1].from && branches[0].to == branches[1].to &&
	       branches[0].from - branches[0].to > LONGEST_LOOP_BYTES;
}

static enum pv_join_kind join_kind(const struct pv_sample *sample, size_t position,
				   struct landing landing, const struct cached_range *source)
{
	const struct pv_event *event = sample->event;
	const uint64_t from = sample->branches[position].from;
	const struct address_range *start = &landing.cached->range;

	/* At a level that is filtered out, any amount of code may have run unseen. */
	if (start->kernel != source->range.kernel ||
	    (!event->decoded &&
	     (start->kernel ? event->user_branches_only : event->kernel_branches_only)))
		return PV_JOIN_NONE;
	if (is_impossible_repeat(sample, position))
		return PV_JOIN_DUPLICATE;
	if (from < landing.address)
		return PV_JOIN_BACKWARDS;
	if (from - landing.address > PV_LONGEST_RANGE_BYTES ||
	    (start->mapping && source->range.mapping &&
	     start->mapping->image != source->range.mapping->image))
		return PV_JOIN_TOO_FAR;
	return PV_JOIN_STRAIGHT;
}

static inline bool has_odd_flags(uint64_t flags)
{
	return (flags & (PV_BRANCH_RESERVED | PV_BRANCH_ABORT)) ||
	       (flags & SPECULATION_BITS) == WRONG_PATH;
}

/* Takes any entry, and returns where the code after it starts. */
static struct landing step(struct branch_walker *walker, size_t position, struct landing landing)
{
	struct sample *sample = walker->sample;
	const struct pv_event *event = sample->view.event;
	const struct pv_branch *branch = &sample->branches[position];
	struct pv_join *join = &sample->joins[position];
	struct cached_range *source = find_range(walker, branch->from, landing.cached, NULL);
	struct cached_range *target = find_range(walker, branch->to, landing.cached, source);
	const bool whole = !((source->traits | target->traits) & NO_ADDRESS_TRAITS);
	/* Flags in the wrong bit order say nothing. */
	const uint64_t flags = has_odd_flags(branch->flags) && pv_branch_flags_valid(branch->flags)
				       ? branch->flags
				       : 0;
	/* A decoder's zero marks a gap on that side only; hardware's casts doubt on the entry. */
	const bool trusted = !(flags & PV_BRANCH_ABORT) && (whole || event->decoded);

	source->addresses++;
	target->addresses++;
	sample->view.traits |= branch->flags & PV_BRANCH_RESERVED ? PV_HAS_RESERVED_FLAGS : 0U;
	*join = (struct pv_join){ landing.address, PV_JOIN_NONE };
	if ((flags & SPECULATION_BITS) == WRONG_PATH)
		return landing;

	if (landing.cached && trusted && !(source->traits & NO_ADDRESS_TRAITS))
		join->kind = join_kind(&sample->view, position, landing, source);
	walker->totals->joins += join->kind != PV_JOIN_NONE;
	sample->view.traits |= join->kind > PV_JOIN_STRAIGHT ? PV_HAS_BROKEN_JOIN : 0U;
	if (source->compared && whole)
		compare(walker, position,
			join->kind == PV_JOIN_STRAIGHT ? branch->from - join->start
						       : BLOCK_NO_LENGTH,
			source, target);

	if (!trusted || !event->every_branch || (target->traits & NO_ADDRESS_TRAITS))
		target = NULL;
	return (struct landing){ branch->to, target };
}

/*
 * Takes entries, from `left` - 1 towards the newest, for as long as they stay in the range and are
 * ordinary, as nearly all are. Returns how many are left.
 */
static size_t walk_within_range(struct branch_walker *walker, size_t left, struct landing *landing)
{
	struct sample *sample = walker->sample;
	const struct pv_branch *branches = sample->branches;
	struct pv_join *joins = sample->joins;
	struct cached_range *cached = landing->cached;
	const uint64_t range_start = cached->range.start;
	const uint64_t range_size = cached->range.size;
	const size_t left_before = left;
	uint64_t start = landing->address;

	for (const size_t least = left - MIN(left, LONGEST_RUN); left > least; left--) {
		const struct pv_branch *branch = &branches[left - 1];
		const uint64_t length = branch->from - start;

		if (length > PV_LONGEST_RANGE_BYTES || branch->from - range_start >= range_size ||
		    branch->to - range_start >= range_size || has_odd_flags(branch->flags) ||
		    (left == 1 && length > LONGEST_LOOP_BYTES))
			break;
		joins[left - 1] = (struct pv_join){ start, PV_JOIN_STRAIGHT };
		start = branch->to;
	}
	if (cached->compared && left < left_before)
		compare_run(walker, left, left_before - 1, cached);
	cached->addresses += 2 * (left_before - left);
	walker->totals->joins += left_before - left;
	landing->address = start;
	return left;
}

static struct landing walk_entries(struct branch_walker *walker, struct landing landing)
{
	const struct pv_sample *sample = &walker->sample->view;
	size_t left = sample->branch_count;

	while (left > 0) {
		const size_t position = --left;

		landing = step(walker, position, landing);
		if (landing.cached &&
		    (landing.cached->range.kernel ? !sample->event->user_branches_only
						  : !sample->event->kernel_branches_only))
			left = walk_within_range(walker, left, &landing);
	}
	return landing;
}

static void walk_stream(struct branch_walker *walker)
{
	struct sample *sample = walker->sample;
	struct pv_sample *view = &sample->view;
	const bool by_cpu = view->cpu != PV_UNKNOWN_ID;
	void *key = GSIZE_TO_POINTER(view->event->index << 33 | (uint64_t)by_cpu << 32 |
				     (by_cpu ? view->cpu : view->tid));
	struct stream_end *end = table_entry(walker->stream_ends, key, sizeof(*end));
	struct landing landing = { 0 };

	if (end->address && end->tid == view->tid)
		landing = (struct landing){ end->address,
					    find_range(walker, end->address, NULL, NULL) };

	sample->branches[0] = (struct pv_branch){ view->ip, view->addr, 0 };
	view->branch_count = 1;
	landing = walk_entries(walker, landing);
	*end = (struct stream_end){ landing.cached ? landing.address : 0, view->tid };
}

static void count_stack(const struct sample *sample, struct pv_totals *totals)
{
	uint64_t flagged = 0;

	for (size_t i = 0; i < sample->view.branch_count; i++)
		flagged += sample->branches[i].flags != 0;
	totals->flagged_entries += flagged;
	totals->branch_entries += sample->view.branch_count;
	totals->stacks++;
}

void branch_walk(struct branch_walker *walker, struct sample *sample,
		 const struct viewpoint *viewpoint, struct counts *counts)
{
	walker->sample = sample;
	walker->counts = counts;
	walker->totals = &counts->by_event[sample->view.event->index].totals;
	walker->viewpoint = viewpoint;
	walker->cached_count = 0;
	sample->view.traits |= PV_HAS_BRANCHES;
	if (sample->view.event->branch_stream) {
		walk_stream(walker);
	} else {
		count_stack(sample, walker->totals);
		walk_entries(walker, (struct landing){ 0 });
	}
	for (size_t i = 0; i < walker->cached_count; i++)
		count_addresses(walker, &walker->cache[i]);
}
