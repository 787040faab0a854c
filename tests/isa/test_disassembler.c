/*
 * Holds isa/ to GNU objdump, which shares no code with it or with Zydis. Each candidate opcode gets
 * a slot of its own in a raw file, and what objdump prints for the slot is read by its mnemonic.
 */
#include <string.h>
#include <unistd.h>

#include "builder/blob.h"
#include "builder/dice.h"
#include "isa/instruction.h"
#include "support/test.h"

#define ARM_CONDITION "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
#define X86_PREFIXES "((rex[.WRXB]*|rep[nz]*|bnd|notrack|data16|addr(16|32)|[c-gs]s) +)*"
#define X86_NOP 0x90
#define X86_FWAIT 0x9b

/* Regular expressions that are matched at the start of objdump's text. */
struct dialect {
	const char *objdump_options;
	enum isa isa;
	size_t slot_bytes;
	void (*write_candidates)(struct blob *code, struct dice *dice);
	const char *not_compared;
	const char *direct;
	const char *indirect;
	const char *conditional;
	const char *call;
	const char *returns;
	const char *trap; /* must be a trap, though more may be */
};

static uint32_t random_word(struct dice *dice)
{
	return dice_below(dice, 1 << 16) << 16 | dice_below(dice, 1 << 16);
}

static void write_a64(struct blob *code, struct dice *dice)
{
	static const uint32_t registers[] = { 0, 7, 30, 31 };

	/* The top twelve bits choose the instruction class. */
	for (uint32_t i = 0; i < 3 << 12; i++)
		blob_u32(code, i << 20 | random_word(dice) >> 12);

	/* Branches to a register are too sparse to be hit by chance. */
	for (uint32_t opc = 0; opc < 16; opc++)
		for (uint32_t op3 = 0; op3 < 8; op3++)
			for (size_t i = 0; i < 16; i++)
				blob_u32(code, 0xd61f0000 | opc << 21 | op3 << 10 |
						       registers[i / 4] << 5 | registers[i % 4]);

	/* Exceptions, and then hints and barriers. */
	for (uint32_t i = 0; i < 8 * 4; i++)
		blob_u32(code, 0xd4000000 | i / 4 << 21 | i % 4);
	for (uint32_t i = 0; i < 1 << 9; i++)
		blob_u32(code, 0xd503001f | i << 5);
}

static void write_a32(struct blob *code, struct dice *dice)
{
	for (uint32_t i = 0; i < 2 << 12; i++)
		blob_u32(code, i << 20 | random_word(dice) >> 12);
}

static void write_t32(struct blob *code, struct dice *dice)
{
	const uint16_t nop = 0xbf00;

	for (uint32_t first = 0xa000; first < 1 << 16; first++) {
		/* IT would make objdump print the next slots as conditional. */
		if (first >> 8 == nop >> 8)
			continue;
		blob_u16(code, first);
		blob_u16(code, first < 0xe800 ? nop : dice_below(dice, 1 << 16));
	}
}

static void write_power(struct blob *code, struct dice *dice)
{
	static const uint32_t conditions[] = { 0, 4, 12, 16, 18, 20 };

	/* Primary opcode 1 is a prefix, which would swallow the next slot. */
	for (uint32_t i = 2 << 6; i < 1 << 12; i++)
		blob_u32(code, i << 20 | random_word(dice) >> 12);
	for (size_t i = 0; i < 1 << 10; i++)
		blob_u32(code, (i % 2 ? 16U : 18U) << 26 | random_word(dice) >> 6);
	for (uint32_t extended = 0; extended < 1 << 11; extended++)
		for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++)
			blob_u32(code, 19U << 26 | conditions[i] << 21 | extended);
	blob_u32(code, 0x44000002);
}

/* The NOPs at the end of a slot bring objdump back into step, whatever came before them. */
static void write_x86(struct blob *code, struct dice *dice)
{
	static const char *const prefixes[] = { "", "0f", "f2", "f3", "3e", "48" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes) * 256; i++) {
		/* Opcode ff is a call or a jump according to three bits of the next byte. */
		const uint32_t variants = i % 256 == 0xff ? 256 : 2;

		for (uint32_t variant = 0; variant < variants; variant++) {
			const size_t slot = code->size;

			/* objdump prints FWAIT and the next instruction as one. */
			if (i % 256 == X86_FWAIT)
				continue;
			blob_hex(code, prefixes[i / 256]);
			blob_u8(code, i % 256);
			blob_u8(code, variants == 256 ? variant : dice_below(dice, 256));
			blob_u32(code, random_word(dice));
			blob_fill(code, X86_NOP, slot + 24 - code->size);
		}
	}
}

