/*
 * patch_trial PERFVET FOLDER COUNT SEED: FOLDER has `workload` and its `log`. Patches COUNT of the
 * executed instructions, one at a time, and asks perfvet about the true trace against each copy.
 * Every executed instruction is as likely to be picked, whether it ran once or a million times.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "bench/answer.h"
#include "bench/emulated.h"
#include "builder/opcodes.h"

#define RECORDED_PATH "/opt/workload"

struct trial {
	const char *perfvet;
	char *recording;
	char *root;
	struct emulated run;
	GRand *random;
};

struct score {
	unsigned tried;
	unsigned noticed;
	unsigned right_function;
	unsigned right_instruction;
};

static struct answer ask(const struct trial *trial, uint64_t address, uint32_t opcode)
{
	AUTO(blob) copy = blob_new(false);

	blob_bytes(copy, trial->run.file->bytes, trial->run.file->size);
	blob_set(copy, emulated_file_offset(&trial->run, address), opcode, 4);
	blob_save(copy, trial->root, RECORDED_PATH);
	return answer_of(trial->perfvet, trial->root, trial->recording);
}

static bool is_jump(uint32_t opcode)
{
	const struct instruction instruction = a64_instruction(opcode);

	return instruction.kind == INSTRUCTION_DIRECT && !instruction.conditional &&
	       !instruction.call;
}

/* A jump to the next instruction is left out: it does what a NOP does. */
static GArray *executed(const struct trial *trial, bool jumps)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GArray *addresses = g_array_new(false, false, sizeof(uint64_t));

	for (size_t i = 0; i < trial->run.addresses->len; i++) {
		const uint64_t address = g_array_index(trial->run.addresses, uint64_t, i);
		const uint32_t opcode = emulated_opcode(&trial->run, address);

		if (is_jump(opcode) == jumps &&
		    !(jumps && a64_instruction(opcode).displacement == 4) &&
		    g_hash_table_add(seen, GSIZE_TO_POINTER(address)))
			g_array_append_val(addresses, address);
	}
	return addresses;
}

/* To anywhere else in the same function, as a static key would. */
static uint32_t jump_from(const struct trial *trial, uint64_t address)
{
	const struct symbol *function = symbol_at(trial->run.file, address);
	const bool roomy = function && function->size >= 16;
	const uint64_t start = roomy ? function->start : address - 32;
	const int32_t instructions = roomy ? (int32_t)(function->size / 4) : 16;
	uint64_t target;

	do
		target = start + 4 * (uint64_t)g_rand_int_range(trial->random, 0, instructions);
	while (target == address || target == address + 4);
	return (uint32_t)op_encode(CPU_A64, op_named(CPU_A64, "b"), address, target);
}

static struct score try_patches(const struct trial *trial, bool jumps, unsigned count)
{
	g_autoptr(GArray) addresses = executed(trial, jumps);
	struct score score = { 0 };

	for (; score.tried < count && addresses->len; score.tried++) {
		const unsigned pick =
			(unsigned)g_rand_int_range(trial->random, 0, (int32_t)addresses->len);
		const uint64_t address = g_array_index(addresses, uint64_t, pick);
		const struct answer answer = ask(trial, address,
						 jumps ? (uint32_t)op_named(CPU_A64, "nop")->bits
						       : jump_from(trial, address));
		const struct symbol *function = symbol_at(trial->run.file, address);

		g_array_remove_index_fast(addresses, pick);
		score.noticed += answer.noticed;
		score.right_function += answer.noticed && function &&
					symbol_at(trial->run.file, answer.address) == function;
		score.right_instruction += answer.address == address;
		g_debug("%#" PRIx64 " %08x in %s: perfvet names %#" PRIx64, address,
			emulated_opcode(&trial->run, address), function ? function->name : "?",
			answer.address);
	}
	return score;
}

static void show(const char *name, struct score score)
{
	printf("  %-11s %3u tried: %5.1f%% noticed, %5.1f%% right function, %5.1f%% right "
	       "instruction\n",
	       name, score.tried, pv_percent(score.noticed, score.tried),
	       pv_percent(score.right_function, score.tried),
	       pv_percent(score.right_instruction, score.tried));
}

static void run_trial(const struct trial *trial, unsigned count)
{
	const uint64_t first = g_array_index(trial->run.addresses, uint64_t, 0);
	const struct answer sound = ask(trial, first, emulated_opcode(&trial->run, first));
	struct score removed;
	struct score added;

	if (sound.noticed || sound.instructions != trial->run.addresses->len)
		errx(1,
		     "of %u instructions perfvet follows %" PRIu64
		     " through the true program, %s a contradiction",
		     trial->run.addresses->len, sound.instructions,
		     sound.noticed ? "with" : "without");
	printf("  unpatched: %" PRIu64 " instructions followed, no contradiction\n",
	       sound.instructions);

	removed = try_patches(trial, true, count / 2);
	added = try_patches(trial, false, count - removed.tried);
	show("B to NOP", removed);
	show("other to B", added);
	show("together",
	     (struct score){ removed.tried + added.tried, removed.noticed + added.noticed,
			     removed.right_function + added.right_function,
			     removed.right_instruction + added.right_instruction });
}

int main(int argc, char **argv)
{
	static struct trial trial;

	if (argc != 5)
		errx(2, "usage: patch_trial PERFVET FOLDER COUNT SEED");

	g_autofree char *program = g_build_filename(argv[2], "workload", NULL);
	g_autofree char *log = g_build_filename(argv[2], "log", NULL);

	trial = (struct trial){
		argv[1], g_build_filename(argv[2], "trace.data", NULL),
		g_build_filename(argv[2], "root", NULL), emulated_load(program, log),
		g_rand_new_with_seed((uint32_t)g_ascii_strtoull(argv[4], NULL, 10))
	};
	emulated_record(&trial.run, RECORDED_PATH, trial.recording);
	run_trial(&trial, (unsigned)g_ascii_strtoull(argv[3], NULL, 10));
	return 0;
}
