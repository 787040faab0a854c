#include "report/read/fleet.h"

#include <string.h>
#include <xxhash.h>

#include "report/read/summary.h"
#include "report/read/timestamp.h"

/* With this many examples, one of them is likely to outlast the rechecks. */
#define EXAMPLES_PER_CAUSE 1000

/* For structures that start with a uint64_t key. */
static GHashTable *keyed_set_new(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

struct fleet *fleet_new(struct period period)
{
	struct fleet *fleet = g_new0(struct fleet, 1);

	fleet->period = period;
	fleet->pool = pool_new();
	pairs_init(&fleet->traits);
	pairs_init(&fleet->checks);
	pairs_init(&fleet->causes);
	pairs_init(&fleet->images);
	pairs_init(&fleet->reasons);
	fleet->reason_texts = g_ptr_array_new_with_free_func(g_free);
	fleet->recordings = g_ptr_array_new();
	fleet->earlier = g_ptr_array_new();
	fleet->recording_set = keyed_set_new();
	fleet->finding_set = keyed_set_new();
	fleet->outcome_cache = keyed_set_new();
	fleet->cause_counts = g_array_new(false, true, sizeof(uint32_t));
	fleet->items = g_array_new(false, false, sizeof(uint32_t));
	return fleet;
}

void fleet_free(struct fleet *fleet)
{
	if (!fleet)
		return;

	pool_free(fleet->pool);
	pairs_done(&fleet->traits);
	pairs_done(&fleet->checks);
	pairs_done(&fleet->causes);
	pairs_done(&fleet->images);
	pairs_done(&fleet->reasons);
	g_ptr_array_unref(fleet->reason_texts);
	g_ptr_array_unref(fleet->recordings);
	g_ptr_array_unref(fleet->earlier);
	g_hash_table_unref(fleet->recording_set);
	g_hash_table_unref(fleet->finding_set);
	g_hash_table_unref(fleet->outcome_cache);
	g_array_unref(fleet->cause_counts);
	g_array_unref(fleet->items);
	g_free(fleet);
}

uint64_t fleet_horizon_usec(const struct fleet *fleet)
{
	return fleet->period.since_usec - MIN(fleet->period.since_usec, FLEET_LOOKBACK_USEC);
}

static uint64_t hash_field(const struct fields *fields, enum entry_field field, uint64_t seed)
{
	const char *text = fields->values[field] ?: "";

	return XXH3_64bits_withSeed(text, strlen(text), seed);
}

static uint64_t recording_key(const struct fields *fields)
{
	return hash_field(fields,
			  fields->values[FIELD_RECORDING_ID] ? FIELD_RECORDING_ID : FIELD_ID, 0);
}

static int add_summary(struct fleet *fleet, const struct fields *fields, uint64_t usec,
		       char **ret_error)
{
	const uint64_t key = recording_key(fields);
	struct recording *known = g_hash_table_lookup(fleet->recording_set, &key);

	if (known && known->judged_usec >= usec) {
		known->first_usec = MIN(known->first_usec, usec);
		return 0;
	}

	struct recording *recording = summary_read(fleet, fields, ret_error);

	if (!recording)
		return -EBADMSG;
	recording->key = key;
	recording->file_key = hash_field(fields, FIELD_FILE, hash_field(fields, FIELD_JUDGE, 0));
	recording->first_usec = known ? known->first_usec : usec;
	recording->judged_usec = usec;
	recording->identified = fields->values[FIELD_RECORDING_ID] != NULL;
	g_hash_table_add(fleet->recording_set, recording);
	return 0;
}

/* The journal gives a finding the image of its first example, if it has none of its own. */
static const char *image_of(const struct fields *fields)
{
	const cJSON *examples;

	if (fields->values[FIELD_IMAGE])
		return fields->values[FIELD_IMAGE];
	if (!fields_tree(fields, FIELD_EXAMPLES, &examples) || !cJSON_IsArray(examples))
		return NULL;
	return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(examples->child, "image"));
}

/*
 * The example of a cause is its current finding with the lowest key, so that it does not depend on
 * the order of the input. Keys are hashes and therefore uniform. Texts are kept only for keys below
 * a limit that falls as more findings arrive, which bounds the memory.
 */
