/*
 * record_stacks OUT SAMPLES FEATURES PROGRAM LOG [PROGRAM LOG]...
 *
 * Writes what perf record -b would have made of runs under qemu-user, one process for each.
 * FEATURES is a list, with commas, of the words that are passed to has() below.
 */
#include <err.h>
#include <sys/stat.h>

#include "builder/dice.h"
#include "converters/taken_branches.h"

#define DEPTH 32
#define PAGE_BYTES UINT64_C(4096)
#define PIE_BIAS UINT64_C(0x555555554000)
#define KERNEL_ADDRESS UINT64_C(0xffffffff81001000)
#define LIBRARY_PATH "/usr/lib/libc.so.6"

struct recorder {
	struct rec *rec;
	struct rec *parts[2]; /* where samples go; both are `rec` unless it is a directory */
	char **features;
	size_t samples;
};

static bool has(const struct recorder *recorder, const char *feature)
{
	return g_strv_contains((const char *const *)recorder->features, feature);
}

static struct rec *open_file(const struct recorder *recorder, const char *path, bool bare)
{
	struct rec *rec = rec_new(.path = path, .bare = bare, .arch = "x86_64",
				  .pipe = has(recorder, "pipe"), .killed = has(recorder, "killed"),
				  .compression = has(recorder, "compressed") ? REC_COMPRESSED : 0);
	const bool dump = has(recorder, "stack-dumps");

	rec_event(rec, .exclude_kernel = true, .user_registers = dump ? 0x1c0 : 0,
		  .user_stack_size = dump ? 64 : 0,
		  .interrupt_registers = has(recorder, "registers") ? 0xff : 0,
		  .branch_filter = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER,
		  .without = has(recorder, "fixed-period") ? PERF_SAMPLE_PERIOD : 0,
		  .with = PERF_SAMPLE_BRANCH_STACK |
			  (has(recorder, "callchains") || dump ? PERF_SAMPLE_CALLCHAIN : 0U) |
			  (dump ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0U) |
			  (has(recorder, "registers") ? PERF_SAMPLE_REGS_INTR : 0U));
	return rec;
}

static void open_recording(struct recorder *recorder, const char *out)
{
	if (!has(recorder, "directory")) {
		recorder->rec = open_file(recorder, out, false);
		recorder->parts[0] = recorder->parts[1] = recorder->rec;
		return;
	}

	g_autofree char *header = g_build_filename(out, "data", NULL);

	if (mkdir(out, 0700) < 0)
		err(1, "%s", out);
	recorder->rec = open_file(recorder, header, false);
	blob_u64(rec_feature(recorder->rec, REC_FEATURE_DIR_FORMAT), 1);
	for (size_t i = 0; i < G_N_ELEMENTS(recorder->parts); i++) {
		g_autofree char *path = g_strdup_printf("%s.%zu", header, i);

		recorder->parts[i] = open_file(recorder, path, true);
	}
}

