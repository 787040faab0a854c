#include "result/shortlist.h"

#include <string.h>

#include "base/each.h"
#include "base/search.h"

#define OVERFLOW_CAUSE "more"
/* Under half of what an answer may hold, which leaves room for JSON's keys and escapes. */
#define MAX_TEXT_BYTES ((size_t)4 << 20)

/* The findings of one check, about one workload or about all that have no group of their own. */
struct finding_group {
	const char *workload;
	GPtrArray *unsuppressed; /* worst first */
	GPtrArray *suppressed;
};

static void destroy_group(void *data)
{
	struct finding_group *group = data;

	g_ptr_array_unref(group->unsuppressed);
	g_ptr_array_unref(group->suppressed);
	g_free(group);
}

static bool has_overflow_cause(const struct finding *finding)
{
	return g_str_equal(finding->cause, OVERFLOW_CAUSE);
}

/* A plug-in may use the overflow's cause. Two findings must not share it, so that one goes last. */
static int compare_worst_first(const void *left, const void *right)
{
	const struct finding *a = *(const struct finding *const *)left;
	const struct finding *b = *(const struct finding *const *)right;

	if (has_overflow_cause(a) != has_overflow_cause(b))
		return has_overflow_cause(a) ? 1 : -1;
	return COMPARE(b->severity, a->severity) ?: COMPARE(b->count, a->count);
}

static size_t length_of(const char *text)
{
	return text ? strlen(text) : 0;
}

static size_t text_bytes(const struct finding *finding)
{
	size_t bytes = length_of(finding->message) + length_of(finding->remedy) +
		       length_of(finding->image) + length_of(finding->workload);

	for (size_t i = 0; i < finding->example_count; i++)
		bytes += length_of(finding->examples[i].image) +
			 length_of(finding->examples[i].symbol) +
			 length_of(finding->examples[i].detail);
	return bytes;
}

static bool keeps_suppressed(const struct finding_group *group, size_t limit)
{
	return group->unsuppressed->len + group->suppressed->len <= limit;
}

static bool fits(const GPtrArray *groups, size_t limit)
{
	size_t count = 0;
	size_t bytes = 0;

	FOR_EACH_POINTER (const struct finding_group, group, groups) {
		count += MIN(group->unsuppressed->len, limit + 1);
		for (size_t j = 0; j < MIN(group->unsuppressed->len, limit); j++)
			bytes += text_bytes(group->unsuppressed->pdata[j]);
		for (size_t j = 0; keeps_suppressed(group, limit) && j < group->suppressed->len;
		     j++, count++)
			bytes += text_bytes(group->suppressed->pdata[j]);
	}
	return count <= RESULT_MAX_FINDINGS && bytes <= MAX_TEXT_BYTES;
}

static void count_overflow(struct result *result, const struct finding_group *group, size_t limit,
			   GHashTable *dropped)
{
	const GPtrArray *unsuppressed = group->unsuppressed;
	const struct finding *first = unsuppressed->pdata[0];
	struct finding *overflow = result_add_finding(result);

	overflow->cause = g_strdup(OVERFLOW_CAUSE);
	overflow->message =
		g_strdup("this check has more findings like those shown, which are only counted");
	overflow->remedy =
		g_strdup("Fix or suppress the findings that are shown, and the next ones appear.");
	overflow->check = g_strdup(first->check);
	overflow->workload = g_strdup(group->workload);
	overflow->of_workload = first->of_workload && !first->workload;
	overflow->total = overflow->count = unsuppressed->len - limit;
	for (size_t i = limit; i < unsuppressed->len; i++) {
		const struct finding *finding = unsuppressed->pdata[i];

		overflow->severity = MAX(overflow->severity, finding->severity);
		g_hash_table_add(dropped, unsuppressed->pdata[i]);
	}
}

