#include "unwind/startup_code.h"

#include "binary/symbols.h"
#include "unwind/file_code.h"

#define X86_FIRST_ARGUMENT 7
#define A64_FIRST_ARGUMENT 0
/* The dynamic linker's entry point has no unwind table, and calls the constructors from here. */
#define ENTRY_CODE_BYTES 128
#define THREAD_EXIT_BYTES 2048 /* musl's pthread_exit() takes under half of that */
#define CRTBEGIN_BYTES_BEFORE_DESTRUCTOR 128
#define CRTBEGIN_BYTES 208
#define FIBER_SETUP_BYTES 24
#define A64_ZERO_REGISTER 31
#define A64_MOV_TOP_BYTE 0xaa /* ADD has the stack pointer under that number */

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

bool is_outermost_name(const char *name)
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

/* Where the first branch from `start` on leads; 0 if it is not direct. */
static uint64_t first_target(const struct elf_file *file, uint64_t start, uint64_t within_bytes)
{
	struct file_instruction at;

	for (uint64_t address = start;
	     address - start < within_bytes && file_code_decode(file, address, &at);
	     address += at.instruction.size)
		if (instruction_is_branch(&at.instruction))
			return at.instruction.kind == INSTRUCTION_DIRECT &&
					       !at.instruction.conditional
				       ? address + (uint64_t)at.instruction.displacement
				       : 0;
	return 0;
}

/* 0 unless the first argument of the first branch from `start` on is an address of code. */
static uint64_t function_passed_by(const struct elf_file *file, uint64_t start)
{
	const unsigned argument = file->isa == ISA_A64 ? A64_FIRST_ARGUMENT : X86_FIRST_ARGUMENT;
	const uint64_t address = file_code_resolve(file, file_code_track(file, start, 0, argument));

	return file_code_at(file, address).left ? address : 0;
}

/* The entry point hands main to the C library. musl's leaves that to the function that it calls. */
static uint64_t find_main(const struct elf_file *file, uint64_t entry)
{
	uint64_t main = function_passed_by(file, entry);

	if (!main && !symbol_address(file, "main", &main))
		main = function_passed_by(file, first_target(file, entry, ENTRY_CODE_BYTES));
	return main ? follow_jump(file, follow_jump(file, main)) : 0;
}

struct startup_code startup_code_find(struct frame_tables *tables)
{
	const struct elf_file *file = tables->file;
	const bool c_library = image_is_c_library(&tables->image->view);
	const bool interpreted = has_segment(file, PT_INTERP);
	struct startup_code startup = { .is_in_file = c_library };
	GElf_Ehdr header;

	/* A library has no entry point, or with an old linker one that is the start of its code. */
	if (!gelf_getehdr(file->elf, &header) ||
	    (!c_library && !interpreted && image_is_shared_library(&tables->image->view) &&
	     header.e_type == ET_DYN))
		return startup;

	startup.entry = header.e_entry;
	if (!c_library && startup.entry) {
		startup.main = find_main(file, startup.entry);
		startup.libc_start =
			startup.main ? first_target(file, startup.entry, ENTRY_CODE_BYTES) : 0;
		startup.is_in_file = !interpreted;
	}
	return startup;
}

enum outermost_kind startup_code_kind_at(const struct startup_code *startup,
					 struct frame_tables *tables, uint64_t address)
{
	struct function_bounds function;
	const struct symbol *symbol;

	if (!frame_tables_function(tables, address, &function))
		return startup->entry && address - startup->entry < ENTRY_CODE_BYTES
			       ? OUTERMOST_STARTUP
			       : NOT_OUTERMOST;
	if (startup->main && startup->main - function.start < function.end - function.start)
		return OUTERMOST_MAIN;
	if (!startup->is_in_file || tables->go.function_count)
		return NOT_OUTERMOST;

	/* In glibc, the callers of main and of a thread's start function both end the thread. */
	symbol = symbol_at(tables->file, address);
	if (function.start == startup->libc_start || (symbol && is_outermost_name(symbol->name)) ||
	    frame_tables_body(tables, function)->ends_thread)
		return OUTERMOST_STARTUP;
	return NOT_OUTERMOST;
}

bool startup_code_has_call(const struct startup_code *startup, struct frame_tables *tables,
			   uint64_t return_address)
{
	/* Room for one move of the result, and the start of the next call. */
	const uint64_t callee = first_target(tables->file, return_address, 5);
	const struct symbol *symbol;
	struct function_bounds code = { callee, callee };

	if (!startup->is_in_file || !callee ||
	    !file_code_follows_indirect_call(tables->file, return_address))
		return false;

	symbol = symbol_at(tables->file, callee);
	if (symbol && symbol->start == callee)
		return strcmp(symbol->name, "exit") == 0 ||
		       g_str_has_suffix(symbol->name, "pthread_exit");
	code.end += MIN(THREAD_EXIT_BYTES, file_code_at(tables->file, callee).left);
	return frame_tables_body(tables, code)->ends_thread;
}

static bool zeroes_frame_pointer(const struct elf_file *file, uint64_t address,
				 const struct file_instruction *at)
{
	const uint8_t *bytes = file_code_at(file, address).at;
	const size_t size = at->instruction.size;

	if (file->isa == ISA_A64)
		return at->assigns && at->assignment.target == A64_FP && !at->assignment.loads &&
		       !at->assignment.constant &&
		       (!at->assignment.kept_bits || (at->assignment.source == A64_ZERO_REGISTER &&
						      bytes[3] == A64_MOV_TOP_BYTE));
	return (size == 2 && memcmp(bytes, "\x31\xed", 2) == 0) ||
	       (size == 3 && memcmp(bytes, "\x48\x31\xed", 3) == 0);
}

/* Whether the first branch from `start` on ends at `end`. */
static bool runs_straight_to(const struct elf_file *file, uint64_t start, uint64_t end)
{
	struct file_instruction at;

	while (start < end && file_code_decode(file, start, &at)) {
		start += at.instruction.size;
		if (instruction_is_branch(&at.instruction))
			return start == end;
	}
	return false;
}

bool call_starts_fiber(const struct elf_file *file, uint64_t return_address)
{
	const uint64_t step = file->isa == ISA_A64 ? 4 : 1;
	struct file_instruction at;

	if (!file_code_follows_indirect_call(file, return_address))
		return false;
	for (uint64_t back = step; back <= FIBER_SETUP_BYTES; back += step)
		if (file_code_decode(file, return_address - back, &at) &&
		    zeroes_frame_pointer(file, return_address - back, &at) &&
		    runs_straight_to(file, return_address - back, return_address))
			return true;
	return false;
}

static bool is_in_section(const struct elf_file *file, const char *name, uint64_t address)
{
	GElf_Shdr header;

	return elf_file_section(file, name, &header) && address - header.sh_addr < header.sh_size;
}

/* The first destructor is that of crtbegin.o, and lies among its other functions. */
bool is_crt_stub(const struct elf_file *file, uint64_t address)
{
	struct register_value slot = { .known = true, .loaded = true };

	if (is_in_section(file, ".init", address) || is_in_section(file, ".fini", address))
		return true;
	return elf_file_section_address(file, ".fini_array", &slot.value) &&
	       address - (file_code_resolve(file, slot) - CRTBEGIN_BYTES_BEFORE_DESTRUCTOR) <
		       CRTBEGIN_BYTES;
}
