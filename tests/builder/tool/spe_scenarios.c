#include "builder/spe.h"
#include "builder/tool/scenario.h"

#define RECORDS_PER_RUN 2000
#define LARGE_RECORDS_PER_RUN 20000

static void write_runs(struct scene *scene, const struct spe_options *options)
{
	const size_t records = scene->size_bytes ? LARGE_RECORDS_PER_RUN : RECORDS_PER_RUN;
	struct rec *rec = scene->rec;
	AUTO(spe) spe = spe_start(rec, options);

	spe->truth = scene->truth;
	scene_exec(scene);
	for (int round = 0; round < 2 || rec->size < scene->size_bytes; round++) {
		for (rec->cpu = 0; rec->cpu < spe->options.cpus; rec->cpu++) {
			if (options->no_context && !options->per_thread)
				spe_switch(spe, REC_PID);
			spe_sample(spe, &scene->execution, records);
		}
		rec->cpu = 0;
		spe_flush(spe);
	}
	rec_exit(rec);
}

static void sound_spe(struct scene *scene)
{
	write_runs(scene, &(struct spe_options){ .cpus = 2 });
}

static void sound_spe_switches(struct scene *scene)
{
	write_runs(scene,
		   &(struct spe_options){ .cpus = 2, .no_context = true, .latencies_first = true });
}

static void sound_spe_per_thread(struct scene *scene)
{
	write_runs(scene, &(struct spe_options){
				  .per_thread = true, .no_context = true, .no_timestamps = true });
}

static void sound_spe_branches(struct scene *scene)
{
	write_runs(scene, &(struct spe_options){ .config = SPE_BRANCH_FILTER,
						 .header_v2 = true,
						 .previous_targets = true });
}

const struct scenario spe_scenarios[] = {
	{ "sound-spe", "Arm SPE records of two CPUs", .write = sound_spe },
	{ "sound-spe-switches", "SPE with switch records in place of contexts",
	  .write = sound_spe_switches },
	{ "sound-spe-thread", "timeless SPE of one thread", .write = sound_spe_per_thread },
	{ "sound-spe-branches", "SPE of branches, with previous targets and a version 2 header",
	  .write = sound_spe_branches },
	{ 0 },
};
