#include "repair/sections.h"

#include <inttypes.h>

#include "base/each.h"
#include "base/number.h"
#include "base/search.h"
#include "perfdata/header.h"

#define DIRECTORY_VERSION 1
#define EMPTY_STRING_BYTES 64

/* The tail is what follows the feature table. It moves as a whole, gaps and all. */
struct layout {
	struct perfdata *perfdata;
	struct writer *writer;
	const GArray *moved_traces;
	uint64_t table_offset; /* in the output */
	uint64_t old_tail_start;
	uint64_t old_tail_end;
	uint64_t new_tail_start;
};

/* Whether it is lost, the records themselves say what it said, and perf needs to be told. */
static bool is_rebuilt(const struct layout *layout, unsigned feature)
{
	const struct perfdata *perfdata = layout->perfdata;

	if (perfdata->has_feature[feature] || !perfdata->ends_early ||
	    perfdata->header_bytes != FILE_HEADER_BYTES)
		return false;

	switch (feature) {
	case FEATURE_HOSTNAME:
		/* perf needs this bit to tell the word size of a foreign bitmap. */
		return perfdata->big_endian;
	case FEATURE_BRANCH_STACK:
	case FEATURE_SIMPLEPERF_META_INFO:
		/* Empty, they still say that it has stacks, or is in simpleperf's dialect. */
		return perfdata->claims_feature[feature];
	case FEATURE_AUXTRACE:
		return layout->moved_traces->len > 0;
	case FEATURE_DIR_FORMAT:
		return perfdata->files->part_count > 0;
	default:
		return false;
	}
}

static void plan(struct layout *layout)
{
	const struct perfdata *perfdata = layout->perfdata;
	uint64_t last_kept_byte = 0;

	layout->table_offset = layout->new_tail_start = layout->writer->size;
	layout->old_tail_start = perfdata->data.offset + perfdata->data.size;
	for (unsigned i = 0; i < FEATURE_BITS; i++) {
		const struct section section = perfdata->features[i];

		layout->old_tail_start += perfdata->claims_feature[i] ? SECTION_BYTES : 0;
		layout->new_tail_start +=
			perfdata->has_feature[i] || is_rebuilt(layout, i) ? SECTION_BYTES : 0;
		if (perfdata->has_feature[i])
			last_kept_byte = MAX(last_kept_byte, section.offset + section.size);
	}
	last_kept_byte = MAX(last_kept_byte, perfdata->attrs.offset + perfdata->attrs.size);
	layout->old_tail_end = perfdata->ends_early ? last_kept_byte : perfdata->file.size;
}

/* Where a section of the input lies in the output. */
static int relocate(const struct layout *layout, struct section section, uint64_t *ret_offset)
{
	struct perfdata *perfdata = layout->perfdata;

	if (section.offset >= layout->old_tail_start && section.offset <= layout->old_tail_end &&
	    section.size <= layout->old_tail_end - section.offset)
		*ret_offset = section.offset - layout->old_tail_start + layout->new_tail_start;
	else if (section.offset <= perfdata->data.offset &&
		 section.size <= perfdata->data.offset - section.offset)
		*ret_offset = section.offset;
	else if (section.size == 0)
		*ret_offset = layout->new_tail_start;
	else {
		problems_fail(&perfdata->problems, -EBADMSG,
			      "cannot repair it: the header section at %#" PRIx64
			      " overlaps the records or is cut off",
			      section.offset);
		return -EBADMSG;
	}
	return 0;
}

/* For an offset and size that the input has at `old_place` and the output at `new_place`. */
static int repoint(const struct layout *layout, uint64_t old_place, uint64_t new_place)
{
	g_autofree uint8_t *bytes = NULL;
	struct section section;
	struct cursor pair;
	uint64_t offset;
	int r = perfdata_load(layout->perfdata, (struct section){ old_place, SECTION_BYTES },
			      &bytes, &pair);

	if (r < 0)
		return r;

	section.offset = cursor_u64(&pair);
	section.size = cursor_u64(&pair);
	r = relocate(layout, section, &offset);
	if (r == 0 && offset != section.offset)
		writer_patch_u64(layout->writer, new_place, offset);
	return r;
}

/* perf inject puts the events after the features when it makes a file of a pipe. */
static int repoint_events(const struct layout *layout)
{
	const struct perfdata *perfdata = layout->perfdata;
	uint64_t offset = 0;
	int r = relocate(layout, perfdata->attrs, &offset);

	r = r ?: repoint(layout, HEADER_ATTRS, HEADER_ATTRS);
	r = r ?: repoint(layout, HEADER_EVENT_TYPES, HEADER_EVENT_TYPES);

	for (uint64_t ids = perfdata->attr_entry_bytes - SECTION_BYTES;
	     r == 0 && ids < perfdata->attrs.size; ids += perfdata->attr_entry_bytes)
		r = repoint(layout, perfdata->attrs.offset + ids, offset + ids);
	return r;
}

