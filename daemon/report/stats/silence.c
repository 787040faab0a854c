#include "report/stats/silence.h"

/* If a host records at random times, only one of its gaps in 4,000 is five usual gaps long. */
#define USUAL_GAPS_MISSED 5
#define SHORTEST_SILENCE_USEC ((uint64_t)G_TIME_SPAN_HOUR)
#define LEAST_FOR_A_CADENCE 4

struct host_time {
	const char *host;
	uint64_t usec;
};

struct cadence {
	const char *host;
	uint64_t recordings;
	uint64_t last_usec;
	uint64_t gap_usec; /* 0 if it has too few recordings to tell */
};

static void add_times(GArray *times, const GPtrArray *recordings)
{
	for (size_t i = 0; i < recordings->len; i++) {
		const struct recording *recording = recordings->pdata[i];

		/* A recheck does not show that the host is still recording. */
		const struct host_time time = { recording->host, recording->first_usec };

		if (recording->host)
			g_array_append_val(times, time);
	}
}

static int compare_times(const void *left, const void *right)
{
	const struct host_time *a = left, *b = right;

	return ORDER((uintptr_t)a->host, (uintptr_t)b->host) ?: ORDER(a->usec, b->usec);
}

static int compare_gaps(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The median by time and not by count, since a host may send its files in bursts. */
static uint64_t usual_gap_usec(const struct host_time *times, size_t count)
{
	if (count < LEAST_FOR_A_CADENCE)
		return 0;

	g_autoptr(GArray) gaps = g_array_new(false, false, sizeof(uint64_t));
	const uint64_t span = times[count - 1].usec - times[0].usec;
	uint64_t gap = 0;

	for (size_t i = 1; i < count; i++) {
		gap = times[i].usec - times[i - 1].usec;
		g_array_append_val(gaps, gap);
	}
	g_array_sort(gaps, compare_gaps);
	for (uint64_t i = 0, covered = 0; 2 * covered < span; i++, covered += gap)
		gap = g_array_index(gaps, uint64_t, i);

	/* A single burst says nothing about how often the host records. */
	return span < SHORTEST_SILENCE_USEC ? 0 : gap;
}

static int compare_cadences(const void *left, const void *right)
{
	const struct cadence *a = left, *b = right;

	return ORDER(a->last_usec, b->last_usec) ?: g_strcmp0(a->host, b->host);
}

static GArray *cadences_of(const struct fleet *fleet)
{
	g_autoptr(GArray) times = g_array_new(false, false, sizeof(struct host_time));
	GArray *cadences = g_array_new(false, false, sizeof(struct cadence));

	add_times(times, fleet->recordings);
	add_times(times, fleet->left_out);
	g_array_sort(times, compare_times);

	const struct host_time *all = (const void *)times->data;

	for (size_t start = 0, end = 0; start < times->len; start = end) {
		while (end < times->len && all[end].host == all[start].host)
			end++;

		const struct cadence cadence = { all[start].host, end - start, all[end - 1].usec,
						 usual_gap_usec(all + start, end - start) };

		g_array_append_val(cadences, cadence);
	}
	g_array_sort(cadences, compare_cadences);
	return cadences;
}

static uint64_t fleet_gap_usec(const GArray *cadences)
{
	g_autoptr(GArray) gaps = g_array_new(false, false, sizeof(uint64_t));

	for (size_t i = 0; i < cadences->len; i++)
		if (g_array_index(cadences, struct cadence, i).gap_usec > 0)
			g_array_append_val(gaps,
					   g_array_index(cadences, struct cadence, i).gap_usec);
	g_array_sort(gaps, compare_gaps);
	return gaps->len > 0 ? g_array_index(gaps, uint64_t, gaps->len / 2) : 0;
}

static uint64_t count_hosts(const GPtrArray *recordings)
{
	const char *last = NULL;
	uint64_t count = 0;

	for (size_t i = 0; i < recordings->len; i++) {
		const struct recording *recording = recordings->pdata[i];

		count += recording->host && recording->host != last;
		last = recording->host;
	}
	return count;
}

void silence_describe(const struct fleet *fleet, uint64_t as_of_usec, uint64_t limit_usec,
		      json_object *report)
{
	g_autoptr(GArray) cadences = cadences_of(fleet);
	const uint64_t common_gap_usec = fleet_gap_usec(cadences);

	encode_count(report, "hosts", count_hosts(fleet->recordings));
	json_object_object_add(report, "silence_known",
			       json_object_new_boolean(limit_usec > 0 || common_gap_usec > 0));

	json_object *silent = tree_add_array(report, "silent_hosts");

	for (size_t i = 0; i < cadences->len; i++) {
		const struct cadence *cadence = &g_array_index(cadences, struct cadence, i);
		const uint64_t gap_usec = cadence->gap_usec ?: common_gap_usec;
		const uint64_t quiet_usec = as_of_usec - MIN(as_of_usec, cadence->last_usec);
		const uint64_t allowed_usec =
			limit_usec ?: MAX(USUAL_GAPS_MISSED * gap_usec, SHORTEST_SILENCE_USEC);

		if ((limit_usec == 0 && gap_usec == 0) || quiet_usec <= allowed_usec)
			continue;

		json_object *object = tree_append_object(silent);

		encode_text(object, "host", cadence->host);
		encode_time(object, "last_seen", cadence->last_usec);
		encode_count(object, "silent_seconds", quiet_usec / G_USEC_PER_SEC);
		if (cadence->gap_usec > 0)
			encode_count(object, "usual_gap_seconds",
				     cadence->gap_usec / G_USEC_PER_SEC);
		encode_count(object, "recordings", cadence->recordings);
	}
}
