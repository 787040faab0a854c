/*
 * pt_patch_trial PERFVET FOLDER COUNT SEED: FOLDER has an emulated x86-64 run. Patches COUNT of the
 * executed instructions, one at a time, and asks perfvet and perf about the true trace against each
 * copy. Then it flips single bits of the trace instead, which must not be taken for a wrong image.
 * Every executed instruction is as likely to be picked, whether it ran once or a million times.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "bench/answer.h"
#include "bench/emulated_x86.h"

enum patch_kind {
	JUMP_TO_NOP,
	CONDITIONAL_TO_NOP,
	CONDITIONAL_TO_JUMP,
	OTHER_TO_JUMP,
	PATCH_KINDS,
};

struct pt_trial {
	const char *perfvet;
	char *recording;
	char *root;
	struct x86_run run;
	GRand *random;
};

struct pt_score {
	unsigned tried;
	unsigned perf_noticed;
	unsigned noticed;
	unsigned noted;
	unsigned clean; /* although noted */
	unsigned right_image;
	unsigned right_function;
	unsigned right_instruction;
};

/* Writes `bytes` into the file, and leaves there what they replace. */
static void swap_bytes(const char *path, uint64_t offset, uint8_t *bytes, size_t size)
{
	AUTO_FD fd = open(path, O_RDWR | O_CLOEXEC);
	uint8_t before[INSTRUCTION_MAX_BYTES];

	if (pread(fd, before, size, (off_t)offset) != (ssize_t)size ||
	    write_fully_at(fd, offset, bytes, size) < 0)
		err(1, "%s", path);
	memcpy(bytes, before, size);
}

static bool perf_notices(const struct pt_trial *trial)
{
	const char *arguments[] = { "perf",	 "script", "--itrace=e",     "--symfs",
				    trial->root, "-i",	   trial->recording, NULL };
	g_autofree char *output = NULL;

	if (!g_spawn_sync(NULL, (char **)arguments, NULL,
			  G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output,
			  NULL, NULL, NULL))
		errx(1, "cannot run perf");
	return strstr(output, "instruction trace error");
}

static bool suits(enum patch_kind kind, const struct instruction *instruction)
{
	const bool direct = instruction->kind == INSTRUCTION_DIRECT && !instruction->call &&
			    instruction->displacement != instruction->size;

	if (kind == OTHER_TO_JUMP)
		return instruction->kind == INSTRUCTION_PLAIN &&
		       (instruction->size == 2 || instruction->size == 5);
	return direct && instruction->conditional == (kind != JUMP_TO_NOP) &&
	       instruction->size <= 6;
}

static GArray *executed(const struct pt_trial *trial, enum patch_kind kind)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GArray *addresses = g_array_new(false, false, sizeof(uint64_t));

	for (size_t i = 0; i < trial->run.addresses->len; i++) {
		const uint64_t address = g_array_index(trial->run.addresses, uint64_t, i);

		if (g_hash_table_add(seen, GSIZE_TO_POINTER(address))) {
			const struct instruction instruction =
				x86_run_instruction(&trial->run, address);

			if (suits(kind, &instruction))
				g_array_append_val(addresses, address);
		}
	}
	return addresses;
}

/*
 * To one of the next few instructions, as a static key would. Six of them are within a short jump.
 */
static int64_t random_displacement(const struct pt_trial *trial, uint64_t address)
{
	uint64_t target = address;

	for (int left = g_rand_int_range(trial->random, 2, 8); left > 0; left--)
		target += x86_run_instruction(&trial->run, target).size;
	return (int64_t)(target - address);
}

static void encode_patch(const struct pt_trial *trial, enum patch_kind kind, uint64_t address,
			 const struct instruction *old, uint8_t *ret)
{
	static const uint8_t nops[][6] = {
		[2] = { 0x66, 0x90 },
		[3] = { 0x0f, 0x1f, 0 },
		[4] = { 0x0f, 0x1f, 0x40, 0 },
		[5] = { 0x0f, 0x1f, 0x44, 0, 0 },
		[6] = { 0x66, 0x0f, 0x1f, 0x44, 0, 0 },
	};
	const unsigned jump_size = old->size < 5 ? 2 : 5;
	const int64_t displacement =
		kind == OTHER_TO_JUMP ? random_displacement(trial, address) : old->displacement;
	const uint32_t field = GUINT32_TO_LE((uint32_t)(displacement - old->size));

	memcpy(ret, nops[old->size], old->size);
	if (kind == JUMP_TO_NOP || kind == CONDITIONAL_TO_NOP)
		return;

	/* A segment prefix fills what the jump leaves. */
	memset(ret, 0x3e, old->size);
	ret[old->size - jump_size] = jump_size == 2 ? 0xeb : 0xe9;
	memcpy(ret + old->size - jump_size + 1, &field, jump_size - 1);
}

static unsigned times_run(const struct pt_trial *trial, uint64_t address)
{
	unsigned count = 0;

	for (size_t i = 0; i < trial->run.addresses->len; i++)
		count += g_array_index(trial->run.addresses, uint64_t, i) == address;
	return count;
}

static void try_patch(const struct pt_trial *trial, enum patch_kind kind, uint64_t address,
		      struct pt_score *score)
{
	const struct x86_image *image = x86_run_image(&trial->run, address);
	const struct instruction old = x86_run_instruction(&trial->run, address);
	const struct symbol *function = x86_run_function(&trial->run, address);
	g_autofree char *path = g_build_filename(trial->root, image->path, NULL);
	uint8_t bytes[INSTRUCTION_MAX_BYTES];
	struct answer answer;
	bool by_perf;

