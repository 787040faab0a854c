/* Machine code whose control flow is known without decoding it. */
#ifndef PERFVET_BUILDER_PROGRAM_H
#define PERFVET_BUILDER_PROGRAM_H

#include "builder/blob.h"
#include "builder/opcodes.h"

#define PROGRAM_MAX_TARGETS 4

struct program_instruction {
	const struct op *op;
	uint64_t address;
	uint32_t targets[PROGRAM_MAX_TARGETS]; /* indexes of instructions */
	uint8_t target_count;
	uint8_t taken_percent;
};

struct program_label {
	const char *name; /* one that starts with a dot is no function */
	uint32_t index;
};

struct program {
	enum cpu_family family;
	uint64_t base;
	GArray *instructions; /* struct program_instruction */
	GArray *labels; /* struct program_label, by rising address */
	struct blob *code;
};

/*
 * From text such as "main: nop; bl leaf; .again: b.ne .again; b main; leaf: ret". An indirect jump
 * or call lists where it may go: "br .one .two".
 */
struct program *program_assemble(enum cpu_family family, uint64_t base, const char *source);

struct program_recipe {
	enum cpu_family family;
	uint64_t base;
	uint64_t seed;
	uint32_t functions; /* of about twelve blocks each */
	enum op_level level;
	bool handler; /* main ends in an exception return, and nothing makes a system call */
};

/* Loops, switches, calls up to twenty deep, barriers and system calls. It never ends. */
struct program *program_from_recipe(const struct program_recipe *recipe);
#define program_generate(...) program_from_recipe(&(const struct program_recipe){ __VA_ARGS__ })

void program_free(struct program *program);
DEFINE_AUTO(program)

static inline struct program_instruction *program_at(const struct program *program, size_t index)
{
	return &g_array_index(program->instructions, struct program_instruction, index);
}

uint64_t program_address(const struct program *program, const char *label);
const char *program_function_at(const struct program *program, uint64_t address);

/* Changes the code but not what executions do, which makes it the wrong image for them. */
void program_patch(struct program *program, uint64_t address, const char *mnemonic,
		   uint64_t target);

/* For generators: append instructions and labels, and then link. */
struct program *program_new(enum cpu_family family, uint64_t base);
struct program_instruction *program_append(struct program *program, const struct op *op);
void program_label(struct program *program, const char *name);
void program_link(struct program *program);

#endif
