#include "report/read/summary.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "report/read/reason.h"

#define MOST_MISSING_IMAGES 64
#define MOST_DENSITIES 16
#define HIGHEST_DENSITY 4e6

struct reading {
	struct fleet *fleet;
	const struct fields *fields;
	const char *origin[ORIGIN_FIELD_COUNT];
	struct missing_image missing[MOST_MISSING_IMAGES];
	struct image_density densities[MOST_DENSITIES];
	enum verdict_kind verdict;
	size_t image_count;
	uint64_t outcomes_key;
	char *error;
	struct recording recording; /* without its images, which are in `missing` */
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

static void add_item(struct reading *reading, uint32_t item)
{
	g_array_append_val(reading->fleet->items, item);
}

static const struct list *end_list(struct reading *reading)
{
	return pool_list(reading->fleet->pool, reading->fleet->items);
}

int summary_check_number(struct fleet *fleet, const char *id, char **ret_error)
{
	const char *pooled = pool_text(fleet->pool, id);
	const struct pair wanted = { .name = pooled };

	if (!pooled) {
		*ret_error = g_strdup("a check has no name");
		return -EBADMSG;
	}
	if (pairs_count(&fleet->checks) == FLEET_MOST_CHECKS &&
	    !g_hash_table_contains(fleet->checks.set, &wanted)) {
		*ret_error = g_strdup_printf("a report holds at most %d checks", FLEET_MOST_CHECKS);
		return -EBADMSG;
	}
	return (int)pairs_number(&fleet->checks, pooled, NULL);
}

static int take_failed(struct reading *reading, const char *check, const char *outcome)
{
	if (!g_str_equal(outcome, "failed"))
		return 0;

	const int number = summary_check_number(reading->fleet, check, &reading->error);

	if (number >= 0)
		add_item(reading, (uint32_t)number);
	return number;
}

static int take_examined(struct reading *reading, const char *check, const char *outcome)
{
	return take_failed(reading, check, g_str_equal(outcome, "passed") ? "failed" : outcome);
}

static void hash_text(struct reading *reading, const char *text)
{
	reading->outcomes_key = XXH3_64bits_withSeed(text, strlen(text), reading->outcomes_key);
}

static int hash_outcome(struct reading *reading, const char *check, const char *outcome)
{
	hash_text(reading, check);
	hash_text(reading, outcome);
	return 0;
}

static int read_outcomes(struct reading *reading)
{
	const char *text = reading->fields->values[FIELD_CHECKS];

	/* The journal's text need not even be parsed if it is known. */
	if (text)
		hash_text(reading, text);
	else if (each_member(reading, FIELD_CHECKS, hash_outcome) < 0)
		return -EBADMSG;

	struct cached_outcomes fresh = { .key = reading->outcomes_key };
	const struct cached_outcomes *cached =
		g_hash_table_lookup(reading->fleet->outcome_cache, &fresh);

	if (!cached) {
		if (each_member(reading, FIELD_CHECKS, take_examined) < 0)
			return -EBADMSG;
		fresh.examined = end_list(reading);
		each_member(reading, FIELD_CHECKS, take_failed);
		fresh.failed = end_list(reading);
		g_hash_table_add(reading->fleet->outcome_cache, g_memdup2(&fresh, sizeof(fresh)));
		cached = &fresh;
	}
	reading->recording.examined = cached->examined;
	reading->recording.failed = cached->failed;
	return 0;
}

static int take_skip(struct reading *reading, const char *check, const char *reason)
{
	add_item(reading, reason_number(reading->fleet, check, reason));
	return 0;
}

static int read_reasons(struct reading *reading)
{
	const char *const *values = reading->fields->values;

	if (reading->verdict == VERDICT_FAILED) {
		take_skip(reading, NULL, values[FIELD_ERROR] ?: "no reason was given");
		reading->recording.file = pool_text(reading->fleet->pool, values[FIELD_FILE]);
	}
	if (each_member(reading, FIELD_SKIPPED, take_skip) < 0)
		return -EBADMSG;
	reading->recording.reasons = end_list(reading);
	return 0;
}

static void add_trait(struct reading *reading, const char *attribute, const char *value)
{
	struct fleet *fleet = reading->fleet;
	const char *pooled = pool_text(fleet->pool, value);

	if (pooled)
		add_item(reading,
			 pairs_number(&fleet->traits, pool_text(fleet->pool, attribute), pooled));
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
	if (g_str_equal(name, "image") || g_str_equal(name, "check"))
		add_trait(reading, name[0] == 'i' ? "label.image" : "label.check", value);
	else if (*name)
		add_trait(reading, name, value);
	return 0;
}

static float percent_of(double percent)
{
	return percent > 0 ? (float)MIN(percent, 100) : 0;
}

/* Scripts pass these to other programs and make paths of them. */
static bool is_build_id(const char *text)
{
	const size_t length = text ? strspn(text, "0123456789abcdef") : 0;

	return length >= 4 && length <= 128 && length % 2 == 0 && !text[length];
}

/* A recording with an error is not converted, so it adds nothing to its build's profile. */
static void read_density(struct reading *reading, const cJSON *image, const char *path,
			 const char *recorded_id)
{
	struct fleet *fleet = reading->fleet;
	const double density =
		cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(image, "density"));

	if (!(density > 0) || reading->verdict == VERDICT_BAD ||
	    reading->recording.density_count == MOST_DENSITIES)
		return;

