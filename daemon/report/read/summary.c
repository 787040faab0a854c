#include "report/read/summary.h"

#include <math.h>
#include <string.h>

#include "base/format.h"
#include "report/read/profile.h"

#define MOST_BUILD_AMOUNTS 80
#define HIGHEST_DENSITY 4e6

struct reading {
	struct fleet *fleet;
	const struct fields *fields;
	const char *origin[ORIGIN_FIELD_COUNT];
	const char *workload_label;
	const cJSON *images;
	const cJSON *workloads;
	struct build_amount builds[MOST_BUILD_AMOUNTS];
	enum status verdict;
	uint64_t outcomes_key;
	char *error;
	struct recording recording; /* without its builds */
};

/* Most summaries have the same outcomes as many others, letter for letter. */
struct cached_outcomes {
	uint64_t key;
	const struct list *examined;
	const struct list *failed;
};

typedef int take_member(struct reading *reading, const char *key, const char *value);

static int refuse(struct reading *reading, enum entry_field field, const char *expected)
{
	if (!reading->error)
		reading->error = g_strdup_printf("\"%s\" is not %s", field_name(field), expected);
	return -EBADMSG;
}

static int each_member(struct reading *reading, enum entry_field field, take_member *take)
{
	const cJSON *object;

	if (!fields_tree(reading->fields, field, &object) || (object && !cJSON_IsObject(object)))
		return refuse(reading, field, "an object of strings");
	for (const cJSON *member = object ? object->child : NULL; member; member = member->next)
		if (!member->valuestring || take(reading, member->string, member->valuestring) < 0)
			return refuse(reading, field, "an object of strings");
	return 0;
}

static int read_array(struct reading *reading, enum entry_field field, const cJSON **ret)
{
	const cJSON *element;

	if (!fields_tree(reading->fields, field, ret) || (*ret && !cJSON_IsArray(*ret)))
		return refuse(reading, field, "an array of objects");
	cJSON_ArrayForEach (element, (*ret))
		if (!cJSON_IsObject(element))
			return refuse(reading, field, "an array of objects");
	return 0;
}

static const char *text_in(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
}

/* NAN if there is none. */
static double number_in(const cJSON *object, const char *key)
{
	return cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, key));
}

/* What is no percentage is unknown, so that it cannot pass for a share of 0. */
static uint16_t share_of(double percent)
{
	return percent >= 0 && percent <= 100 ? (uint16_t)lround(percent * 100) : SHARE_UNKNOWN;
}

int summary_check_number(struct fleet *fleet, const char *id, char **ret_error)
{
	const char *pooled = pool_text(fleet->pool, id);
	const struct pair wanted = { .name = pooled };

	if (!pooled)
		return FAIL(ret_error, -EBADMSG, "a check has no name");
	if (pairs_count(&fleet->checks) == FLEET_MOST_CHECKS &&
	    !g_hash_table_contains(fleet->checks.set, &wanted))
		return FAIL(ret_error, -EBADMSG, "a report holds at most %d checks",
			    FLEET_MOST_CHECKS);
	return (int)pairs_number(&fleet->checks, pooled, NULL);
}

/* Adds the check to the list that is being made. */
static int add_check(struct reading *reading, const char *check)
{
	const int number = summary_check_number(reading->fleet, check, &reading->error);

	if (number >= 0)
		fleet_add_item(reading->fleet, (uint32_t)number);
	return number;
}

static int take_failed(struct reading *reading, const char *check, const char *outcome)
{
	return g_str_equal(outcome, "failed") ? add_check(reading, check) : 0;
}

static int take_examined(struct reading *reading, const char *check, const char *outcome)
{
	return g_str_equal(outcome, "passed") ? add_check(reading, check)
					      : take_failed(reading, check, outcome);
}

static int hash_outcome(struct reading *reading, const char *check, const char *outcome)
{
	reading->outcomes_key = hash_text(outcome, hash_text(check, reading->outcomes_key));
	return 0;
}