static void drop_findings(struct result *result, GHashTable *dropped)
{
	GPtrArray *findings = result->findings;
	unsigned kept = 0;

	for (size_t i = 0; i < findings->len; i++) {
		void *finding = findings->pdata[i];

		if (g_hash_table_contains(dropped, finding))
			continue;
		findings->pdata[i] = findings->pdata[kept];
		findings->pdata[kept++] = finding;
	}
	g_ptr_array_remove_range(findings, kept, findings->len - kept);
}

struct shortlisting {
	const struct result *result;
	finding_test *is_suppressed;
	const void *context;
	GHashTable *ranks; /* by workload, from 1 for the busiest that has a finding */
};

static GHashTable *rank_workloads(const GPtrArray *findings)
{
	GHashTable *ranks = g_hash_table_new(g_str_hash, g_str_equal);

	FOR_EACH_POINTER (const struct finding, finding, findings)
		if (finding->workload && !g_hash_table_contains(ranks, finding->workload))
			g_hash_table_insert(ranks, finding->workload,
					    GUINT_TO_POINTER(g_hash_table_size(ranks) + 1));
	return ranks;
}

static unsigned rank_of(const struct shortlisting *shortlisting, const char *workload)
{
	return workload ? GPOINTER_TO_UINT(g_hash_table_lookup(shortlisting->ranks, workload)) : 0;
}

/* The `apart` busiest workloads get groups of their own. */
static GPtrArray *make_groups(const struct shortlisting *shortlisting, unsigned apart)
{
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GPtrArray *groups = g_ptr_array_new_with_free_func(destroy_group);
	const GPtrArray *findings = shortlisting->result->findings;

	FOR_EACH_POINTER (struct finding, finding, findings) {
		const char *workload = rank_of(shortlisting, finding->workload) <= apart
					       ? finding->workload
					       : NULL;
		g_autofree char *key = g_strconcat(finding->check, " ", workload, NULL);
		struct finding_group *group = g_hash_table_lookup(by_key, key);

		if (!group) {
			group = g_new(struct finding_group, 1);
			*group = (struct finding_group){ workload, g_ptr_array_new(),
							 g_ptr_array_new() };
			g_ptr_array_add(groups, group);
			g_hash_table_insert(by_key, g_steal_pointer(&key), group);
		}
		g_ptr_array_add(shortlisting->is_suppressed(shortlisting->context,
							    shortlisting->result, finding)
					? group->suppressed
					: group->unsuppressed,
				finding);
	}
	FOR_EACH_POINTER (struct finding_group, group, groups)
		g_ptr_array_sort(group->unsuppressed, compare_worst_first);
	return groups;
}

void result_shortlist(struct result *result, finding_test *is_suppressed, const void *context)
{
	g_autoptr(GHashTable) ranks = rank_workloads(result->findings);
	const struct shortlisting shortlisting = { result, is_suppressed, context, ranks };
	unsigned apart = g_hash_table_size(ranks);
	g_autoptr(GPtrArray) groups = make_groups(&shortlisting, apart);
	g_autoptr(GHashTable) dropped = g_hash_table_new(NULL, NULL);
	size_t limit = SHORTLIST_FINDINGS_PER_CHECK;

	while (apart > 0 && !fits(groups, 1)) {
		g_ptr_array_unref(groups);
		groups = make_groups(&shortlisting, apart /= 2);
	}
	/* Without its findings, a workload would look clean. */
	for (unsigned i = result->workloads->len; i-- > 0;)
		if (rank_of(&shortlisting,
			    ((struct result_workload *)result->workloads->pdata[i])->name) > apart)
			g_ptr_array_remove_index(result->workloads, i);
	while (limit > 1 && !fits(groups, limit))
		limit--;

	FOR_EACH_POINTER (const struct finding_group, group, groups) {
		for (size_t j = 0; !keeps_suppressed(group, limit) && j < group->suppressed->len;
		     j++, result->suppressed++)
			g_hash_table_add(dropped, group->suppressed->pdata[j]);
		if (group->unsuppressed->len > limit)
			count_overflow(result, group, limit, dropped);
	}
	drop_findings(result, dropped);
}
