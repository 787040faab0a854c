#include "perfdata/events.h"

#include <errno.h>

#include "perfdata/format.h"
#include "perfdata/quota.h"

_Static_assert(sizeof(void *) == sizeof(uint64_t), "64-bit values serve as hash table keys");

enum attr_flag {
	ATTR_EXCLUDE_USER = 4,
	ATTR_EXCLUDE_KERNEL = 5,
	ATTR_FREQ = 10,
	ATTR_ENABLE_ON_EXEC = 12,
	ATTR_PRECISE_IP = 15, /* two bits */
	ATTR_MMAP_DATA = 17,
	ATTR_SAMPLE_ID_ALL = 18,
	ATTR_EXCLUDE_CALLCHAIN_USER = 22,
	ATTR_USE_CLOCKID = 25,
	ATTR_BUILD_ID = 34,
	ATTR_DEFER_CALLCHAIN = 38,
};

static void destroy_event(void *data)
{
	struct event *event = data;

	g_byte_array_unref(event->attr);
	g_byte_array_unref(event->ids);
	g_free(event);
}

void events_init(struct events *events, struct problems *problems)
{
	*events = (struct events){
		.list = g_ptr_array_new_with_free_func(destroy_event),
		.by_id = g_hash_table_new(NULL, NULL),
		.problems = problems,
	};
}

void events_done(struct events *events)
{
	g_ptr_array_unref(events->list);
	g_hash_table_unref(events->by_id);
}

static bool has_flag(uint64_t flags, enum attr_flag flag, bool big_endian)
{
	return (flags >> (big_endian ? 63 - flag : flag)) & 1;
}

static void parse_flags(uint64_t flags, bool big_endian, struct event *event)
{
	struct pv_event *view = &event->view;

	view->exclude_user = has_flag(flags, ATTR_EXCLUDE_USER, big_endian);
	view->exclude_kernel = has_flag(flags, ATTR_EXCLUDE_KERNEL, big_endian);
	view->freq = has_flag(flags, ATTR_FREQ, big_endian);
	view->enable_on_exec = has_flag(flags, ATTR_ENABLE_ON_EXEC, big_endian);
	view->precise_ip = (flags >> (big_endian ? 62 - ATTR_PRECISE_IP : ATTR_PRECISE_IP)) & 3;
	view->mmap_data = has_flag(flags, ATTR_MMAP_DATA, big_endian);
	event->sample_id_all = has_flag(flags, ATTR_SAMPLE_ID_ALL, big_endian);
	view->exclude_callchain_user = has_flag(flags, ATTR_EXCLUDE_CALLCHAIN_USER, big_endian);
	view->use_clockid = has_flag(flags, ATTR_USE_CLOCKID, big_endian);
	view->build_id = has_flag(flags, ATTR_BUILD_ID, big_endian);
	view->defer_callchain = has_flag(flags, ATTR_DEFER_CALLCHAIN, big_endian);
}

static void parse_attr(struct cursor attr, struct event *event)
{
	struct pv_event *view = &event->view;

	view->type = cursor_u32(&attr);
	cursor_skip(&attr, 4);
	view->config = cursor_u64(&attr);
	view->sample_period = cursor_u64(&attr);
	view->sample_type = cursor_u64(&attr);
	event->read_format = cursor_u64(&attr);
	parse_flags(cursor_u64(&attr), attr.big_endian, event);
	cursor_skip(&attr, 8);
	view->config1 = cursor_u64(&attr);
	view->config2 = cursor_u64(&attr);
	view->branch_sample_type = cursor_u64(&attr);
	event->user_register_mask = cursor_u64(&attr);
	event->user_register_count = (unsigned)__builtin_popcountll(event->user_register_mask);
	view->sample_stack_user = cursor_u32(&attr);
	view->clockid = (int32_t)cursor_u32(&attr);
	event->interrupt_register_count = (unsigned)__builtin_popcountll(cursor_u64(&attr));
	cursor_skip(&attr, 4);
	view->sample_max_stack = cursor_u16(&attr);
	cursor_skip(&attr, 18);
	view->config3 = cursor_u64(&attr);

	view->counts_lost = event->read_format & READ_FORMAT_LOST;
	event->branch_counters = view->branch_sample_type & BRANCH_SAMPLE_COUNTERS;
}

int events_add(struct events *events, struct cursor attr, struct cursor ids)
{
	struct event *event;

	if (events->list->len == LIMIT_EVENTS)
		return problems_fail(events->problems, -E2BIG, "past the limit on events (%u)",
				     LIMIT_EVENTS);

	event = g_new0(struct event, 1);
	event->view.index = events->list->len;
	event->view.name = "an unnamed event";
	event->attr = g_byte_array_append(g_byte_array_new(), attr.at, (unsigned)attr.left);
	event->ids = g_byte_array_append(g_byte_array_new(), ids.at, (unsigned)ids.left / 8 * 8);
	parse_attr(attr, event);
	g_ptr_array_add(events->list, event);

	while (ids.left >= 8) {
		const int r = events_add_id(events, event, cursor_u64(&ids));

		if (r < 0)
			return r;
	}
	return 0;
}

int events_add_id(struct events *events, struct event *event, uint64_t id)
{
	if (g_hash_table_size(events->by_id) == LIMIT_EVENT_IDS)
		return problems_fail(events->problems, -E2BIG, "past the limit on event ids (%u)",
				     LIMIT_EVENT_IDS);

	if (event->first_id == 0)
		event->first_id = id;
	g_hash_table_insert(events->by_id, GSIZE_TO_POINTER(id), event);
	return 0;
}

struct event *events_find(const struct events *events, uint64_t id)
{
	struct event *event = g_hash_table_lookup(events->by_id, GSIZE_TO_POINTER(id));

	/* Records that perf makes up have id 0. */
	return event || id != 0 ? event : events_at(events, 0);
}
