#include "branches/sites.h"

#include <inttypes.h>

#define PAGE_BYTES 4096
#define MAX_MISMATCHED_SITES 100000
/* So many sites, and such a share of all, are no accident even if each was seen only once. */
#define CROWD_SITES 10
#define CROWD_PERCENT 10
#define WIDESPREAD_SITES 5
/*
 * For each SPE record that is visibly damaged, a few others have a wrong bit and still parse. They
 * scatter, so that about one in fifty can hit the same instruction.
 */
#define HIDDEN_PER_DAMAGED_RECORD 3
#define DAMAGED_RECORDS_PER_EVENT 50
#define RECENT_PAGES 64

/* A bit for each byte of a page of code. */
struct marks {
	uint64_t page;
	uint8_t taken[PAGE_BYTES / 8];
	uint8_t passed[PAGE_BYTES / 8];
};

/* Enough of a stack to tell whether a later one is the same history, moved along. */
struct occurrence {
	uint32_t tid;
	size_t position;
	struct pv_branch newest;
};

struct site {
	uint64_t link_address;
	enum mismatch_kind kind;
	struct instruction instruction;
	uint64_t recorded_target;
	const char *recorded_operation; /* with its article, if an SPE record says what ran */
	uint64_t events;
	bool from_decoder;
	struct pv_location first;
	struct occurrence last;
};

struct image_sites {
	GHashTable *marks; /* by page */
	struct marks *recent[RECENT_PAGES]; /* a cache of that table, for every SPE record */
	GHashTable *mismatched; /* struct site, by link address */
	uint64_t confirmed_sites;
	uint64_t undecided;
};

static void image_sites_free(void *data)
{
	struct image_sites *image = data;

	g_hash_table_unref(image->marks);
	g_hash_table_unref(image->mismatched);
	g_free(image);
}

void sites_init(struct sites *sites, const struct processes *processes)
{
	*sites = (struct sites){ .processes = processes,
				 .by_image = g_hash_table_new_full(NULL, NULL, NULL,
								   image_sites_free) };
}

void sites_done(struct sites *sites)
{
	g_hash_table_unref(sites->by_image);
}

static struct image_sites *sites_of(struct sites *sites, struct image *image)
{
	if (image == sites->latest_image)
		return sites->latest;

	struct image_sites *found = g_hash_table_lookup(sites->by_image, image);

	if (!found) {
		found = g_new0(struct image_sites, 1);
		found->marks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		found->mismatched = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		g_hash_table_insert(sites->by_image, image, found);
	}
	sites->latest_image = image;
	sites->latest = found;
	return found;
}

static struct marks *marks_at(struct image_sites *image, uint64_t link_address)
{
	const uint64_t page = link_address / PAGE_BYTES;
	struct marks **marks = &image->recent[page % RECENT_PAGES];

	if (*marks && (*marks)->page == page)
		return *marks;

	*marks = g_hash_table_lookup(image->marks, GSIZE_TO_POINTER(page));
	if (!*marks) {
		*marks = g_new0(struct marks, 1);
		(*marks)->page = page;
		g_hash_table_insert(image->marks, GSIZE_TO_POINTER(page), *marks);
	}
	return *marks;
}

static bool is_marked(const uint8_t *bits, uint64_t address)
{
	return bits[address % PAGE_BYTES / 8] & (1U << (address % 8));
}

static void mark(uint8_t *bits, uint64_t address)
{
	bits[address % PAGE_BYTES / 8] |= (uint8_t)(1U << (address % 8));
}

static unsigned kind_bit(const struct instruction *instruction)
{
	return 1U << (instruction->call + 2 * (instruction->kind == INSTRUCTION_INDIRECT));
}

void sites_confirm_branch(struct sites *sites, const struct code_window *window, uint64_t address,
			  const struct instruction *instruction)
{
	struct image_sites *image = sites_of(sites, window->image);
	const uint64_t link_address = address - window->bias;
	uint8_t *taken = marks_at(image, link_address)->taken;

	image->confirmed_sites += !is_marked(taken, link_address);
	mark(taken, link_address);
	if (!instruction->conditional)
		sites->kinds_taken |= kind_bit(instruction);
}