static void keep_example(struct fleet *fleet, const struct fields *fields, bool is_new,
			 struct fleet_finding *finding)
{
	if (finding->severity == PV_NOTE)
		return;
	g_array_set_size(fleet->cause_counts, pairs_count(&fleet->causes));

	uint32_t *count = &g_array_index(fleet->cause_counts, uint32_t, finding->cause);

	*count += is_new;
	if (finding->key > UINT64_MAX / (*count / EXAMPLES_PER_CAUSE + 1))
		return;
	finding->file = pool_text(fleet->pool, fields->values[FIELD_FILE]);
	finding->message = pool_text(fleet->pool, fields->values[FIELD_MESSAGE]);
	finding->remedy = pool_text(fleet->pool, fields->values[FIELD_REMEDY]);
}

static int add_finding(struct fleet *fleet, const struct fields *fields, uint64_t usec,
		       char **ret_error)
{
	const char *const *values = fields->values;
	const uint64_t key = hash_field(fields, FIELD_ID, 0);
	const struct fleet_finding *known = g_hash_table_lookup(fleet->finding_set, &key);
	int severity, check;

	if (usec < fleet->period.since_usec || (known && known->judged_usec >= usec))
		return 0;
	if (name_parse(severity_names, "severity", values[FIELD_SEVERITY], &severity, ret_error) <
		    0 ||
	    (check = summary_check_number(fleet, values[FIELD_CHECK], ret_error)) < 0)
		return -EBADMSG;

	struct fleet_finding finding = {
		.key = key,
		.recording_key = recording_key(fields),
		.judged_usec = usec,
		.image = pool_text(fleet->pool, image_of(fields)),
		.check = (uint32_t)check,
		.cause = pairs_number(&fleet->causes,
				      pairs_at(&fleet->checks, (uint32_t)check)->name,
				      pool_text(fleet->pool, values[FIELD_CAUSE])),
		.severity = (enum pv_severity)severity,
	};

	keep_example(fleet, fields, !known, &finding);
	g_hash_table_add(fleet->finding_set, g_memdup2(&finding, sizeof(finding)));
	return 0;
}

static char *fault_in(const struct fields *fields, bool is_summary, uint64_t *ret_usec)
{
	const enum entry_field needed[] = { FIELD_SCHEMA, FIELD_ID, FIELD_TIME,
					    is_summary ? FIELD_VERDICT : FIELD_CHECK,
					    is_summary ? FIELD_VERDICT : FIELD_SEVERITY };
	const char *const *values = fields->values;

	if (values[FIELD_SCHEMA] && !g_str_equal(values[FIELD_SCHEMA], G_STRINGIFY(VERDICT_SCHEMA)))
		return g_strdup_printf("it has schema %.20s, and this perfvet reads schema %d",
				       values[FIELD_SCHEMA], VERDICT_SCHEMA);
	if (fields->elided)
		return g_strdup("journalctl left a long field out; give it --all");
	for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
		if (!values[needed[i]])
			return g_strdup_printf("the %s has no \"%s\"", values[FIELD_TYPE],
					       field_name(needed[i]));
	if (!timestamp_from_json(values[FIELD_TIME], ret_usec))
		return g_strdup_printf("'%.40s' is not a time such as 2026-03-01T09:30:00Z",
				       values[FIELD_TIME]);
	return NULL;
}

int fleet_add(struct fleet *fleet, const struct fields *fields, char **ret_error)
{
	const bool is_summary = g_strcmp0(fields->values[FIELD_TYPE], "summary") == 0;
	uint64_t usec = 0;

	if (!is_summary && g_strcmp0(fields->values[FIELD_TYPE], "finding") != 0)
		return 0;

	char *fault = fault_in(fields, is_summary, &usec);

	if (fault) {
		*ret_error = fault;
		return -EBADMSG;
	}
	if (usec < fleet_horizon_usec(fleet) || usec > fleet->period.until_usec)
		return 1;
	if ((is_summary ? add_summary : add_finding)(fleet, fields, usec, ret_error) < 0)
		return -EBADMSG;
	fleet->entries.read += usec >= fleet->period.since_usec;
	return 1;
}
