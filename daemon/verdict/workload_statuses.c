#include "verdict/workload_statuses.h"

#include "verdict/encode.h"

static void put_json(void *object)
{
	json_object_put(object);
}

void workload_statuses_init(struct workload_statuses *statuses)
{
	statuses->worst = g_hash_table_new(g_str_hash, g_str_equal);
	statuses->skipped = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, put_json);
}

void workload_statuses_done(struct workload_statuses *statuses)
{
	g_hash_table_unref(statuses->skipped);
	g_hash_table_unref(statuses->worst);
}

static enum pv_severity worst_of(const struct workload_statuses *statuses, const char *workload)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(statuses->worst, workload));
}

void workload_statuses_add_finding(struct workload_statuses *statuses, const char *workload,
				   enum pv_severity severity)
{
	if (workload && severity > worst_of(statuses, workload))
		g_hash_table_insert(statuses->worst, (char *)workload, GUINT_TO_POINTER(severity));
}

void workload_statuses_add_skip(struct workload_statuses *statuses, const char *workload,
				const char *check)
{
	json_object *checks = g_hash_table_lookup(statuses->skipped, workload);

	if (!checks)
		g_hash_table_insert(statuses->skipped, (char *)workload,
				    checks = json_object_new_array());
	json_object_array_add(checks, json_object_new_string(check));
}

void workload_statuses_encode(const struct workload_statuses *statuses, const struct result *result,
			      json_object *summary)
{
	for (size_t i = 0; i < result->workloads->len; i++) {
		const char *name =
			((const struct result_workload *)result->workloads->pdata[i])->name;
		json_object *entry =
			json_object_array_get_idx(json_object_object_get(summary, "workloads"), i);
		json_object *skipped = g_hash_table_lookup(statuses->skipped, name);
		const enum status status =
			status_of(status_of_severity(worst_of(statuses, name)), !skipped);

		encode_text(entry, "status", name_of(status_names, (int)status));
		if (skipped)
			json_object_object_add(entry, "skipped", json_object_get(skipped));
	}
}
