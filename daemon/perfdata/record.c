#include "perfdata/record.h"

#include "perfdata/feature.h"

#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define EVENT_UPDATE_NAME 2

/* All events keep the id in the same place, so the first one tells where that is. */
static const struct event *event_of_trailer(const struct events *events, const struct cursor *body)
{
	const struct event *first = events_at(events, 0);
	const struct event *event = NULL;
	size_t from_end = 8;
	uint64_t fields;

	if (events->list->len < 2 || !first->sample_id_all)
		return first;

	fields = first->view.sample_type;
	if (!(fields & PERF_SAMPLE_IDENTIFIER))
		from_end += 8 * (size_t)__builtin_popcountll(
					fields & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	if ((fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) && body->left >= from_end)
		event = events_find(events,
				    load_u64(body->at + body->left - from_end, body->big_endian));
	return event ? event : first;
}

struct trailer record_trailer(const struct perfdata *perfdata, const struct record *record)
{
	const struct event *event = event_of_trailer(&perfdata->events, &record->body);
	const uint64_t fields = event && event->sample_id_all ? event->view.sample_type : 0;
	const size_t size = 8 * (size_t)__builtin_popcountll(fields & TRAILER_FIELDS);
	struct trailer trailer = {
		.pid = PV_UNKNOWN_ID, .tid = PV_UNKNOWN_ID, .cpu = PV_UNKNOWN_ID, .event = event
	};
	struct cursor cursor = record->body;

	if (size > cursor.left)
		return trailer;

	trailer.size = size;
	cursor_skip(&cursor, cursor.left - size);
	if (fields & PERF_SAMPLE_TID) {
		trailer.pid = cursor_u32(&cursor);
		trailer.tid = cursor_u32(&cursor);
	}
	if (fields & PERF_SAMPLE_TIME)
		trailer.time = cursor_u64(&cursor);
	cursor_skip(&cursor, fields & PERF_SAMPLE_ID ? 8 : 0);
	cursor_skip(&cursor, fields & PERF_SAMPLE_STREAM_ID ? 8 : 0);
	if (fields & PERF_SAMPLE_CPU)
		trailer.cpu = cursor_u32(&cursor);
	if (trailer.time == UINT64_MAX)
		trailer.time = 0;
	return trailer;
}

struct pv_location record_location(const struct record *record, const struct trailer *trailer)
{
	return (struct pv_location){
		.known = PV_AT_OFFSET | (trailer->cpu != PV_UNKNOWN_ID ? PV_AT_CPU : 0U) |
			 (trailer->pid != PV_UNKNOWN_ID ? PV_AT_PID : 0U),
		.cpu = trailer->cpu,
		.pid = trailer->pid,
		.part = record->part,
		.offset = record->offset,
	};
}

void record_too_short(struct perfdata *perfdata, const struct record *record)
{
	problems_damage(&perfdata->problems, PV_DAMAGE_RECORD, record->part, record->offset,
			"a record of type %u is too short for its fields, at %zu bytes",
			record->type, record_size(record));
}

static int absorb_attr(struct perfdata *perfdata, struct cursor *body)
{
	struct cursor peek = *body;
	struct cursor attr;
	uint32_t size;

	cursor_skip(&peek, 4);
	size = cursor_u32(&peek);
	attr = cursor_slice(body, MAX(size, PERF_ATTR_SIZE_VER0));
	return attr.overrun ? 0 : events_add(&perfdata->events, attr, *body);
}

static void absorb_event_update(struct perfdata *perfdata, struct cursor *body)
{
	const uint64_t kind = cursor_u64(body);
	struct event *event = events_find(&perfdata->events, cursor_u64(body));

	if (kind == EVENT_UPDATE_NAME && event)
		event->view.name = perfdata_keep_text(perfdata, body);
}

/* simpleperf opens counters for threads that start later, and announces their ids so. */
static int absorb_event_ids(struct perfdata *perfdata, struct cursor *body)
{
	int r = 0;

	for (uint64_t left = cursor_u64(body); r == 0 && left > 0 && !body->overrun; left--) {
		struct event *event = events_at(&perfdata->events, cursor_u64(body));
		const uint64_t id = cursor_u64(body);

		if (event)
			r = events_add_id(&perfdata->events, event, id);
	}
	return r;
}

int record_absorb_header(struct perfdata *perfdata, const struct record *record)
{
	struct cursor body = record->body;
	uint64_t feature;
	int r = 0;

	switch (record->type) {
	case RECORD_ATTR:
		r = absorb_attr(perfdata, &body);
		break;
	case RECORD_BUILD_ID:
		body.overrun = !feature_add_build_id(perfdata, record->misc, body);
		break;
	case RECORD_EVENT_UPDATE:
		absorb_event_update(perfdata, &body);
		break;
	case RECORD_FEATURE:
		feature = cursor_u64(&body);
		feature_parse(perfdata, feature, body, record->offset);
		/* The last record is empty, and its number only counts the writer's features. */
		if (feature < FEATURE_BITS && (body.left > 0 || feature == FEATURE_STAT))
			perfdata->has_feature[feature] = true;
		break;
	case RECORD_SCHEDSTAT_CPU:
		perfdata->has_scheduler_counts = true;
		break;
	case RECORD_EVENT_ID:
		perfdata->android = true;
		r = absorb_event_ids(perfdata, &body);
		break;
	default:
		break;
	}
	if (body.overrun)
		record_too_short(perfdata, record);
	return r;
}
