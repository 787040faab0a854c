#include "unwind/frame_tables.h"

#include "binary/debug_file.h"
#include "binary/symbols.h"
#include "isa/x86_shapes.h"
#include "unwind/file_code.h"

#define LARGEST_DECODED_FUNCTION_BYTES (1 << 20)
#define X86_LOCK_PREFIX 0xf0
#define X86_EXIT 60
#define A64_EXCEPTION_TOP_BYTE 0xd4
#define A64_EXIT 93
#define A64_SYSCALL_REGISTER 8
#define A64_SIGRETURN UINT64_C(0xd4000001d2801168) /* mov x8, #139; svc #0 */
/* A compiler schedules only a few instructions between saving the frame record and linking it. */
#define LONGEST_A64_PROLOGUE_BYTES 64

void frame_tables_init(struct frame_tables *tables, struct images *images, struct image *image,
		       struct elf_file *file)
{
	static const char *const plt_names[PLT_SECTIONS] = { ".plt", ".plt.sec", ".plt.got",
							     ".iplt" };
	GElf_Shdr header;

	*tables = (struct frame_tables){
		.images = images,
		.image = image,
		.file = file,
		.eh_frame = cfi_open_eh_frame(file),
		.has_index = elf_file_section(file, ".eh_frame_hdr", &header),
		.go = go_table_open(file),
		.bodies = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	for (size_t i = 0; i < PLT_SECTIONS; i++) {
		if (elf_file_section(file, plt_names[i], &header)) {
			tables->plt[i].address = header.sh_addr;
			tables->plt[i].size = header.sh_size;
		}
	}
}

void frame_tables_done(struct frame_tables *tables)
{
	g_hash_table_unref(tables->bodies);
	cfi_free(tables->debug_frame);
	cfi_free(tables->eh_frame);
}

const char *frame_tables_damage(const struct frame_tables *tables)
{
	return cfi_damage(tables->eh_frame) ?: cfi_damage(tables->debug_frame);
}

/* Returns the table that covers the address, or NULL. */
static struct cfi *find_table(struct frame_tables *tables, uint64_t address,
			      struct function_bounds *ret)
{
	if (cfi_function_at(tables->eh_frame, address, ret))
		return tables->eh_frame;
	if (!tables->debug_frame_sought) {
		const struct elf_file *debug_file;

		tables->debug_frame_sought = true;
		tables->debug_frame = cfi_open_debug_frame(tables->file);
		if (!tables->debug_frame && tables->file == tables->image->file &&
		    (debug_file = image_debug_file(tables->images, tables->image)) &&
		    debug_file->isa == tables->file->isa && frame_tables_support(debug_file))
			tables->debug_frame = cfi_open_debug_frame(debug_file);
	}
	return cfi_function_at(tables->debug_frame, address, ret) ? tables->debug_frame : NULL;
}

bool frame_tables_cover(struct frame_tables *tables, uint64_t address)
{
	struct function_bounds function;
	struct go_function go;

	return go_table_find(&tables->go, address, &go) || find_table(tables, address, &function);
}

bool frame_tables_function(struct frame_tables *tables, uint64_t address,
			   struct function_bounds *ret)
{
	const struct symbol *symbol;
	struct go_function go;

	if (go_table_find(&tables->go, address, &go)) {
		*ret = go.bounds;
		return true;
	}
	if (find_table(tables, address, ret))
		return true;

	symbol = symbol_at(tables->file, address);
	if (!symbol || !symbol->size || symbol->start + symbol->size < symbol->start)
		return false;
	*ret = (struct function_bounds){ symbol->start, symbol->start + symbol->size };
	return true;
}

static void mark_start(struct function_body *body, uint64_t offset)
{
	body->starts[offset / 8] |= (uint8_t)(1U << offset % 8);
}

static bool loads_constant(const struct assignment *assignment, uint64_t constant)
{
	return !assignment->kept_bits && !assignment->loads && assignment->constant == constant;
}

/* Every word starts an instruction, so none is marked. */
static void decode_a64_body(const struct elf_file *file, struct function_bounds function,
			    struct function_body *body)
{
	const uint8_t *bytes = file_code_at(file, function.start).at;
	bool exit_number = false;
	bool system_call = false;

