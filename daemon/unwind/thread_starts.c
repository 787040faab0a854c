#include "unwind/thread_starts.h"

#include "base/each.h"
#include "binary/symbols.h"
#include "unwind/file_code.h"
#include "unwind/startup_code.h"

#define CREATE "pthread_create"
#define THIRD_ARGUMENT 2 /* rdx and x2 */
#define PLT_STEP_BYTES 8
/* Bounds on the work that a damaged binary can cause. Real ones stay far below them. */
#define MOST_CREATORS 8
#define MOST_CREATING_CALLS 256
#define LONGEST_TRACKED_BYTES 65536
#define MOST_CODE_BYTES (UINT64_C(1) << 31)

/*
 * No table lists a function's callers, so the code is searched for them, a block at a time. In a
 * large binary only the code near the function is. A linker keeps each source file's code together,
 * and a thread is nearly always created in the file that has its start function.
 */
#define BLOCK_BYTES (UINT64_C(16) << 10)
#define SMALL_CODE_BYTES (UINT64_C(2) << 20)
#define NEAR_CREATION_BYTES (UINT64_C(64) << 10)
#define NEAR_CALL_BYTES (UINT64_C(1) << 20)

/* Most functions are only asked whether they are passed, and that search has little to store. */
enum search {
	SEARCH_CREATIONS = 1,
	SEARCH_CALLS = 2,
};

struct thread_starts {
	struct frame_tables *tables;
	uint64_t code_start;
	uint64_t code_size;
	/* Only calls this near a function count, so no answer depends on earlier ones. */
	uint64_t creation_reach_bytes;
	uint64_t call_reach_bytes;
	uint8_t *searched; /* by block: the searches that it has had */
	enum search search; /* the one in progress */
	uint8_t *called; /* a bit for each byte of code that is called directly */
	GHashTable *passed; /* link addresses */
	GHashTable *exported; /* link addresses; NULL until they are needed */

	/* The ways to pthread_create(): its slots in the GOT, its stubs, and its own code. */
	uint64_t creators[MOST_CREATORS];
	size_t creator_count;
	size_t creating_calls;
};

static uint64_t distance(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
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

static void add_slots(struct thread_starts *starts, const char *section, size_t symbol)
{
	GElf_Shdr header;
	Elf_Data *data =
		elf_getdata(elf_file_section(starts->tables->file, section, &header), NULL);
	GElf_Rela rela;

	for (int i = elf_count_relative(data); gelf_getrela(data, i, &rela); i++)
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
	const struct elf_file *file = starts->tables->file;
	GElf_Shdr header;
	Elf_Data *symbols = elf_getdata(elf_file_section(file, ".dynsym", &header), NULL);
	bool imports = false;
	uint64_t address;
	GElf_Sym symbol;

	for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
		if (symbol.st_shndx != SHN_UNDEF)
			continue;
		imports |= GELF_ST_BIND(symbol.st_info) == STB_GLOBAL;
		if (g_strcmp0(elf_strptr(file->elf, header.sh_link, symbol.st_name), CREATE) != 0)
			continue;

		add_slots(starts, ".rela.plt", (size_t)i);
		add_slots(starts, ".rela.dyn", (size_t)i);
		add_stubs(starts, ".plt");
		add_stubs(starts, ".plt.sec");
		add_stubs(starts, ".plt.got");
		return;
	}
	if ((!imports || image_is_c_library(&starts->tables->image->view)) &&
	    symbol_address(file, CREATE, &address))
		add_creator(starts, address);
}

static void note_creation(struct thread_starts *starts, uint64_t address)
{
	const struct elf_file *file = starts->tables->file;
	struct function_bounds caller;
	uint64_t start;

	if (starts->creating_calls++ >= MOST_CREATING_CALLS ||
	    !frame_tables_function(starts->tables, address, &caller) ||
	    address - caller.start > LONGEST_TRACKED_BYTES)
		return;

	start = file_code_resolve(file,
				  file_code_track(file, caller.start, address, THIRD_ARGUMENT));
	if (distance(address, start) <= starts->creation_reach_bytes)
		g_hash_table_add(starts->passed, GSIZE_TO_POINTER(start));
}

static inline void note_call(struct thread_starts *starts, uint64_t address, uint64_t target)
{
	const uint64_t offset = target - starts->code_start;

	if (starts->search == SEARCH_CREATIONS) {
		if (is_creator(starts, target))
			note_creation(starts, address);
	} else if (offset < starts->code_size &&
		   distance(address, target) <= starts->call_reach_bytes) {
		starts->called[offset / 8] |= (uint8_t)(1U << offset % 8);
	}
}

/* The high bit of each byte of the word that equals `byte`. */
static uint64_t bytes_equal(uint64_t word, uint8_t byte)
{
	const uint64_t ones = UINT64_MAX / 0xff, low_bits = ones * 0x7f;
	const uint64_t differences = word ^ ones * byte;

	return ~(((differences & low_bits) + low_bits) | differences | low_bits);
}

/* Decoding it would take long. Bytes that only look like a call seldom hit a function. */
static void search_x86(struct thread_starts *starts, uint64_t start, struct cursor code,
		       size_t size)
{
	for (size_t word = 0; word < size; word += 8) {
		uint64_t opcodes = UINT64_C(0x8080808080808080);

		if (word + 9 <= code.left) {
			const uint64_t bytes = load_u64(code.at + word, false);

			opcodes = bytes_equal(bytes | UINT64_MAX / 0xff, 0xe9) |
				  (bytes_equal(bytes, 0xff) &
				   bytes_equal(load_u64(code.at + word + 1, false), 0x15));
		}
		for (; opcodes; opcodes &= opcodes - 1) {
			const size_t at = word + (size_t)__builtin_ctzll(opcodes) / 8;
			size_t end;

			if (at + 6 > code.left)
				return;
			if ((code.at[at] & 0xfe) == 0xe8)
				end = at + 5;
			else if (code.at[at] == 0xff && code.at[at + 1] == 0x15)
				end = at + 6;
			else
				continue;
			note_call(starts, start + at,
				  start + end +
					  (uint64_t)sign_extend(load_u32(code.at + end - 4, false),
								32));
		}
	}
}

