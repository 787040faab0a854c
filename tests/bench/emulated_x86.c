#include "bench/emulated_x86.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>

#define PAGE_MASK UINT64_C(0xfff)

static FILE *open_in(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	FILE *file = fopen(path, "re");

	if (!file)
		err(1, "%s", path);
	return file;
}

/* The linker puts code as far into memory as it is into the file. */
static void add_image(struct x86_run *run, const char *root, const char *path, uint64_t base)
{
	AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO(blob) copy = blob_new(false);
	struct x86_image image = { .path = g_strdup(path) };
	const struct code_range *code;
	struct extent extent;

	if (extent_of_file(fd, &extent) < 0 || elf_file_open(&extent, &image.file) < 0)
		errx(1, "cannot read %s", path);

	code = &g_array_index(image.file->code, struct code_range, 0);
	image.file_offset = code->file_offset & ~PAGE_MASK;
	image.start = base + image.file_offset;
	image.end = (base + code->file_offset + code->size + PAGE_MASK) & ~PAGE_MASK;
	g_array_append_val(run->images, image);
	blob_bytes(copy, image.file->bytes, image.file->size);
	blob_save(copy, root, path);
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH. QEMU does not show which parts are executable. */
static void read_maps(struct x86_run *run, const char *folder)
{
	g_autofree char *root = g_build_filename(folder, "root", NULL);
	FILE *maps = open_in(folder, "maps");
	char line[512];

	while (fgets(line, sizeof(line), maps)) {
		char *path = strchr(line, '/');

		if (path && strstr(line, "p 00000000 "))
			add_image(run, root, g_strchomp(path), g_ascii_strtoull(line, NULL, 16));
	}
	fclose(maps);
}

const struct x86_image *x86_run_image(const struct x86_run *run, uint64_t address)
{
	for (size_t i = 0; i < run->images->len; i++) {
		const struct x86_image *image = &g_array_index(run->images, struct x86_image, i);

		if (address >= image->start && address < image->end)
			return image;
	}
	errx(1, "no file is mapped at %#" PRIx64, address);
}

struct instruction x86_run_instruction(const struct x86_run *run, uint64_t address)
{
	const struct x86_image *image = x86_run_image(run, address);
	const uint64_t offset = x86_image_offset(image, address);
	struct instruction instruction;

	if (!x86_decode(true, image->file->bytes + offset, image->file->size - offset,
			&instruction))
		errx(1, "there is no instruction at %#" PRIx64, address);
	return instruction;
}

const struct symbol *x86_run_function(const struct x86_run *run, uint64_t address)
{
	const struct x86_image *image = x86_run_image(run, address);
	const struct code_range *code = &g_array_index(image->file->code, struct code_range, 0);

	return symbol_at(image->file,
			 x86_image_offset(image, address) - code->file_offset + code->link_address);
}

/* Trace 0: HOST [BASE/ADDRESS/FLAGS/FLAGS] FUNCTION */
static void read_log(struct x86_run *run, const char *folder)
{
	FILE *log = open_in(folder, "log");
	uint64_t previous = 0;
	char line[512];

	while (fgets(line, sizeof(line), log)) {
		const char *slash = strchr(line, '/');
		const uint64_t address = slash ? g_ascii_strtoull(slash + 1, NULL, 16) : previous;

		/* An instruction with a REP prefix is logged at each round, and counts once. */
		if (address != previous)
			g_array_append_val(run->addresses, address);
		previous = address;
	}
	fclose(log);
}

static const struct op *op_like(const struct instruction *instruction)
{
	if (instruction->kind == INSTRUCTION_DIRECT)
		return op_named(CPU_X86_64, instruction->conditional ? "je"
					    : instruction->call	     ? "call"
								     : "jmp");
	if (instruction->kind == INSTRUCTION_INDIRECT)
		return op_named(CPU_X86_64, instruction->returns ? "ret"
					    : instruction->call	 ? "call.rax"
								 : "jmp.rax");
	return instruction->far ? op_named(CPU_X86_64, "syscall") : NULL;
}

static void find_steps(struct x86_run *run)
{
	const uint64_t *addresses = &g_array_index(run->addresses, uint64_t, 0);
	struct step step = { .start = addresses[0] };

	for (size_t i = 0; i < run->addresses->len; i++) {
		const struct instruction instruction = x86_run_instruction(run, addresses[i]);

		step.instructions++;
		step.op = op_like(&instruction);
		if (!step.op)
			continue;

		step.end = addresses[i] + instruction.size;
		step.next = i + 1 < run->addresses->len ? addresses[i + 1] : step.end;
		step.taken = !instruction.conditional || step.next != step.end;
		g_array_append_val(run->steps, step);
		step = (struct step){ .start = step.next };
	}
}

struct x86_run x86_run_load(const char *folder)
{
	struct x86_run run = { g_array_new(false, false, sizeof(struct x86_image)),
			       g_array_new(false, false, sizeof(uint64_t)),
			       g_array_new(false, false, sizeof(struct step)) };

	read_maps(&run, folder);
	read_log(&run, folder);
	if (!run.addresses->len)
		errx(1, "%s/log has no instructions", folder);
	find_steps(&run);
	return run;
}

struct extent x86_run_record(const struct x86_run *run, const struct ipt_options *options,
			     const char *out, uint64_t size_bytes)
{
	AUTO(rec) rec = rec_new(.path = out, .arch = "x86_64");
	AUTO(ipt_tracing) tracing = ipt_tracing_new(rec, .ipt = *options);
	struct extent first = { .fd = -1 };
	uint64_t aux_offset = 0;

	rec_exec(rec, "workload");
	for (size_t i = 0; i < run->images->len; i++) {
		const struct x86_image *image = &g_array_index(run->images, struct x86_image, i);

		rec_mmap(rec, .path = image->path, .start = image->start,
			 .size = image->end - image->start, .file_offset = image->file_offset);
	}
	do {
		ipt_tracing_switch(tracing, 0, REC_PID);
		ipt_want_psb(tracing->ipt);
		for (size_t i = 0; i < run->steps->len; i++)
			ipt_step(tracing->ipt, &g_array_index(run->steps, struct step, i));

		AUTO(blob) trace = ipt_take(tracing->ipt);
		const uint64_t start = ipt_tracing_write_buffer(tracing, aux_offset, trace);

		first = aux_offset ? first : (struct extent){ -1, start, trace->size };
		aux_offset += trace->size;
	} while (rec->size < size_bytes);
	ipt_tracing_flush(tracing);
	rec_exit(rec);
	rec_finish(rec);
	return first;
}