	for (uint64_t address = function.start; function.end - address >= 4;
	     address += 4, bytes += 4) {
		struct assignment assignment;

		system_call |= bytes[3] == A64_EXCEPTION_TOP_BYTE;
		if (!assignment_decode(ISA_A64, bytes, 4, address, &assignment))
			continue;
		exit_number |= assignment.target == A64_SYSCALL_REGISTER &&
			       loads_constant(&assignment, A64_EXIT);
		if (!body->frame_setup && assignment.target == A64_FP &&
		    assignment.source == A64_SP && !assignment.loads)
			body->frame_setup = address;
	}
	body->ends_thread = exit_number && system_call;
}

static bool x86_loads_exit_number(const struct elf_file *file, struct function_bounds function)
{
	struct file_instruction at;

	for (uint64_t address = function.start;
	     address < function.end && file_code_decode(file, address, &at);
	     address += at.instruction.size)
		if (at.assigns && loads_constant(&at.assignment, X86_EXIT))
			return true;
	return false;
}

static void decode_x86_body(const struct elf_file *file, struct function_bounds function,
			    struct function_body *body)
{
	const struct cursor code = file_code_at(file, function.start);
	const uint64_t size = function.end - function.start;
	bool system_call = false;
	uint64_t offset = 0;

	for (size_t length; offset < size; offset += length) {
		const uint8_t *bytes = code.at + offset;
		struct instruction instruction;

		mark_start(body, offset);
		if ((length = x86_known_length(bytes, code.left - offset)))
			continue;
		if (!x86_decode(true, bytes, code.left - offset, &instruction))
			break;

		length = instruction.size;
		/* Code that runs single-threaded may jump over a lock prefix. */
		if (bytes[0] == X86_LOCK_PREFIX)
			mark_start(body, offset + 1);
		system_call |=
			instruction.kind == INSTRUCTION_TRAP && bytes[0] == 0x0f && bytes[1] == 5;
	}
	body->decoded = offset == size;
	body->ends_thread = system_call && x86_loads_exit_number(file, function);
}

const struct function_body *frame_tables_body(struct frame_tables *tables,
					      struct function_bounds function)
{
	/* Symbols and tables may disagree about a function's end, so the key has both bounds. */
	const uint64_t size = function.end - function.start;
	const bool decodable = size <= LARGEST_DECODED_FUNCTION_BYTES &&
			       size <= file_code_at(tables->file, function.start).left;
	void *key = GSIZE_TO_POINTER(decodable ? function.start << 21 | size : 0);
	struct function_body *body = g_hash_table_lookup(tables->bodies, key);

	if (!body) {
		body = g_malloc0(sizeof(*body) + (decodable ? size / 8 + 1 : 0));
		if (decodable && tables->file->isa == ISA_A64)
			decode_a64_body(tables->file, function, body);
		else if (decodable)
			decode_x86_body(tables->file, function, body);
		g_hash_table_insert(tables->bodies, key, body);
	}
	return body;
}

static bool is_saved_at(const struct unwind_value *value, unsigned base, int64_t offset)
{
	return value && value->loaded && value->base == base && value->offset == offset;
}

static enum frame_pointer_use x86_frame_pointer_use(const struct unwind_rule *rule)
{
	const struct unwind_value *saved = unwind_rule_saved(rule, X86_RBP);