static int repoint_trace_index(const struct layout *layout, uint64_t new_offset)
{
	const struct section section = layout->perfdata->features[FEATURE_AUXTRACE];
	const struct moved_trace *moves = (const void *)layout->moved_traces->data;
	const size_t count = layout->moved_traces->len;
	g_autofree uint8_t *bytes = NULL;
	struct cursor index;
	const int r = perfdata_load(layout->perfdata, section, &bytes, &index);

	if (r < 0 || count == 0)
		return r;

	/* perf starts the index with a count, and simpleperf does not. */
	for (size_t at = section.size % SECTION_BYTES; at < section.size; at += SECTION_BYTES) {
		const uint64_t old_offset = load_u64(bytes + at, index.big_endian);
		const size_t found = PARTITION_POINT(i, count, moves[i].old_offset < old_offset);

		if (found < count && moves[found].old_offset == old_offset)
			store_u64(bytes + at, moves[found].new_offset, index.big_endian);
	}
	writer_patch(layout->writer, new_offset, bytes, section.size);
	return 0;
}

static void append_trace_index(const struct layout *layout)
{
	const GArray *moves = layout->moved_traces;

	if (!layout->perfdata->claims_feature[FEATURE_SIMPLEPERF_META_INFO])
		writer_append_u64(layout->writer, moves->len);
	FOR_EACH_IN_ARRAY (const struct moved_trace, moved, moves) {
		writer_append_u64(layout->writer, moved->new_offset);
		writer_append_u64(layout->writer, moved->record_bytes);
	}
}

static struct section append_rebuilt(const struct layout *layout, unsigned feature)
{
	static const uint8_t empty_big_endian_string[4 + EMPTY_STRING_BYTES] = {
		0, 0, 0, EMPTY_STRING_BYTES
	};
	const uint64_t offset = layout->writer->size;

	if (feature == FEATURE_HOSTNAME)
		writer_append(layout->writer, empty_big_endian_string,
			      sizeof(empty_big_endian_string));
	else if (feature == FEATURE_AUXTRACE)
		append_trace_index(layout);
	else if (feature == FEATURE_DIR_FORMAT)
		writer_append_u64(layout->writer, DIRECTORY_VERSION);
	return (struct section){ offset, layout->writer->size - offset };
}

static int write_feature_table(const struct layout *layout)
{
	const struct perfdata *perfdata = layout->perfdata;
	uint8_t bitmap[FEATURE_BITS / 8] = { 0 };
	uint64_t slot = layout->table_offset;
	int r = 0;

	for (unsigned i = 0; r == 0 && i < FEATURE_BITS; i++) {
		struct section section = perfdata->features[i];

		if (perfdata->has_feature[i])
			r = relocate(layout, section, &section.offset);
		else if (is_rebuilt(layout, i))
			section = append_rebuilt(layout, i);
		else
			continue;
		if (r == 0 && i == FEATURE_AUXTRACE && perfdata->has_feature[i])
			r = repoint_trace_index(layout, section.offset);

		writer_patch_u64(layout->writer, slot, section.offset);
		writer_patch_u64(layout->writer, slot + 8, section.size);
		slot += SECTION_BYTES;
		bitmap[header_feature_byte(perfdata, i)] |= (uint8_t)(1U << (i % 8));
	}
	if (perfdata->header_bytes == FILE_HEADER_BYTES)
		writer_patch(layout->writer, HEADER_FEATURE_BITMAP, bitmap, sizeof(bitmap));
	return r;
}

static bool is_lost(const struct layout *layout, unsigned feature)
{
	return layout->perfdata->claims_feature[feature] &&
	       !layout->perfdata->has_feature[feature] &&
	       (!is_rebuilt(layout, feature) || feature == FEATURE_HOSTNAME ||
		feature == FEATURE_SIMPLEPERF_META_INFO);
}

static void log_features(const struct layout *layout, struct repair_log *log)
{
	uint64_t lost = 0;

	for (unsigned i = 0; i < FEATURE_BITS; i++)
		lost += is_lost(layout, i);

	repair_log_change(log, "trace-index",
			  is_rebuilt(layout, FEATURE_AUXTRACE) ? layout->moved_traces->len : 0,
			  "rebuilt the index of trace buffers");
	repair_log_loss(log, "missing-features", lost, "feature sections that are gone%s: %s",
			is_lost(layout, FEATURE_BUILD_ID) ? ", the build-ids among them" : "",
			number_format(lost).text);
	repair_log_loss(log, "missing-tracepoint-formats", is_lost(layout, FEATURE_TRACING_DATA),
			"the tracepoint formats are gone, and perf does not read tracepoint events "
			"without them");
}

int sections_rewrite(struct writer *writer, const GArray *moved_traces, struct repair_log *log)
{
	struct perfdata *perfdata = writer->perfdata;
	struct layout layout = { .perfdata = perfdata,
				 .writer = writer,
				 .moved_traces = moved_traces };
	const uint64_t data_bytes = writer->size - perfdata->data.offset;

	if (data_bytes == 0)
		return problems_fail(&perfdata->problems, -EBADMSG,
				     "there is nothing to save: it holds no whole record");

	plan(&layout);
	while (writer->size < layout.new_tail_start)
		writer_append_u64(writer, 0);
	writer_copy(writer, &perfdata->file, layout.old_tail_start, layout.old_tail_end);
	writer_patch_u64(writer, HEADER_DATA_SIZE, data_bytes);

	repair_log_change(log, "header", perfdata->ends_early,
			  "finished the header, for %s bytes of records",
			  number_format(data_bytes).text);
	log_features(&layout, log);
	return write_feature_table(&layout) ?: repoint_events(&layout);
}