static int read_outcomes(struct reading *reading)
{
	const char *text = reading->fields->values[FIELD_CHECKS];

	/* The journal's text need not even be parsed if it is known. */
	if (text)
		reading->outcomes_key = hash_text(text, 0);
	else if (each_member(reading, FIELD_CHECKS, hash_outcome) < 0)
		return -EBADMSG;

	struct cached_outcomes fresh = { .key = reading->outcomes_key };
	const struct cached_outcomes *cached =
		g_hash_table_lookup(reading->fleet->outcome_cache, &fresh);

	if (!cached) {
		if (each_member(reading, FIELD_CHECKS, take_examined) < 0)
			return -EBADMSG;
		fresh.examined = fleet_end_list(reading->fleet);
		each_member(reading, FIELD_CHECKS, take_failed);
		fresh.failed = fleet_end_list(reading->fleet);
		g_hash_table_add(reading->fleet->outcome_cache, g_memdup2(&fresh, sizeof(fresh)));
		cached = &fresh;
	}
	reading->recording.whole.examined = cached->examined;
	reading->recording.whole.failed = cached->failed;
	return 0;
}

static int take_skip(struct reading *reading, const char *check, const char *reason)
{
	fleet_add_item(reading->fleet, reason_number(reading->fleet, check, reason));
	return 0;
}

static int read_reasons(struct reading *reading)
{
	const char *const *values = reading->fields->values;

	if (reading->verdict == STATUS_FAILED) {
		take_skip(reading, NULL, values[FIELD_ERROR] ?: "no reason was given");
		reading->recording.file = pool_text(reading->fleet->pool, values[FIELD_FILE]);
	}
	if (each_member(reading, FIELD_SKIPPED, take_skip) < 0)
		return -EBADMSG;
	reading->recording.reasons = fleet_end_list(reading->fleet);
	return 0;
}

static void add_facet(struct reading *reading, const char *attribute, const char *value)
{
	struct fleet *fleet = reading->fleet;
	const char *pooled = pool_text(fleet->pool, value);

	if (pooled)
		fleet_add_item(fleet, pairs_number(&fleet->facets,
						   pool_text(fleet->pool, attribute), pooled));
}

static int take_label(struct reading *reading, const char *name, const char *value)
{
	/* A label overrides the recording, since a container may call itself localhost. */
	for (enum origin_field field = 0; field < ORIGIN_FIELD_COUNT; field++) {
		if (g_str_equal(name, origin_key(field))) {
			reading->origin[field] = value;
			return 0;
		}
	}
	if (g_str_equal(name, "workload"))
		reading->workload_label = value;
	else if (g_str_equal(name, "image") || g_str_equal(name, "check"))
		add_facet(reading, name[0] == 'i' ? "label.image" : "label.check", value);
	else if (*name)
		add_facet(reading, name, value);
	return 0;
}

/* Scripts pass these to other programs and make paths of them. */
static bool is_build_id(const char *text)
{
	const size_t length = text ? strspn(text, "0123456789abcdef") : 0;

	return length >= 4 && length <= 128 && length % 2 == 0 && !text[length];
}

static void add_build(struct reading *reading, const char *build_id, const char *path,
		      bool is_density, double amount)
{
	struct fleet *fleet = reading->fleet;

	if (!is_build_id(build_id) || reading->recording.build_count == MOST_BUILD_AMOUNTS)
		return;

	const uint32_t image = pairs_number(&fleet->images, pool_text(fleet->pool, build_id),
					    pool_text(fleet->pool, path));

	reading->builds[reading->recording.build_count++] =
		(struct build_amount){ image & INT32_MAX, is_density, (uint32_t)lround(amount) };
}