	const char *build_id = recorded_id
				       ?: cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(
						  image, "file_build_id"));

	if (is_build_id(build_id))
		reading->densities[reading->recording.density_count++] = (struct image_density){
			pairs_number(&fleet->images, pool_text(fleet->pool, build_id),
				     pool_text(fleet->pool, path)),
			(uint32_t)MAX(MIN(density, HIGHEST_DENSITY) * 1000 + 0.5, 1),
		};
}

static void read_image(struct reading *reading, const cJSON *image)
{
	struct fleet *fleet = reading->fleet;
	const char *path = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(image, "path"));
	const char *build_id =
		cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(image, "build_id"));
	const bool found = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(image, "found"));

	reading->image_count++;
	add_trait(reading, "image", path);
	read_density(reading, image, path, build_id);
	if (found || !is_build_id(build_id) ||
	    reading->recording.missing_count == MOST_MISSING_IMAGES)
		return;

	reading->missing[reading->recording.missing_count++] = (struct missing_image){
		pairs_number(&fleet->images, pool_text(fleet->pool, build_id),
			     pool_text(fleet->pool, path)),
		percent_of(cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(image, "share"))),
	};
}

static int read_images(struct reading *reading)
{
	const cJSON *images;

	if (!fields_tree(reading->fields, FIELD_IMAGES, &images) ||
	    (images && !cJSON_IsArray(images)))
		return refuse(reading, FIELD_IMAGES, "an array of objects");
	for (const cJSON *image = images ? images->child : NULL; image; image = image->next) {
		if (!cJSON_IsObject(image))
			return refuse(reading, FIELD_IMAGES, "an array of objects");
		read_image(reading, image);
	}
	return 0;
}

static int read_traits(struct reading *reading)
{
	for (enum origin_field field = 0; field < ORIGIN_FIELD_COUNT; field++)
		reading->origin[field] = reading->fields->values[FIELD_ORIGIN + field];
	if (each_member(reading, FIELD_LABELS, take_label) < 0 || read_images(reading) < 0)
		return -EBADMSG;
	for (enum origin_field field = 0; field < ORIGIN_FIELD_COUNT; field++)
		add_trait(reading, origin_key(field), reading->origin[field]);
	reading->recording.host = pool_text(reading->fleet->pool, reading->origin[ORIGIN_HOST]);
	/* Unless a label has named the host. */
	reading->recording.host_assumed =
		g_strcmp0(reading->fields->values[FIELD_HOST_ASSUMED], "true") == 0 &&
		reading->origin[ORIGIN_HOST] == reading->fields->values[FIELD_ORIGIN + ORIGIN_HOST];
	reading->recording.traits = end_list(reading);
	return 0;
}

static uint32_t count_in(const struct fields *fields, enum entry_field field)
{
	const uint64_t count = g_ascii_strtoull(fields->values[field] ?: "", NULL, 10);

	return (uint32_t)MIN(count, UINT16_MAX);
}

/* What is no percentage is unknown, so that it cannot pass for a share of 0. */
static uint16_t share_in(const struct fields *fields, enum entry_field field)
{
	const char *text = fields->values[field] ?: "";
	char *end;
	const double percent = g_ascii_strtod(text, &end);

	return end > text && !*end && percent >= 0 && percent <= 100
		       ? (uint16_t)lround(percent * 100)
		       : SHARE_UNKNOWN;
}

/* "status" is not read, since release 0.1.0 did not write it. */
static enum status status_in(const struct reading *reading)
{
	const char *complete = reading->fields->values[FIELD_COMPLETE];

	return status_of(reading->verdict, complete ? g_str_equal(complete, "true")
						    : reading->recording.reasons->count == 0);
}

struct recording *summary_read(struct fleet *fleet, const struct fields *fields, char **ret_error)
{
	struct reading reading = { .fleet = fleet, .fields = fields };
	int verdict;

	if (name_parse(verdict_names, "verdict", fields->values[FIELD_VERDICT], &verdict,
		       ret_error) < 0)
		return NULL;

	reading.verdict = (enum verdict_kind)verdict;
	if (read_outcomes(&reading) < 0 || read_reasons(&reading) < 0 ||
	    read_traits(&reading) < 0) {
		g_array_set_size(fleet->items, 0);
		*ret_error = reading.error;
		return NULL;
	}

	const size_t missing_bytes = reading.recording.missing_count * sizeof(reading.missing[0]);
	const size_t density_bytes = reading.recording.density_count * sizeof(reading.densities[0]);
	struct recording *recording = g_malloc(sizeof(*recording) + missing_bytes + density_bytes);

	*recording = reading.recording;
	memcpy(recording->missing, reading.missing, missing_bytes);
	recording->densities = memcpy(recording->missing + recording->missing_count,
				      reading.densities, density_bytes);
	recording->for_bolt = g_strcmp0(fields->values[FIELD_FOR], "bolt") == 0;
	recording->awaited_findings = count_in(fields, FIELD_ERRORS) +
				      count_in(fields, FIELD_WARNINGS) +
				      count_in(fields, FIELD_NOTES);
	recording->status = (uint8_t)status_in(&reading);
	recording->noted = end_list(&reading);
	recording->shares[SHARE_ROOTED] = share_in(fields, FIELD_ROOTED_PERCENT);
	recording->shares[SHARE_NAMED] = share_in(fields, FIELD_NAMED_PERCENT);
	recording->suppressed = count_in(fields, FIELD_SUPPRESSED);
	recording->verified_percent =
		reading.image_count ? percent_of(g_ascii_strtod(
					      fields->values[FIELD_VERIFIED_PERCENT] ?: "", NULL))
				    : -1;
	return recording;
}
