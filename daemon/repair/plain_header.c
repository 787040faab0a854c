#include "repair/plain_header.h"

#include "base/each.h"
#include "perfdata/header.h"
#include "perfdata/quota.h"

#define FILE_MAGIC UINT64_C(0x32454c4946524550) /* PERFILE2 */

static int load_section(struct perfdata *perfdata, struct section section, GByteArray **ret)
{
	g_autofree uint8_t *bytes = NULL;
	struct cursor cursor;
	const int r = perfdata_load(perfdata, section, &bytes, &cursor);

	if (r == 0)
		*ret = g_byte_array_new_take(g_steal_pointer(&bytes), cursor.left);
	return r;
}

int plain_header_init(struct plain_header *header, struct perfdata *perfdata)
{
	int r = 0;

	*header = (struct plain_header){ .perfdata = perfdata };
	for (unsigned i = 0; r == 0 && !perfdata->pipe_mode && i < FEATURE_BITS; i++)
		if (perfdata->has_feature[i])
			r = load_section(perfdata, perfdata->features[i], &header->features[i]);
	return r;
}

void plain_header_done(struct plain_header *header)
{
	for (unsigned i = 0; i < FEATURE_BITS; i++)
		plain_header_drop_feature(header, i);
}

void plain_header_drop_feature(struct plain_header *header, enum feature feature)
{
	g_clear_pointer(&header->features[feature], g_byte_array_unref);
}

GByteArray *plain_header_reset_feature(struct plain_header *header, enum feature feature)
{
	plain_header_drop_feature(header, feature);
	return header->features[feature] = g_byte_array_new();
}

bool plain_header_replaces(const struct record *record)
{
	return record->type == RECORD_ATTR || record->type == RECORD_FEATURE ||
	       record->type == RECORD_BUILD_ID || record->type == RECORD_TRACING_DATA;
}

static int absorb_tracing_data(struct plain_header *header, const struct extent *payload)
{
	if (payload->size > LIMIT_RECORD_MIB << 20)
		return problems_fail(&header->perfdata->problems, -E2BIG,
				     "its tracepoint formats are too large for a header section");

	GByteArray *body = plain_header_reset_feature(header, FEATURE_TRACING_DATA);
	const int r = extent_read(payload, 0, payload->size,
				  g_byte_array_set_size(body, (unsigned)payload->size)->data);

	return r < 0 ? perfdata_read_failed(header->perfdata, r) : 0;
}

int plain_header_absorb(struct plain_header *header, const struct record *record)
{
	struct cursor body = record->body;

	if (record->type == RECORD_TRACING_DATA)
		return absorb_tracing_data(header, &record->payload);
	if (record->type != RECORD_FEATURE)
		return 0;

	const uint64_t feature = cursor_u64(&body);

	/* An empty one only ends the list. */
	if (feature < FEATURE_BITS && body.left > 0)
		g_byte_array_append(plain_header_reset_feature(header, (enum feature)feature),
				    body.at, (unsigned)body.left);
	return 0;
}

static void clear_member(uint8_t *attr, size_t attr_bytes, size_t offset, size_t size)
{
	if (offset + size <= attr_bytes)
		memset(attr + offset, 0, size);
}

static void drop_from_attr(uint8_t *attr, size_t size, uint64_t fields, bool big_endian)
{
	if (size < PERF_ATTR_SIZE_VER0)
		return;

	uint8_t *sample_type = attr + offsetof(struct perf_event_attr, sample_type);

	store_u64(sample_type, load_u64(sample_type, big_endian) & ~fields, big_endian);
	if (fields & PERF_SAMPLE_REGS_USER)
		clear_member(attr, size, offsetof(struct perf_event_attr, sample_regs_user), 8);
	if (fields & PERF_SAMPLE_STACK_USER)
		clear_member(attr, size, offsetof(struct perf_event_attr, sample_stack_user), 4);
	if (fields & PERF_SAMPLE_REGS_INTR)
		clear_member(attr, size, offsetof(struct perf_event_attr, sample_regs_intr), 8);
}

