#include "report/read/fleet.h"

#include "base/format.h"
#include "report/read/summary.h"
#include "report/read/timestamp.h"

/* With this many examples, one of them is likely to outlast the rechecks. */
#define EXAMPLES_PER_CAUSE 1000

/* For structures that start with a uint64_t key. */
static GHashTable *keyed_set_new(GDestroyNotify free_structure)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, free_structure, NULL);
}

struct fleet *fleet_new(struct period period)
{
	struct fleet *fleet = g_new0(struct fleet, 1);

	fleet->period = period;
	fleet->pool = pool_new();
	fleet->workload_attribute = pool_text(fleet->pool, "workload");
	fleet->image_attribute = pool_text(fleet->pool, "image");
	pairs_init(&fleet->facets);
	pairs_init(&fleet->checks);
	pairs_init(&fleet->causes);
	pairs_init(&fleet->images);
	pairs_init(&fleet->reasons);
	fleet->reason_texts = g_ptr_array_new_with_free_func(g_free);
	fleet->recordings = g_ptr_array_new();
	fleet->left_out = g_ptr_array_new();
	fleet->recording_set = keyed_set_new(recording_free);
	fleet->finding_set = keyed_set_new(g_free);
	fleet->outcome_cache = keyed_set_new(g_free);
	fleet->cause_counts = g_array_new(false, true, sizeof(uint32_t));
	fleet->items = g_array_new(false, false, sizeof(uint32_t));
	return fleet;
}

void fleet_free(struct fleet *fleet)
{
	if (!fleet)
		return;

	pool_free(fleet->pool);
	pairs_done(&fleet->facets);
	pairs_done(&fleet->checks);
	pairs_done(&fleet->causes);
	pairs_done(&fleet->images);
	pairs_done(&fleet->reasons);
	g_ptr_array_unref(fleet->reason_texts);
	g_ptr_array_unref(fleet->recordings);
	g_ptr_array_unref(fleet->left_out);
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

bool fleet_has_attribute(const struct fleet *fleet, const char *name, char **ret_error)
{
	static const char *const built_in[] = { FOR_EACH_ORIGIN_FIELD(ORIGIN_KEY), "workload",
						"image", "check" };
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);

	for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
		g_ptr_array_add(names, (void *)built_in[i]);
	for (uint32_t i = 0; i < pairs_count(&fleet->facets); i++) {
		const char *attribute = pairs_at(&fleet->facets, i)->name;

		if (!g_ptr_array_find_with_equal_func(names, attribute, g_str_equal, NULL))
			g_ptr_array_add(names, (void *)attribute);
	}
	/* A quiet period is no reason to doubt a label. */
	if (fleet->recordings->len == 0 || g_strv_contains((const void *)names->pdata, name))
		return true;
	*ret_error = name_unknown("attribute or label", name, (const void *)names->pdata);
	return false;
}

static uint64_t hash_field(const struct fields *fields, enum entry_field field, uint64_t seed)
{
	return hash_text(fields->values[field], seed);
}

static uint64_t recording_key(const struct fields *fields)
{
	return hash_field(fields,
			  fields->values[FIELD_RECORDING_ID] ? FIELD_RECORDING_ID : FIELD_ID, 0);
}

static bool is_zero(const struct fields *fields, enum entry_field field)
{
	return g_strcmp0(fields->values[field], "0") == 0;
}

/*
 * A full disk leaves the same empty file, or the same bare header, on every host, so such
 * recordings are told apart by where they were found. Returns 0 for a recording that has its header
 * features: they name its host, which makes its content unique.
 */
