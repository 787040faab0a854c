#include "builder/tool/scenario.h"

#define SAMPLES_PER_ROUND 200
#define ROUNDS 5
#define BHRB_DEPTH 16
#define PROCESSES 10000
#define LIBRARIES_PER_PROCESS 49
#define LIBRARIES 400

static void add_rounds(struct scene *scene)
{
	for (uint32_t round = 0; round < ROUNDS || scene->rec->size < scene->size_bytes; round++) {
		scene->rec->cpu = round % 4;
		rec_samples_of(scene->rec, &scene->execution, SAMPLES_PER_ROUND);
		rec_round(scene->rec);
	}
}

static void sound_samples(struct scene *scene)
{
	rec_event(scene->rec, .name = "cycles:u", .with = PERF_SAMPLE_CALLCHAIN,
		  .exclude_kernel = true);
	scene_exec(scene);
	add_rounds(scene);
}

static void start_stacks(struct scene *scene)
{
	rec_event(scene->rec, .name = "cycles:u", .with = PERF_SAMPLE_BRANCH_STACK,
		  .exclude_kernel = true);
	scene_exec(scene);
}

static void sound_stacks(struct scene *scene)
{
	start_stacks(scene);
	add_rounds(scene);
}

static void from_zero(struct scene *scene)
{
	struct rec_branch branches[BHRB_DEPTH];

	start_stacks(scene);
	for (int i = 0; i < SAMPLES_PER_ROUND; i++) {
		execution_fill_stack(&scene->execution, branches, BHRB_DEPTH);
		if (i % 4 == 0)
			branches[BHRB_DEPTH - 1].from = 0;
		rec_sample(scene->rec, .ip = branches[0].to, .branches = branches,
			   .branch_count = BHRB_DEPTH);
	}
}

static void start_decoded(struct scene *scene)
{
	rec_decoded_branch_events(scene->rec);
	scene_exec(scene);
}

static void sound_branches(struct scene *scene)
{
	start_decoded(scene);
	do
		rec_decoded_branches_of(scene->rec, &scene->execution, 2000);
	while (scene->rec->size < scene->size_bytes);
}

/* Old perf flushed an exception packet's unset address as a branch target. */
static void deadbeef(struct scene *scene)
{
	start_decoded(scene);
	for (int i = 0; i < 8; i++) {
		rec_decoded_branches_of(scene->rec, &scene->execution, 250);

		const struct step step = execution_step(&scene->execution);

		rec_sample(scene->rec, .ip = 0, .addr = step.start);
		rec_sample(scene->rec, .ip = step.end - 4, .addr = REC_PLACEHOLDER);
	}
}

/* Old perf gave a branch the target of the one before it. Here that happens to returns. */
static void backwards(struct scene *scene)
{
	struct rec_branch branches[3];

	start_decoded(scene);
	for (int stale = 0; stale < 8;) {
		execution_fill_stack(&scene->execution, branches, 3);
		rec_sample(scene->rec, .ip = 0, .addr = branches[2].to);

		const uint8_t *opcode =
			scene->program->code->data + (branches[1].from - scene->program->base);
		const bool indirect = opcode[3] == 0xd6;

		if (indirect && branches[2].to > branches[0].from) {
			branches[1].to = branches[2].to;
			stale++;
		}
		rec_sample(scene->rec, .ip = branches[1].from, .addr = branches[1].to);
		rec_sample(scene->rec, .ip = branches[0].from, .addr = 0);
		rec_decoded_branches_of(scene->rec, &scene->execution, 20);
	}
}

static void cut(struct scene *scene)
{
	sound_samples(scene);
	rec_cut(scene->rec, scene->rec->size * 2 / 3 | 1);
}

static void malformed(struct scene *scene)
{
	sound_samples(scene);
	rec_sample(scene->rec, .ip = scene->program->base, .surplus_bytes = -8);
	add_rounds(scene);
}

static void lost_records(struct scene *scene)
{
	sound_samples(scene);
	rec_lost(scene->rec, 30);
}

static void rebuilt_image(struct scene *scene)
{
	sound_stacks(scene);
	scene->file.build_id[0] = scene->file.build_id[0] == '0' ? '1' : '0';
}

/* As perf record -g sees a program in which one busy function keeps no frame pointer. */
static void cut_stacks(struct scene *scene)
{
	const struct framed *app = scene->framed =
		framed_new(CPU_X86_64, scene->scenario->image, 0);

	scene->file = app->file;
	rec_event(scene->rec, .name = "cycles:u", .with = PERF_SAMPLE_CALLCHAIN,
		  .exclude_kernel = true);
	scene_exec(scene);
	for (unsigned i = 0; i < ROUNDS * SAMPLES_PER_ROUND; i++) {
		const uint64_t ip = framed_instruction(app, "framed", 2 + i % 4);

		if (dice_below(&scene->execution.dice, 100) < 60)
			rec_sample(
				scene->rec, .ip = ip,
				FRAMES(PERF_CONTEXT_USER, ip, framed_return(app, "reuser", 0), i));
		else
			rec_sample(scene->rec, .ip = ip,
				   FRAMES(PERF_CONTEXT_USER, ip, framed_return(app, "main", 0),
					  framed_return(app, "libc_start", 0)));
	}
}

