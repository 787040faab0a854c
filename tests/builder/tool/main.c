/* make-recording: fixtures for the command's tests, the benchmarks and the demonstration. */
#include <stdlib.h>
#include <string.h>

#include "builder/tool/scenario.h"

#define EXIT_USAGE 2
#define FUNCTIONS 300

struct arguments {
	char *root;
	char *host;
	char *kernel;
	char *recorder;
	char *truth;
	gint64 seed;
	int size_mb;
	gboolean pipe;
	gboolean compress;
	gboolean big_endian;
	gboolean list;
};

static const struct scenario *const tables[] = { sample_scenarios, host_scenarios, trace_scenarios,
						 spe_scenarios, ipt_scenarios };

static void list_scenarios(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		for (const struct scenario *scenario = tables[i]; scenario->name; scenario++)
			printf("%-20s %s\n", scenario->name, scenario->summary);
}

static const struct scenario *find_scenario(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		for (const struct scenario *scenario = tables[i]; scenario->name; scenario++)
			if (strcmp(scenario->name, name) == 0)
				return scenario;
	return NULL;
}

void scene_exec(struct scene *scene)
{
	g_autofree char *name = g_path_get_basename(scene->file.path);

	rec_exec(scene->rec, name);
	rec_map(scene->rec, &scene->file);
}

static int write_scenario(const struct scenario *scenario, const char *path,
			  const struct arguments *arguments)
{
	static const char *const architectures[] = {
		[CPU_A64] = "aarch64", [CPU_POWER_LE] = "ppc64le", [CPU_X86_64] = "x86_64"
	};
	AUTO(program)
	program = program_generate(.family = scenario->family, .functions = FUNCTIONS);
	AUTO(rec)
	rec = rec_new(.path = strcmp(path, "-") == 0 ? "/dev/stdout" : path,
		      .pipe = arguments->pipe, .big_endian = arguments->big_endian,
		      .compression = arguments->compress ? REC_COMPRESSED : 0,
		      .killed = scenario->killed, .flag_layout = scenario->flag_layout,
		      .host = arguments->host, .kernel = arguments->kernel,
		      .recorder = arguments->recorder, .arch = architectures[scenario->family]);
	struct scene scene = {
		.scenario = scenario,
		.rec = rec,
		.program = program,
		.file = OBJFILE(program, .path = scenario->image ?: "/opt/demo/server"),
		.execution = EXECUTION(program, .dice = { (uint64_t)arguments->seed }),
		.size_bytes = (uint64_t)arguments->size_mb << 20,
	};

	if (arguments->truth && !(scene.truth = fopen(arguments->truth, "we")))
		g_error("cannot create %s: %s", arguments->truth, g_strerror(errno));

	/* Any two seeds give different files, whatever the scenario makes of them. */
	rec->time += (uint64_t)arguments->seed % 1000000000;
	scene.root = arguments->root;
	scenario->write(&scene);
	rec_finish(rec);
	if (arguments->root)
		objfile_save(&scene.file, arguments->root);
	framed_free(scene.framed);
	return scene.truth && fclose(scene.truth) != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(int argc, char **argv, struct arguments *arguments)
{
	const GOptionEntry entries[] = {
		{ "root", 0, 0, G_OPTION_ARG_FILENAME, &arguments->root,
		  "Also write the image under DIR, for --symfs", "DIR" },
		{ "host", 0, 0, G_OPTION_ARG_FILENAME, &arguments->host,
		  "The host that recorded it", "NAME" },
		{ "kernel", 0, 0, G_OPTION_ARG_FILENAME, &arguments->kernel, "Its kernel release",
		  "TEXT" },
		{ "recorder", 0, 0, G_OPTION_ARG_FILENAME, &arguments->recorder,
		  "Its version of perf", "TEXT" },
		{ "seed", 0, 0, G_OPTION_ARG_INT64, &arguments->seed,
		  "Another run of the same program", "N" },
		{ "size-mb", 0, 0, G_OPTION_ARG_INT, &arguments->size_mb,
		  "Grow a sound-* or many-processes recording to N MiB", "N" },
		{ "pipe", 0, 0, G_OPTION_ARG_NONE, &arguments->pipe, "Pipe mode; OUT may then be -",
		  NULL },
		{ "compress", 0, 0, G_OPTION_ARG_NONE, &arguments->compress, "As perf record -z",
		  NULL },
		{ "big-endian", 0, 0, G_OPTION_ARG_NONE, &arguments->big_endian,
		  "As a big-endian machine writes it", NULL },
		{ "truth", 0, 0, G_OPTION_ARG_FILENAME, &arguments->truth,
		  "List the traced instructions and branches in FILE", "FILE" },
		{ "list", 0, 0, G_OPTION_ARG_NONE, &arguments->list, "Name the scenarios", NULL },
		{ 0 },
	};
	g_autoptr(GOptionContext) context = g_option_context_new("SCENARIO OUT");
	g_autoptr(GError) error = NULL;

	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error)) {
		fprintf(stderr, "make-recording: %s\n", error->message);
		return EXIT_USAGE;
	}
	if (arguments->list) {
		list_scenarios();
		return EXIT_SUCCESS;
	}
	if (argc != 3 || arguments->size_mb < 0) {
		fprintf(stderr, "usage: make-recording SCENARIO OUT [OPTION]...; see --help\n");
		return EXIT_USAGE;
	}

	const struct scenario *scenario = find_scenario(argv[1]);

	if (!scenario) {
		fprintf(stderr, "make-recording: no scenario is called '%s'; see --list\n",
			argv[1]);
		return EXIT_USAGE;
	}
	return write_scenario(scenario, argv[2], arguments);
}

int main(int argc, char **argv)
{
	struct arguments arguments = { 0 };
	const int status = run(argc, argv, &arguments);

	g_free(arguments.root);
	g_free(arguments.host);
	g_free(arguments.kernel);
	g_free(arguments.recorder);
	g_free(arguments.truth);
	return status;
}
