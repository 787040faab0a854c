/* Drops the entries that a later verdict on the same recording has superseded. */
#include "base/each.h"
#include "base/search.h"
#include "report/read/profile.h"

static bool is_unidentified_failure(const struct recording *recording)
{
	return !recording->identified && recording->whole.status == STATUS_FAILED;
}

static void keep_latest(GHashTable *latest, uint64_t *key, struct recording *recording)
{
	const struct recording *known = g_hash_table_lookup(latest, key);

	if (!known || known->judged_usec < recording->judged_usec)
		g_hash_table_insert(latest, key, recording);
}

/*
 * A file that could not be read has no recording_id, so the verdict that follows once it can be
 * read has another id. Returns, for each file_key with such a failure, the latest verdict on it.
 */
static GHashTable *latest_for_failed_files(const struct fleet *fleet)
{
	GHashTable *latest = g_hash_table_new(g_int64_hash, g_int64_equal);
	struct recording *recording;

	FOR_EACH_IN_TABLE (fleet->recording_set, (void **)&recording, NULL)
		if (is_unidentified_failure(recording))
			g_hash_table_insert(latest, &recording->file_key, NULL);

	FOR_EACH_IN_TABLE (fleet->recording_set, (void **)&recording, NULL)
		if (recording->identified && g_hash_table_contains(latest, &recording->file_key))
			keep_latest(latest, &recording->file_key, recording);
	return latest;
}

static int compare_recordings(const void *left, const void *right)
{
	const struct recording *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE((uintptr_t)a->host, (uintptr_t)b->host);
}

static void select_current_recordings(struct fleet *fleet)
{
	g_autoptr(GHashTable) latest = latest_for_failed_files(fleet);
	struct recording *recording;

	FOR_EACH_IN_TABLE (fleet->recording_set, (void **)&recording, NULL) {
		const struct recording *successor =
			is_unidentified_failure(recording)
				? g_hash_table_lookup(latest, &recording->file_key)
				: NULL;

		if (recording->judged_usec < fleet->period.since_usec)
			g_ptr_array_add(fleet->left_out, recording);
		else if (!successor || successor->judged_usec < recording->judged_usec)
			g_ptr_array_add(fleet->recordings, recording);
	}
	g_ptr_array_sort(fleet->recordings, compare_recordings);
}

static guint copy_and_time_hash(const void *key)
{
	const struct recording *recording = key;

	return (guint)(recording->copy_key ^ recording->judged_usec);
}

static gboolean copy_and_time_equal(const void *left, const void *right)
{
	const struct recording *a = left, *b = right;

	return a->copy_key == b->copy_key && a->judged_usec == b->judged_usec;
}

/*
 * Several empty recordings can have one copy_key, since JSON Lines do not say which machine judged
 * them. `by_time` finds one by copy_key and time, and `latest` by copy_key alone.
 */
static void index_empty_recordings(const struct fleet *fleet, GHashTable *by_time,
				   GHashTable *latest)
{
	struct recording *recording;

	FOR_EACH_IN_TABLE (fleet->recording_set, (void **)&recording, NULL) {
		if (!recording->copy_key)
			continue;
		g_hash_table_add(by_time, recording);
		keep_latest(latest, &recording->copy_key, recording);
	}
}

/* A finding has the same time as its summary, so a later summary withdraws it. */
static uint64_t select_current_findings(struct fleet *fleet)
{
	g_autoptr(GHashTable) empty_by_time =
		g_hash_table_new(copy_and_time_hash, copy_and_time_equal);
	g_autoptr(GHashTable) latest_empty = g_hash_table_new(g_int64_hash, g_int64_equal);
	struct fleet_finding *finding;
	uint64_t current = 0;

	index_empty_recordings(fleet, empty_by_time, latest_empty);
	FOR_EACH_IN_TABLE (fleet->finding_set, (void **)&finding, NULL) {
		const struct recording wanted = { .copy_key = finding->copy_key,
						  .judged_usec = finding->judged_usec };
		struct recording *recording =
			g_hash_table_lookup(fleet->recording_set, &finding->recording_key);

		if (!recording)
			recording =
				g_hash_table_lookup(empty_by_time, &wanted)
					?: g_hash_table_lookup(latest_empty, &finding->copy_key);

		if (!recording || recording->judged_usec != finding->judged_usec) {
			fleet->entries.orphaned +=
				!recording || recording->judged_usec < finding->judged_usec;
			continue;
		}
		current++;
		recording->awaited_findings -= recording->awaited_findings > 0;
		finding->next = recording->findings;
		recording->findings = finding;
		profiles_charge(fleet, recording, finding);
	}
	return current;
}

void fleet_finish(struct fleet *fleet)
{
	struct entry_counts *entries = &fleet->entries;
	const uint64_t current_findings = select_current_findings(fleet);

	select_current_recordings(fleet);
	entries->repeated =
		entries->read - fleet->recordings->len - current_findings - entries->orphaned;
	FOR_EACH_POINTER (const struct recording, recording, fleet->recordings) {
		entries->lost += recording->awaited_findings;
		fleet->last_usec = MAX(fleet->last_usec, recording_usec(fleet, recording));
	}
}
