/*
 * stacks_against_perf RECORDING SCRIPT ROOT: RECORDING has x86-64 stack dumps, and SCRIPT is what
 * perf script --ns -F time,ip,sym,symoff --no-inline made of them. Scores the verdicts on the
 * dumps, and on the chains that the kernel would have made by following the frame pointers in the
 * same dumps.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>

#include "bench/stack_score.h"
#include "builder/rec.h"
#include "unwind/stack_dump.h"

#define PAGE_MASK 0xfff

/* perf prints offsets in files, and for a caller often the byte before the return address. */
struct unwound {
	struct true_stack stack;
	bool rooted;
};

struct replay {
	GHashTable *unwound; /* by time */
	GHashTable *truths;
	struct rec *rec;
};

static void add_frame(struct unwound *unwound, const char *line)
{
	static const char *const roots[] = { "main", "runtime.main", "runtime.goexit.abi0", NULL };
	char *name;
	const uint64_t offset = g_ascii_strtoull(line, &name, 16);
	char *plus = strrchr(g_strstrip(name), '+');
	const uint64_t into_function = plus ? g_ascii_strtoull(plus + 1, NULL, 16) : 0;
	struct true_stack *stack = &unwound->stack;

	if (plus)
		*plus = '\0';
	if (unwound->rooted || stack->count == MOST_FRAMES)
		return;
	if (strcmp(name, "start_thread") != 0)
		stack->frames[stack->count++] =
			(struct true_frame){ offset, offset - into_function };
	unwound->rooted = g_strv_contains(roots, name) || strcmp(name, "start_thread") == 0;
}

static GHashTable *read_script(const char *path)
{
	GHashTable *stacks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	FILE *script = fopen(path, "re");
	struct unwound *stack = NULL;
	char line[8192];

	if (!script)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), script)) {
		char *fraction;

		if (line[0] == '\t' && stack) {
			add_frame(stack, line);
		} else if (strchr(line, ':')) {
			const uint64_t seconds = g_ascii_strtoull(line, &fraction, 10);
			const uint64_t time =
				seconds * 1000000000 + g_ascii_strtoull(fraction + 1, NULL, 10);

			stack = g_new0(struct unwound, 1);
			g_hash_table_insert(stacks, GSIZE_TO_POINTER(time), stack);
		}
	}
	fclose(script);
	return stacks;
}

static void copy_mapping(G_GNUC_UNUSED struct pv_run *run, G_GNUC_UNUSED void *state,
			 const struct pv_record *record)
{
	const struct replay *replay = stack_trial_context();
	const struct pv_mapping *mapping = record->mapping;

	if (!mapping || mapping->pid == PV_UNKNOWN_ID)
		return;
	replay->rec->pid = mapping->pid;
	replay->rec->time = mapping->time;
	rec_mmap(replay->rec, .path = mapping->image->path, .start = mapping->start,
		 .size = mapping->end - mapping->start, .file_offset = mapping->file_offset);
}

static size_t follow_frame_pointers(const struct sample *sample, uint64_t *ret_frames)
{
	struct user_registers registers;
	size_t count = 0;

	user_registers_read(sample, ISA_X86_64, &registers);
	ret_frames[count++] = user_register(&registers, X86_RIP);
	for (uint64_t record = user_register(&registers, X86_RBP); count < MOST_FRAMES;) {
		const uint64_t offset = record - user_register(&registers, X86_RSP);

		if (offset > sample->view.user_stack_used ||
		    sample->view.user_stack_used - offset < 16)
			break;
		record = load_u64(sample->layout.user_stack + offset, false);
		ret_frames[count++] = load_u64(sample->layout.user_stack + offset + 8, false);
	}
	return count;
}

static bool is_same_frame(uint64_t address, uint64_t offset)
{
	return ((address - offset) & PAGE_MASK) <= 1;
}

static void copy_sample(G_GNUC_UNUSED struct pv_run *run, G_GNUC_UNUSED void *state,
			const struct pv_sample *view)
{
	const struct replay *replay = stack_trial_context();
	const struct unwound *unwound =
		g_hash_table_lookup(replay->unwound, GSIZE_TO_POINTER(view->time));
	uint64_t chain[1 + MOST_FRAMES] = { PERF_CONTEXT_USER };
	const uint64_t *frames = chain + 1;
	struct stack_truth truth = { .whole = true };
	size_t count;

	/* Where perf itself could not unwind, the truth is not known. */
	if (!unwound || !unwound->rooted || !unwound->stack.count)
		return;

	count = follow_frame_pointers((const struct sample *)view, chain + 1);
	truth.stack = unwound->stack;
	for (size_t i = 0; i < truth.stack.count; i++)
		truth.whole &= i < count && is_same_frame(frames[i], truth.stack.frames[i].address);
	for (size_t i = 0; i < count; i++)
		truth.rooted |=
			is_same_frame(frames[i], truth.stack.frames[truth.stack.count - 1].address);
	stack_truths_add(replay->truths, view->time, truth);

	replay->rec->pid = view->pid;
	replay->rec->tid = view->tid;
	replay->rec->time = view->time;
	rec_sample(replay->rec, .ip = frames[0], .frames = chain, .frame_count = 1 + count);
}

int main(int argc, char **argv)
{
	static const struct pv_check copier = {
		.size = sizeof(copier), .id = "copy", .record = copy_mapping, .sample = copy_sample
	};

	if (argc != 4)
		errx(2, "usage: stacks_against_perf RECORDING SCRIPT ROOT");

	AUTO_FD fd = open(argv[1], O_RDONLY | O_CLOEXEC);
	g_autoptr(GHashTable) unwound = read_script(argv[2]);
	g_autoptr(GHashTable) dump_truths = stack_truths_new();
	g_autoptr(GHashTable) chain_truths = stack_truths_new();
	AUTO(rec) rec = rec_new(.arch = "x86_64");
	GHashTableIter each;
	void *time;
	void *value;
	bool agrees;

	for (g_hash_table_iter_init(&each, unwound);
	     g_hash_table_iter_next(&each, &time, &value);) {
		const struct unwound *stack = value;
		struct stack_truth truth = { stack->rooted, stack->rooted, stack->stack };

		truth.stack.count = stack->rooted ? truth.stack.count : 0;
		stack_truths_add(dump_truths, GPOINTER_TO_SIZE(time), truth);
	}
	agrees = stack_score("stack dumps", fd, argv[3], dump_truths);

	rec_event(rec, .with = PERF_SAMPLE_CALLCHAIN);
	stack_trial_run(fd, argv[3], &copier, &(struct replay){ unwound, chain_truths, rec });
	if (g_hash_table_size(chain_truths))
		agrees &= stack_score("frame pointers", rec_finish(rec), argv[3], chain_truths);
	return !agrees;
}
