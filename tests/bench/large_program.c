/*
 * Branch stacks of large programs, MIB of them:
 *
 *	large_program spread OUT MIB ROOT a64|x86 CODE_MIB   spread evenly over generated code
 *	large_program replay OUT MIB PROGRAM <LOG            from qemu-x86_64 -d exec,nochain
 *PROGRAM
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>

#include "builder/execution.h"
#include "builder/objfile.h"
#include "unwind/file_code.h"

#define DEPTH 32
#define FUNCTIONS 1500
#define SAMPLES_PER_ROUND 200
#define LONGEST_BLOCK_INSTRUCTIONS 512
#define STACKS_PER_SAMPLE 4

static struct rec *start_recording(const char *path, const char *arch)
{
	struct rec *rec = rec_new(.path = path, .arch = arch);

	rec_event(rec, .name = "cycles:u", .with = PERF_SAMPLE_BRANCH_STACK,
		  .exclude_kernel = true);
	rec_exec(rec, "large");
	return rec;
}

static void add_sample(struct rec *rec, const struct rec_branch *branches)
{
	static unsigned count;

	rec_sample(rec, .ip = branches[0].to, .branches = branches, .branch_count = DEPTH);
	if (++count % SAMPLES_PER_ROUND == 0)
		rec_round(rec);
}

/* Its branches are all relative, so the code can be repeated. Each copy gets its own symbols. */
static struct program *repeat(const struct program *unit, uint32_t copies, size_t stride)
{
	struct program *whole = program_new(unit->family, unit->base);

	for (uint32_t copy = 0; copy < copies; copy++) {
		for (size_t i = 0; i < unit->labels->len; i++) {
			const struct program_label *label =
				&g_array_index(unit->labels, struct program_label, i);
			struct program_instruction first = *program_at(unit, label->index);
			g_autofree char *name = g_strdup_printf("%s_%u", label->name, copy);

			first.address += copy * stride;
			program_label(whole, name);
			g_array_append_val(whole->instructions, first);
		}
		blob_bytes(whole->code, unit->code->data, unit->code->size);
		blob_fill(whole->code, 0, stride - unit->code->size);
	}
	return whole;
}

/* Each sample runs on in a copy that is picked at random. */
static void spread(const char *out, uint64_t size_bytes, const char *root, enum cpu_family family,
		   uint64_t code_bytes)
{
	AUTO(program) unit = program_generate(.family = family, .functions = FUNCTIONS);
	const size_t stride = (unit->code->size + 15) / 16 * 16;
	const uint32_t copies = (uint32_t)(code_bytes / stride + 1);
	AUTO(program) whole = repeat(unit, copies, stride);
	const struct objfile file = OBJFILE(whole, .path = "/opt/demo/large");
	AUTO(rec) rec = start_recording(out, family == CPU_A64 ? "aarch64" : "x86_64");
	struct execution execution = EXECUTION(unit);
	struct rec_branch branches[DEPTH];

	objfile_save(&file, root);
	rec_map(rec, &file);
	while (rec->size < size_bytes) {
		execution.slide = dice_below(&execution.dice, copies) * stride;
		execution_fill_stack(&execution, branches, DEPTH);
		add_sample(rec, branches);
	}
	rec_finish(rec);
}

/* QEMU logs where each of its blocks starts. Returns 0 if it only ran on from one to the next. */
static uint64_t branch_between(const struct elf_file *file, uint64_t start, uint64_t next)
{
	struct file_instruction at;

	for (int i = 0; i < LONGEST_BLOCK_INSTRUCTIONS && file_code_decode(file, start, &at); i++) {
		if (instruction_is_branch(&at.instruction))
			return at.instruction.conditional && next == start + at.instruction.size
				       ? 0
				       : start;
		/* A repeated string instruction starts over. */
		if (start == next && file_code_at(file, start).at[0] >= 0xf2)
			break;
		start += at.instruction.size;
		if (start == next)
			break;
	}
	return 0;
}

static struct elf_file *map_program(struct rec *rec, const char *program)
{
	AUTO_FD fd = open(program, O_RDONLY | O_CLOEXEC);
	const struct code_range *code;
	struct elf_file *file = NULL;
	struct extent extent;

	if (extent_of_file(fd, &extent) < 0 || elf_file_open(&extent, &file) < 0 ||
	    !file->code->len)
		errx(1, "%s is no program", program);

	code = &g_array_index(file->code, struct code_range, 0);
	rec_mmap(rec, .path = program, .start = code->link_address, .size = code->size,
		 .file_offset = code->file_offset,
		 .build_id = build_id_format(&file->build_id).hex);
	return file;
}

/* The program must not be position-independent. A stack that leaves it for a library is dropped. */
static void replay(const char *out, uint64_t size_bytes, const char *program)
{
	AUTO(rec) rec = start_recording(out, "x86_64");
	AUTO(elf_file) file = map_program(rec, program);
	struct rec_branch branches[DEPTH];
	size_t missing = DEPTH;
	uint64_t previous = 0;
	uint64_t stacks = 0;
	char line[512];

	while (rec->size < size_bytes && fgets(line, sizeof(line), stdin)) {
		const char *slash = g_str_has_prefix(line, "Trace") ? strchr(line, '/') : NULL;
		const uint64_t start = slash ? g_ascii_strtoull(slash + 1, NULL, 16) : 0;
		const uint64_t from = previous ? branch_between(file, previous, start) : 0;

		previous = file_code_at(file, start).left ? start : 0;
		if (!previous)
			missing = DEPTH;
		else if (from)
			branches[--missing] = (struct rec_branch){ .from = from, .to = start };
		if (missing == 0) {
			if (++stacks % STACKS_PER_SAMPLE == 0)
				add_sample(rec, branches);
			missing = DEPTH;
		}
	}
	if (stacks == 0)
		errx(1, "%s took no branches", program);
	rec_finish(rec);
}

static uint64_t mib(const char *text)
{
	return g_ascii_strtoull(text, NULL, 10) << 20;
}

int main(int argc, char **argv)
{
	if (argc == 7 && g_str_equal(argv[1], "spread"))
		spread(argv[2], mib(argv[3]), argv[4],
		       g_str_equal(argv[5], "a64") ? CPU_A64 : CPU_X86_64, mib(argv[6]));
	else if (argc == 5 && g_str_equal(argv[1], "replay"))
		replay(argv[2], mib(argv[3]), argv[4]);
	else
		errx(2, "usage: large_program spread OUT MIB ROOT a64|x86 CODE_MIB, or replay OUT "
			"MIB PROGRAM");
	return 0;
}
