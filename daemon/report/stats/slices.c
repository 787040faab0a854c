#include "report/stats/slices.h"

#include "base/search.h"

/* No drop in fewer recordings could be significant. */
#define LEAST_MEMBERS 8

enum facet_kind {
	FACET_NONE,
	FACET_LABEL,
	FACET_WORKLOAD,
	FACET_HOST,
	FACET_ORIGIN,
	FACET_IMAGE,
};

static void destroy_slice(void *data)
{
	struct slice *slice = data;

	g_array_unref(slice->members);
	g_free(slice);
}

struct slices *slices_new(const struct timeline *timeline, const struct pairs *facets)
{
	struct slices *slices = g_new(struct slices, 1);

	*slices = (struct slices){
		.timeline = timeline,
		.facets = facets,
		.observations = g_array_new(false, false, sizeof(struct observation)),
		.all = g_ptr_array_new_with_free_func(destroy_slice),
	};
	return slices;
}

void slices_free(struct slices *slices)
{
	if (!slices)
		return;

	g_array_unref(slices->observations);
	g_ptr_array_unref(slices->all);
	g_free(slices);
}

void slices_observe(struct slices *slices, struct observation observation)
{
	observation.step = (uint8_t)timeline_step(slices->timeline, observation.usec);
	g_array_append_val(slices->observations, observation);
}

static struct slice *add_slice(struct slices *slices, const struct pair *facet, uint32_t size)
{
	struct slice *slice = g_new0(struct slice, 1);

	slice->facet = facet;
	slice->members = g_array_sized_new(false, false, sizeof(uint32_t), size);
	g_ptr_array_add(slices->all, slice);
	return slice;
}

static void add_member(struct slice *slice, const struct observation *observation, uint32_t index)
{
	if (!slice)
		return;
	g_array_append_val(slice->members, index);
	mean_add(&slice->series.steps[observation->step], observation_mean(observation));
}

void slices_cut(struct slices *slices)
{
	const struct observation *all = (const void *)slices->observations->data;
	const uint32_t count = slices->observations->len;
	g_autofree uint32_t *sizes = g_new0(uint32_t, pairs_count(slices->facets) + 1);
	/* NULL for a facet that too few have. */
	g_autofree struct slice **by_facet =
		g_new0(struct slice *, pairs_count(slices->facets) + 1);
	struct slice *whole = add_slice(slices, NULL, count);

	for (uint32_t i = 0; i < count; i++)
		for (size_t j = 0; j < all[i].facets->count; j++)
			sizes[all[i].facets->items[j]]++;
	for (uint32_t facet = 0; facet < pairs_count(slices->facets); facet++)
		if (sizes[facet] >= LEAST_MEMBERS)
			by_facet[facet] =
				add_slice(slices, pairs_at(slices->facets, facet), sizes[facet]);
	for (uint32_t i = 0; i < count; i++) {
		add_member(whole, &all[i], i);
		for (size_t j = 0; j < all[i].facets->count; j++)
			add_member(by_facet[all[i].facets->items[j]], &all[i], i);
	}
}

size_t members_host_end(const struct slices *slices, const GArray *members, size_t start)
{
	const char *host = member_at(slices, members, start)->host;
	size_t end = start;

	while (end < members->len && member_at(slices, members, end)->host == host)
		end++;
	return end;
}

GArray *members_without(const GArray *members, const bool *left_out)
{
	GArray *rest = g_array_sized_new(false, false, sizeof(uint32_t), members->len);
	uint32_t count = 0;

	g_array_set_size(rest, members->len);
	for (size_t i = 0; i < members->len; i++)
		if (!left_out[member_index(members, i)])
			g_array_index(rest, uint32_t, count++) = member_index(members, i);
	return g_array_set_size(rest, count);
}

struct mean_series members_series(const struct slices *slices, const GArray *members)
{
	struct mean_series series = { 0 };

	FOR_EACH_MEMBER (observation, slices, members)
		mean_add(&series.steps[observation->step], observation_mean(observation));
	return series;
}

static enum facet_kind kind_of(const struct pair *facet)
{
	if (!facet)
		return FACET_NONE;
	for (enum origin_field field = 0; field < ORIGIN_FIELD_COUNT; field++)
		if (g_str_equal(facet->name, origin_key(field)))
			return field == ORIGIN_HOST ? FACET_HOST : FACET_ORIGIN;
	if (g_str_equal(facet->name, "workload"))
		return FACET_WORKLOAD;
	return g_str_equal(facet->name, "image") ? FACET_IMAGE : FACET_LABEL;
}

int facet_compare_preference(const struct pair *a, const struct pair *b)
{
	return COMPARE(kind_of(a), kind_of(b)) ?: a && b ? pair_compare(a, b) : 0;
}

bool facet_is_host(const struct pair *facet)
{
	return kind_of(facet) == FACET_HOST;
}

bool facet_names_owner(const struct pair *facet)
{
	return kind_of(facet) == FACET_LABEL || kind_of(facet) == FACET_WORKLOAD;
}
