#include "perfdata/header.h"

#include <inttypes.h>

#include "base/number.h"
#include "perfdata/feature.h"

#define MAGIC_LITTLE "PERFILE2"
#define MAGIC_BIG "2ELIFREP"
#define MAGIC_VERSION_1 "PERFFILE"

bool header_has_magic(const uint8_t *bytes, size_t size)
{
	size = MIN(size, 8);
	return memcmp(bytes, MAGIC_LITTLE, size) == 0 || memcmp(bytes, MAGIC_BIG, size) == 0 ||
	       memcmp(bytes, MAGIC_VERSION_1, size) == 0;
}

/* A file is cut once, however many of its sections that took away. */
static void report_cut(struct perfdata *perfdata, const char *what, struct section section)
{
	const uint64_t size = perfdata->file.size;

	if (!perfdata->ends_early)
		problems_damage(&perfdata->problems, PV_DAMAGE_CUT, 0, size,
				"the file ends at byte %" PRIu64
				", but its %s should run to %" PRIu64,
				size, what, section.offset + section.size);
	perfdata->ends_early = true;
}

static bool holds(const struct perfdata *perfdata, struct section section)
{
	return extent_holds(&perfdata->file, section.offset, section.size);
}

static struct section next_section(struct cursor *cursor)
{
	const uint64_t offset = cursor_u64(cursor);

	return (struct section){ offset, cursor_u64(cursor) };
}

static int read_attr_entry(struct perfdata *perfdata, struct cursor entry, uint64_t offset)
{
	const struct cursor attr = cursor_slice(&entry, entry.left - SECTION_BYTES);
	const struct section section = next_section(&entry);
	g_autofree uint8_t *bytes = NULL;
	struct cursor ids = { 0 };

	if (holds(perfdata, section)) {
		const int r = perfdata_load(perfdata, section, &bytes, &ids);

		if (r < 0)
			return r;
	} else if (section.size > 0 && !perfdata->ends_early) {
		problems_damage(&perfdata->problems, PV_DAMAGE_HEADER, 0, offset,
				"the ids of event %u lie outside the file",
				perfdata->events.list->len);
	}
	return events_add(&perfdata->events, attr, ids);
}

static int read_attrs(struct perfdata *perfdata)
{
	const uint64_t entry_bytes = perfdata->attr_entry_bytes;
	g_autofree uint8_t *bytes = NULL;
	struct cursor table;
	int r;

	if (entry_bytes < PERF_ATTR_SIZE_VER0 + SECTION_BYTES ||
	    perfdata->attrs.size % entry_bytes != 0 ||
	    perfdata->attrs.offset < perfdata->header_bytes) {
		problems_damage(&perfdata->problems, PV_DAMAGE_HEADER, 0, 16,
				"the header describes %" PRIu64 " bytes of events at %#" PRIx64
				" in entries of %" PRIu64,
				perfdata->attrs.size, perfdata->attrs.offset, entry_bytes);
		return 0;
	}
	if (!holds(perfdata, perfdata->attrs)) {
		report_cut(perfdata, "event table", perfdata->attrs);
		return 0;
	}

	r = perfdata_load(perfdata, perfdata->attrs, &bytes, &table);
	for (uint64_t at = 0; r == 0 && at < perfdata->attrs.size; at += entry_bytes)
		r = read_attr_entry(perfdata, cursor_slice(&table, entry_bytes),
				    perfdata->attrs.offset + at);
	return r;
}

unsigned header_feature_byte(const struct perfdata *perfdata, unsigned feature)
{
	const unsigned last_byte_of_word = perfdata->narrow_feature_words ? 3 : 7;

	return (feature / 8) ^ (perfdata->big_endian ? last_byte_of_word : 0);
}

