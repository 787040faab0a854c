#include "inspect/census.h"

#include "binary/debug_file.h"
#include "binary/symbols.h"
#include "unwind/file_code.h"
#include "unwind/startup_code.h"

#define SAMPLED_CODE_BYTES (128 << 10)
#define SMALL_FILE_BYTES (1 << 20)
#define GAP_STEP_BYTES 16
#define LONGEST_PADDING_BYTES 64
#define MOST_EXPORTS 64
/* The first call may be that of a stack probe or a tracer's hook, which precede the prologue. */
#define CALLS_TRIED 2
/* musl's entry point only jumps to a function beside it, in the same object file. */
#define CRT1_BYTES 128

enum caller_kind {
	NOT_A_CALLER, /* or it cannot be told */
	CALLER_WITH_FRAME,
	CALLER_WITHOUT_FRAME,
};

struct walk {
	struct frame_tables *tables;
	struct startup_code startup;
	struct census census;
	bool exact;
	uint64_t own_end; /* in a static program, where the C library starts; otherwise 0 */
	uint64_t function_bytes;
};

const struct symbol *census_symbol_at(struct frame_tables *tables, uint64_t address)
{
	const struct symbol *symbol = symbol_at(tables->file, address);
	struct elf_file *debug_file =
		symbol ? NULL : image_debug_file(tables->images, tables->image);

	return debug_file ? symbol_at(debug_file, address) : symbol;
}

static bool sets_frame_pointer(const struct elf_file *file, uint64_t address,
			       const struct file_instruction *at)
{
	if (file->isa == ISA_A64)
		return at->assigns && at->assignment.target == A64_FP &&
		       at->assignment.source == A64_SP && !at->assignment.loads;
	return at->instruction.size == 3 &&
	       memcmp(file_code_at(file, address).at, "\x48\x89\xe5", 3) == 0; /* mov %rsp,%rbp */
}

/* By the table's rule at its first calls, or without a table by the code before them. */
static enum caller_kind kind_of(struct frame_tables *tables, struct function_bounds function)
{
	enum caller_kind kind = NOT_A_CALLER;
	struct file_instruction at;
	struct go_function go;
	unsigned calls = 0;
	bool set = false;

	for (uint64_t address = function.start; address < function.end && calls < CALLS_TRIED &&
						file_code_decode(tables->file, address, &at);
	     address += at.instruction.size) {
		struct frame_description frame;

		set |= sets_frame_pointer(tables->file, address, &at);
		if (!at.instruction.call)
			continue;
		if (!frame_tables_describe(tables, address, &frame))
			frame = (struct frame_description){
				.frame_pointer = set ? FRAME_POINTER_SET : FRAME_POINTER_UNTOUCHED
			};
		if (frame.outermost || frame.frame_pointer == FRAME_POINTER_UNKNOWN)
			return NOT_A_CALLER;
		if (frame.frame_pointer == FRAME_POINTER_SET)
			return CALLER_WITH_FRAME;
		kind = CALLER_WITHOUT_FRAME;
		calls++;
	}
	/* Go has no flag for this. What calls without a frame there only grows the stack. */
	return go_table_find(&tables->go, function.start, &go) ? NOT_A_CALLER : kind;
}

static void count_caller(struct callers *callers, enum caller_kind kind, uint64_t start)
{
	callers->count += kind != NOT_A_CALLER;
	if (kind == CALLER_WITHOUT_FRAME && callers->frameless++ < PV_MAX_EXAMPLES)
		callers->examples[callers->frameless - 1] = start;
}

static bool has_prefix(const struct symbol *symbol, const char *const *prefixes)
{
	for (; symbol && *prefixes; prefixes++)
		if (g_str_has_prefix(symbol->name, *prefixes))
			return true;
	return false;
}

/* Linkers keep the order of their inputs: the entry point, the program, and then its libraries. */
static bool is_own(struct walk *walk, uint64_t start, enum caller_kind kind,
		   const struct symbol *symbol)
{
	static const char *const reserved[] = { "__", "_ZN10__cxxabiv1", "_ZNK10__cxxabiv1", NULL };
	/* The program has instances of these templates too, so they do not mark its end. */
	static const char *const in_std[] = { "_ZS", "_ZNS", "_ZNKS", "_ZN9__gnu_cxx", NULL };
	struct go_function go;

	if (start == walk->startup.main || go_table_find(&walk->tables->go, start, &go))
		return true;
	/* Before glibc 2.34, every program had this one function of it. */
	if (!walk->own_end)
		return !symbol || !g_str_equal(symbol->name, "__libc_csu_init");
	if (start <= walk->startup.entry + CRT1_BYTES)
		return false;
	if (kind == CALLER_WITHOUT_FRAME && has_prefix(symbol, reserved))
		walk->own_end = MIN(walk->own_end, start);
	return start < walk->own_end &&
	       !(kind == CALLER_WITHOUT_FRAME && has_prefix(symbol, in_std));
}

