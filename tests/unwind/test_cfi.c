#include <dwarf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include "builder/blob.h"
#include "support/test.h"
#include "unwind/cfi.h"
#include "unwind/cfi_rows.h"
#include "unwind/frame_tables.h"

#define ADDRESSES_PER_FILE 20000

/* `hex` are the instructions of an x86-64 function that starts at 0. */
static bool rule_of(const char *hex, uint64_t address, struct unwind_rule *ret)
{
	static const uint8_t initial[] = { DW_CFA_def_cfa, X86_RSP, 8, DW_CFA_offset + X86_RIP, 1 };
	g_autoptr(GHashTable) rules = unwind_rules_new();
	AUTO(blob) code = blob_new(false);
	struct cfi_entry entry = {
		.function = { 0, 64 },
		.common = { .augmentation = "zR",
			    .code_alignment_factor = 1,
			    .data_alignment_factor = -8,
			    .return_address_register = X86_RIP,
			    .initial_instructions = initial,
			    .initial_instructions_end = initial + sizeof(initial) },
	};
	struct cfi_rows *rows;
	bool found;

	blob_hex(code, hex);
	entry.instructions = (struct cursor){ .at = code->data, .left = code->size };
	rows = cfi_rows_new(&entry, ISA_X86_64, rules);
	found = cfi_rows_find(rows, address, ret);
	cfi_rows_free(rows);
	return found;
}

static void assert_cfa(const char *hex, uint64_t address, struct unwind_value expected)
{
	struct unwind_rule rule;

	require(rule_of(hex, address, &rule));
	assert_memory_equal(&rule.cfa, &expected, sizeof(expected));
}

TEST(a_register_that_follows_an_expression_takes_up_the_earlier_offset)
{
	const char *as_in_libgcrypt = "41 0e10 41 0f05 7700 06 2308 41 0d07";

	assert_cfa(as_in_libgcrypt, 2,
		   (struct unwind_value){ .base = X86_RSP, .loaded = true, .addend = 8 });
	assert_cfa(as_in_libgcrypt, 3, unwind_value_at(X86_RSP, 16));
}

TEST(the_rule_of_a_plt_depends_on_the_address_within_one_row)
{
	const char *plt = "0f0b 7708 8000 3f1a 3b2a 3324 22";

	assert_cfa(plt, 16 + 10, unwind_value_at(X86_RSP, 8));
	assert_cfa(plt, 16 + 11, unwind_value_at(X86_RSP, 16));
}

TEST(rows_hold_up_to_an_instruction_that_cannot_be_read)
{
	static const char *const damaged[] = {
		"41 3f",      "41 0b",	 "41 0e80",
		"41 0f09 77", "41 0400", "41 0a0a0a0a 0a0a0a0a 0a0a0a0a 0a0a0a0a 0a"
	};
	struct unwind_rule rule;

	for (size_t i = 0; i < G_N_ELEMENTS(damaged); i++) {
		assert_cfa(damaged[i], 0, unwind_value_at(X86_RSP, 8));
		assert_false(rule_of(damaged[i], 1, &rule));
	}
}

/* Only where libdw has the register saved at an offset from the CFA, or not at all. */
static void assert_saved_alike(Dwarf_Frame *frame, unsigned number, const struct unwind_value *ours)
{
	Dwarf_Op room[3];
	Dwarf_Op *ops;
	size_t count;

	require(dwarf_frame_register(frame, (int)number, room, &ops, &count) == 0);
	if (count == 0)
		require(!ours || !ours->loaded);
	else if (count == 2 && ops[1].atom == DW_OP_plus_uconst)
		require(ours && ours->loaded && ours->base == BASE_CFA &&
			ours->offset == (int64_t)ops[1].number);
}

static void assert_rules_alike(Dwarf_Frame *frame, enum isa isa, const struct unwind_rule *rule)
{
	bool signal_frame;
	const int return_column = dwarf_frame_info(frame, NULL, NULL, &signal_frame);
	Dwarf_Op *ops;
	size_t count;

	require(rule->signal_frame == signal_frame);
	if (dwarf_frame_cfa(frame, &ops, &count) == 0 && count == 1 && ops->atom == DW_OP_bregx)
		require(rule->cfa.base == ops->number && rule->cfa.offset == (int64_t)ops->number2);
	assert_saved_alike(frame, (unsigned)return_column, &rule->return_address);
	assert_saved_alike(frame, frame_pointer_of(isa),
			   unwind_rule_saved(rule, frame_pointer_of(isa)));
}

static size_t compare_with_libdw(const struct elf_file *file)
{
	const struct code_range *code = &g_array_index(file->code, struct code_range, 0);
	const uint64_t size =
		g_array_index(file->code, struct code_range, file->code->len - 1).link_address +
		g_array_index(file->code, struct code_range, file->code->len - 1).size -
		code->link_address;
	Dwarf_CFI *theirs = dwarf_getcfi_elf(file->elf);
	struct cfi *ours = cfi_open_eh_frame(file);
	size_t compared = 0;

	for (uint64_t offset = 0; offset < size; offset += size / ADDRESSES_PER_FILE + 1) {
		struct unwind_rule rule;
		Dwarf_Frame *frame;

		if (dwarf_cfi_addrframe(theirs, code->link_address + offset, &frame) != 0)
			continue;
		require(cfi_rule_at(ours, code->link_address + offset, &rule));
		assert_rules_alike(frame, file->isa, &rule);
		free(frame);
		compared++;
	}
	assert_null(cfi_damage(ours));
	cfi_free(ours);
	dwarf_cfi_end(theirs);
	return compared;
}

static int compare_library(struct dl_phdr_info *library, size_t size, void *compared)
{
	const int fd = open(library->dlpi_name, O_RDONLY | O_CLOEXEC);
	AUTO(elf_file) file = NULL;
	struct stat status;

	(void)size;
	if (fd < 0)
		return 0;
	require(fstat(fd, &status) == 0);
	require(elf_file_open(&(struct extent){ .fd = fd, .size = (uint64_t)status.st_size },
			      &file) == 0);
	close(fd);
	if (frame_tables_support(file))
		*(size_t *)compared += compare_with_libdw(file);
	return 0;
}

TEST(the_rules_of_the_libraries_that_this_test_loads_are_those_of_libdw)
{
	size_t compared = 0;

	dl_iterate_phdr(compare_library, &compared);
#if defined(__x86_64__) || defined(__AARCH64EL__)
	assert_true(compared > ADDRESSES_PER_FILE);
#else
	skip();
#endif
}
