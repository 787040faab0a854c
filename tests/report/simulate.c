/* Writes the findings of an invented fleet, through the code that writes real ones. */
#include <inttypes.h>
#include <stdlib.h>

#include "builder/dice.h"
#include "config/labels.h"
#include "config/settings.h"
#include "output/journal.h"
#include "output/jsonl.h"
#include "verdict/verdict.h"

#define START_USEC (UINT64_C(1740787200) * G_USEC_PER_SEC) /* 2025-03-01 */
#define DAY_USEC ((uint64_t)G_TIME_SPAN_DAY)
#define DAYS 7 /* unless --days squeezes the same story into another period */
#define ROLLOUT_DAY 3
#define SILENCE_DAY 5
#define BAD_KERNEL "6.1.0-17"
#define BAD_RECORDER "5.10.209"
#define BAD_HOST 17
#define DECAYING_SERVICE "checkout"
#define LIBRARIES 40
#define PICK(dice, table) (table)[dice_below(dice, G_N_ELEMENTS(table))]

enum defects {
	DEFECTS_PLANTED, /* the bad kernel and the bad recorder each cause their own */
	DEFECTS_SHARED, /* both cause the same one */
	DEFECTS_RANDOM,
	DEFECTS_ONE_HOST,
};

static const struct name defect_names[] = {
	{ "planted", DEFECTS_PLANTED },
	{ "shared", DEFECTS_SHARED },
	{ "random", DEFECTS_RANDOM },
	{ "one-host", DEFECTS_ONE_HOST },
	{ NULL, 0 },
};

enum shares {
	SHARES_STEADY,
	SHARES_DECAY, /* halfway, one service gets a release that roots 70% of its stacks */
	SHARES_RANDOM, /* by host and by recording, and the release changes nothing */
};

static const struct name share_names[] = {
	{ "steady", SHARES_STEADY },
	{ "decay", SHARES_DECAY },
	{ "random", SHARES_RANDOM },
	{ NULL, 0 },
};

struct host {
	int number;
	const char *kernel;
	const char *recorder;
	const char *cpu_model;
	const char *service;
	const char *zone;
	bool gets_bad_kernel;
};

struct simulation {
	struct dice dice;
	const struct settings *settings;
	struct dice share_dice; /* apart, so that a seed gives the same defects with any shares */
	int defects;
	int shares;
	int workloads; /* on each host; 0 for recordings as release 0.2.0 judged them */
	int days;
	gboolean export;
	uint64_t serial;
};

static struct host host_of(struct dice *dice, int number)
{
	static const char *const kernels[] = { "5.10.0-28", "6.1.0-15", "6.1.0-18", "6.6.13" };
	static const char *const recorders[] = { "6.1.76", "6.1.76",   "6.1.69",    "6.6.15",
						 "6.6.15", "5.15.148", BAD_RECORDER };
	static const char *const models[] = { "Neoverse-N1", "Neoverse-V1", "Neoverse-V2" };
	static const char *const services[] = { "web",	"search",	  "cache",
						"mail", DECAYING_SERVICE, "queue" };
	static const char *const zones[] = { "east", "west", "north" };
	struct host host = { .number = number, .gets_bad_kernel = dice_percent(dice, 18) };

	host.kernel = PICK(dice, kernels);
	host.recorder = PICK(dice, recorders);
	host.service = PICK(dice, services);
	host.zone = PICK(dice, zones);

	/* One model keeps the bad kernel's company, and is innocent. */
	host.cpu_model =
		host.gets_bad_kernel && dice_percent(dice, 70) ? models[2] : PICK(dice, models);
	return host;
}

static void add_image(struct result *result, char *path, double percent, bool found)
{
	*result_add_image(result) = (struct image_share){
		.path = path,
		.build_id = g_compute_checksum_for_string(G_CHECKSUM_SHA1, path, -1),
		.percent = percent,
		.found = found,
	};
	result->verified_percent += found ? percent : 0;
}

