#include "builder/framed.h"

#include <string.h>

#define FUNCTION_STRIDE 0x80
#define DW_EH_PE_UDATA4 3

/*
 * Instructions are bytes in hexadecimal, with "|" between two. "@name" stands for the distance to
 * that function, and "!" marks a call. The rules are DW_CFA operations, counted in bytes.
 */
struct framed_function {
	const char *name;
	const char *code;
	const char *rules; /* NULL: it has no entry in the table */
};

#define X86_FRAME_RULES "41 0e10 8602 43 0d06"

static const struct framed_function x86_functions[] = {
	{ "_start", "31ed | 488d3d @main | !e8 @libc_start | f4", "0710" },
	{ "libc_start", "4883ec08 | !ffd7 | b83c000000 | 0f05", "44 0e10" },
	{ "main",
	  "55 | 4889e5 | !e8 @framed | !e8 @reuser | !e8 @frameless | !e8 @large | !e8 @tableless |"
	  "488d15 @worker | !e8 @pthread_create | 5d | c3",
	  X86_FRAME_RULES },
	{ "framed", "55 | 4889e5 | !e8 @leaf | !e8 @framed | 4883c001 | 5d | c3",
	  X86_FRAME_RULES " 4f 0c0708" },
	{ "leaf",
	  "4805 01020304 | 4805 02030405 | 4805 03040506 | 4805 04050607 | 4805 05060708 |"
	  "4805 06070809 | 4805 0708090a | c3",
	  "" },
	{ "reuser", "55 | 4889fd | !e8 @framed | 5d | c3", "41 0e10 8602" },
	{ "frameless", "53 | !e8 @framed | 5b | c3", "41 0e10 8302" },
	{ "large", "4881ec 08500000 | !e8 @framed | 4881c4 08500000 | c3", "47 0e90a001" },
	{ "tableless", "53 | !e8 @framed | 5b | c3", NULL },
	{ "worker", "53 | !e8 @framed | 5b | c3", "41 0e10 8302" },
	{ "callback", "53 | !e8 @framed | 5b | c3", "41 0e10 8302" },
	{ "pthread_create", "c3", "" },
	{ "fiber_start", "31ed | !ffd7 | f4", NULL },
	{ "musl_start", "!ffd7 | 89c7 | !e8 @exit", NULL },
	{ "exit", "b83c000000 | 0f05", NULL },
	{ 0 },
};

/* paciasp; stp x29, x30, [sp, #-16]!, and what follows it; ldp; autiasp; ret. */
#define A64_SAVE "3f2303d5 | fd7bbfa9 |"
#define A64_LINK A64_SAVE "fd030091 |"
#define A64_RETURN "fd7bc1a8 | bf2303d5 | c0035fd6"
#define A64_SAVE_RULES "44 2d 44 0e10 9d02 9e01"

static const struct framed_function a64_functions[] = {
	{ "_start", "00080010 | !00000094 @libc_start", "071e" }, /* adr x0, main */
	{ "libc_start", A64_LINK "!00003fd6 | a80b80d2 | 010000d4", A64_SAVE_RULES },
	{ "main", A64_LINK "!00000094 @framed | !00000094 @reuser |" A64_RETURN, A64_SAVE_RULES },
	{ "framed", A64_LINK "!00000094 @leaf | !00000094 @framed |" A64_RETURN, A64_SAVE_RULES },
	{ "leaf", "00040091 | 00040091 | c0035fd6", "" },
	{ "reuser", A64_SAVE "fd0300aa | !00000094 @framed |" A64_RETURN, A64_SAVE_RULES },
	{ "sigreturn", "1f2003d5 | 681180d2 | 010000d4", NULL },
	{ 0 },
};

static const struct framed_function *functions_of(enum cpu_family family)
{
	return family == CPU_A64 ? a64_functions : x86_functions;
}

static size_t position_of(enum cpu_family family, const char *name)
{
	size_t position = 0;

	while (strcmp(functions_of(family)[position].name, name) != 0)
		position++;
	return position;
}

static void put_instruction(struct program *program, char *text, size_t shift)
{
	struct blob *code = program->code;
	char *target = strchr(text, '@');
	const size_t start = code->size;

	g_array_append_vals(program->instructions,
			    &(struct program_instruction){ .address = program->base + start }, 1);
	if (target)
		*target++ = '\0';
	blob_hex(code, g_strstrip(g_strdelimit(text, "!", ' ')));
	if (!target)
		return;

	const size_t offset =
		position_of(program->family, g_strstrip(target)) * FUNCTION_STRIDE + shift;

	if (program->family == CPU_A64)
		blob_set(code, start, 0x94000000 | ((offset - start) / 4 & 0x3ffffff), 4);
	else
		blob_u32(code, (uint32_t)(offset - code->size - 4));
}

static void put_entry(struct blob *table, const struct blob *body)
{
	blob_u32(table, (body->size + 3) / 4 * 4);
	blob_bytes(table, body->data, body->size);
	blob_align(table, 4);
}

