#include <inttypes.h>

#include "builder/ipt_tracing.h"
#include "builder/tool/scenario.h"

#define STEPS_PER_SLICE 4000
#define LARGE_STEPS_PER_SLICE 500000

static void write_truth(const struct scene *scene, uint32_t cpu, const GArray *steps)
{
	const struct program *program = scene->program;
	g_autoptr(GHashTable) sizes = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < program->instructions->len; i++)
		g_hash_table_insert(sizes, GSIZE_TO_POINTER(program_at(program, i)->address),
				    GSIZE_TO_POINTER(program_at(program, i)->op->size));
	for (size_t i = 0; i < steps->len; i++) {
		const struct step *step = &g_array_index(steps, struct step, i);

		for (uint64_t address = step->start; address != step->end;
		     address +=
		     GPOINTER_TO_SIZE(g_hash_table_lookup(sizes, GSIZE_TO_POINTER(address))))
			fprintf(scene->truth, "instruction %u %" PRIx64 "\n", cpu, address);
		if (step->taken)
			fprintf(scene->truth, "branch %u %" PRIx64 " %" PRIx64 "\n", cpu,
				step->end - step->op->size, step->next);
	}
}

static void write_trace(struct scene *scene, const struct ipt_tracing_options *options)
{
	AUTO(ipt_tracing) tracing = ipt_tracing_start(scene->rec, options);

	scene_exec(scene);
	scene->execution.interrupt_percent = scene->size_bytes ? 0 : 1;
	for (uint32_t slice = 0; slice < 4 || scene->rec->size < scene->size_bytes; slice++) {
		g_autoptr(GArray) log = g_array_new(false, false, sizeof(struct step));
		const uint32_t cpu = slice % tracing->options.cpus;

		ipt_tracing_switch(tracing, cpu, REC_PID);
		tracing->ipt->log = scene->truth ? log : NULL;
		ipt_tracing_run(tracing, &scene->execution,
				scene->size_bytes ? LARGE_STEPS_PER_SLICE : STEPS_PER_SLICE);
		tracing->ipt->log = NULL;
		if (scene->truth)
			write_truth(scene, cpu, log);
		ipt_tracing_flush(tracing);
		if (!options->per_thread)
			ipt_tracing_switch(tracing, cpu, 0);
	}
	scene->rec->pid = REC_PID;
	rec_exit(scene->rec);
}

static void per_cpu(struct scene *scene)
{
	write_trace(scene, &(struct ipt_tracing_options){ .cpus = 2 });
}

static void per_thread(struct scene *scene)
{
	write_trace(scene, &(struct ipt_tracing_options){
				   .per_thread = true,
				   .ipt = { .no_tsc = true, .no_return_compression = true } });
}

static void with_everything(struct scene *scene)
{
	write_trace(scene, &(struct ipt_tracing_options){ .ipt = { .long_tnt = true,
								   .deferred_tips = true,
								   .cycle_counts = true,
								   .early_fup = true,
								   .status_packets = true } });
}

const struct scenario ipt_scenarios[] = {
	{ "sound-pt", "Intel PT of two CPUs", .write = per_cpu, .image = "/opt/demo/server-x86",
	  .family = CPU_X86_64 },
	{ "sound-pt-per-thread", "timeless Intel PT of one thread, with no return compression",
	  .write = per_thread, .image = "/opt/demo/server-x86", .family = CPU_X86_64 },
	{ "sound-pt-unusual",
	  "Intel PT with long TNTs, deferred TIPs, cycle counts and transactions",
	  .write = with_everything, .image = "/opt/demo/server-x86", .family = CPU_X86_64 },
	{ 0 },
};