static const struct dialect a64 = {
	"-m aarch64",
	ISA_A64,
	4,
	write_a64,
	.not_compared = "\\.inst|drps",
	.direct = "(bl?|bc?\\.\\w+|cb\\w+|tbn?z)\\s",
	.indirect = "(bl?r|e?ret)(a[ab]\\w*)?\\b",
	.conditional = "(bc?\\.|cb|tb)",
	.call = "bl",
	.returns = "ret",
	.trap = "(svc|hvc|smc|brk|hlt)\\b",
};

static const struct dialect a32 = {
	"-m arm",
	ISA_A32,
	4,
	write_a32,
	.not_compared = ".*UNDEFINED",
	.direct = "(b|bl|blx)" ARM_CONDITION "?\\s+0x",
	.conditional = "bl?" ARM_CONDITION "\\s",
	.call = "bl(x|" ARM_CONDITION ")?\\s",
};

static const struct dialect t32 = {
	"-m arm -M force-thumb",
	ISA_T32,
	4,
	write_t32,
	/* The second are the loop instructions of microcontrollers, which do not run Linux. */
	.not_compared = ".*UNDEFINED|(bf(l|x|lx|csel)?|[wd]ls\\S*|le|letp)\\s",
	.direct = "((b|bl|blx)" ARM_CONDITION "?(\\.[nw])?\\s+0x|cbn?z)",
	.conditional = "(b" ARM_CONDITION "\\b|cb)",
	.call = "blx?\\s",
};

/* In raw syntax the first operand holds the condition: these values of it mean "always". */
#define POWER_DIALECT(options, isa)                                                          \
	{                                                                                    \
		"-m powerpc:common64 -M power10,raw " options, isa, 4, write_power,          \
			.not_compared = "\\.long", .direct = "bc?l?a?[+-]?\\s",              \
			.indirect = "bc(lr|ctr|tar)l?[+-]?\\s",                              \
			.conditional = "bc\\S*\\s+(?!(2[0-3]|2[89]|3[01]),)\\d",             \
			.call = "b(c|clr|cctr|ctar)?la?[+-]?\\s", .returns = "bclr[+-]?\\s", \
			.trap = "(scv?|[hu]?rfid)\\b"                                        \
	}

/* objdump prints a prefix that does not apply on a line of its own. */
#define X86_DIALECT(options, isa)                                                              \
	{                                                                                      \
		"-M intel64 -m " options, isa, 24, write_x86,                                  \
			.not_compared = ".*\\(bad\\)|\\.byte|" X86_PREFIXES                    \
					"(rex\\S*|rep\\w*|[c-gs]s|data16|addr\\d+|lock)\\s*$", \
			.direct = X86_PREFIXES "(j\\S+|call\\w*|loop\\S*) +0x",                \
			.indirect = X86_PREFIXES "(l?(jmp|call)\\w* +[*$]|[il]?ret)",          \
			.conditional = X86_PREFIXES "(j(?!mp)|loop)",                          \
			.call = X86_PREFIXES "l?call", .returns = X86_PREFIXES "[il]?ret",     \
			.trap = X86_PREFIXES "(syscall|sysenter|int3?|ud2|hlt)\\b"             \
	}

static bool says(GHashTable *compiled, const char *pattern, const char *text)
{
	if (!pattern)
		return false;
	if (!g_hash_table_contains(compiled, pattern))
		g_hash_table_insert(compiled, (char *)pattern,
				    g_regex_new(pattern, G_REGEX_ANCHORED, 0, NULL));
	return g_regex_match(g_hash_table_lookup(compiled, pattern), text, 0, NULL);
}