	encode_patch(trial, kind, address, &old, bytes);
	swap_bytes(path, x86_image_offset(image, address), bytes, old.size);
	answer = answer_of(trial->perfvet, trial->root, trial->recording);
	by_perf = perf_notices(trial);
	swap_bytes(path, x86_image_offset(image, address), bytes, old.size);

	score->tried++;
	score->perf_noticed += by_perf;
	score->noticed += answer.noticed;
	score->noted += answer.noted;
	score->clean += answer.noted && answer.clean;
	score->right_image += answer.noted && x86_run_image(&trial->run, answer.address) == image;
	score->right_instruction += answer.address == address;
	/* In code that has no names, only the very instruction counts. */
	score->right_function += answer.address == address ||
				 (answer.noted && function &&
				  x86_run_function(&trial->run, answer.address) == function);
	g_debug("kind %d at %#" PRIx64
		" in %s, ran %u times: perf %d, perfvet %d%d names %#" PRIx64,
		kind, address, function ? function->name : "?", times_run(trial, address), by_perf,
		answer.noted, answer.noticed, answer.address);
}

static void show(const char *name, const struct pt_score *score)
{
	printf("  %-12s %3u tried, perf notices %3u, perfvet %3u (%3u as errors, %u clean); of "
	       "those, right image %5.1f%%, function %5.1f%%, instruction %5.1f%%\n",
	       name, score->tried, score->perf_noticed, score->noted, score->noticed, score->clean,
	       pv_percent(score->right_image, score->noted),
	       pv_percent(score->right_function, score->noted),
	       pv_percent(score->right_instruction, score->noted));
}

static void try_patches(const struct pt_trial *trial, unsigned count)
{
	static const char *const names[] = { "JMP to NOP", "Jcc to NOP", "Jcc to JMP",
					     "other to JMP" };
	struct pt_score all = { 0 };

	for (enum patch_kind kind = 0; kind < PATCH_KINDS; kind++) {
		g_autoptr(GArray) addresses = executed(trial, kind);
		struct pt_score score = { 0 };

		while (score.tried < count / PATCH_KINDS && addresses->len) {
			const unsigned pick = (unsigned)g_rand_int_range(trial->random, 0,
									 (int32_t)addresses->len);

			try_patch(trial, kind, g_array_index(addresses, uint64_t, pick), &score);
			g_array_remove_index_fast(addresses, pick);
		}
		show(names[kind], &score);
		all = (struct pt_score){ all.tried + score.tried,
					 all.perf_noticed + score.perf_noticed,
					 all.noticed + score.noticed,
					 all.noted + score.noted,
					 all.clean + score.clean,
					 all.right_image + score.right_image,
					 all.right_function + score.right_function,
					 all.right_instruction + score.right_instruction };
	}
	show("together", &all);
}

static void try_damage(const struct pt_trial *trial, struct extent trace, unsigned count)
{
	AUTO_FD fd = open(trial->recording, O_RDONLY | O_CLOEXEC);
	unsigned noted = 0;
	unsigned convicted = 0;

	trace.fd = fd;
	for (unsigned i = 0; i < count; i++) {
		const uint64_t offset =
			(uint64_t)g_rand_int_range(trial->random, 0, (int32_t)trace.size);
		struct answer answer;
		uint8_t byte = 0;

		extent_read(&trace, offset, 1, &byte);
		byte ^= (uint8_t)(1 << g_rand_int_range(trial->random, 0, 8));
		swap_bytes(trial->recording, trace.start + offset, &byte, 1);
		answer = answer_of(trial->perfvet, trial->root, trial->recording);
		swap_bytes(trial->recording, trace.start + offset, &byte, 1);
		noted += answer.noted && !answer.noticed;
		convicted += answer.noticed;
		g_debug("flip at %" PRIu64 ": perfvet %d%d", offset, answer.noted, answer.noticed);
	}
	printf("  one bit of trace flipped: %u tried, %u give a note and %u an error\n", count,
	       noted, convicted);
}

int main(int argc, char **argv)
{
	static struct pt_trial trial;

	if (argc != 5)
		errx(2, "usage: pt_patch_trial PERFVET FOLDER COUNT SEED");

	trial = (struct pt_trial){ argv[1], g_build_filename(argv[2], "trace.data", NULL),
				   g_build_filename(argv[2], "root", NULL), x86_run_load(argv[2]),
				   g_rand_new_with_seed(
					   (uint32_t)g_ascii_strtoull(argv[4], NULL, 10)) };

	const unsigned count = (unsigned)g_ascii_strtoull(argv[3], NULL, 10);
	const struct extent trace =
		x86_run_record(&trial.run, &(struct ipt_options){ 0 }, trial.recording, 0);
	const struct answer sound = answer_of(trial.perfvet, trial.root, trial.recording);

	if (sound.noted || sound.instructions != trial.run.addresses->len || perf_notices(&trial))
		errx(1,
		     "the true program does not fit: of %u instructions, perfvet follows %" PRIu64,
		     trial.run.addresses->len, sound.instructions);
	printf("  unpatched: %" PRIu64 " instructions followed, no contradiction\n",
	       sound.instructions);
	try_patches(&trial, count);
	try_damage(&trial, trace, count / 2);
	return 0;
}