/* Returns whether the service's own binary is at hand. */
static bool add_images(struct dice *dice, struct result *result, const struct host *host)
{
	const bool found = !g_str_equal(host->service, "mail");

	add_image(result, g_strdup_printf("/opt/%s/bin/server", host->service), 70, found);
	add_image(result, g_strdup("/usr/lib/libc.so.6"), 18, true);
	add_image(result, g_strdup("[kernel.kallsyms]"), 8, false);
	for (uint32_t i = 0, library = 0; i < 4; i++) {
		library += 1 + dice_below(dice, LIBRARIES / 4);
		add_image(result, g_strdup_printf("/usr/lib/libpart%" PRIu32 ".so", library), 1,
			  library % 10 != 0);
	}
	return found;
}

static void add_outcomes(struct result *result, const struct registry *registry, bool has_binary)
{
	for (size_t i = 0; i < registry_count(registry); i++) {
		const char *id = registry_at(registry, i)->check->id;
		const struct image_share *image = result->images->pdata[0];
		struct check_outcome *outcome = result_add_outcome(result);

		*outcome =
			(struct check_outcome){ .check = g_strdup(id), .outcome = OUTCOME_PASSED };
		if (has_binary || !g_str_equal(id, "wrong-image"))
			continue;
		outcome->outcome = OUTCOME_SKIPPED;
		outcome->skip_reason = g_strdup_printf("%s: no file with build-id %s was found",
						       image->path, image->build_id);
	}
}

static void maybe_fail(struct simulation *simulation, struct result *result, const char *id,
		       uint32_t per_mille)
{
	const struct pv_check *check = registry_find(simulation->settings->registry, id)->check;

	if (dice_below(&simulation->dice, 1000) >= per_mille)
		return;
	*result_add_finding(result) = (struct finding){
		.check = g_strdup(id),
		.cause = g_strdup("simulated"),
		.message = g_strdup(check->summary),
		.remedy = g_strdup(check->remedy),
		.severity = check->severity,
		.count = 1 + dice_below(&simulation->dice, 500),
		.total = result->samples,
		.example_count = 1,
		.examples = { { .known = PV_AT_OFFSET, .offset = 912 } },
	};
}

static void add_defects(struct simulation *simulation, struct result *result,
			const struct host *host)
{
	const bool bad_kernel = g_str_equal(result->origin[ORIGIN_KERNEL], BAD_KERNEL);
	const bool bad_recorder = g_str_equal(result->origin[ORIGIN_RECORDER], BAD_RECORDER);
	uint32_t zero_time = 10, deadbeef = 5;

	switch ((enum defects)simulation->defects) {
	case DEFECTS_PLANTED:
		zero_time = bad_kernel ? 600 : zero_time;
		deadbeef = bad_recorder ? 900 : deadbeef;
		break;
	case DEFECTS_SHARED:
		deadbeef = bad_recorder ? 900 : bad_kernel ? 600 : deadbeef;
		break;
	case DEFECTS_RANDOM:
		zero_time = 70;
		deadbeef = 130;
		break;
	case DEFECTS_ONE_HOST:
		deadbeef = host->number == BAD_HOST ? 900 : deadbeef;
		break;
	}
	maybe_fail(simulation, result, "zero-timestamp", zero_time);
	maybe_fail(simulation, result, "deadbeef-address", deadbeef);
	maybe_fail(simulation, result, "backwards-address", 30);
	maybe_fail(simulation, result, "truncated-file", 8);
}

static double noise(struct simulation *simulation, uint32_t most_points)
{
	return dice_below(&simulation->share_dice, most_points * 100) / 100.0;
}

static void add_broken_stacks(const struct simulation *simulation, struct result *result,
			      const char *workload, double rooted_percent)
{
	const struct pv_check *check =
		registry_find(simulation->settings->registry, "callchain-broken")->check;

	if (rooted_percent > 75)
		return;
	*result_add_finding(result) = (struct finding){
		.check = g_strdup(check->id),
		.cause = g_strdup("simulated"),
		.message = g_strdup(check->summary),
		.remedy = g_strdup(check->remedy),
		.workload = g_strdup(workload),
		.severity = workload ? PV_WARNING : PV_NOTE,
		.count = (uint64_t)((100 - rooted_percent) / 100 * (double)result->stacks),
		.total = result->stacks,
	};
}

