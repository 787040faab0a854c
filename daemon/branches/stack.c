#include "branches/stack.h"

#define TOP_HALF (UINT64_C(1) << 63)
#define SPECULATION_BITS UINT64_C(0x3000000)
#define WRONG_PATH UINT64_C(0x1000000)
/* AutoFDO's limit for a loop that a repeated top entry could close. */
#define LONGEST_LOOP_BYTES 4096
#define LONGEST_RUN 64
#define NO_ADDRESS_TRAITS (PV_HAS_ZERO_BRANCH_END | PV_HAS_PLACEHOLDER)

/* Where straight-line code resumed after the previous branch. */
struct landing {
	uint64_t address;
	struct spot *spot; /* NULL if nothing can be said of what follows */
};

struct stream_end {
	uint64_t address;
	uint32_t tid;
};

void stack_walker_init(struct stack_walker *walker, const struct processes *processes)
{
	*walker = (struct stack_walker){
		.processes = processes,
		.stream_ends = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	comparison_init(&walker->comparison, processes);
	agreed_init(&walker->agreed);
}

void stack_walker_done(struct stack_walker *walker)
{
	comparison_done(&walker->comparison);
	agreed_done(&walker->agreed);
	g_hash_table_unref(walker->stream_ends);
}

static void settle_spot(struct stack_walker *walker, const struct spot *spot)
{
	if (spot->addresses == 0)
		return;

	walker->sample->view.traits |= spot->traits;
	if (spot->area.mapping) {
		struct image *image = image_of(spot->area.mapping);

		image->view.addresses += spot->addresses;
		image->compared_branch_ends += spot->compared ? spot->addresses : 0;
	} else if (spot->traits & PV_HAS_UNMAPPED_ADDRESS) {
		walker->unplaced_addresses += spot->addresses;
	}
}

/* Keeping the two marks out of every other area spares a test for them on each entry. */
static void cut_out(struct area *area, uint64_t address, uint64_t mark)
{
	if (!area_holds(area, mark))
		return;

	if (address < mark) {
		area->size = mark - area->start;
	} else {
		area->size -= mark + 1 - area->start;
		area->start = mark + 1;
	}
}

static void describe_spot(const struct stack_walker *walker, uint64_t address, struct spot *spot)
{
	struct area *area = &spot->area;

	spot->addresses = 0;
	spot->compared = false;
	if (address == 0 || address == PV_PLACEHOLDER_ADDRESS) {
		*area = (struct area){ .start = address, .size = 1 };
		spot->traits = address ? PV_HAS_PLACEHOLDER : PV_HAS_ZERO_BRANCH_END;
		return;
	}

	if (walker->viewpoint)
		area_find(walker->processes, walker->viewpoint, address, false, area);
	else
		*area = (struct area){ address & TOP_HALF, TOP_HALF,
				       .kernel = address >= TOP_HALF };
	cut_out(area, address, 0);
	cut_out(area, address, PV_PLACEHOLDER_ADDRESS);
	spot->traits = (area->kernel ? PV_HAS_KERNEL_ADDRESS : 0U) |
		       (walker->viewpoint && !area->mapping ? PV_HAS_UNMAPPED_ADDRESS : 0U);
	spot->compared = comparison_applies(area);
	if (spot->compared)
		spot->image_key = (area->window.image->view.index + 1) << 32;
}

/* The two spots in use stay as they are. */
static struct spot *find_spot(struct stack_walker *walker, uint64_t address,
			      const struct spot *in_use, const struct spot *also_in_use)
{
	struct spot *spot;

	for (size_t i = 0; i < walker->spot_count; i++)
		if (area_holds(&walker->spots[i].area, address))
			return &walker->spots[i];

	if (walker->spot_count < STACK_SPOTS) {
		spot = &walker->spots[walker->spot_count++];
	} else {
		do
			spot = &walker->spots[walker->next_victim++ % STACK_SPOTS];
		while (spot == in_use || spot == also_in_use);
		settle_spot(walker, spot);
	}
	describe_spot(walker, address, spot);
	return spot;
}

static void judge_leg(struct stack_walker *walker, size_t position, const struct spot *source,
		      const struct spot *target, uint64_t fingerprint)
{
	const struct leg leg = { &walker->sample->view, walker->viewpoint->time, position,
				 &source->area, &target->area };

	if (comparison_judge(&walker->comparison, &leg))
		agreed_add(&walker->agreed, fingerprint);
}

static inline uint64_t fingerprint_of(const struct pv_branch *branch, uint64_t length,
				      uint64_t image_key, uint64_t bias, bool near)
{
	return leg_fingerprint(image_key | (uint32_t)(branch->from - bias),
			       length << 32 |
				       (near ? (uint32_t)(branch->to - branch->from) : LEG_FAR));
}

static void compare(struct stack_walker *walker, size_t position, uint64_t length,
		    const struct spot *source, const struct spot *target)
{
	const uint64_t fingerprint =
		fingerprint_of(&walker->sample->branches[position], length, source->image_key,
			       source->area.window.bias, source == target);

	if (!*agreed_slot(&walker->agreed, fingerprint))
		judge_leg(walker, position, source, target, fingerprint);
}

/*
 * Entries `oldest` down to `newest` lie in the spot and join up. The table is larger than the
 * processor's nearest caches, so all of their slots are asked for before any is read.
 */
static void compare_run(struct stack_walker *walker, size_t newest, size_t oldest,
			const struct spot *spot)
{
	const struct pv_branch *branches = walker->sample->branches + newest;
	const struct pv_join *joins = walker->sample->joins + newest;
	const uint64_t image_key = spot->image_key;
	const uint64_t bias = spot->area.window.bias;
	const size_t count = oldest + 1 - newest;
	struct agreed agreed = walker->agreed;
	uint64_t fingerprints[LONGEST_RUN];

	for (size_t i = count; i-- > 0;) {
		fingerprints[i] = fingerprint_of(&branches[i], branches[i].from - joins[i].start,
						 image_key, bias, true);
		agreed_prefetch(&agreed, fingerprints[i]);
	}
	for (size_t i = count; i-- > 0;) {
		if (G_LIKELY(*agreed_slot(&agreed, fingerprints[i])))
			continue;
		judge_leg(walker, newest + i, spot, spot, fingerprints[i]);
		agreed = walker->agreed;
	}
}

static bool is_impossible_repeat(const struct pv_sample *sample, size_t position)
{
	const struct pv_branch *branches = sample->branches;

	return position == 0 && sample->branch_count > 1 && !sample->event->decoded &&
	       branches[0].from == branches[1].from && branches[0].to == branches[1].to &&
	       branches[0].from - branches[0].to > LONGEST_LOOP_BYTES;
}

static enum pv_join_kind join_kind(const struct pv_sample *sample, size_t position,
				   struct landing landing, const struct spot *source)
{
	const struct pv_event *event = sample->event;
	const uint64_t from = sample->branches[position].from;
	const struct area *start = &landing.spot->area;

	/* At a level that is filtered out, any amount of code may have run unseen. */
	if (start->kernel != source->area.kernel ||
	    (!event->decoded &&
	     (start->kernel ? event->user_branches_only : event->kernel_branches_only)))
		return PV_JOIN_NONE;
	if (is_impossible_repeat(sample, position))
		return PV_JOIN_DUPLICATE;
	if (from < landing.address)
		return PV_JOIN_BACKWARDS;
	if (from - landing.address > PV_LONGEST_RANGE_BYTES ||
	    (start->mapping && source->area.mapping &&
	     start->mapping->image != source->area.mapping->image))
		return PV_JOIN_TOO_FAR;
	return PV_JOIN_STRAIGHT;
}

static inline bool has_odd_flags(uint64_t flags)
{
	return (flags & (PV_BRANCH_RESERVED | PV_BRANCH_ABORT)) ||
	       (flags & SPECULATION_BITS) == WRONG_PATH;
}

/* Takes any entry, and returns where the code after it starts. */
static struct landing step(struct stack_walker *walker, size_t position, struct landing landing)
{
	struct sample *sample = walker->sample;
	const struct pv_event *event = sample->view.event;
	const struct pv_branch *branch = &sample->branches[position];
	struct pv_join *join = &sample->joins[position];
	struct spot *source = find_spot(walker, branch->from, landing.spot, NULL);
	struct spot *target = find_spot(walker, branch->to, landing.spot, source);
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

	if (landing.spot && trusted && !(source->traits & NO_ADDRESS_TRAITS))
		join->kind = join_kind(&sample->view, position, landing, source);
	sample->event->view.totals.joins += join->kind != PV_JOIN_NONE;
	sample->view.traits |= join->kind > PV_JOIN_STRAIGHT ? PV_HAS_BROKEN_JOIN : 0U;
	if (source->compared && whole)
		compare(walker, position,
			join->kind == PV_JOIN_STRAIGHT ? branch->from - join->start : LEG_NO_LENGTH,
			source, target);

	if (!trusted || !event->every_branch || (target->traits & NO_ADDRESS_TRAITS))
		target = NULL;
	return (struct landing){ branch->to, target };
}

/*
 * Takes entries, from `left` - 1 towards the newest, for as long as they stay in the spot and are
 * ordinary, as nearly all are. Returns how many are left.
 */
static size_t run_in_spot(struct stack_walker *walker, size_t left, struct landing *landing)
{
	struct sample *sample = walker->sample;
	const struct pv_branch *branches = sample->branches;
	struct pv_join *joins = sample->joins;
	struct spot *spot = landing->spot;
	const uint64_t area_start = spot->area.start;
	const uint64_t area_size = spot->area.size;
	const size_t left_before = left;
	uint64_t start = landing->address;

	for (const size_t least = left - MIN(left, LONGEST_RUN); left > least; left--) {
		const struct pv_branch *branch = &branches[left - 1];
		const uint64_t length = branch->from - start;

		if (length > PV_LONGEST_RANGE_BYTES || branch->from - area_start >= area_size ||
		    branch->to - area_start >= area_size || has_odd_flags(branch->flags) ||
		    (left == 1 && length > LONGEST_LOOP_BYTES))
			break;
		joins[left - 1] = (struct pv_join){ start, PV_JOIN_STRAIGHT };
		start = branch->to;
	}
	if (spot->compared && left < left_before)
		compare_run(walker, left, left_before - 1, spot);
	spot->addresses += 2 * (left_before - left);
	sample->event->view.totals.joins += left_before - left;
	landing->address = start;
	return left;
}

static struct landing walk_entries(struct stack_walker *walker, struct landing landing)
{
	const struct pv_sample *sample = &walker->sample->view;
	size_t left = sample->branch_count;

	while (left > 0) {
		const size_t position = --left;

		landing = step(walker, position, landing);
		if (landing.spot &&
		    (landing.spot->area.kernel ? !sample->event->user_branches_only
					       : !sample->event->kernel_branches_only))
			left = run_in_spot(walker, left, &landing);
	}
	return landing;
}

static void walk_stream(struct stack_walker *walker)
{
	struct sample *sample = walker->sample;
	struct pv_sample *view = &sample->view;
	const bool by_cpu = view->cpu != PV_UNKNOWN_ID;
	void *key = GSIZE_TO_POINTER(view->event->index << 33 | (uint64_t)by_cpu << 32 |
				     (by_cpu ? view->cpu : view->tid));
	struct stream_end *end = g_hash_table_lookup(walker->stream_ends, key);
	struct landing landing = { 0 };

	if (!end) {
		end = g_new0(struct stream_end, 1);
		g_hash_table_insert(walker->stream_ends, key, end);
	}
	if (end->address && end->tid == view->tid)
		landing = (struct landing){ end->address,
					    find_spot(walker, end->address, NULL, NULL) };

	sample->branches[0] = (struct pv_branch){ view->ip, view->addr, 0 };
	view->branch_count = 1;
	landing = walk_entries(walker, landing);
	*end = (struct stream_end){ landing.spot ? landing.address : 0, view->tid };
}

static void count_stack(struct sample *sample)
{
	struct pv_totals *totals = &sample->event->view.totals;
	uint64_t flagged = 0;

	for (size_t i = 0; i < sample->view.branch_count; i++)
		flagged += sample->branches[i].flags != 0;
	totals->flagged_entries += flagged;
	totals->branch_entries += sample->view.branch_count;
	totals->stacks++;
}

void stack_walk(struct stack_walker *walker, struct sample *sample,
		const struct viewpoint *viewpoint)
{
	walker->sample = sample;
	walker->viewpoint = viewpoint;
	walker->spot_count = 0;
	sample->view.traits |= PV_HAS_BRANCHES;
	if (sample->view.event->branch_stream) {
		walk_stream(walker);
	} else {
		count_stack(sample);
		walk_entries(walker, (struct landing){ 0 });
	}
	for (size_t i = 0; i < walker->spot_count; i++)
		settle_spot(walker, &walker->spots[i]);
}
