#include "perfdata/feature.h"

static struct cursor next_string(struct cursor *body)
{
	return cursor_slice(body, cursor_u32(body));
}

/* NULL for an empty string, which says no more than an absent feature. */
static const char *keep_string(struct perfdata *perfdata, struct cursor *body)
{
	const struct cursor string = next_string(body);

	return cursor_text_length(&string) ? perfdata_keep_text(perfdata, &string) : NULL;
}

static const char *keep_joined(struct perfdata *perfdata, const char *first, const char *second)
{
	g_autofree char *joined = g_strconcat(first, second, NULL);

	return g_string_chunk_insert(perfdata->texts, joined);
}

bool feature_add_build_id(struct perfdata *perfdata, uint16_t misc, struct cursor entry)
{
	static const char cut_kernel_name[] = "nel.kallsyms]";
	const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct listed_build_id listed = { .kernel_mode = mode == PERF_RECORD_MISC_KERNEL };
	/* Entries from before 2010 have no pid, which shows only in the kernel's name. */
	const bool has_pid = entry.left < 28 + sizeof(cut_kernel_name) ||
			     memcmp(entry.at + 28, cut_kernel_name, sizeof(cut_kernel_name)) != 0;
	const uint8_t *id;

	cursor_skip(&entry, has_pid ? 4 : 0);
	id = cursor_take(&entry, 24, 1);
	if (!id || entry.left == 0)
		return false;
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return true;

	listed.id = misc & MISC_BUILD_ID_SIZE ? build_id_from_bytes(id, id[BUILD_ID_MAX_BYTES])
					      : build_id_from_padded(id);
	listed.path = perfdata_keep_text(perfdata, &entry);
	g_array_append_val(perfdata->build_ids, listed);
	return true;
}

static void parse_build_ids(struct perfdata *perfdata, struct cursor body, uint64_t offset)
{
	const size_t table_size = body.left;

	while (body.left > 0) {
		const uint64_t entry_offset = offset + (table_size - body.left);
		uint16_t misc;
		uint16_t size;

		cursor_skip(&body, 4);
		misc = cursor_u16(&body);
		size = cursor_u16(&body);
		if (size < RECORD_HEADER_BYTES ||
		    !feature_add_build_id(
			    perfdata, misc,
			    cursor_slice(&body, size - (size_t)RECORD_HEADER_BYTES))) {
			problems_damage(
				&perfdata->problems, PV_DAMAGE_BUILD_ID_TABLE, 0, entry_offset,
				"an entry of the build-id table has the impossible size %u", size);
			return;
		}
	}
}

static void parse_command_line(struct perfdata *perfdata, struct cursor *body)
{
	g_autoptr(GString) line = g_string_new(NULL);
	struct cursor peek = *body;
	const uint32_t first_word = cursor_u32(&peek);
	/* hiperf writes one string, not a list. No list has as many words as bytes. */
	const bool one_string = first_word > 0 && first_word == peek.left;

	for (uint32_t left = one_string ? 1 : cursor_u32(body); left > 0 && !body->overrun;
	     left--) {
		const struct cursor word = next_string(body);

		if (line->len > 0)
			g_string_append_c(line, ' ');
		g_string_append_len(line, (const char *)word.at, (gssize)cursor_text_length(&word));
	}
	perfdata->command_line = g_string_chunk_insert(perfdata->texts, line->str);
}

static void parse_event_names(struct perfdata *perfdata, struct cursor *body)
{
	const uint32_t count = cursor_u32(body);
	const uint32_t attr_bytes = cursor_u32(body);

	for (uint32_t i = 0; i < count && !body->overrun; i++) {
		struct event *event = events_at(&perfdata->events, i);
		uint32_t id_count;
		const char *name;

		cursor_skip(body, attr_bytes);
		id_count = cursor_u32(body);
		name = keep_string(perfdata, body);
		cursor_take(body, id_count, 8);
		if (event && name)
			event->view.name = name;
	}
}

static void parse_pmu_names(struct perfdata *perfdata, struct cursor *body)
{
	for (uint32_t left = cursor_u32(body); left > 0 && !body->overrun; left--) {
		const uint32_t type = cursor_u32(body);

		g_hash_table_insert(perfdata->pmu_names, GUINT_TO_POINTER(type),
				    (void *)keep_string(perfdata, body));
	}
}

