#include "bench/emulated.h"

#include <err.h>
#include <fcntl.h>

#include "builder/tracing.h"

#define PAGE_MASK UINT64_C(0xfff)

struct emulated emulated_load(const char *program, const char *log)
{
	struct emulated run = { .addresses = g_array_new(false, false, sizeof(uint64_t)) };
	AUTO_FD fd = open(program, O_RDONLY | O_CLOEXEC);
	FILE *lines = fopen(log, "re");
	struct extent extent;
	char line[512];

	if (!lines || extent_of_file(fd, &extent) < 0 || elf_file_open(&extent, &run.file) < 0)
		errx(1, "cannot read %s or %s", program, log);
	run.code = &g_array_index(run.file->code, struct code_range, 0);

	/* Trace 0: HOST [BASE/ADDRESS/FLAGS/FLAGS] FUNCTION */
	while (fgets(line, sizeof(line), lines)) {
		const char *slash = strchr(line, '/');
		const uint64_t address = slash ? g_ascii_strtoull(slash + 1, NULL, 16) : 0;

		if (address - run.code->link_address < run.code->size)
			g_array_append_val(run.addresses, address);
	}
	fclose(lines);
	return run;
}

uint64_t emulated_file_offset(const struct emulated *run, uint64_t address)
{
	return run->code->file_offset + (address - run->code->link_address);
}

uint32_t emulated_opcode(const struct emulated *run, uint64_t address)
{
	return load_u32(run->file->bytes + emulated_file_offset(run, address), false);
}

/* NULL for an instruction that leaves nothing in the trace. */
static const struct op *op_like(const struct instruction *instruction)
{
	if (instruction->kind == INSTRUCTION_DIRECT)
		return op_named(CPU_A64, instruction->conditional ? "cbz"
					 : instruction->call	  ? "bl"
								  : "b");
	if (instruction->kind == INSTRUCTION_INDIRECT)
		return op_named(CPU_A64, instruction->returns ? "ret"
					 : instruction->call  ? "blr"
							      : "br");
	if (instruction->kind == INSTRUCTION_TRAP)
		return op_named(CPU_A64, "svc");
	return instruction->kind == INSTRUCTION_BARRIER ? op_named(CPU_A64, "isb") : NULL;
}

void emulated_record(const struct emulated *run, const char *recorded_path, const char *out)
{
	const uint64_t *addresses = &g_array_index(run->addresses, uint64_t, 0);
	const uint64_t start = run->code->link_address & ~PAGE_MASK;
	AUTO(rec) rec = rec_new(.path = out);
	AUTO(tracing) tracing = tracing_new(rec, .cpus = 1);
	struct step step = { .start = addresses[0] };

	rec_exec(rec, "workload");
	rec_mmap(rec, .path = recorded_path, .start = start,
		 .size = run->code->link_address + run->code->size - start,
		 .file_offset = run->code->file_offset & ~PAGE_MASK);
	for (size_t i = 0; i < run->addresses->len; i++) {
		const struct instruction instruction =
			a64_instruction(emulated_opcode(run, addresses[i]));

		step.instructions++;
		step.op = op_like(&instruction);
		if (!step.op)
			continue;

		step.end = addresses[i] + 4;
		step.next = i + 1 < run->addresses->len ? addresses[i + 1] : step.end;
		step.taken = instruction_is_branch(&instruction) &&
			     (!instruction.conditional || step.next != step.end);
		etm_step(tracing->cpu[0], &step);
		step = (struct step){ .start = step.next };
	}
	tracing_flush(tracing);
	rec_exit(rec);
	rec_finish(rec);
}