/* The bitmap is an array of the writer's unsigned long, whose width the file does not state. */
static void read_feature_bitmap(struct perfdata *perfdata, const uint8_t *bitmap)
{
	perfdata->narrow_feature_words = perfdata->big_endian &&
					 !(bitmap[7] & (1 << FEATURE_HOSTNAME)) &&
					 (bitmap[3] & (1 << FEATURE_HOSTNAME));
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++)
		perfdata->claims_feature[bit] =
			(bitmap[header_feature_byte(perfdata, bit)] >> (bit % 8)) & 1;
}

static int read_feature_table(struct perfdata *perfdata)
{
	struct section section = { perfdata->data.offset + perfdata->data.size, 0 };
	g_autofree uint8_t *bytes = NULL;
	struct cursor table;
	int r;

	for (unsigned bit = 0; bit < FEATURE_BITS; bit++)
		section.size += perfdata->has_feature[bit] ? SECTION_BYTES : 0;
	if (!holds(perfdata, section)) {
		report_cut(perfdata, "feature table", section);
		memset(perfdata->has_feature, 0, sizeof(perfdata->has_feature));
		return 0;
	}

	r = perfdata_load(perfdata, section, &bytes, &table);
	for (unsigned bit = 0; r == 0 && bit < FEATURE_BITS; bit++)
		if (perfdata->has_feature[bit])
			perfdata->features[bit] = next_section(&table);
	return r;
}

/* Whether the file ends in or just before a section, and holds no section that lies beyond it. */
static bool ends_in_a_feature(const struct perfdata *perfdata)
{
	uint64_t held_end = 0;
	uint64_t first_absent = UINT64_MAX;

	for (unsigned bit = 0; bit < FEATURE_BITS; bit++) {
		const struct section section = perfdata->features[bit];

		if (!perfdata->has_feature[bit])
			continue;
		if (holds(perfdata, section))
			held_end = MAX(held_end, section.offset + section.size);
		else
			first_absent = MIN(first_absent, section.offset);
	}
	return held_end <= first_absent && first_absent <= perfdata->file.size;
}

/*
 * perf writes sections by rising number, so a cut cannot take one and spare a later one. simpleperf
 * has an order of its own.
 */
static void drop_absent_features(struct perfdata *perfdata)
{
	const bool cut = ends_in_a_feature(perfdata);
	bool later_one_present = false;

	for (unsigned bit = FEATURE_BITS; bit-- > 0;) {
		const struct section section = perfdata->features[bit];

		if (!perfdata->has_feature[bit])
			continue;
		if (holds(perfdata, section)) {
			later_one_present |= section.size > 0;
			continue;
		}
		if (later_one_present && !cut)
			problems_damage(&perfdata->problems, PV_DAMAGE_SECTION, 0,
					perfdata->data.offset + perfdata->data.size,
					"feature section %u lies outside the file", bit);
		else
			report_cut(perfdata, "feature sections", section);
		perfdata->has_feature[bit] = false;
	}
}

static int read_features(struct perfdata *perfdata)
{
	int r;

	memcpy(perfdata->has_feature, perfdata->claims_feature, sizeof(perfdata->has_feature));
	r = read_feature_table(perfdata);
	if (r == 0)
		drop_absent_features(perfdata);
	return r;
}

static int parse_features(struct perfdata *perfdata)
{
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++) {
		g_autofree uint8_t *bytes = NULL;
		struct cursor body = { 0 };

		/* Even a section that was cut off tells which recorder wrote the file. */
		if (!perfdata->claims_feature[bit])
			continue;
		if (perfdata->has_feature[bit] && feature_has_parser(bit)) {
			const int r =
				perfdata_load(perfdata, perfdata->features[bit], &bytes, &body);

			if (r < 0)
				return r;
		}
		feature_parse(perfdata, bit, body, perfdata->features[bit].offset);
	}
	return 0;
}

