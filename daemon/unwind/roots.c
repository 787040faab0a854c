#include "unwind/roots.h"

#include "binary/symbols.h"
#include "process/program.h"
#include "unwind/file_code.h"

#define X86_FIRST_ARGUMENT 7
#define A64_FIRST_ARGUMENT 0
/* The dynamic linker's entry point has no unwind table, and calls the constructors from here. */
#define ENTRY_CODE_BYTES 128

bool image_is_c_library(const struct pv_image *image)
{
	static const char *const prefixes[] = { "libc.so",    "libc-2.",  "libc.musl",
						"libpthread", "ld-linux", "ld-musl",
						"ld-2.",      "ld64.so",  "ld.so" };
	const char *slash = strrchr(image->path, '/');

	for (size_t i = 0; slash && i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(slash + 1, prefixes[i]))
			return true;
	return false;
}

bool roots_include_name(const char *name)
{
	static const char *const names[] = {
		"main",		"_start",	   "__libc_start_main", "__libc_start_call_main",
		"start_thread", "__libc_init",	   "__start_thread",	"libc_start_main_stage2",
		"runtime.main", "__start_context", "runtime.goexit",	"runtime.goexit.abi0",
		NULL,
	};

	return g_strv_contains(names, name);
}

static bool has_segment(const struct elf_file *file, uint32_t type)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == type)
			return true;
	return false;
}

/* A function that only jumps on, as glibc's wrapper and Python's main do, is never on a stack. */
static uint64_t follow_jump(const struct elf_file *file, uint64_t start)
{
	struct file_instruction at;
	uint64_t address = start;

	/* The first of the two may mark a branch target. */
	for (int i = 0; i < 2 && file_code_decode(file, address, &at); i++) {
		if (at.instruction.kind == INSTRUCTION_DIRECT && !at.instruction.conditional &&
		    !at.instruction.call)
			return address + (uint64_t)at.instruction.displacement;
		if (at.instruction.kind != INSTRUCTION_PLAIN)
			break;
		address += at.instruction.size;
	}
	return start;
}

/* The entry point hands main to the C library as the first argument of its first call. */
static uint64_t find_main(struct frame_tables *tables, uint64_t entry)
{
	const struct elf_file *file = tables->file;
	const unsigned argument = file->isa == ISA_A64 ? A64_FIRST_ARGUMENT : X86_FIRST_ARGUMENT;
	uint64_t main = file_code_resolve(file, file_code_track(file, entry, 0, argument));

	if (!file_code_at(file, main).left && !symbol_address(file, "main", &main))
		return 0;
	return follow_jump(file, follow_jump(file, main));
}

static uint64_t find_first_callee(const struct elf_file *file, uint64_t entry)
{
	struct file_instruction at;

	for (uint64_t address = entry;
	     address - entry < ENTRY_CODE_BYTES && file_code_decode(file, address, &at);
	     address += at.instruction.size)
		if (instruction_is_branch(&at.instruction))
			return at.instruction.call && at.instruction.kind == INSTRUCTION_DIRECT
				       ? address + (uint64_t)at.instruction.displacement
				       : 0;
	return 0;
}

struct roots roots_find(struct frame_tables *tables)
{
	const struct elf_file *file = tables->file;
	const bool c_library = image_is_c_library(&tables->image->view);
	const bool interpreted = has_segment(file, PT_INTERP);
	struct roots roots = { .has_startup_code = c_library };
	GElf_Ehdr header;

	/* A library has no entry point, or with an old linker one that is the start of its code. */
	if (!gelf_getehdr(file->elf, &header) ||
	    (!c_library && !interpreted && image_is_shared_library(&tables->image->view) &&
	     header.e_type == ET_DYN))
		return roots;

	roots.entry = header.e_entry;
	if (!c_library && roots.entry) {
		roots.main = find_main(tables, roots.entry);
		roots.libc_start = roots.main ? find_first_callee(file, roots.entry) : 0;
		roots.has_startup_code = !interpreted;
	}
	return roots;
}

enum root_kind roots_kind_at(const struct roots *roots, struct frame_tables *tables,
			     uint64_t address)
{
	struct function_bounds function;
	const struct symbol *symbol;

	if (!frame_tables_function(tables, address, &function))
		return roots->entry && address - roots->entry < ENTRY_CODE_BYTES ? ROOT_STARTUP
										 : ROOT_NONE;
	if (roots->main && roots->main - function.start < function.end - function.start)
		return ROOT_MAIN;
	if (!roots->has_startup_code || tables->go.function_count)
		return ROOT_NONE;

	/* In glibc, the callers of main and of a thread's start function both end the thread. */
	symbol = symbol_at(tables->file, address);
	if (function.start == roots->libc_start || (symbol && roots_include_name(symbol->name)) ||
	    frame_tables_body(tables, function)->ends_thread)
		return ROOT_STARTUP;
	return ROOT_NONE;
}
