#include "branches/sites.h"

#include <inttypes.h>

#include "base/each.h"
#include "base/search.h"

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

/* Enough of a stack to tell whether a later one is the same history, moved along. */
struct occurrence {
	uint32_t tid;
	size_t position;
	struct pv_branch newest;
};

struct site {
	uint64_t link_address;
	uint64_t file_offset;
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
	struct code_marks *marks; /* NULL until an instruction is confirmed */
	GHashTable *mismatched; /* struct site, by link address; NULL until there is one */
	/* Those that are no branches, and were sampled themselves. */
	uint64_t confirmed_instructions;
	uint64_t undecided;
};

void sites_init(struct sites *sites, const struct processes *processes)
{
	*sites = (struct sites){ .processes = processes,
				 .by_image =
					 g_new0(struct image_sites, processes->images->list->len) };
}

void sites_done(struct sites *sites)
{
	for (size_t i = 0; i < sites->processes->images->list->len; i++) {
		code_marks_free(sites->by_image[i].marks);
		g_clear_pointer(&sites->by_image[i].mismatched, g_hash_table_unref);
	}
	g_free(sites->by_image);
}

struct code_marks *sites_marks(struct sites *sites, const struct image *image)
{
	struct code_marks **marks = &sites->by_image[image->view.index].marks;

	if (g_once_init_enter(marks))
		g_once_init_leave(marks, code_marks_new(image->file->size));
	return *marks;
}

static unsigned kind_bit(const struct instruction *branch)
{
	return sites_kind_bit(branch->call, branch->kind == INSTRUCTION_INDIRECT);
}

void sites_confirm_branch(struct sites *sites, const struct code_window *window, uint64_t address,
			  const struct instruction *instruction)
{
	code_marks_take(sites_marks(sites, window->image),
			code_window_file_offset(window, address));
	mark_bits(&sites->kinds_taken, instruction->conditional ? 0 : kind_bit(instruction));
}

void sites_confirm_instruction(struct sites *sites, const struct code_window *window,
			       uint64_t address)
{
	struct code_marks *marks = sites_marks(sites, window->image);
	const uint64_t offset = code_window_file_offset(window, address);

	if (!code_marks_is_passed(marks, offset)) {
		sites->by_image[window->image->view.index].confirmed_instructions++;
		code_marks_pass(marks, offset, offset + 1);
	}
}

void sites_confirm_range(struct sites *sites, const struct code_window *window, uint64_t start,
			 uint64_t end)
{
	code_marks_pass(sites_marks(sites, window->image), code_window_file_offset(window, start),
			code_window_file_offset(window, end));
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
	site->file_offset = code_window_file_offset(mismatch->window, mismatch->address);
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
	struct image_sites *image = &sites->by_image[mismatch->window->image->view.index];
	void *key = GSIZE_TO_POINTER(mismatch->address - mismatch->window->bias);
	struct site *site;

	if (!image->mismatched)
		image->mismatched = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	site = g_hash_table_lookup(image->mismatched, key);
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

static bool is_cleared(const struct sites *sites, const struct code_marks *marks,
		       const struct site *site)
{
	if (site->kind == MISMATCH_NO_BRANCH || site->kind == MISMATCH_NO_MEMORY)
		return code_marks_is_passed(marks, site->file_offset);
	/* Hardware that never records a kind of branch seems to run through every one of them. */
	if (site->kind == MISMATCH_PASSED && !(sites->kinds_taken & kind_bit(&site->instruction)))
		return true;
	return code_marks_is_taken(marks, site->file_offset);
}

static int compare_by_events(const void *left, const void *right)
{
	const struct site *a = *(struct site *const *)left;
	const struct site *b = *(struct site *const *)right;

	return COMPARE(b->events, a->events) ?: COMPARE(a->link_address, b->link_address);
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
	void *site;

	FOR_EACH_IN_TABLE (image->mismatched, NULL, &site)
		if (!is_cleared(sites, image->marks, site))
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

/*
 * Tracing, static keys and calls, thunks and paravirtualisation turn a kernel's no-ops and
 * unconditional branches into one another, in every function. In another build, a branch seems to
 * leave from any instruction.
 */
static bool kernel_may_patch(const struct instruction *instruction)
{
	return instruction->no_op ||
	       (instruction_is_branch(instruction) && !instruction->conditional);
}

/* The first `reported` of the `uncleared` sites have enough events against them. */
static bool is_another_build(const struct image *image, const GPtrArray *uncleared,
			     uint64_t reported, uint64_t confirmed)
{
	const bool kernel = image_is_kernel_code(image);
	uint64_t unexplained = 0;
	uint64_t firm = 0;

	for (size_t i = 0; i < uncleared->len; i++) {
		const struct site *site = uncleared->pdata[i];

		if (kernel && kernel_may_patch(&site->instruction))
			continue;
		unexplained++;
		firm += i < reported;
	}
	if (image->view.identity_confirmed ||
	    pv_percent(unexplained, unexplained + confirmed) < CROWD_PERCENT)
		return false;
	/* Patching is only a note, which a small module of another build must not get away with. */
	return firm >= WIDESPREAD_SITES || (kernel && firm > confirmed);
}

bool sites_conclude(struct sites *sites, const struct image *image, struct pv_tally *ret_tally,
		    struct pv_contradiction *ret)
{
	struct image_sites *found = &sites->by_image[image->view.index];
	g_autoptr(GPtrArray) uncleared = NULL;
	uint64_t confirmed;
	bool large_share;

	if (!found->mismatched)
		return false;

	confirmed =
		code_marks_count_taken(sites_marks(sites, image)) + found->confirmed_instructions;
	uncleared = uncleared_sites(sites, found);
	large_share = pv_percent(uncleared->len, uncleared->len + confirmed) >= CROWD_PERCENT;

	const uint64_t least_events = events_needed(sites, large_share ? uncleared->len : 0);

	*ret_tally = (struct pv_tally){ 0 };
	*ret = (struct pv_contradiction){ .kind = PV_EVIDENCE_BRANCH,
					  .image = &image->view,
					  .tally = ret_tally,
					  .undecided = found->undecided,
					  .from_hardware = true };
	FOR_EACH_POINTER (const struct site, site, uncleared) {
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
		MAX(image->counts.compared_branch_ends / 2 + image->counts.compared_operations,
		    ret_tally->count);
	ret->widespread = is_another_build(image, uncleared, ret->sites, confirmed);
	return ret_tally->count || ret->undecided;
}
