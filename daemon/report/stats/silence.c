#include "base/each.h"
#include "base/search.h"
#include "report/stats/sections.h"

/* If a host records at random times, only one of its gaps in 4,000 is five usual gaps long. */
#define USUAL_GAPS_MISSED 5
#define SHORTEST_SILENCE_USEC ((uint64_t)G_TIME_SPAN_HOUR)
#define LEAST_FOR_A_CADENCE 4

struct cadence {
	const char *host;
	uint64_t recordings;
	uint64_t last_usec;
	uint64_t gap_usec; /* 0 if it has too few recordings to tell */
};

/* A recheck does not show that the host is still recording, so only first verdicts count. */
static void add_times(GHashTable *times, const GPtrArray *recordings)
{
	FOR_EACH_POINTER (const struct recording, recording, recordings) {
		void *host = (void *)recording->host;

		if (!g_hash_table_contains(times, host))
			g_hash_table_insert(times, host,
					    g_array_new(false, false, sizeof(uint64_t)));
		g_array_append_val(g_hash_table_lookup(times, host), recording->first_usec);
	}
}

/* Turns the times into gaps. Their median is by time, not by count, as files come in bursts. */
static struct cadence cadence_of(const char *host, GArray *times)
{
	uint64_t *usecs = (void *)times->data;

	g_array_sort(times, compare_u64);

	struct cadence cadence = { host, times->len, usecs[times->len - 1], 0 };
	const uint64_t span = cadence.last_usec - usecs[0];

	/* A single burst says nothing about how often the host records. */
	if (times->len < LEAST_FOR_A_CADENCE || span < SHORTEST_SILENCE_USEC)
		return cadence;
	for (size_t i = 0; i + 1 < times->len; i++)
		usecs[i] = usecs[i + 1] - usecs[i];
	g_array_sort(g_array_set_size(times, times->len - 1), compare_u64);
	for (uint64_t covered = 0; 2 * covered < span; covered += cadence.gap_usec)
		cadence.gap_usec = *usecs++;
	return cadence;
}

static int compare_cadences(const void *left, const void *right)
{
	const struct cadence *a = left, *b = right;

	return COMPARE(a->last_usec, b->last_usec) ?: g_strcmp0(a->host, b->host);
}

/* Returns the median of the hosts' usual gaps, or 0 if none has one. */
static uint64_t find_cadences(const struct fleet *fleet, GArray *cadences)
{
	g_autoptr(GHashTable) times =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_autoptr(GArray) gaps = g_array_new(false, false, sizeof(uint64_t));
	void *host, *own;

	add_times(times, fleet->recordings);
	add_times(times, fleet->left_out);
	g_hash_table_remove(times, NULL);
	FOR_EACH_IN_TABLE (times, &host, &own) {
		const struct cadence cadence = cadence_of(host, own);

		g_array_append_val(cadences, cadence);
		if (cadence.gap_usec > 0)
			g_array_append_val(gaps, cadence.gap_usec);
	}
	g_array_sort(cadences, compare_cadences);
	g_array_sort(gaps, compare_u64);
	return gaps->len > 0 ? g_array_index(gaps, uint64_t, gaps->len / 2) : 0;
}

void silence_describe(const struct fleet *fleet, uint64_t as_of_usec, uint64_t limit_usec,
		      json_object *report)
{
	g_autoptr(GArray) cadences = g_array_new(false, false, sizeof(struct cadence));
	const uint64_t common_gap_usec = find_cadences(fleet, cadences);

	encode_flag(report, "silence_known", limit_usec > 0 || common_gap_usec > 0);

	json_object *silent = encode_array(report, "silent_hosts");

	FOR_EACH_IN_ARRAY (const struct cadence, cadence, cadences) {
		const uint64_t gap_usec = cadence->gap_usec ?: common_gap_usec;
		const uint64_t quiet_usec = as_of_usec - MIN(as_of_usec, cadence->last_usec);
		const uint64_t allowed_usec =
			limit_usec ?: MAX(USUAL_GAPS_MISSED * gap_usec, SHORTEST_SILENCE_USEC);

		if ((limit_usec == 0 && gap_usec == 0) || quiet_usec <= allowed_usec)
			continue;

		json_object *object = encode_append_object(silent);

		encode_text(object, "host", cadence->host);
		encode_time(object, "last_seen", cadence->last_usec);
		encode_count(object, "silent_seconds", quiet_usec / G_USEC_PER_SEC);
		if (cadence->gap_usec > 0)
			encode_count(object, "usual_gap_seconds",
				     cadence->gap_usec / G_USEC_PER_SEC);
		encode_count(object, "recordings", cadence->recordings);
	}
}
