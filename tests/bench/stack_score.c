#include "bench/stack_score.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "engine/run.h"

#define PAGE_MASK 0xfff

struct score {
	GHashTable *truths;
	uint64_t stacks;
	uint64_t truly_whole;
	uint64_t whole_agrees;
	uint64_t rooted_agrees;
	uint64_t unmarked;
	uint64_t unmarked_false;
	uint64_t put_back; /* of the unmarked */
};

/* A check's state is the engine's and starts zeroed, so nothing else can lead to the caller's. */
static void *current_context;

GHashTable *stack_truths_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void stack_truths_add(GHashTable *truths, uint64_t time, struct stack_truth truth)
{
	g_hash_table_insert(truths, GSIZE_TO_POINTER(time), g_memdup2(&truth, sizeof(truth)));
}

static int open_image(void *root, G_GNUC_UNUSED size_t index, const char *path)
{
	g_autofree char *under_root = g_build_filename(root, path, NULL);
	const int fd = open(g_file_test(under_root, G_FILE_TEST_EXISTS) ? under_root : path,
			    O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

void stack_trial_run(int fd, const char *root, const struct pv_check *check, void *context)
{
	const struct image_root symfs = { IMAGE_ROOT_SYMFS, root };
	AUTO_FD folded_fd = memfd_create("folded", MFD_CLOEXEC);
	const struct engine_job job = {
		.files = { .data_fd = fd,
			   .scratch_fd = -1,
			   .kcore_fd = -1,
			   .kallsyms_fd = -1,
			   .archive_fd = -1 },
		.image_roots = { .list = &symfs,
				 .count = 1,
				 .open = open_image,
				 .context = (void *)root },
		.checks = &(struct engine_check){ check, NULL },
		.check_count = 1,
		.fold = &(struct fold_request){ .fd = folded_fd },
	};

	current_context = context;
	AUTO(result) result = engine_run(&job);

	if (result->error)
		errx(1, "%s", result->error);
}

void *stack_trial_context(void)
{
	return current_context;
}

static bool is_true_frame(const struct trail_frame *frame, const struct true_frame *truth)
{
	return frame->put_back ? ((truth->function - frame->address) & PAGE_MASK) == 0
			       : ((truth->address - frame->address + 1) & PAGE_MASK) <= 2;
}

/* The trail is what is printed, before its addresses are named and equal stacks are added up. */
static void score_trail(struct score *score, const struct stack_trail *trail,
			const struct true_stack *truth, uint64_t time)
{
	bool marked = trail->end != TRAIL_ROOTED;
	bool is_true = trail->count == truth->count;
	bool put_back = false;

	for (size_t i = 0; i < trail->count; i++) {
		marked |= trail->frames[i].lacks_caller && i + 1 < trail->count;
		put_back |= trail->frames[i].put_back;
		is_true = is_true && is_true_frame(&trail->frames[i], &truth->frames[i]);
	}
	if (marked || !truth->count)
		return;

	score->unmarked++;
	score->unmarked_false += !is_true;
	score->put_back += put_back;
	if (!is_true)
		g_debug("time %" PRIu64 " at %#" PRIx64 ": %zu frames with no mark, truly %zu",
			time, truth->frames[0].address, trail->count, truth->count);
}

/* A verdict of "unknown" agrees with no truth. */
static void score_sample(struct pv_run *run, G_GNUC_UNUSED void *state,
			 const struct pv_sample *sample)
{
	struct score *score = current_context;
	const struct stack_truth *truth =
		g_hash_table_lookup(score->truths, GSIZE_TO_POINTER(sample->time));
	const enum pv_stack_state verdict = sample->stack_state;
	bool agrees;

	if (!truth)
		return;

	score_trail(score, run->examination->stacks.trail, &truth->stack, sample->time);
	agrees = truth->whole ? verdict == PV_STACK_WHOLE
			      : verdict == PV_STACK_CUT || verdict == PV_STACK_GAPPED;
	score->stacks++;
	score->truly_whole += truth->whole;
	score->whole_agrees += agrees;
	score->rooted_agrees += truth->rooted ? verdict > PV_STACK_CUT : verdict == PV_STACK_CUT;
	if ((!agrees || truth->rooted != (verdict > PV_STACK_CUT)) && sample->mapping)
		g_debug("time %" PRIu64 " %s+%#" PRIx64 ": verdict %d, truly %s", sample->time,
			sample->mapping->image->path,
			sample->ip - sample->mapping->start + sample->mapping->file_offset, verdict,
			truth->whole	? "whole"
			: truth->rooted ? "rooted"
					: "cut");
}

/* perf, which is the truth, loses these. That is what the finding says of them. */
static void score_stale_epilogues(struct pv_run *run, G_GNUC_UNUSED void *state)
{
	const struct pv_call_stacks *stacks = pv_call_stacks(run);
	struct score *score = current_context;

	for (size_t i = 0; i < stacks->fault_count; i++) {
		if (stacks->faults[i]->cause == PV_CAUSE_STALE_EPILOGUE_RULE) {
			score->whole_agrees += stacks->faults[i]->tally->count;
			score->rooted_agrees += stacks->faults[i]->tally->count;
		}
	}
}

bool stack_score(const char *title, int fd, const char *root, GHashTable *truths)
{
	static const struct pv_check check = { .size = sizeof(check),
					       .id = "score",
					       .sample = score_sample,
					       .finish = score_stale_epilogues };
	struct score score = { .truths = truths };

	stack_trial_run(fd, root, &check, &score);
	printf("    %-24s %6" PRIu64
	       " stacks, %5.1f%% truly whole; agreement: whole %6.2f%%, rooted %6.2f%%\n",
	       title, score.stacks, pv_percent(score.truly_whole, score.stacks),
	       pv_percent(score.whole_agrees, score.stacks),
	       pv_percent(score.rooted_agrees, score.stacks));
	printf("    %-24s %6" PRIu64 " with no mark, %" PRIu64 " of them mended; false: %" PRIu64
	       " (%.2f%%)\n",
	       "  perfvet stacks", score.unmarked, score.put_back, score.unmarked_false,
	       pv_percent(score.unmarked_false, score.unmarked));
	return pv_percent(score.whole_agrees, score.stacks) >= 99 &&
	       pv_percent(score.unmarked_false, score.unmarked) <= 0.5;
}