static uint64_t copy_key(const struct fields *fields)
{
	static const enum entry_field parts[] = { FIELD_RECORDING_ID, FIELD_FILE, FIELD_JUDGE,
						  FIELD_ORIGIN + ORIGIN_HOST };
	const cJSON *labels;
	uint64_t key = 0;

	if (fields->values[FIELD_ORIGIN + ORIGIN_KERNEL] || !fields->values[FIELD_RECORDING_ID])
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		key = hash_field(fields, parts[i], key);
	if (!fields_tree(fields, FIELD_LABELS, &labels) || !labels)
		return key;
	for (const cJSON *label = labels->child; label; label = label->next)
		key = hash_text(label->valuestring, key);
	return key;
}

static int add_summary(struct fleet *fleet, const struct fields *fields, uint64_t usec,
		       char **ret_error)
{
	const bool is_empty =
		is_zero(fields, FIELD_SAMPLES) &&
		(!fields->values[FIELD_TRACE_BYTES] || is_zero(fields, FIELD_TRACE_BYTES));
	const uint64_t copy = is_empty ? copy_key(fields) : 0;
	const uint64_t key = copy ? hash_field(fields, FIELD_ID, copy) : recording_key(fields);
	struct recording *known = g_hash_table_lookup(fleet->recording_set, &key);

	if (known && known->judged_usec >= usec) {
		known->first_usec = MIN(known->first_usec, usec);
		return 0;
	}

	struct recording *recording = summary_read(fleet, fields, ret_error);

	if (!recording)
		return -EBADMSG;
	recording->key = key;
	recording->copy_key = copy;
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
	g_array_set_size(fleet->cause_counts, 2 * pairs_count(&fleet->causes));

	uint32_t *count = &g_array_index(fleet->cause_counts, uint32_t,
					 2 * finding->cause + (finding->severity == PV_NOTE));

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
	const uint64_t copy = copy_key(fields), key = hash_field(fields, FIELD_ID, copy);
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
		.copy_key = copy,
		.judged_usec = usec,
		.workload = pool_text(fleet->pool, values[FIELD_WORKLOAD]),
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

static int verify_entry(const struct fields *fields, bool is_summary, uint64_t *ret_usec,
			char **ret_error)
{
	const enum entry_field needed[] = { FIELD_SCHEMA, FIELD_ID, FIELD_TIME,
					    is_summary ? FIELD_VERDICT : FIELD_CHECK,
					    is_summary ? FIELD_VERDICT : FIELD_SEVERITY };
	const char *const *values = fields->values;

	if (values[FIELD_SCHEMA] && !g_str_equal(values[FIELD_SCHEMA], G_STRINGIFY(VERDICT_SCHEMA)))
		return FAIL(ret_error, -EBADMSG,
			    "it has schema %.20s, and this perfvet reads schema %d",
			    values[FIELD_SCHEMA], VERDICT_SCHEMA);
	if (fields->elided)
		return FAIL(ret_error, -EBADMSG, "journalctl left a long field out; give it --all");
	for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
		if (!values[needed[i]])
			return FAIL(ret_error, -EBADMSG, "the %s has no \"%s\"", values[FIELD_TYPE],
				    field_name(needed[i]));
	if (!timestamp_from_json(values[FIELD_TIME], ret_usec))
		return FAIL(ret_error, -EBADMSG,
			    "'%.40s' is not a time such as 2026-03-01T09:30:00Z",
			    values[FIELD_TIME]);
	return 0;
}

int fleet_add(struct fleet *fleet, const struct fields *fields, char **ret_error)
{
	const bool is_summary = g_strcmp0(fields->values[FIELD_TYPE], "summary") == 0;
	uint64_t usec = 0;

	if (!is_summary && g_strcmp0(fields->values[FIELD_TYPE], "finding") != 0)
		return 0;
	if (verify_entry(fields, is_summary, &usec, ret_error) < 0)
		return -EBADMSG;
	if (usec < fleet_horizon_usec(fleet) || usec > fleet->period.until_usec)
		return 1;
	if ((is_summary ? add_summary : add_finding)(fleet, fields, usec, ret_error) < 0)
		return -EBADMSG;
	fleet->entries.read += usec >= fleet->period.since_usec;
	return 1;
}