static void add_shares(struct simulation *simulation, struct result *result,
		       const struct host *host, bool has_new_release)
{
	result->stacks = result->samples;
	result->named_percent = 98 + noise(simulation, 2);
	result->rooted_percent = 98.5 + noise(simulation, 1);
	if (simulation->shares == SHARES_DECAY && has_new_release)
		result->rooted_percent = 68 + noise(simulation, 4);
	if (simulation->shares == SHARES_RANDOM) {
		result->rooted_percent = 60 + host->number * 7 % 15 + noise(simulation, 25);
		result->named_percent = 100 - noise(simulation, 6) * noise(simulation, 6);
	}
	add_broken_stacks(simulation, result, NULL, result->rooted_percent);
}

/* Every host runs billing, whose stacks can decay, and some of twice as many other services. */
static void add_workloads(struct simulation *simulation, struct result *result,
			  const struct host *host, bool is_late)
{
	for (int i = 0; i < simulation->workloads; i++) {
		const int number = 2 * i + (host->number >> i % 8) % 2;
		g_autofree char *name = i ? g_strdup_printf("app%d", number) : g_strdup("billing");
		struct result_workload *workload = result_add_workload(result);
		const bool decayed = i == 0 && is_late && simulation->shares == SHARES_DECAY;

		workload->name = g_strconcat(name, ".service", NULL);
		workload->cgroup = g_strconcat("/system.slice/", workload->name, NULL);
		workload->program = g_strdup_printf("/opt/%s/bin/%s", name, name);
		workload->samples = workload->stacks =
			result->samples / (uint64_t)simulation->workloads;
		workload->percent = 100.0 / simulation->workloads;
		workload->rooted_percent = (decayed ? 18
					    : i	    ? 80 + number % 16
						    : 96) +
					   noise(simulation, 4);
		workload->whole_percent = workload->rooted_percent - noise(simulation, 4);
		workload->named_percent = 98 + noise(simulation, 2);
		workload->verified_percent = 100;
		add_broken_stacks(simulation, result, workload->name, workload->rooted_percent);
	}
}

/* The journal's export format, which systemd-journal-remote makes journal files of. */
static void write_export(const struct simulation *simulation, json_object *entries, uint64_t usec)
{
	for (size_t i = 0; i < json_object_array_length(entries); i++) {
		g_autoptr(GPtrArray) fields = journal_fields(json_object_array_get_idx(entries, i),
							     simulation->settings->registry);

		printf("__REALTIME_TIMESTAMP=%" PRIu64 "\n__MONOTONIC_TIMESTAMP=%" PRIu64 "\n"
		       "_BOOT_ID=%032x\n_HOSTNAME=checker\n",
		       usec, usec - START_USEC + 1, 1);
		for (size_t j = 0; j < fields->len; j++)
			puts(fields->pdata[j]);
		putchar('\n');
	}
}

static void record(struct simulation *simulation, const struct host *host, uint64_t usec)
{
	const bool upgraded = host->gets_bad_kernel && usec >= START_USEC + ROLLOUT_DAY * DAY_USEC;
	const bool is_late = usec >= START_USEC + DAYS * DAY_USEC / 2;
	const bool has_new_release =
		is_late && !simulation->workloads && g_str_equal(host->service, DECAYING_SERVICE);
	const uint64_t now_usec =
		START_USEC + (usec - START_USEC) * (uint64_t)simulation->days / DAYS;
	g_autofree char *file = g_strdup_printf("/var/spool/perfvet/%s/%" PRIu64 ".data",
						host->service, ++simulation->serial);
	g_autoptr(GHashTable) labels = labels_new();
	AUTO(result) result = result_new();

	g_hash_table_insert(labels, g_strdup("service"), g_strdup(host->service));
	g_hash_table_insert(labels, g_strdup("zone"), g_strdup(host->zone));
	g_hash_table_insert(labels, g_strdup("release"), g_strdup(has_new_release ? "1.4" : "1.3"));
	result->recording_id = g_compute_checksum_for_string(G_CHECKSUM_MD5, file, -1);
	if (dice_below(&simulation->dice, 1000) < 3) {
		result_fail(result, RESULT_FAILED, "it was not checked within the time limit");
	} else {
		result->origin[ORIGIN_HOST] = g_strdup_printf("node-%03d", host->number);
		result->origin[ORIGIN_KERNEL] = g_strdup(upgraded ? BAD_KERNEL : host->kernel);
		result->origin[ORIGIN_RECORDER] = g_strdup(host->recorder);
		result->origin[ORIGIN_CPU_MODEL] = g_strdup(host->cpu_model);
		result->origin[ORIGIN_ARCH] = g_strdup("aarch64");
		result->samples = 10000 + dice_below(&simulation->dice, 90000);
		add_outcomes(result, simulation->settings->registry,
			     add_images(&simulation->dice, result, host));
		add_defects(simulation, result, host);
		add_shares(simulation, result, host, has_new_release);
		add_workloads(simulation, result, host, is_late);
	}

	AUTO(verdict)
	verdict = verdict_new(
		&(struct verdict_request){ .result = result,
					   .policy = simulation->settings->policy,
					   .file = file,
					   .labels = simulation->workloads ? NULL : labels,
					   .now_usec = now_usec });

	if (simulation->export)
		write_export(simulation, verdict->entries, now_usec);
	else
		jsonl_write(stdout, verdict->entries);
}

