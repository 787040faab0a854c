#include "builder/host.h"
#include "builder/tool/scenario.h"

#define SAMPLES_PER_TURN 4
#define PROCESSES 10000
#define PROCESSES_PER_CGROUP 5
#define SAMPLES_PER_PROCESS 50

static const struct framed *begin(struct scene *scene)
{
	scene->framed = framed_new(CPU_X86_64, "/opt/shop/bin/shop", 0);
	scene->file = scene->framed->file;
	host_begin(scene->rec, true);
	return scene->framed;
}

static void run_service(struct scene *scene, const char *name, size_t build, unsigned sound,
			unsigned cut)
{
	g_autofree char *path = g_strdup_printf("/opt/%s/bin/%s", name, name);
	g_autofree char *cgroup = g_strdup_printf("/system.slice/%s.service", name);
	AUTO(framed) app = framed_new(CPU_X86_64, path, 16 * build);

	host_enter_cgroup(scene->rec, cgroup);
	host_exec(scene->rec, REC_PID + (uint32_t)build, &app->file);
	host_sound_stacks(scene->rec, app, sound);
	host_cut_stacks(scene->rec, app, cut);
	rec_round(scene->rec);
	if (scene->root)
		objfile_save(&app->file, scene->root);
}

static void host_with(struct scene *scene, unsigned cut)
{
	begin(scene);
	host_map_all_threads(scene->rec);
	run_service(scene, "shop", 0, 1400, 0);
	run_service(scene, "search", 1, 480, 0);
	run_service(scene, "billing", 2, 120 - cut, cut);
	host_kernel_samples(scene->rec, 0, 3000);
}

static void sound_host(struct scene *scene)
{
	host_with(scene, 0);
}

static void broken_host(struct scene *scene)
{
	host_with(scene, 117);
}

static void start_service(struct scene *scene, uint32_t process, uint32_t service)
{
	g_autofree char *cgroup = g_strdup_printf("/system.slice/shop@%u.service", service);

	host_enter_cgroup(scene->rec, cgroup);
	host_exec(scene->rec, REC_PID + process, &scene->file);
}

/* A hundred processes take turns. Only their cgroups depend on `services`. */
static void take_turns(struct scene *scene, uint32_t services)
{
	const struct framed *app = begin(scene);
	struct rec *rec = scene->rec;
	uint64_t cgroups[100];

	for (uint32_t i = 0; i < G_N_ELEMENTS(cgroups); i++) {
		start_service(scene, i, i % services);
		cgroups[i] = rec->cgroup;
	}
	for (unsigned round = 0; round < 20 || rec->size < scene->size_bytes; round++) {
		for (uint32_t i = 0; i < G_N_ELEMENTS(cgroups); i++) {
			rec->pid = REC_PID + i;
			rec->cgroup = cgroups[i];
			host_sound_stacks(rec, app, SAMPLES_PER_TURN);
		}
		rec_round(rec);
	}
}

static void one_service(struct scene *scene)
{
	take_turns(scene, 1);
}

static void hundred_services(struct scene *scene)
{
	take_turns(scene, 100);
}

static void many_cgroups(struct scene *scene)
{
	const struct framed *app = begin(scene);

	for (uint32_t i = 0;
	     scene->size_bytes ? scene->rec->size < scene->size_bytes : i < PROCESSES; i++) {
		start_service(scene, i, i / PROCESSES_PER_CGROUP);
		(i / PROCESSES_PER_CGROUP % 4 ? host_sound_stacks : host_cut_stacks)(
			scene->rec, app, SAMPLES_PER_PROCESS);
		rec_round(scene->rec);
	}
}

const struct scenario host_scenarios[] = {
	{ "sound-host", "a host with three services, mostly idle", .write = sound_host,
	  .family = CPU_X86_64 },
	{ "broken-service", "the same, but the stacks of the smallest are cut",
	  .write = broken_host, .family = CPU_X86_64 },
	{ "one-service", "100 processes in one service", .write = one_service,
	  .family = CPU_X86_64 },
	{ "hundred-services", "the same, each in its own", .write = hundred_services,
	  .family = CPU_X86_64 },
	{ "many-cgroups", "10,000 processes in 2,000 services, a quarter of them broken",
	  .write = many_cgroups, .family = CPU_X86_64 },
	{ 0 },
};