static void add_process(struct scene *scene, uint32_t pid)
{
	struct rec *rec = scene->rec;
	struct dice *dice = &scene->execution.dice;
	const uint64_t first =
		UINT64_C(0x7f0000000000) + ((uint64_t)dice_below(dice, 1 << 20) << 12);
	const uint64_t stride = 1 << 20;

	rec->pid = REC_PID;
	rec->cpu = pid % 8;
	rec_fork(rec, pid, pid);
	rec->pid = pid;
	rec_exec(rec, "server");

	struct rec_mmap mapping = objfile_mapping(&scene->file);
	const uint64_t linked_at = mapping.start;

	rec_add_mmap(rec, &mapping);
	for (uint64_t i = 0; i < LIBRARIES_PER_PROCESS; i++) {
		char path[64];

		snprintf(path, sizeof(path), "/opt/demo/lib/lib%u.so", dice_below(dice, LIBRARIES));
		mapping.path = path;
		mapping.start = first + i * stride;
		rec_add_mmap(rec, &mapping);
	}
	for (int i = 0; i < 50; i++) {
		const uint64_t library = first + dice_below(dice, LIBRARIES_PER_PROCESS) * stride;

		scene->execution.slide = i % 4 == 0 ? library - linked_at : 0;
		rec_sample(rec, .ip = execution_step(&scene->execution).start);
	}
	rec_exit(rec);
	rec_round(rec);
}

static void many_processes(struct scene *scene)
{
	scene_exec(scene);
	for (uint32_t i = 0; i < LIBRARIES; i++) {
		g_autofree char *path = g_strdup_printf("/opt/demo/lib/lib%u.so", i);
		g_autofree char *build_id =
			g_compute_checksum_for_string(G_CHECKSUM_SHA1, path, -1);

		rec_build_id(scene->rec, path, build_id);
	}
	for (uint32_t i = 0;
	     scene->size_bytes ? scene->rec->size < scene->size_bytes : i < PROCESSES; i++)
		add_process(scene, REC_PID + 1 + i);
}

static void jit_code(struct scene *scene)
{
	rec_event(scene->rec, .exclude_kernel = true);
	rec_exec(scene->rec, "jit");
	rec_mmap(scene->rec, .path = "//anon", .start = 0x10000, .size = 0x1000);
	for (uint64_t i = 0; i < 1000; i++)
		rec_sample(scene->rec, .ip = 0x10000 + i % 64 * 4);
}

static void jit_code_run_1(struct scene *scene)
{
	jit_code(scene);
	rec_mmap(scene->rec, .path = "[vdso]", .start = 0x7ffd10000000, .size = 0x2000);
}

static void jit_code_run_2(struct scene *scene)
{
	jit_code(scene);
	rec_mmap(scene->rec, .path = "[vdso]", .start = 0x7ffd20000000, .size = 0x2000);
}

const struct scenario sample_scenarios[] = {
	{ "sound-samples", "samples with callchains", .write = sound_samples },
	{ "sound-stacks", "AArch64 branch stacks", .write = sound_stacks },
	{ "sound-stacks-x86", "x86-64 branch stacks", .write = sound_stacks, .family = CPU_X86_64,
	  .image = "/opt/demo/server-x86" },
	{ "sound-stacks-power", "POWER branch stacks", .write = sound_stacks,
	  .family = CPU_POWER_LE, .image = "/opt/demo/server-power" },
	{ "sound-branches", "branch samples decoded from trace", .write = sound_branches },
	{ "many-processes", "10,000 processes with 500,000 mappings", .write = many_processes },
	{ "jit-code", "samples of process 4242 in code made at 0x10000", .write = jit_code },
	{ "jit-code-run-1", "the same with a vDSO", .write = jit_code_run_1 },
	{ "jit-code-run-2", "the same with a vDSO at another address", .write = jit_code_run_2 },
	{ "cut-stacks", "callchains through a function with no frame pointer", .write = cut_stacks,
	  .family = CPU_X86_64, .image = "/opt/demo/shop" },
	{ "from-zero", "POWER branch stacks with entries from address 0", .write = from_zero,
	  .family = CPU_POWER_LE, .image = "/opt/demo/server-power" },
	{ "deadbeef", "decoded branches to 0xdeadbeefdeadbeef", .write = deadbeef },
	{ "backwards", "decoded branches with stale targets", .write = backwards },
	{ "flags-endian", "branch flags in the other bit order", .write = sound_stacks,
	  .flag_layout = REC_FLAGS_MIRRORED },
	{ "killed", "the recorder never finished the header", .write = sound_samples,
	  .killed = true },
	{ "cut", "the last third is missing", .write = cut },
	{ "malformed", "one sample is shorter than its fields", .write = malformed },
	{ "lost-records", "the kernel dropped 3% of the records", .write = lost_records },
	{ "rebuilt-image", "the image under --root has another build-id", .write = rebuilt_image,
	  .image = "/opt/demo/rebuilt" },
	{ 0 },
};