	/* The second form is that of a function that realigns the stack. */
	if ((rule->cfa.base == X86_RBP && rule->cfa.offset == 16 &&
	     is_saved_at(saved, BASE_CFA, -16)) ||
	    is_saved_at(saved, X86_RBP, 0))
		return FRAME_POINTER_SET;
	/* GCC does not withdraw the rule when it pops the register. */
	if (!saved || (saved->base == BASE_CFA && rule->cfa.base == X86_RSP && !rule->cfa.loaded &&
		       (int64_t)rule->cfa.offset + saved->offset < 0))
		return FRAME_POINTER_UNTOUCHED;
	return FRAME_POINTER_REUSED;
}

static bool saves_frame_record(const struct unwind_rule *rule)
{
	const struct unwind_value *saved = unwind_rule_saved(rule, A64_FP);

	return saved && saved->loaded &&
	       is_saved_at(&rule->return_address, saved->base, (int64_t)saved->offset + 8);
}

/* GCC describes frames by the stack pointer even when it links them, so the code has to tell. */
static enum frame_pointer_use a64_frame_pointer_use(struct frame_tables *tables, struct cfi *table,
						    struct function_bounds function,
						    const struct unwind_rule *rule,
						    uint64_t address)
{
	struct unwind_rule at_entry;
	uint64_t setup;

	if (!unwind_rule_saved(rule, A64_FP))
		return FRAME_POINTER_UNTOUCHED;
	if (!saves_frame_record(rule))
		return FRAME_POINTER_REUSED;
	if (rule->cfa.base == A64_FP)
		return FRAME_POINTER_SET;

	setup = frame_tables_body(tables, function)->frame_setup;
	if (setup)
		return setup - address < LONGEST_A64_PROLOGUE_BYTES ? FRAME_POINTER_UNTOUCHED
								    : FRAME_POINTER_SET;
	/* The cold part of a function starts with the frame that its hot part made. */
	return cfi_rule_at(table, function.start, &at_entry) && saves_frame_record(&at_entry)
		       ? FRAME_POINTER_UNKNOWN
		       : FRAME_POINTER_REUSED;
}

/* A return address is looked up by the byte before it, which is why three addresses match. */
static bool is_a64_sigreturn(const struct elf_file *file, uint64_t address)
{
	for (uint64_t start = (address + 1) & ~UINT64_C(3); start + 4 >= address && start >= 4;
	     start -= 4) {
		struct cursor code = file_code_at(file, start);

		if (cursor_u64(&code) == A64_SIGRETURN)
			return true;
	}
	return false;
}

static bool is_in_plt(const struct frame_tables *tables, uint64_t address)
{
	for (size_t i = 0; i < PLT_SECTIONS; i++)
		if (address - tables->plt[i].address < tables->plt[i].size)
			return true;
	return false;
}

/* On x86 it reads no .debug_frame. It tries the frame pointer where the index lists nothing. */
static bool eludes_libunwind(const struct frame_tables *tables, const struct cfi *table,
			     enum frame_pointer_use use)
{
	if (table == tables->eh_frame)
		return !tables->has_index;
	return tables->file->isa == ISA_X86_64 && (!tables->has_index || use != FRAME_POINTER_SET);
}

bool frame_tables_describe(struct frame_tables *tables, uint64_t address,
			   struct frame_description *ret)
{
	const enum isa isa = tables->file->isa;
	struct function_bounds function;
	struct go_function go;
	struct cfi *table;

	*ret = (struct frame_description){ .frame_pointer = FRAME_POINTER_UNTOUCHED };
	if (go_table_find(&tables->go, address, &go)) {
		ret->rule = unwind_rule_for_fixed_frame(isa, go.frame_bytes);
		ret->frame_pointer = go.frame_bytes ? FRAME_POINTER_SET : FRAME_POINTER_UNTOUCHED;
		ret->go_outermost = go.outermost;
		ret->interrupts = go.injected;
		ret->switches_stack = go.writes_stack_pointer;
		ret->eludes_libunwind = !tables->has_index;
		return true;
	}
	if (isa == ISA_A64 && is_a64_sigreturn(tables->file, address)) {
		ret->rule = unwind_rule_for_a64_sigreturn();
		return true;
	}

	table = find_table(tables, address, &function);
	/* Most linkers write no table for their stubs, which only jump on. */
	if (!table && is_in_plt(tables, address)) {
		ret->rule = unwind_rule_for_fixed_frame(isa, 0);
		ret->eludes_libunwind = !tables->has_index;
		return true;
	}
	ret->unreadable = table && !cfi_rule_at(table, address, &ret->rule);
	if (!table || ret->unreadable)
		return false;

	ret->outermost = ret->rule.return_address.base == BASE_UNDEFINED;
	if (!ret->rule.signal_frame)
		ret->frame_pointer = isa == ISA_A64 ? a64_frame_pointer_use(tables, table, function,
									    &ret->rule, address)
						    : x86_frame_pointer_use(&ret->rule);
	ret->eludes_libunwind = eludes_libunwind(tables, table, ret->frame_pointer);
	return true;
}
