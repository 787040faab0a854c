#include "result/shortlist.h"

#include <string.h>

#define OVERFLOW_CAUSE "more"
/* Under half of what an answer may hold, which leaves room for JSON's keys and escapes. */
#define MAX_TEXT_BYTES ((size_t)1536 * 1024)

/* The findings of one check. */
struct finding_group {
	GPtrArray *standing; /* worst first */
	GPtrArray *suppressed;
};

static void group_free(void *data)
{
	struct finding_group *group = data;

	g_ptr_array_unref(group->standing);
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
	if (a->severity != b->severity)
		return a->severity > b->severity ? -1 : 1;
	return (a->count < b->count) - (a->count > b->count);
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
	return group->standing->len + group->suppressed->len <= limit;
}

static bool fits(const GPtrArray *groups, size_t limit)
{
	size_t count = 0;
	size_t bytes = 0;

	for (size_t i = 0; i < groups->len; i++) {
		const struct finding_group *group = groups->pdata[i];

		count += MIN(group->standing->len, limit + 1);
		for (size_t j = 0; j < MIN(group->standing->len, limit); j++)
			bytes += text_bytes(group->standing->pdata[j]);
		for (size_t j = 0; keeps_suppressed(group, limit) && j < group->suppressed->len;
		     j++, count++)
			bytes += text_bytes(group->suppressed->pdata[j]);
	}
	return count <= RESULT_MAX_FINDINGS && bytes <= MAX_TEXT_BYTES;
}

static void count_overflow(struct result *result, const GPtrArray *standing, size_t limit,
			   GHashTable *dropped)
{
	struct finding *overflow = result_add_finding(result);

	overflow->cause = g_strdup(OVERFLOW_CAUSE);
	overflow->message =
		g_strdup("this check has more findings like those shown, which are only counted");
	overflow->remedy =
		g_strdup("Fix or suppress the findings that are shown, and the next ones appear.");
	overflow->check = g_strdup(((const struct finding *)standing->pdata[0])->check);
	overflow->total = overflow->count = standing->len - limit;
	for (size_t i = limit; i < standing->len; i++) {
		const struct finding *finding = standing->pdata[i];

		overflow->severity = MAX(overflow->severity, finding->severity);
		g_hash_table_add(dropped, standing->pdata[i]);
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

static struct finding_group *group_of(GPtrArray *groups, GHashTable *by_check, char *check)
{
	struct finding_group *group = g_hash_table_lookup(by_check, check);

	if (!group) {
		group = g_new(struct finding_group, 1);
		*group = (struct finding_group){ g_ptr_array_new(), g_ptr_array_new() };
		g_ptr_array_add(groups, group);
		g_hash_table_insert(by_check, check, group);
	}
	return group;
}

void result_shortlist(struct result *result,
		      bool (*is_suppressed)(const void *context, const struct result *result,
					    const struct finding *finding),
		      const void *context)
{
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
	g_autoptr(GHashTable) by_check = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) dropped = g_hash_table_new(NULL, NULL);
	size_t limit = SHORTLIST_FINDINGS_PER_CHECK;

	for (size_t i = 0; i < result->findings->len; i++) {
		struct finding *finding = result->findings->pdata[i];
		const struct finding_group *group = group_of(groups, by_check, finding->check);

		g_ptr_array_add(is_suppressed(context, result, finding) ? group->suppressed
									: group->standing,
				finding);
	}
	for (size_t i = 0; i < groups->len; i++)
		g_ptr_array_sort(((struct finding_group *)groups->pdata[i])->standing,
				 compare_worst_first);
	while (limit > 1 && !fits(groups, limit))
		limit--;

	for (size_t i = 0; i < groups->len; i++) {
		const struct finding_group *group = groups->pdata[i];

		for (size_t j = 0; !keeps_suppressed(group, limit) && j < group->suppressed->len;
		     j++, result->suppressed++)
			g_hash_table_add(dropped, group->suppressed->pdata[j]);
		if (group->standing->len > limit)
			count_overflow(result, group->standing, limit, dropped);
	}
	drop_findings(result, dropped);
}