static void map_program(const struct recorder *recorder, const struct taken_branches *taken,
			const char *path, uint64_t bias)
{
	const struct build_id_text id = build_id_format(&taken->file->build_id);
	const uint64_t lead = taken->code->link_address % PAGE_BYTES;
	const struct rec_mmap code = {
		.path = path,
		.start = taken->code->link_address - lead + bias,
		.size = (lead + taken->code->size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES,
		.file_offset = taken->code->file_offset - lead,
		.inode = recorder->rec->pid,
		.build_id = has(recorder, "buildid-mmap") ? id.hex : NULL,
	};
	struct rec *rec = recorder->rec;

	rec_exec(rec, "program");
	/* The loader first maps all of a PIE. /proc shows only what is left of that mapping. */
	if (has(recorder, "data-mappings"))
		rec_mmap(rec, .path = path, .start = code.start - code.file_offset, .data = true,
			 .size = code.file_offset +
				 (bias && !has(recorder, "attached") ? code.size : 0));
	rec_add_mmap(rec, &code);
	if (has(recorder, "empty-before-mapping"))
		rec_sample(rec, .ip = code.start);
	rec_mmap(rec, .path = LIBRARY_PATH, .start = LIBRARY_ADDRESS, .size = PAGE_BYTES);
	if (has(recorder, "huge-pages"))
		rec_mmap(rec, .path = "//anon", .start = code.start, .size = code.size,
			 .file_offset = code.start);
	if (has(recorder, "leading-empty"))
		rec_sample(rec, .ip = code.start);

	if (has(recorder, "library-build-id"))
		rec_build_id(rec, LIBRARY_PATH, "00112233445566778899aabbccddeeff00112233");
	else if (!has(recorder, "no-build-id") && !code.build_id && !rec->options.pipe)
		rec_build_id(rec, path, id.hex);
}

static uint64_t loaded(uint64_t address, uint64_t bias)
{
	return address == LIBRARY_ADDRESS ? address : address + bias;
}

static void add_samples(const struct recorder *recorder, const struct taken_branches *taken,
			uint64_t bias)
{
	const struct rec_branch *all = &g_array_index(taken->list, struct rec_branch, 0);
	struct dice dice = { recorder->samples };
	struct rec_branch stack[DEPTH];

	for (size_t n = 0; n < recorder->samples; n++) {
		const size_t newest = DEPTH + dice_below(&dice, taken->list->len - DEPTH);
		struct rec *part = recorder->parts[n % 2];
		size_t depth = has(recorder, "one-entry") ? 1 : DEPTH;

		for (size_t i = 0; i < DEPTH; i++) {
			stack[i] = all[newest - i];
			stack[i].from = loaded(stack[i].from, bias);
			stack[i].to = loaded(stack[i].to, bias);
		}
		if (has(recorder, "zeros"))
			stack[n % DEPTH].from = 0;
		if (has(recorder, "kernel-sources") && n % 4 == 0)
			stack[DEPTH - 1].from = KERNEL_ADDRESS;
		if (has(recorder, "later-empty") && n == 5)
			depth = 0;
		if (has(recorder, "leading-zero") && n == 0) {
			stack[0].from = 0;
			depth = 1;
		}
		part->pid = recorder->rec->pid;
		part->time = recorder->rec->time;
		rec_sample(part, .ip = stack[0].to, .branches = stack, .branch_count = depth,
			   FRAMES(PERF_CONTEXT_USER, stack[0].to), .user_stack_used = 64);
		recorder->rec->time = part->time;
	}
}

static void record_process(const struct recorder *recorder, const char *program, const char *log)
{
	const struct taken_branches taken = taken_branches_load(program, log);
	g_autofree char *path =
		g_strconcat("/opt/", program, has(recorder, "deleted") ? " (deleted)" : "", NULL);
	struct rec *rec = recorder->rec;
	GElf_Ehdr header;
	const uint64_t bias =
		gelf_getehdr(taken.file->elf, &header)->e_type == ET_DYN ? PIE_BIAS : 0;

	if (taken.list->len <= DEPTH)
		errx(1, "%s shows too few branches", log);
	map_program(recorder, &taken, path, bias);
	if (has(recorder, "forked")) {
		rec_fork(rec, rec->pid + 1, rec->pid + 1);
		rec->pid++;
	}
	add_samples(recorder, &taken, bias);
	rec_exit(rec);
	rec->pid++;
	g_array_unref(taken.list);
	elf_file_free(taken.file);
}

int main(int argc, char **argv)
{
	if (argc < 6 || argc % 2)
		errx(2, "usage: record_stacks OUT SAMPLES FEATURES PROGRAM LOG [PROGRAM LOG]...");

	g_auto(GStrv) features = g_strsplit(argv[3], ",", -1);
	struct recorder recorder = { .features = features,
				     .samples = g_ascii_strtoull(argv[2], NULL, 10) };

	open_recording(&recorder, argv[1]);
	for (int i = 4; i < argc; i += 2)
		record_process(&recorder, argv[i], argv[i + 1]);
	for (size_t i = 0; i < G_N_ELEMENTS(recorder.parts) && recorder.parts[i] != recorder.rec;
	     i++) {
		rec_finish(recorder.parts[i]);
		rec_free(recorder.parts[i]);
	}
	rec_finish(recorder.rec);
	rec_free(recorder.rec);
	return 0;
}