/* The first two hosts fall silent. */
static void simulate(struct simulation *simulation, int host_count, int rounds)
{
	g_autofree struct host *hosts = g_new(struct host, (size_t)host_count);
	const uint64_t turn_usec = DAYS * DAY_USEC / (uint64_t)rounds / (uint64_t)host_count;
	uint64_t usec = START_USEC;

	for (int i = 0; i < host_count; i++)
		hosts[i] = host_of(&simulation->dice, i);
	for (int round = 0; round < rounds; round++)
		for (int i = 0; i < host_count; i++, usec += turn_usec)
			if (i >= 2 || usec < START_USEC + SILENCE_DAY * DAY_USEC)
				record(simulation, &hosts[i], usec);
}

int main(int argc, char **argv)
{
	struct simulation simulation = { .days = DAYS };
	g_autofree char *defects = NULL;
	g_autofree char *shares = NULL;
	int hosts = 200, rounds = 21, seed = 1;
	const GOptionEntry entries[] = {
		{ "hosts", 0, 0, G_OPTION_ARG_INT, &hosts, "How many (200)", "N" },
		{ "rounds", 0, 0, G_OPTION_ARG_INT, &rounds, "Recordings by each (21)", "N" },
		{ "days", 0, 0, G_OPTION_ARG_INT, &simulation.days, "How long they take (7)", "N" },
		{ "workloads", 0, 0, G_OPTION_ARG_INT, &simulation.workloads,
		  "On each host, in place of labels (0)", "N" },
		{ "seed", 0, 0, G_OPTION_ARG_INT, &seed, "Picks the fleet (1)", "N" },
		{ "defects", 0, 0, G_OPTION_ARG_STRING, &defects,
		  "planted (default), shared, random or one-host", "KIND" },
		{ "shares", 0, 0, G_OPTION_ARG_STRING, &shares, "steady (default), decay or random",
		  "KIND" },
		{ "export", 0, 0, G_OPTION_ARG_NONE, &simulation.export,
		  "Write the journal's export format, not JSON Lines", NULL },
		{ 0 },
	};
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GError) misuse = NULL;
	g_autofree char *error = NULL;
	AUTO(settings) settings = NULL;

	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &misuse) || hosts < 1 || rounds < 1 ||
	    simulation.days < 1 ||
	    name_parse(defect_names, "kind", defects ?: "planted", &simulation.defects, &error) <
		    0 ||
	    name_parse(share_names, "kind", shares ?: "steady", &simulation.shares, &error) < 0 ||
	    settings_load(&(struct settings_source){ .file = "/dev/null" }, &settings, &error) <
		    0) {
		g_printerr("simulate: %s\n", misuse ? misuse->message : error ?: "counts start at 1");
		return EXIT_FAILURE;
	}
	simulation.settings = settings;
	simulation.dice.state = (uint64_t)seed;
	simulation.share_dice.state = ~(uint64_t)seed;
	simulate(&simulation, hosts, rounds);
	return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