/* Returns what differs, or NULL. */
static const char *difference(const struct dialect *dialect, GHashTable *compiled,
			      const struct instruction *ours, uint64_t address, const char *text)
{
	const bool direct = says(compiled, dialect->direct, text);
	const bool indirect = !direct && says(compiled, dialect->indirect, text);

	if (direct != (ours->kind == INSTRUCTION_DIRECT) ||
	    indirect != (ours->kind == INSTRUCTION_INDIRECT))
		return "the kind of branch";
	if (!direct && !indirect)
		return ours->kind != INSTRUCTION_TRAP && says(compiled, dialect->trap, text)
			       ? "whether it traps"
			       : NULL;
	if (ours->conditional != says(compiled, dialect->conditional, text))
		return "whether it is conditional";
	if (ours->call != says(compiled, dialect->call, text))
		return "whether it is a call";
	if (ours->returns != says(compiled, dialect->returns, text))
		return "whether it is a return";
	if (direct && !ours->target_unknown &&
	    (uint32_t)(address + (uint64_t)ours->displacement) !=
		    (uint32_t)g_ascii_strtoull(g_strrstr(text, "0x"), NULL, 16))
		return "the target";
	return NULL;
}

static char *disassemble(const struct dialect *dialect, const struct blob *code)
{
	g_autofree char *path = NULL;
	AUTO_FD fd = g_file_open_tmp("perfvet-code.XXXXXX", &path, NULL);
	g_autofree char *command = g_strdup_printf(
		"objdump -D -z -b binary --insn-width=16 %s '%s'", dialect->objdump_options, path);
	char *listing = NULL;
	int status = -1;

	require(fd >= 0 && write(fd, code->data, code->size) == (ssize_t)code->size);
	g_spawn_command_line_sync(command, &listing, NULL, &status, NULL);
	unlink(path);
	if (status != 0)
		fail_msg("%s failed. It needs Debian's binutils-multiarch.", command);
	return listing;
}

static size_t count_listed_bytes(const char *digits)
{
	size_t count = 0;

	for (; *digits; digits++)
		count += g_ascii_isxdigit(*digits) != 0;
	return count / 2;
}

static void assert_agrees(const struct dialect *dialect)
{
	g_autoptr(GHashTable) compiled =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_regex_unref);
	AUTO(blob) code = blob_new(dialect->isa == ISA_POWER_BIG_ENDIAN);
	size_t branches = 0;
	size_t differences = 0;
	char *rest = NULL;

	dialect->write_candidates(code, &(struct dice){ dialect->isa });

	g_autofree char *listing = disassemble(dialect, code);

	for (char *line = strtok_r(listing, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		char *end = NULL;
		const uint64_t address = g_ascii_strtoull(line, &end, 16);

		if (!g_str_has_prefix(end, ":\t") || address % dialect->slot_bytes != 0)
			continue;

		g_auto(GStrv) columns = g_strsplit(end + 2, "\t", 2);
		struct instruction ours;
		const char *what;

		if (!columns[1] || says(compiled, dialect->not_compared, columns[1]))
			continue;
		if (!instruction_decode(dialect->isa, code->data + address, dialect->slot_bytes,
					&ours)) {
			/* objdump prints some encodings that no processor runs. */
			ours = (struct instruction){ .kind = INSTRUCTION_TRAP };
		}
		what = difference(dialect, compiled, &ours, address, columns[1]);
		if (ours.size && ours.size != count_listed_bytes(columns[0]))
			what = "the size";
		if (what && differences++ < 20)
			print_error("%s differs: %s\n", what, line);
		branches += instruction_is_branch(&ours);
	}
	assert_int_equal(differences, 0);
	assert_true(branches > 200);
}

TEST(a64_is_read_as_objdump_reads_it)
{
	assert_agrees(&a64);
}

TEST(direct_branches_of_aarch32_are_read_as_objdump_reads_them)
{
	assert_agrees(&a32);
	assert_agrees(&t32);
}

TEST(power_is_read_as_objdump_reads_it_in_both_byte_orders)
{
	assert_agrees(&(const struct dialect)POWER_DIALECT("-EB", ISA_POWER_BIG_ENDIAN));
	assert_agrees(&(const struct dialect)POWER_DIALECT("-EL", ISA_POWER_LITTLE_ENDIAN));
}

X86_TEST(x86_is_read_as_objdump_reads_it_in_both_widths)
{
	assert_agrees(&(const struct dialect)X86_DIALECT("i386:x86-64", ISA_X86_64));
	assert_agrees(&(const struct dialect)X86_DIALECT("i386", ISA_X86_32));
}