static void put_common_entry(struct blob *table, enum cpu_family family)
{
	AUTO(blob) body = blob_new(false);

	blob_hex(body, "00000000 01 7a5200 01 78");
	blob_u8(body, family == CPU_A64 ? 30 : 16);
	blob_u8(body, 1);
	blob_u8(body, DW_EH_PE_UDATA4);
	blob_hex(body, family == CPU_A64 ? "0c1f00" : "0c0708 9001");
	put_entry(table, body);
}

static void put_function_entry(struct blob *table, uint64_t start, uint64_t end, const char *rules)
{
	AUTO(blob) body = blob_new(false);

	blob_u32(body, table->size + 4);
	blob_u32(body, start);
	blob_u32(body, end - start);
	blob_u8(body, 0);
	blob_hex(body, rules);
	put_entry(table, body);
}

struct framed *framed_new(enum cpu_family family, const char *path, size_t shift)
{
	struct framed *framed = g_new0(struct framed, 1);
	struct program *program = framed->program = program_new(family, FRAMED_BASE);
	const struct framed_function *functions = functions_of(family);

	framed->eh_frame = blob_new(false);
	put_common_entry(framed->eh_frame, family);
	for (size_t i = 0; functions[i].name; i++) {
		const size_t offset = i * FUNCTION_STRIDE + (i ? shift : 0);
		g_auto(GStrv) instructions = g_strsplit(functions[i].code, "|", -1);

		blob_fill(program->code, family == CPU_A64 ? 0 : 0xcc,
			  offset - program->code->size);
		program_label(program, functions[i].name);
		for (char **text = instructions; *text; text++)
			put_instruction(program, *text, shift);
		if (functions[i].rules)
			put_function_entry(framed->eh_frame, FRAMED_BASE + offset,
					   FRAMED_BASE + program->code->size, functions[i].rules);
	}
	blob_u32(framed->eh_frame, 0);
	framed->file = OBJFILE(program, .path = path, .eh_frame = framed->eh_frame);
	return framed;
}

void framed_free(struct framed *framed)
{
	if (!framed)
		return;
	blob_free(framed->eh_frame);
	program_free(framed->program);
	g_free(framed);
}

struct blob *framed_go_table(bool framed_writes_sp)
{
	/* Pairs of a zigzag-encoded change to the frame size, which starts at -1, and a length. */
	static const char *const frame_sizes[] = { "02 01 10 7f 00", "02 01 10 12 0f 6d 00",
						   "02 7f 00" };
	static const char *const names[] = { "runtime.main", "main.framed", "main.leaf" };
	enum {
		COUNT = G_N_ELEMENTS(names),
		SLOT = 48,
		FLAGS = 41,
		SPWRITE = 2,
		HEADER = 72,
		INDEX = 8 * (COUNT + 1)
	};
	const uint64_t fields[] = { COUNT,
				    0,
				    FRAMED_BASE,
				    HEADER,
				    0,
				    0,
				    HEADER + COUNT * SLOT - 1,
				    HEADER + 2 * COUNT * SLOT };
	const size_t first = position_of(CPU_X86_64, "main");
	struct blob *table = blob_new(false);

	blob_hex(table, "f1ffffff 00 00 01 08");
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		blob_u64(table, fields[i]);
	for (size_t i = 0; i < COUNT; i++)
		blob_text(table, names[i], SLOT);
	for (size_t i = 0; i < COUNT; i++)
		blob_fill(table, 0, SLOT - blob_hex(table, frame_sizes[i]));
	for (size_t i = 0; i <= COUNT; i++) {
		blob_u32(table, (first + i) * FUNCTION_STRIDE);
		blob_u32(table, INDEX + i * SLOT);
	}
	for (size_t i = 0; i < COUNT; i++) {
		blob_u32(table, (first + i) * FUNCTION_STRIDE);
		blob_u32(table, i * SLOT);
		blob_u64(table, 0);
		blob_u32(table, 1 + i * SLOT);
		blob_fill(table, 0, FLAGS - 20);
		blob_u8(table, framed_writes_sp && i == 1 ? SPWRITE : 0);
		blob_fill(table, 0, SLOT - FLAGS - 1);
	}
	return table;
}

static const struct program_instruction *first_instruction(const struct framed *framed,
							   const char *function)
{
	const struct program *program = framed->program;

	return program_at(program, g_array_index(program->labels, struct program_label,
						 position_of(program->family, function))
					   .index);
}

uint64_t framed_instruction(const struct framed *framed, const char *function, unsigned nth)
{
	return first_instruction(framed, function)[nth].address;
}

uint64_t framed_return(const struct framed *framed, const char *function, unsigned nth)
{
	const enum cpu_family family = framed->program->family;
	unsigned position = 0;

	for (const char *at = functions_of(family)[position_of(family, function)].code; *at; at++) {
		position += *at == '|';
		if (*at == '!' && nth-- == 0)
			return framed_instruction(framed, function, position + 1);
	}
	g_error("%s has too few calls", function);
}
