#include "unwind/thread_starts.h"

#include "binary/symbols.h"
#include "unwind/file_code.h"

#define CREATE "pthread_create"
#define THIRD_ARGUMENT 2 /* rdx and x2 */
#define PLT_STEP_BYTES 8
/* Bounds on the work that a damaged binary can cause. Real ones stay far below them. */
#define MOST_CREATORS 8
#define MOST_CREATING_CALLS 256
#define LONGEST_TRACKED_BYTES 65536
#define MOST_CODE_BYTES (UINT64_C(1) << 31)

struct thread_starts {
	struct frame_tables *tables;
	uint64_t code_start;
	uint64_t code_size;
	uint8_t *named; /* a bit for each byte of code that is called directly, or exported */
	GHashTable *passed; /* link addresses */

	/*
	 * The ways to reach pthread_create(): its slots in the GOT, and its own or its stubs' code.
	 */
	uint64_t creators[MOST_CREATORS];
	size_t creator_count;
	size_t creating_calls;
};

static void mark_named(struct thread_starts *starts, uint64_t address)
{
	const uint64_t offset = address - starts->code_start;

	if (offset < starts->code_size)
		starts->named[offset / 8] |= (uint8_t)(1U << offset % 8);
}

static void add_creator(struct thread_starts *starts, uint64_t address)
{
	if (starts->creator_count < MOST_CREATORS)
		starts->creators[starts->creator_count++] = address;
}

static bool is_creator(const struct thread_starts *starts, uint64_t address)
{
	for (size_t i = 0; i < starts->creator_count; i++)
		if (starts->creators[i] == address)
			return true;
	return false;
}

/* Returns the index of the undefined symbol for pthread_create(), or 0. */
static size_t read_dynamic_symbols(struct thread_starts *starts)
{
	const struct elf_file *file = starts->tables->file;
	GElf_Shdr header;
	Elf_Data *symbols = elf_getdata(elf_file_section(file, ".dynsym", &header), NULL);
	size_t imported = 0;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		if (symbol.st_shndx != SHN_UNDEF)
			mark_named(starts, symbol.st_value);
		else if (g_strcmp0(elf_strptr(file->elf, header.sh_link, symbol.st_name), CREATE) ==
			 0)
			imported = (size_t)i;
	}
	return imported;
}

static void add_slots(struct thread_starts *starts, const char *section, size_t symbol)
{
	GElf_Shdr header;
	Elf_Data *data =
		elf_getdata(elf_file_section(starts->tables->file, section, &header), NULL);
	GElf_Rela rela;

	for (int i = 0; gelf_getrela(data, i, &rela); i++)
		if (GELF_R_SYM(rela.r_info) == symbol)
			add_creator(starts, rela.r_offset);
}

static void add_stubs(struct thread_starts *starts, const char *section)
{
	const struct elf_file *file = starts->tables->file;
	GElf_Shdr header;

	if (!elf_file_section(file, section, &header))
		return;

	const uint64_t size = MIN(header.sh_size, file_code_at(file, header.sh_addr).left);

	for (uint64_t stub = header.sh_addr; stub - header.sh_addr < size; stub += PLT_STEP_BYTES) {
		const struct register_value target = file_code_track(file, stub, 0, ASSIGNED_PC);

		if (target.known && target.loaded && is_creator(starts, target.value))
			add_creator(starts, stub);
	}
}

static void find_creators(struct thread_starts *starts)
{
	const size_t imported = read_dynamic_symbols(starts);
	uint64_t address;

	if (imported) {
		add_slots(starts, ".rela.plt", imported);
		add_slots(starts, ".rela.dyn", imported);
		add_stubs(starts, ".plt");
		add_stubs(starts, ".plt.sec");
		add_stubs(starts, ".plt.got");
	} else if (symbol_address(starts->tables->file, CREATE, &address)) {
		add_creator(starts, address);
	}
}

static void note_call(struct thread_starts *starts, uint64_t address, uint64_t target)
{
	const struct elf_file *file = starts->tables->file;
	struct function_bounds caller;

	mark_named(starts, target);
	if (!is_creator(starts, target) || starts->creating_calls++ >= MOST_CREATING_CALLS ||
	    !frame_tables_function(starts->tables, address, &caller) ||
	    address - caller.start > LONGEST_TRACKED_BYTES)
		return;

	g_hash_table_add(starts->passed, GSIZE_TO_POINTER(file_code_resolve(
						 file, file_code_track(file, caller.start, address,
								       THIRD_ARGUMENT))));
}

/* Decoding all of it would take long. Bytes that only look like a call seldom hit a function. */
static void scan_x86(struct thread_starts *starts, uint64_t start, const uint8_t *code, size_t size)
{
	for (size_t at = 0; at + 6 <= size; at++) {
		const bool direct = (code[at] & 0xfe) == 0xe8;
		const size_t length = direct ? 5 : 6;

		if (direct || (code[at] == 0xff && code[at + 1] == 0x15))
			note_call(starts, start + at,
				  start + at + length +
					  (uint64_t)sign_extend(
						  load_u32(code + at + length - 4, false), 32));
	}
}

static void scan_a64(struct thread_starts *starts, uint64_t start, const uint8_t *code, size_t size)
{
	for (size_t at = -start % 4; at + 4 <= size; at += 4) {
		const struct instruction instruction = a64_instruction(load_u32(code + at, false));

		if (instruction.kind == INSTRUCTION_DIRECT)
			note_call(starts, start + at,
				  start + at + (uint64_t)instruction.displacement);
	}
}

struct thread_starts *thread_starts_find(struct frame_tables *tables)
{
	const struct elf_file *file = tables->file;
	const struct code_range *first = &g_array_index(file->code, struct code_range, 0);
	const struct code_range *last = first + file->code->len - 1;
	struct thread_starts *starts = g_new0(struct thread_starts, 1);

	starts->tables = tables;
	starts->code_start = first->link_address;
	starts->code_size =
		MIN(last->link_address + last->size - first->link_address, MOST_CODE_BYTES);
	starts->named = g_malloc0(starts->code_size / 8 + 1);
	starts->passed = g_hash_table_new(NULL, NULL);
	find_creators(starts);
	for (const struct code_range *range = first; range <= last; range++)
		(file->isa == ISA_A64 ? scan_a64 : scan_x86)(
			starts, range->link_address, file->bytes + range->file_offset, range->size);
	return starts;
}

void thread_starts_free(struct thread_starts *starts)
{
	if (!starts)
		return;

	g_hash_table_unref(starts->passed);
	g_free(starts->named);
	g_free(starts);
}

enum thread_start_answer thread_starts_ask(const struct thread_starts *starts, uint64_t address)
{
	struct function_bounds function;
	uint64_t offset;

	if (!frame_tables_function(starts->tables, address, &function))
		return THREAD_START_NO;
	if (g_hash_table_contains(starts->passed, GSIZE_TO_POINTER(function.start)))
		return THREAD_START_YES;

	offset = function.start - starts->code_start;
	return offset < starts->code_size && !(starts->named[offset / 8] >> offset % 8 & 1)
		       ? THREAD_START_MAYBE
		       : THREAD_START_NO;
}
