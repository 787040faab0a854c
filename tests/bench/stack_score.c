#include "bench/stack_score.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>

#include "engine/engine.h"

struct score {
	GHashTable *truths;
	uint64_t stacks;
	uint64_t truly_whole;
	uint64_t whole_agrees;
	uint64_t rooted_agrees;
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
	const struct engine_job job = {
		.files = { .data_fd = fd,
			   .scratch_fd = -1,
			   .kcore_fd = -1,
			   .kallsyms_fd = -1,
			   .archive_fd = -1 },
		.roots = { .list = &symfs,
			   .count = 1,
			   .open = open_image,
			   .context = (void *)root },
		.checks = &(struct engine_check){ check, NULL },
		.check_count = 1,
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

/* A verdict of "unknown" agrees with no truth. */
static void score_sample(struct pv_run *run, G_GNUC_UNUSED void *state,
			 const struct pv_sample *sample)
{
	struct score *score = current_context;
	const struct stack_truth *truth =
		g_hash_table_lookup(score->truths, GSIZE_TO_POINTER(sample->time));
	const enum pv_stack_state verdict = sample->stack_state;
	bool agrees;

	(void)run;
	if (!truth)
		return;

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

bool stack_score(const char *title, int fd, const char *root, GHashTable *truths)
{
	static const struct pv_check check = { .size = sizeof(check),
					       .id = "score",
					       .sample = score_sample };
	struct score score = { .truths = truths };

	stack_trial_run(fd, root, &check, &score);
	printf("    %-24s %6" PRIu64
	       " stacks, %5.1f%% truly whole; agreement: whole %6.2f%%, rooted %6.2f%%\n",
	       title, score.stacks, pv_percent(score.truly_whole, score.stacks),
	       pv_percent(score.whole_agrees, score.stacks),
	       pv_percent(score.rooted_agrees, score.stacks));
	return pv_percent(score.whole_agrees, score.stacks) >= 99;
}
