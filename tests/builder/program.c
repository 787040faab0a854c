#include "builder/program.h"

#include <string.h>

struct program *program_new(enum cpu_family family, uint64_t base)
{
	struct program *program = g_new0(struct program, 1);

	program->family = family;
	program->base = base;
	program->instructions = g_array_new(false, true, sizeof(struct program_instruction));
	program->labels = g_array_new(false, true, sizeof(struct program_label));
	program->code = blob_new(family == CPU_POWER_BE);
	return program;
}

void program_free(struct program *program)
{
	if (!program)
		return;
	g_array_unref(program->instructions);
	g_array_unref(program->labels);
	blob_free(program->code);
	g_free(program);
}

struct program_instruction *program_append(struct program *program, const struct op *op)
{
	const struct program_instruction added = {
		.op = op,
		.address = program->base + program->code->size,
		.taken_percent = 50,
	};

	g_array_append_val(program->instructions, added);
	blob_fill(program->code, 0, op->size);
	return program_at(program, program->instructions->len - 1);
}

void program_label(struct program *program, const char *name)
{
	const struct program_label label = { g_intern_string(name), program->instructions->len };

	g_array_append_val(program->labels, label);
}

static void encode(struct program *program, const struct op *op, uint64_t address, uint64_t target)
{
	blob_set(program->code, address - program->base,
		 op_encode(program->family, op, address, target), op->size);
}

void program_link(struct program *program)
{
	for (size_t i = 0; i < program->instructions->len; i++) {
		const struct program_instruction *at = program_at(program, i);

		g_assert(at->op->offset_width == 0 || at->target_count == 1);
		encode(program, at->op, at->address, program_at(program, at->targets[0])->address);
	}
}

void program_patch(struct program *program, uint64_t address, const char *mnemonic, uint64_t target)
{
	encode(program, op_named(program->family, mnemonic), address, target);
}

static uint32_t label_index(const struct program *program, const char *name)
{
	for (size_t i = 0; i < program->labels->len; i++) {
		const struct program_label *label =
			&g_array_index(program->labels, struct program_label, i);

		if (strcmp(label->name, name) == 0)
			return label->index;
	}
	g_error("no label is called '%s'", name);
}

uint64_t program_address(const struct program *program, const char *label)
{
	return program_at(program, label_index(program, label))->address;
}

const char *program_function_at(const struct program *program, uint64_t address)
{
	const char *name = NULL;

	for (size_t i = 0; i < program->labels->len; i++) {
		const struct program_label *label =
			&g_array_index(program->labels, struct program_label, i);

		if (label->name[0] != '.' && program_at(program, label->index)->address <= address)
			name = label->name;
	}
	return name;
}

/* Returns the names of its targets, which may not be defined yet. */
static GPtrArray *assemble_statement(struct program *program, const char *statement)
{
	g_auto(GStrv) words = g_strsplit(statement, " ", 0);
	GPtrArray *targets = g_ptr_array_new_with_free_func(g_free);
	bool has_mnemonic = false;

	for (char **word = words; *word; word++) {
		if (!**word)
			continue;
		if (g_str_has_suffix(*word, ":")) {
			program_label(program, g_strchomp(g_strdelimit(*word, ":", ' ')));
		} else if (has_mnemonic) {
			g_ptr_array_add(targets, g_strdup(*word));
		} else {
			program_append(program, op_named(program->family, *word));
			has_mnemonic = true;
		}
	}
	g_assert(has_mnemonic && targets->len <= PROGRAM_MAX_TARGETS);
	return targets;
}

struct program *program_assemble(enum cpu_family family, uint64_t base, const char *source)
{
	struct program *program = program_new(family, base);
	g_auto(GStrv) statements = g_strsplit(source, ";", 0);
	g_autoptr(GPtrArray) operands =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

	for (char **statement = statements; *statement; statement++)
		g_ptr_array_add(operands, assemble_statement(program, *statement));
	for (size_t i = 0; i < operands->len; i++) {
		const GPtrArray *names = operands->pdata[i];
		struct program_instruction *at = program_at(program, i);

		for (size_t k = 0; k < names->len; k++)
			at->targets[at->target_count++] = label_index(program, names->pdata[k]);
	}
	program_link(program);
	return program;
}