static void read_image(struct reading *reading, const cJSON *image)
{
	const char *path = text_in(image, "path"), *build_id = text_in(image, "build_id");
	const double density = number_in(image, "density"), share = number_in(image, "share");

	add_facet(reading, "image", path);
	/* A recording with an error is not converted, so it adds nothing to its build's profile. */
	if (density > 0 && reading->verdict != STATUS_BAD)
		add_build(reading, build_id ?: text_in(image, "file_build_id"), path, true,
			  CLAMP(density, 0.001, HIGHEST_DENSITY) * 1000);
	if (!cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(image, "found")))
		add_build(reading, build_id, path, false, share > 0 ? MIN(share, 100) * 100 : 0);
}

/* A label can rename the only workload, but cannot stand for several. */
static int name_workloads(struct reading *reading)
{
	struct profile *whole = &reading->recording.whole;
	const cJSON *workload, *first = reading->workloads ? reading->workloads->child : NULL;

	cJSON_ArrayForEach (workload, reading->workloads) {
		if (!*(text_in(workload, "name") ?: ""))
			return refuse(reading, FIELD_WORKLOADS, "an array of objects with names");
		add_facet(reading, "image", text_in(workload, "program"));
	}
	reading->recording.lists_workloads = first != NULL;
	if (first && first->next) {
		add_facet(reading, "label.workload", reading->workload_label);
		return 0;
	}
	whole->workload =
		pool_text(reading->fleet->pool, reading->workload_label ?: text_in(first, "name"));
	whole->program = pool_text(reading->fleet->pool, text_in(first, "program"));
	add_facet(reading, "workload", whole->workload);
	return 0;
}

static int read_facets(struct reading *reading)
{
	const cJSON *image;

	for (enum origin_field field = 0; field < ORIGIN_FIELD_COUNT; field++)
		reading->origin[field] = reading->fields->values[FIELD_ORIGIN + field];
	if (each_member(reading, FIELD_LABELS, take_label) < 0 ||
	    read_array(reading, FIELD_IMAGES, &reading->images) < 0 ||
	    read_array(reading, FIELD_WORKLOADS, &reading->workloads) < 0 ||
	    name_workloads(reading) < 0)
		return -EBADMSG;
	cJSON_ArrayForEach (image, reading->images)
		read_image(reading, image);
	for (enum origin_field field = 0; field < ORIGIN_FIELD_COUNT; field++)
		add_facet(reading, origin_key(field), reading->origin[field]);
	reading->recording.host = pool_text(reading->fleet->pool, reading->origin[ORIGIN_HOST]);
	/* Unless a label has named the host. */
	reading->recording.host_assumed =
		g_strcmp0(reading->fields->values[FIELD_HOST_ASSUMED], "true") == 0 &&
		reading->origin[ORIGIN_HOST] == reading->fields->values[FIELD_ORIGIN + ORIGIN_HOST];
	reading->recording.whole.facets = fleet_end_list(reading->fleet);
	return 0;
}

static uint16_t count_in(const struct fields *fields, enum entry_field field)
{
	const uint64_t count = g_ascii_strtoull(fields->values[field] ?: "", NULL, 10);

	return (uint16_t)MIN(count, UINT16_MAX);
}

static uint16_t share_in(const struct fields *fields, enum entry_field field)
{
	const char *text = fields->values[field] ?: "";
	char *end;
	const double percent = g_ascii_strtod(text, &end);

	return end > text && !*end ? share_of(percent) : SHARE_UNKNOWN;
}

static void read_figures(struct reading *reading)
{
	const struct fields *fields = reading->fields;
	const char *complete = fields->values[FIELD_COMPLETE];
	struct recording *recording = &reading->recording;
	struct profile *whole = &recording->whole;

	recording->for_bolt = g_strcmp0(fields->values[FIELD_FOR], "bolt") == 0;
	recording->awaited_findings = (uint32_t)count_in(fields, FIELD_ERRORS) +
				      count_in(fields, FIELD_WARNINGS) +
				      count_in(fields, FIELD_NOTES);
	recording->suppressed = count_in(fields, FIELD_SUPPRESSED);
	/* "status" is not read, since release 0.1.0 did not write it. */
	whole->status =
		(uint8_t)status_of(reading->verdict, complete ? g_str_equal(complete, "true")
							      : recording->reasons->count == 0);
	whole->noted = fleet_end_list(reading->fleet);
	whole->shares[SHARE_ROOTED] = share_in(fields, FIELD_ROOTED_PERCENT);
	whole->shares[SHARE_NAMED] = share_in(fields, FIELD_NAMED_PERCENT);
	whole->verified = cJSON_GetArraySize(reading->images) > 0
				  ? share_in(fields, FIELD_VERIFIED_PERCENT)
				  : SHARE_UNKNOWN;
}

