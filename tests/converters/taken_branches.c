#include "converters/taken_branches.h"

#include <err.h>
#include <fcntl.h>

static void add(struct taken_branches *taken, uint64_t from, uint64_t to)
{
	const struct rec_branch branch = { .from = from, .to = to, .predicted = true };

	g_array_append_val(taken->list, branch);
}

/* QEMU logs the start of each block. A block ends at its first branch, or earlier if it is long. */
static void follow_block(struct taken_branches *taken, uint64_t start, uint64_t next)
{
	const struct code_range *code = taken->code;
	struct instruction instruction;
	uint64_t address = start;

	if (start == LIBRARY_ADDRESS) {
		if (next != LIBRARY_ADDRESS)
			add(taken, LIBRARY_ADDRESS, next);
		return;
	}
	for (;; address += instruction.size) {
		const uint64_t offset = address - code->link_address;

		if (offset >= code->size ||
		    !instruction_decode(taken->file->isa,
					taken->file->bytes + code->file_offset + offset,
					code->size - offset, &instruction))
			return;
		if (instruction_is_branch(&instruction))
			break;
	}
	if (instruction.kind == INSTRUCTION_DIRECT
		    ? next == address + (uint64_t)instruction.displacement
		    : next < start || next > address)
		add(taken, address, next);
}

struct taken_branches taken_branches_load(const char *program, const char *log)
{
	struct taken_branches taken = { .list = g_array_new(false, false,
							    sizeof(struct rec_branch)) };
	AUTO_FD fd = open(program, O_RDONLY | O_CLOEXEC);
	FILE *lines = fopen(log, "re");
	uint64_t block = LIBRARY_ADDRESS;
	struct extent extent;
	uint64_t bias = 0;
	char line[512];

	if (!lines || extent_of_file(fd, &extent) < 0 || elf_file_open(&extent, &taken.file) < 0)
		errx(1, "cannot read %s or %s", program, log);
	taken.code = &g_array_index(taken.file->code, struct code_range, 0);

	/* "start_code ADDRESS", and then "Trace 0: HOST [BASE/ADDRESS/FLAGS/FLAGS] FUNCTION". */
	while (fgets(line, sizeof(line), lines)) {
		const char *slash = strchr(line, '/');

		if (g_str_has_prefix(line, "start_code"))
			bias = g_ascii_strtoull(line + strlen("start_code"), NULL, 16) -
			       taken.code->link_address;
		if (!g_str_has_prefix(line, "Trace") || !slash)
			continue;

		uint64_t next = g_ascii_strtoull(slash + 1, NULL, 16) - bias;

		if (next - taken.code->link_address >= taken.code->size)
			next = LIBRARY_ADDRESS;
		follow_block(&taken, block, next);
		block = next;
	}
	fclose(lines);
	return taken;
}
