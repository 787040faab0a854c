#include "unwind/file_code.h"

#include "base/each.h"

#define LONGEST_CALL_BYTES 9
#define RUN_UP_BYTES 128
#define FURTHEST_FIRST_BRANCH_BYTES 128

bool file_code_address(const struct elf_file *file, uint64_t file_offset, uint64_t *ret)
{
	FOR_EACH_IN_ARRAY (const struct code_range, range, file->code) {
		if (file_offset - range->file_offset < range->size) {
			*ret = range->link_address + (file_offset - range->file_offset);
			return true;
		}
	}
	return false;
}

struct cursor file_code_at(const struct elf_file *file, uint64_t address)
{
	FOR_EACH_IN_ARRAY (const struct code_range, range, file->code) {
		const uint64_t offset = address - range->link_address;

		if (offset < range->size)
			return (struct cursor){ .at = file->bytes + range->file_offset + offset,
						.left = range->size - offset };
	}
	return (struct cursor){ .left = 0 };
}

bool file_code_decode(const struct elf_file *file, uint64_t address, struct file_instruction *ret)
{
	const struct cursor code = file_code_at(file, address);

	if (!code.left || !instruction_decode(file->isa, code.at, code.left, &ret->instruction))
		return false;
	ret->assigns = assignment_decode(file->isa, code.at, ret->instruction.size, address,
					 &ret->assignment);
	return true;
}

static bool find_call_before(const struct elf_file *file, uint64_t address,
			     enum instruction_kind kind, struct instruction *ret)
{
	const bool a64 = file->isa == ISA_A64;

	for (size_t size = a64 ? 4 : 2; size <= (a64 ? 4 : LONGEST_CALL_BYTES); size++) {
		const struct cursor code = file_code_at(file, address - size);

		/* Every x86 call has one of these opcodes, and prefixes do not move its end. */
		if (code.left >= size &&
		    (a64 ? address % 4 == 0
			 : code.at[0] == (kind == INSTRUCTION_DIRECT ? 0xe8 : 0xff)) &&
		    instruction_decode(file->isa, code.at, size, ret) && ret->call &&
		    ret->kind == kind && ret->size == size)
			return true;
	}
	return false;
}

uint64_t file_code_direct_callee(const struct elf_file *file, uint64_t return_address)
{
	struct instruction call;

	return find_call_before(file, return_address, INSTRUCTION_DIRECT, &call)
		       ? return_address - call.size + (uint64_t)call.displacement
		       : 0;
}

bool file_code_follows_indirect_call(const struct elf_file *file, uint64_t address)
{
	struct instruction call;

	return find_call_before(file, address, INSTRUCTION_INDIRECT, &call);
}

bool file_code_follows_call(const struct elf_file *file, uint64_t address)
{
	struct instruction call;

	return find_call_before(file, address, INSTRUCTION_DIRECT, &call) ||
	       file_code_follows_indirect_call(file, address);
}

bool file_code_decodes_to(const struct elf_file *file, uint64_t address)
{
	uint64_t at = address - MIN(address, RUN_UP_BYTES);
	struct file_instruction decoded;

	while (at < address)
		at += file_code_decode(file, at, &decoded) ? decoded.instruction.size : 1;
	return at == address;
}

static void apply(const struct assignment *assignment, struct register_value *registers)
{
	const struct register_value source = registers[assignment->source];
	const bool copies =
		assignment->kept_bits == UINT64_MAX && !assignment->constant && !assignment->loads;

	registers[assignment->target] =
		copies ? source
		       : (struct register_value){
				 .known =
					 !assignment->kept_bits || (source.known && !source.loaded),
				 .loaded = assignment->loads,
				 .value = (source.value & assignment->kept_bits) +
					  assignment->constant,
			 };
}

struct register_value file_code_track(const struct elf_file *file, uint64_t start, uint64_t last,
				      unsigned number)
{
	const uint64_t limit = last ?: start + FURTHEST_FIRST_BRANCH_BYTES;
	struct register_value registers[ASSIGNED_PC + 1] = { 0 };
	struct file_instruction at;

	for (uint64_t address = start; address <= limit && file_code_decode(file, address, &at);
	     address += at.instruction.size) {
		if (at.assigns)
			apply(&at.assignment, registers);
		if (last ? address == last : instruction_is_branch(&at.instruction))
			return registers[number];
	}
	return (struct register_value){ .known = false };
}

/* The dynamic linker fills in a slot from a relocation; a static program has the word in place. */
uint64_t file_code_resolve(const struct elf_file *file, struct register_value value)
{
	GElf_Shdr header;
	Elf_Data *relocations;
	GElf_Rela rela;
	GElf_Phdr segment;

	if (!value.known || !value.loaded)
		return value.known ? value.value : 0;

	relocations = elf_getdata(elf_file_section(file, ".rela.dyn", &header), NULL);
	for (int i = 0; gelf_getrela(relocations, i, &rela); i++)
		if (rela.r_offset == value.value)
			return GELF_R_SYM(rela.r_info) ? 0 : (uint64_t)rela.r_addend;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		struct cursor bytes = { .at = file->bytes, .left = file->size };

		if (segment.p_type != PT_LOAD || value.value - segment.p_vaddr >= segment.p_filesz)
			continue;
		cursor_skip(&bytes, segment.p_offset + (value.value - segment.p_vaddr));
		return cursor_u64(&bytes);
	}
	return 0;
}