static void search_a64(struct thread_starts *starts, uint64_t start, struct cursor code,
		       size_t size)
{
	for (size_t at = -start % 4; at < size && at + 4 <= code.left; at += 4) {
		const struct instruction instruction =
			a64_instruction(load_u32(code.at + at, false));

		if (instruction.kind == INSTRUCTION_DIRECT)
			note_call(starts, start + at,
				  start + at + (uint64_t)instruction.displacement);
	}
}

/* Does nothing for an offset outside the code. */
static void search_block_at(struct thread_starts *starts, uint64_t offset, enum search search)
{
	const struct elf_file *file = starts->tables->file;
	const uint64_t block = starts->code_start + offset / BLOCK_BYTES * BLOCK_BYTES;

	if (offset / BLOCK_BYTES > starts->code_size / BLOCK_BYTES ||
	    (starts->searched[offset / BLOCK_BYTES] & search))
		return;

	starts->searched[offset / BLOCK_BYTES] |= (uint8_t)search;
	starts->search = search;
	FOR_EACH_IN_ARRAY (const struct code_range, range, file->code) {
		const uint64_t start = MAX(block, range->link_address);
		const uint64_t skipped = start - range->link_address;

		if (start - block < BLOCK_BYTES && skipped < range->size)
			(file->isa == ISA_A64 ? search_a64 : search_x86)(
				starts, start,
				(struct cursor){ .at = file->bytes + range->file_offset + skipped,
						 .left = range->size - skipped },
				BLOCK_BYTES - (start - block));
	}
}

struct thread_starts *thread_starts_new(struct frame_tables *tables)
{
	const struct elf_file *file = tables->file;
	const struct code_range *first = &g_array_index(file->code, struct code_range, 0);
	const struct code_range *last = first + file->code->len - 1;
	const uint64_t size =
		MIN(last->link_address + last->size - first->link_address, MOST_CODE_BYTES);
	struct thread_starts *starts = g_new(struct thread_starts, 1);

	*starts = (struct thread_starts){
		.tables = tables,
		.code_start = first->link_address,
		.code_size = size,
		.creation_reach_bytes = size <= SMALL_CODE_BYTES ? size : NEAR_CREATION_BYTES,
		.call_reach_bytes = size <= SMALL_CODE_BYTES ? size : NEAR_CALL_BYTES,
		.searched = g_new0(uint8_t, size / BLOCK_BYTES + 1),
		.called = g_malloc0(size / 8 + 1),
		.passed = g_hash_table_new(NULL, NULL),
	};
	find_creators(starts);
	return starts;
}

void thread_starts_free(struct thread_starts *starts)
{
	if (!starts)
		return;

	g_clear_pointer(&starts->exported, g_hash_table_unref);
	g_hash_table_unref(starts->passed);
	g_free(starts->called);
	g_free(starts->searched);
	g_free(starts);
}

static bool is_passed(struct thread_starts *starts, uint64_t function)
{
	const uint64_t offset = function - starts->code_start;

	for (uint64_t away = 0;
	     starts->creator_count && away < starts->creation_reach_bytes + BLOCK_BYTES;
	     away += BLOCK_BYTES) {
		search_block_at(starts, offset + away, SEARCH_CREATIONS);
		search_block_at(starts, offset - away, SEARCH_CREATIONS);
	}
	return g_hash_table_contains(starts->passed, GSIZE_TO_POINTER(function));
}

static bool is_called(struct thread_starts *starts, uint64_t function)
{
	const uint64_t offset = function - starts->code_start;

	for (uint64_t away = 0; away < starts->call_reach_bytes + BLOCK_BYTES;
	     away += BLOCK_BYTES) {
		search_block_at(starts, offset + away, SEARCH_CALLS);
		search_block_at(starts, offset - away, SEARCH_CALLS);
		if (starts->called[offset / 8] >> offset % 8 & 1)
			return true;
	}
	return false;
}

static bool is_exported(struct thread_starts *starts, uint64_t function)
{
	if (!starts->exported) {
		GElf_Shdr header;
		Elf_Data *symbols = elf_getdata(
			elf_file_section(starts->tables->file, ".dynsym", &header), NULL);
		GElf_Sym symbol;

		starts->exported = g_hash_table_new(NULL, NULL);
		for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
			if (symbol.st_shndx != SHN_UNDEF)
				g_hash_table_add(starts->exported,
						 GSIZE_TO_POINTER(symbol.st_value));
	}
	return g_hash_table_contains(starts->exported, GSIZE_TO_POINTER(function));
}

enum thread_start_answer thread_starts_ask(struct thread_starts *starts, uint64_t address,
					   bool has_callee)
{
	struct function_bounds function;

	if (!frame_tables_function(starts->tables, address, &function) ||
	    function.start - starts->code_start >= starts->code_size)
		return THREAD_START_NO;
	if (is_passed(starts, function.start))
		return THREAD_START_YES;
	return !has_callee || is_exported(starts, function.start) ||
			       is_called(starts, function.start)
		       ? THREAD_START_NO
		       : THREAD_START_MAYBE;
}