void sites_confirm_instruction(struct sites *sites, const struct code_window *window,
			       uint64_t address)
{
	struct image_sites *image = sites_of(sites, window->image);
	const uint64_t link_address = address - window->bias;
	uint8_t *passed = marks_at(image, link_address)->passed;

	image->confirmed_sites += !is_marked(passed, link_address);
	mark(passed, link_address);
}

void sites_confirm_range(struct sites *sites, const struct code_window *window, uint64_t start,
			 uint64_t end)
{
	struct image_sites *image = sites_of(sites, window->image);
	struct marks *marks = NULL;

	for (uint64_t address = start - window->bias; address != end - window->bias; address++) {
		if (!marks || address % PAGE_BYTES == 0)
			marks = marks_at(image, address);
		mark(marks->passed, address);
	}
}

/* Stacks that overlap show one event again, deeper, under the branches that came since. */
static bool repeats(const struct occurrence *last, const struct mismatch *mismatch)
{
	const struct pv_sample *sample = mismatch->sample;

	return !sample->event->branch_stream && sample->tid == last->tid &&
	       mismatch->position >= last->position &&
	       memcmp(&sample->branches[mismatch->position - last->position], &last->newest,
		      sizeof(last->newest)) == 0;
}

static const char *name_of_operation(const struct pv_operation *operation)
{
	if (operation->kind != PV_OPERATION_BRANCH)
		return operation->kind == PV_OPERATION_MEMORY ? "a load or a store" : "no branch";
	if (operation->conditional)
		return "a conditional branch";
	if (operation->call)
		return operation->indirect ? "an indirect call" : "a call";
	return operation->indirect ? "an indirect branch" : "an unconditional branch";
}

static struct site *site_new(const struct mismatch *mismatch)
{
	const struct pv_operation *operation = mismatch->sample->operation;
	struct site *site = g_new0(struct site, 1);

	site->link_address = mismatch->address - mismatch->window->bias;
	site->kind = mismatch->kind;
	site->instruction = mismatch->instruction;
	site->recorded_target =
		operation ? operation->target : mismatch->sample->branches[mismatch->position].to;
	site->recorded_operation = operation ? name_of_operation(operation) : NULL;
	site->first = pv_sample_location(mismatch->sample, mismatch->address);
	site->first.mapping = mismatch->window->mapping;
	return site;
}

void sites_add_mismatch(struct sites *sites, const struct mismatch *mismatch)
{
	const struct pv_sample *sample = mismatch->sample;
	struct image_sites *image = sites_of(sites, mismatch->window->image);
	void *key = GSIZE_TO_POINTER(mismatch->address - mismatch->window->bias);
	struct site *site = g_hash_table_lookup(image->mismatched, key);

	if (mismatch->time == TIME_FINAL &&
	    processes_code_changed(sites->processes, sample->pid, mismatch->window->mapping,
				   mismatch->address, 0)) {
		image->undecided++;
		return;
	}
	if (!site) {
		if (sites->mismatched_count == MAX_MISMATCHED_SITES)
			return;
		sites->mismatched_count++;
		site = site_new(mismatch);
		g_hash_table_insert(image->mismatched, key, site);
	}
	/* Each SPE record is an event of its own. */
	if (sample->operation) {
		site->events++;
		return;
	}
	site->events += site->events == 0 || !repeats(&site->last, mismatch);
	site->from_decoder |= sample->event->decoded;
	site->last = (struct occurrence){ sample->tid, mismatch->position, sample->branches[0] };
}

static bool is_cleared(const struct sites *sites, struct image_sites *image,
		       const struct site *site)
{
	const struct marks *marks = marks_at(image, site->link_address);

	if (site->kind == MISMATCH_NO_BRANCH || site->kind == MISMATCH_NO_MEMORY)
		return is_marked(marks->passed, site->link_address);
	/* Hardware that never records a kind of branch seems to run through every one of them. */
	if (site->kind == MISMATCH_PASSED && !(sites->kinds_taken & kind_bit(&site->instruction)))
		return true;
	return is_marked(marks->taken, site->link_address);
}