/* AutoFDO takes the attrs from the feature that names the events, which repeats them. */
static void drop_from_descriptions(GByteArray *feature, uint64_t fields, bool big_endian)
{
	struct cursor body = { .at = feature->data,
			       .left = feature->len,
			       .big_endian = big_endian };
	const uint32_t count = cursor_u32(&body);
	const uint32_t attr_bytes = cursor_u32(&body);

	for (uint32_t i = 0; i < count; i++) {
		const uint8_t *attr = cursor_take(&body, attr_bytes, 1);
		const uint32_t id_count = cursor_u32(&body);

		cursor_skip(&body, cursor_u32(&body));
		cursor_take(&body, id_count, 8);
		if (body.overrun)
			return;
		drop_from_attr(feature->data + (attr - feature->data), attr_bytes, fields,
			       big_endian);
	}
}

void plain_header_drop_fields(struct plain_header *header, uint64_t fields)
{
	const bool big_endian = header->perfdata->big_endian;

	FOR_EACH_POINTER (const struct event, event, header->perfdata->events.list)
		drop_from_attr(event->attr->data, event->attr->len, fields, big_endian);
	if (header->features[FEATURE_EVENT_DESC])
		drop_from_descriptions(header->features[FEATURE_EVENT_DESC], fields, big_endian);
}

static void append_zeros(struct writer *writer, uint64_t size)
{
	for (uint64_t i = 0; i < size; i++)
		writer_append(writer, "", 1);
}

/* The size of an attr in perf 6.1, which refuses a file that has longer ones. */
#define WIDELY_READ_ATTR_BYTES 128

/* Members that an attr lacks read as 0, so nothing is lost. */
static void shorten_attr(GByteArray *attr, bool big_endian)
{
	for (size_t i = WIDELY_READ_ATTR_BYTES; i < attr->len; i++)
		if (attr->data[i])
			return;
	if (attr->len <= WIDELY_READ_ATTR_BYTES)
		return;

	g_byte_array_set_size(attr, WIDELY_READ_ATTR_BYTES);
	store_u32(attr->data + offsetof(struct perf_event_attr, size), attr->len, big_endian);
}

void plain_header_write_start(struct plain_header *header, struct writer *writer)
{
	const struct events *events = &header->perfdata->events;
	uint64_t ids_offset = FILE_HEADER_BYTES;
	uint64_t attr_bytes = 0;

	append_zeros(writer, FILE_HEADER_BYTES);
	FOR_EACH_POINTER (const struct event, event, events->list) {
		writer_append(writer, event->ids->data, event->ids->len);
		shorten_attr(event->attr, header->perfdata->big_endian);
		attr_bytes = MAX(attr_bytes, event->attr->len);
	}

	const uint64_t attrs_offset = writer->size;

	FOR_EACH_POINTER (const struct event, event, events->list) {
		writer_append(writer, event->attr->data, event->attr->len);
		append_zeros(writer, attr_bytes - event->attr->len);
		writer_append_u64(writer, ids_offset);
		writer_append_u64(writer, event->ids->len);
		ids_offset += event->ids->len;
	}
	header->data_offset = writer->size;

	const uint64_t words[] = { FILE_MAGIC,
				   FILE_HEADER_BYTES,
				   attr_bytes + SECTION_BYTES,
				   attrs_offset,
				   header->data_offset - attrs_offset,
				   header->data_offset };

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		writer_patch_u64(writer, 8 * i, words[i]);
}

void plain_header_write_end(const struct plain_header *header, struct writer *writer)
{
	uint8_t bitmap[FEATURE_BITS / 8] = { 0 };
	uint64_t offset = writer->size;

	writer_patch_u64(writer, HEADER_DATA_SIZE, writer->size - header->data_offset);
	for (unsigned i = 0; i < FEATURE_BITS; i++)
		offset += header->features[i] ? SECTION_BYTES : 0;
	for (unsigned i = 0; i < FEATURE_BITS; i++) {
		if (!header->features[i])
			continue;
		bitmap[header_feature_byte(header->perfdata, i)] |= (uint8_t)(1U << (i % 8));
		writer_append_u64(writer, offset);
		writer_append_u64(writer, header->features[i]->len);
		offset += header->features[i]->len;
	}
	for (unsigned i = 0; i < FEATURE_BITS; i++)
		if (header->features[i])
			writer_append(writer, header->features[i]->data, header->features[i]->len);
	writer_patch(writer, HEADER_FEATURE_BITMAP, bitmap, sizeof(bitmap));
}