static void examine(struct walk *walk, struct function_bounds function)
{
	struct census *census = &walk->census;
	const struct symbol *symbol = census_symbol_at(walk->tables, function.start);
	const enum caller_kind kind = kind_of(walk->tables, function);

	census->examined_bytes += function.end - function.start;
	census->named_bytes += symbol ? function.end - function.start : 0;
	if (is_own(walk, function.start, kind, symbol))
		count_caller(&census->own, kind, function.start);
	else if (walk->own_end)
		count_caller(&census->c_library, kind, function.start);
}

/* The compiler's stubs would weigh on a small file. Seeking them in a large one is slow. */
static void count_code(struct walk *walk, uint64_t start, uint64_t end, bool has_table)
{
	struct census *census = &walk->census;

	if (has_table)
		census->bytes_with_table += end - start;
	else if (walk->tables->file->size < SMALL_FILE_BYTES && end - start < CRT_STUB_BYTES &&
		 is_crt_stub(walk->tables->file, start + (end - start) / 2))
		return;
	census->code_bytes += end - start;
}

static void count_gap(struct walk *walk, uint64_t start, uint64_t end)
{
	if (end - start > LONGEST_PADDING_BYTES)
		count_code(walk, start, end, false);
}

static void walk_code(struct walk *walk, uint64_t start, uint64_t size)
{
	const uint64_t stride = walk->exact ? 1 : 1 + size / SAMPLED_CODE_BYTES;
	uint64_t known_end = start;
	uint64_t functions = 0;

	for (uint64_t address = start; address - start < size;) {
		struct function_bounds function;

		if (!frame_tables_function(walk->tables, address, &function)) {
			address = (address | (GAP_STEP_BYTES - 1)) + 1;
			continue;
		}
		function.start = MAX(function.start, known_end);
		function.end = start + MIN(function.end - start, size);
		count_gap(walk, known_end, function.start);
		count_code(walk, function.start, function.end,
			   frame_tables_cover(walk->tables, address));
		walk->function_bytes += function.end - function.start;
		if (functions++ % stride == 0 || function.start == walk->startup.main)
			examine(walk, function);
		address = known_end = function.end;
	}
	count_gap(walk, known_end, start + size);
}

static void count_entry_point(struct walk *walk, uint64_t address)
{
	struct function_bounds function;

	if (frame_tables_function(walk->tables, address, &function))
		count_caller(&walk->census.entry_points, kind_of(walk->tables, function),
			     function.start);
}

static void count_exports(struct walk *walk)
{
	GElf_Shdr header;
	Elf_Data *symbols =
		elf_getdata(elf_file_section(walk->tables->file, ".dynsym", &header), NULL);
	const size_t count = symbols ? MIN(symbols->d_size / sizeof(Elf64_Sym), INT_MAX) : 0;
	GElf_Sym symbol;

	for (size_t i = 0; i < count; i += 1 + count / MOST_EXPORTS)
		if (gelf_getsym(symbols, (int)i, &symbol) && symbol.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			count_entry_point(walk, symbol.st_value);
}

/* The linker's own sections have only stubs. */
static bool holds_functions(const struct elf_file *file, const GElf_Shdr *section)
{
	size_t names = 0;
	const char *name = elf_getshdrstrndx(file->elf, &names) == 0
				   ? elf_strptr(file->elf, names, section->sh_name)
				   : NULL;

	return section->sh_flags & SHF_EXECINSTR && name && !strstr(name, "plt") &&
	       !g_str_equal(name, ".init") && !g_str_equal(name, ".fini");
}

struct census census_take(struct frame_tables *tables, bool exact)
{
	struct walk walk = { tables, startup_code_find(tables), .exact = exact };
	const struct startup_code *startup = &walk.startup;
	struct function_bounds main;
	GElf_Shdr header;

	if (startup->is_in_file && startup->main)
		walk.own_end = startup->libc_start > startup->entry + CRT1_BYTES
				       ? startup->libc_start
				       : UINT64_MAX;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(tables->file->elf, section));)
		if (gelf_getshdr(section, &header) && holds_functions(tables->file, &header))
			walk_code(&walk, header.sh_addr,
				  MIN(header.sh_size,
				      file_code_at(tables->file, header.sh_addr).left));

	if (startup->main && !tables->go.function_count) {
		count_entry_point(&walk, startup->main);
		walk.census.own_code_unknown = !frame_tables_function(tables, startup->main, &main);
	} else {
		count_exports(&walk);
		walk.census.own_code_unknown =
			!elf_nextscn(tables->file->elf, NULL) ||
			walk.census.code_bytes > 2 * walk.function_bytes + CRT_STUB_BYTES;
	}
	return walk.census;
}