/* Returns whether the feature table can be expected after the data. */
static bool locate_data(struct perfdata *perfdata, struct section claimed)
{
	const uint64_t offset = MIN(claimed.offset, perfdata->file.size);

	if (claimed.offset < perfdata->header_bytes) {
		problems_damage(&perfdata->problems, PV_DAMAGE_HEADER, 0, 40,
				"the records are said to start at %#" PRIx64 ", inside the header",
				claimed.offset);
		return false;
	}
	if (claimed.size > 0 && holds(perfdata, claimed)) {
		perfdata->data = claimed;
		return true;
	}

	perfdata->data = (struct section){ offset, perfdata->file.size - offset };
	if (claimed.size > 0) {
		report_cut(perfdata, "records", claimed);
		perfdata->problems.records_hidden = true;
	} else {
		/* The bitmap is already filled in, but no table stands behind it. */
		problems_damage(&perfdata->problems, PV_DAMAGE_UNFINISHED, 0, 48,
				"the header says that there are no records, yet %s bytes follow it",
				number_format(perfdata->data.size).text);
		perfdata->ends_early = true;
	}
	return false;
}

static int read_file_header(struct perfdata *perfdata, struct cursor header)
{
	struct section data;
	int r = 0;

	perfdata->attr_entry_bytes = cursor_u64(&header);
	perfdata->attrs = next_section(&header);
	data = next_section(&header);
	perfdata->claimed_data_bytes = data.size;
	cursor_skip(&header, SECTION_BYTES);
	if (perfdata->header_bytes == FILE_HEADER_BYTES)
		read_feature_bitmap(perfdata, header.at);
	if (locate_data(perfdata, data))
		r = read_features(perfdata);
	if (r == 0)
		r = read_attrs(perfdata);
	if (r < 0)
		return r;

	/* A file may have no events by design. The stream objects if a record needs one. */
	if (perfdata->events.list->len == 0 &&
	    (perfdata->attrs.size > 0 || perfdata->problems.damage[PV_DAMAGE_HEADER].count)) {
		perfdata->data.size = 0;
		perfdata->problems.records_hidden = true;
	}
	return parse_features(perfdata);
}

int header_read(struct perfdata *perfdata)
{
	uint8_t bytes[FILE_HEADER_BYTES] = { 0 };
	const size_t size = MIN(sizeof(bytes), perfdata->file.size);
	const int r = extent_read(&perfdata->file, 0, size, bytes);

	if (r < 0)
		return perfdata_read_failed(perfdata, r);

	/* Version 1 has one magic for both orders; a header's size is small in the right one. */
	perfdata->big_endian = memcmp(bytes, MAGIC_BIG, 8) == 0 ||
			       (memcmp(bytes, MAGIC_VERSION_1, 8) == 0 && bytes[8] == 0);
	perfdata->header_bytes = size < PIPE_HEADER_BYTES
					 ? PIPE_HEADER_BYTES
					 : load_u64(bytes + 8, perfdata->big_endian);

	if (perfdata->header_bytes != PIPE_HEADER_BYTES &&
	    perfdata->header_bytes != OLD_FILE_HEADER_BYTES &&
	    perfdata->header_bytes != FILE_HEADER_BYTES) {
		problems_damage(&perfdata->problems, PV_DAMAGE_HEADER, 0, 8,
				"the header gives its own size as %" PRIu64
				" bytes, not 16, 72 or 104",
				perfdata->header_bytes);
	} else if (size < perfdata->header_bytes || size == PIPE_HEADER_BYTES) {
		if (!perfdata->ends_early)
			problems_damage(&perfdata->problems, PV_DAMAGE_CUT, 0, size, "%s",
					size ? "the file ends before its first event"
					     : "the file is empty");
		perfdata->ends_early = true;
	} else if (perfdata->header_bytes == PIPE_HEADER_BYTES) {
		perfdata->pipe_mode = true;
		perfdata->data = (struct section){ PIPE_HEADER_BYTES,
						   perfdata->file.size - PIPE_HEADER_BYTES };
		return 0;
	} else {
		return read_file_header(perfdata, (struct cursor){ bytes + 16, size - 16,
								   perfdata->big_endian, false });
	}
	perfdata->problems.records_hidden = true;
	return 0;
}