/* Branch counters asked for by one member of a group are in the samples of all. */
static void parse_groups(struct perfdata *perfdata, struct cursor *body)
{
	uint64_t previous_end = 0;

	for (uint32_t left = cursor_u32(body); left > 0 && !body->overrun; left--) {
		uint64_t leader;
		uint64_t end;
		bool counters = false;

		next_string(body);
		leader = cursor_u32(body);
		end = leader + cursor_u32(body);
		end = MIN(end, perfdata->events.list->len);
		if (leader < previous_end)
			continue;

		for (uint64_t i = leader; i < end; i++)
			counters |= events_at(&perfdata->events, i)->branch_counters;
		for (uint64_t i = leader; i < end; i++)
			events_at(&perfdata->events, i)->branch_counters = counters;
		previous_end = end;
	}
}

static void parse_simpleperf_facts(struct perfdata *perfdata, struct cursor *body)
{
	while (body->left > 0) {
		const char *key = perfdata_keep_text(perfdata, body);
		const char *value;

		cursor_skip(body, strlen(key) + 1);
		value = perfdata_keep_text(perfdata, body);
		cursor_skip(body, strlen(value) + 1);

		if (strcmp(key, "simpleperf_version") == 0)
			perfdata->recorder = keep_joined(perfdata, "simpleperf ", value);
		else if (strcmp(key, "timestamp") == 0)
			perfdata->recorded_at_usec =
				g_ascii_strtoull(value, NULL, 10) * G_USEC_PER_SEC;
	}
}

static void parse_version(struct perfdata *perfdata, struct cursor *body)
{
	const char *version = keep_string(perfdata, body);

	if (version)
		perfdata->recorder = keep_joined(perfdata, "perf ", version);
}

static void parse_cpu_count(struct perfdata *perfdata, struct cursor *body)
{
	perfdata->cpu_count = body->left >= 4 ? cursor_u32(body) : 0;
}

static void parse_clock(struct perfdata *perfdata, struct cursor *body)
{
	cursor_skip(body, 8);
	perfdata->recorded_at_usec = cursor_u64(body) / 1000;
}

static void (*const parsers[FEATURE_BITS])(struct perfdata *, struct cursor *) = {
	[FEATURE_VERSION] = parse_version,
	[FEATURE_NRCPUS] = parse_cpu_count,
	[FEATURE_CMDLINE] = parse_command_line,
	[FEATURE_EVENT_DESC] = parse_event_names,
	[FEATURE_PMU_MAPPINGS] = parse_pmu_names,
	[FEATURE_GROUP_DESC] = parse_groups,
	[FEATURE_CLOCK_DATA] = parse_clock,
	[FEATURE_SIMPLEPERF_META_INFO] = parse_simpleperf_facts,
};

static const char **string_feature(struct perfdata *perfdata, uint64_t feature)
{
	const char **const strings[] = {
		[FEATURE_HOSTNAME] = &perfdata->host,
		[FEATURE_OSRELEASE] = &perfdata->kernel,
		[FEATURE_ARCH] = &perfdata->arch,
		[FEATURE_CPUDESC] = &perfdata->cpu_description,
		[FEATURE_CPUID] = &perfdata->cpu_id,
	};

	return feature < G_N_ELEMENTS(strings) ? strings[feature] : NULL;
}

bool feature_has_parser(uint64_t feature)
{
	return (feature >= FEATURE_BUILD_ID && feature <= FEATURE_CPUID) ||
	       (feature < FEATURE_BITS && parsers[feature]);
}

void feature_parse(struct perfdata *perfdata, uint64_t feature, struct cursor body, uint64_t offset)
{
	const char **string = string_feature(perfdata, feature);

	if (feature >= FEATURE_BITS)
		return;

	if (feature == FEATURE_SIMPLEPERF_META_INFO) {
		perfdata->android = true;
		perfdata->recorder = "simpleperf";
	} else if (feature >= FEATURE_FIRST_HIPERF) {
		perfdata->android = true;
		perfdata->recorder = "hiperf";
	}
	/* perf leaves a body empty when it could not learn the fact. */
	if (body.left == 0)
		return;

	if (feature == FEATURE_BUILD_ID)
		parse_build_ids(perfdata, body, offset);
	else if (string)
		*string = keep_string(perfdata, &body);
	else if (parsers[feature])
		parsers[feature](perfdata, &body);

	if (body.overrun)
		problems_damage(&perfdata->problems, PV_DAMAGE_SECTION, 0, offset,
				"feature section %u is shorter than its contents claim",
				(unsigned)feature);
}