/* Adds the checks that were skipped for the workload to the list that is being made. */
static void add_skipped(struct reading *reading, const cJSON *workload)
{
	const cJSON *skipped = cJSON_GetObjectItemCaseSensitive(workload, "skipped"), *check;

	cJSON_ArrayForEach (check, skipped)
		if (!reading->error)
			add_check(reading, check->valuestring);
}

static void read_workload(struct reading *reading, struct recording *recording,
			  const cJSON *workload, const struct list *checks)
{
	struct fleet *fleet = reading->fleet;
	struct profile *profile =
		profile_add(fleet, recording, pool_text(fleet->pool, text_in(workload, "name")),
			    pool_text(fleet->pool, text_in(workload, "program")));
	const char *word = text_in(workload, "status");
	int status = recording->whole.status;

	if (word && !reading->error)
		name_parse(status_names, "status", word, &status, &reading->error);
	profile->status = (uint8_t)status;
	profile->shares[SHARE_ROOTED] = share_of(number_in(workload, "rooted_percent"));
	profile->shares[SHARE_NAMED] = share_of(number_in(workload, "named_percent"));
	profile->verified = share_of(number_in(workload, "verified_percent"));
	add_skipped(reading, workload);

	const struct list *skipped = fleet_end_list(fleet);

	for (size_t i = 0; skipped->count > 0 && i < checks->count; i++)
		if (!list_has(skipped, checks->items[i]))
			fleet_add_item(fleet, checks->items[i]);
	profile->examined = skipped->count > 0 ? fleet_end_list(fleet) : checks;
}

static void read_workloads(struct reading *reading, struct recording *recording)
{
	const struct list *checks = recording->whole.examined;
	const cJSON *workload;

	/* A check that was skipped for some workloads has examined the others. */
	g_array_append_vals(reading->fleet->items, checks->items, checks->count);
	cJSON_ArrayForEach (workload, reading->workloads)
		add_skipped(reading, workload);
	checks = fleet_end_list(reading->fleet);
	cJSON_ArrayForEach (workload, reading->workloads)
		read_workload(reading, recording, workload, checks);
}

struct recording *summary_read(struct fleet *fleet, const struct fields *fields, char **ret_error)
{
	struct reading reading = { .fleet = fleet, .fields = fields };
	int verdict;

	if (name_parse(verdict_names, "verdict", fields->values[FIELD_VERDICT], &verdict,
		       ret_error) < 0)
		return NULL;

	reading.verdict = (enum status)verdict;
	if (read_outcomes(&reading) < 0 || read_reasons(&reading) < 0 ||
	    read_facets(&reading) < 0) {
		g_array_set_size(fleet->items, 0);
		*ret_error = reading.error;
		return NULL;
	}
	read_figures(&reading);

	const size_t build_bytes = reading.recording.build_count * sizeof(reading.builds[0]);
	struct recording *recording = g_malloc(sizeof(*recording) + build_bytes);

	*recording = reading.recording;
	memcpy(recording->builds, reading.builds, build_bytes);
	recording->profiles = &recording->whole;
	recording->profile_count = 1;
	if (cJSON_GetArraySize(reading.workloads) > 1)
		read_workloads(&reading, recording);
	if (!reading.error)
		return recording;
	recording_free(recording);
	*ret_error = reading.error;
	return NULL;
}

void recording_free(void *recording)
{
	if (recording && recording_is_split(recording))
		g_free(((struct recording *)recording)->profiles);
	g_free(recording);
}