static int compare_by_events(const void *left, const void *right)
{
	const struct site *a = *(struct site *const *)left;
	const struct site *b = *(struct site *const *)right;

	if (a->events != b->events)
		return a->events > b->events ? -1 : 1;
	return a->link_address < b->link_address ? -1 : 1;
}

static const char *describe(struct images *images, const struct site *site)
{
	const char *name = instruction_name(&site->instruction);

	if (site->kind == MISMATCH_PASSED)
		return images_text(images, "the file has %s here, but execution ran straight on",
				   name);
	if (site->kind == MISMATCH_NO_MEMORY)
		return "the file has nothing here that touches memory, but a load or a store ran";
	if (site->recorded_operation && site->kind != MISMATCH_OTHER_TARGET)
		return images_text(images, "the file has %s here, but %s ran", name,
				   site->recorded_operation);
	if (site->kind == MISMATCH_NO_BRANCH)
		return images_text(images,
				   "the file has %s here, but execution branched to %#" PRIx64,
				   name, site->recorded_target);
	return images_text(images,
			   "the file has %s to %#" PRIx64 " here, but execution went to %#" PRIx64,
			   name, site->first.address + (uint64_t)site->instruction.displacement,
			   site->recorded_target);
}

static GPtrArray *uncleared_sites(const struct sites *sites, struct image_sites *image)
{
	GPtrArray *uncleared = g_ptr_array_new();
	GHashTableIter iterator;
	void *site;

	g_hash_table_iter_init(&iterator, image->mismatched);
	while (g_hash_table_iter_next(&iterator, NULL, &site))
		if (!is_cleared(sites, image, site))
			g_ptr_array_add(uncleared, site);
	g_ptr_array_sort(uncleared, compare_by_events);
	return uncleared;
}

/* `crowd` is the number of contradicted instructions if they are a large share of all, or 0. */
static uint64_t events_needed(const struct sites *sites, uint64_t crowd)
{
	const uint64_t damaged = sites->damaged_records;

	if (crowd >= CROWD_SITES + HIDDEN_PER_DAMAGED_RECORD * damaged)
		return 1;
	return damaged ? 3 + damaged / DAMAGED_RECORDS_PER_EVENT : 2;
}

bool sites_conclude(struct sites *sites, const struct image *image, struct pv_tally *ret_tally,
		    struct pv_contradiction *ret)
{
	struct image_sites *found = g_hash_table_lookup(sites->by_image, image);
	g_autoptr(GPtrArray) uncleared = NULL;
	bool large_share;

	if (!found)
		return false;

	uncleared = uncleared_sites(sites, found);
	large_share = pv_percent(uncleared->len, uncleared->len + found->confirmed_sites) >=
		      CROWD_PERCENT;

	const uint64_t least_events = events_needed(sites, large_share ? uncleared->len : 0);

	*ret_tally = (struct pv_tally){ 0 };
	*ret = (struct pv_contradiction){ .kind = PV_EVIDENCE_BRANCH,
					  .image = &image->view,
					  .tally = ret_tally,
					  .undecided = found->undecided,
					  .from_hardware = true };
	for (size_t i = 0; i < uncleared->len; i++) {
		const struct site *site = g_ptr_array_index(uncleared, i);
		struct pv_location *example;

		if (site->events < least_events)
			break;
		example = pv_tally_add(ret_tally, site->events, &site->first);
		if (example)
			example->detail = describe(sites->processes->images, site);
		ret->sites++;
		ret->from_hardware &= !site->from_decoder;
	}
	ret->compared =
		MAX(image->compared_branch_ends / 2 + image->compared_operations, ret_tally->count);
	ret->widespread =
		large_share && ret->sites >= WIDESPREAD_SITES && !image->view.identity_confirmed;
	return ret_tally->count || ret->undecided;
}
