#include "coresight/units.h"

#include "base/each.h"

#define RECORD_HW_ID 21
#define NEWEST_HEADER_VERSION 2

#define MAGIC_ETM3 UINT64_C(0x3030303030303030)
#define MAGIC_ETM4 UINT64_C(0x4040404040404040)
#define MAGIC_ETE UINT64_C(0x5050505050505050)

#define BIT(n) (UINT32_C(1) << (n))

enum {
	ETM3_PARAMETERS = 4,
	ETM4_PARAMETERS = 7,
	USED_PARAMETERS = 8,
};

struct announcement {
	uint8_t id;
	uint32_t sink;
};

#define inconsistent(units, offset, ...)                                                   \
	problems_damage(&(units)->perfdata->problems, PV_DAMAGE_TRACE_METADATA, 0, offset, \
			__VA_ARGS__)

#define lacks_id(units, ...)                                                  \
	problems_damage(&(units)->perfdata->problems, PV_DAMAGE_TRACE_IDS, 0, \
			(units)->info_offset, __VA_ARGS__)

static void describe_etm3(struct trace_unit *unit, const uint32_t *parameters)
{
	unit->ccer = parameters[2];
	unit->idr1 = parameters[3];
	unit->protocol = (unit->idr1 & 0x300) == 0x300 ? PROTOCOL_PTM : PROTOCOL_ETM3;
	unit->thread_field = unit->config & BIT(14) ? THREAD_IN_CONTEXT_ID : THREAD_NOT_TRACED;
	unit->timestamps_on = unit->config & BIT(28);
	unit->timestamp_bits = unit->ccer & BIT(29) ? 64 : 48;
}

static void describe_etm4(struct trace_unit *unit, const uint32_t *parameters, bool ete)
{
	const unsigned vmid_bytes = (parameters[4] >> 10) & 0x1f;
	const unsigned minor_version = (parameters[3] >> 4) & 0xf;

	unit->protocol = ete ? PROTOCOL_ETE : PROTOCOL_ETM4;
	unit->idr0 = parameters[2];
	unit->idr1 = parameters[3];
	unit->idr2 = parameters[4];
	unit->idr8 = parameters[5];
	unit->devarch = ete ? parameters[7] : 0;

	/* A narrower VMID cannot hold a thread's number, so it is a real one. */
	if (unit->config & BIT(15) || (unit->config & BIT(7) && vmid_bytes == 4))
		unit->thread_field = THREAD_IN_VMID;
	else if (unit->config & BIT(6))
		unit->thread_field = THREAD_IN_CONTEXT_ID;
	unit->el1_is_guest = unit->config & BIT(15) && unit->config & BIT(7);
	unit->timestamps_on = unit->config & BIT(11);
	unit->timestamps_need_marker = ete && unit->idr0 & BIT(23) && ((unit->devarch >> 16) & 0xf);
	unit->timestamp_bits = ((unit->idr0 >> 24) & 0x1f) == 6 ? 48 : 64;
	unit->return_stack = unit->config & BIT(12);
	unit->waits_take_atoms = unit->idr2 & BIT(31) && (ete || minor_version >= 3);
	unit->speculates = unit->idr8 != 0 || unit->config & (BIT(13) | BIT(14));
}

static bool read_unit(struct units *units, struct cursor *body, uint64_t version)
{
	const uint64_t magic = cursor_u64(body);
	struct trace_unit unit = { .cpu = (uint32_t)cursor_u64(body) };
	const uint64_t fixed_count = magic == MAGIC_ETM3 ? ETM3_PARAMETERS : ETM4_PARAMETERS;
	const uint64_t count = version == 0 ? fixed_count : cursor_u64(body);
	struct cursor words = cursor_slice(body, MIN(count, UINT32_MAX) * 8);
	uint32_t parameters[USED_PARAMETERS];

	if (body->overrun) {
		inconsistent(units, units->info_offset, "the list of tracers ends early");
		return false;
	}
	if (magic != MAGIC_ETM3 && magic != MAGIC_ETM4 && magic != MAGIC_ETE) {
		inconsistent(units, units->info_offset,
			     "CPU %u has a tracer of unknown type %#" PRIx64, unit.cpu, magic);
		return version > 0;
	}

	for (size_t i = 0; i < USED_PARAMETERS; i++)
		parameters[i] = (uint32_t)cursor_u64(&words);
	unit.config = parameters[0];
	unit.id = parameters[1] & (TRACE_IDS - 1);
	if (magic == MAGIC_ETM3)
		describe_etm3(&unit, parameters);
	else
		describe_etm4(&unit, parameters, magic == MAGIC_ETE);
	g_array_append_val(units->list, unit);
	return true;
}

static void read_units(struct units *units, struct cursor body, uint32_t *ret_event_type)
{
	const uint64_t version = cursor_u64(&body);
	const uint64_t type_and_count = cursor_u64(&body);

	cursor_skip(&body, 8);
	*ret_event_type = (uint32_t)(type_and_count >> 32);
	if (version > NEWEST_HEADER_VERSION) {
		inconsistent(units, units->info_offset,
			     "the tracers are described in version %" PRIu64
			     " of the format, and %d is the newest known",
			     version, NEWEST_HEADER_VERSION);
		return;
	}
	for (uint32_t left = (uint32_t)type_and_count; left > 0; left--)
		if (!read_unit(units, &body, version))
			return;
}

void *units_new(struct processes *processes, uint64_t info_offset, struct cursor info,
		uint32_t *ret_event_type)
{
	struct units *units = g_new(struct units, 1);

	*units = (struct units){
		.perfdata = processes->perfdata,
		.info_offset = info_offset,
		.list = g_array_new(false, false, sizeof(struct trace_unit)),
		.announcements = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.started_cpus = g_hash_table_new(NULL, NULL),
	};
	read_units(units, info, ret_event_type);
	return units;
}

void units_free(void *state)
{
	struct units *units = state;

	if (!units)
		return;

	g_array_unref(units->list);
	g_hash_table_unref(units->announcements);
	g_hash_table_unref(units->started_cpus);
	g_free(units);
}

static void absorb_announcement(struct units *units, const struct record *record)
{
	struct cursor body = record->body;
	const uint64_t word = cursor_u64(&body);
	const uint32_t cpu = record_trailer(units->perfdata, record).cpu;
	const bool names_sink = (word >> 56) & 0xf;
	const struct announcement announced = { (uint8_t)word,
						names_sink ? (uint32_t)(word >> 8) : 0 };
	const struct announcement *first =
		g_hash_table_lookup(units->announcements, GUINT_TO_POINTER(cpu));

	if (cpu == PV_UNKNOWN_ID)
		return;

	if (word >> 60)
		inconsistent(units, record->offset,
			     "a trace ID is given in a format that is too new");
	else if (!trace_id_is_valid(announced.id))
		inconsistent(units, record->offset, "CPU %u is given the reserved trace ID %#x",
			     cpu, announced.id);
	else if (first && first->id != announced.id)
		inconsistent(units, record->offset, "CPU %u changes its trace ID from %#x to %#x",
			     cpu, first->id, announced.id);
	else if (!first && g_hash_table_size(units->announcements) < UINT16_MAX)
		g_hash_table_insert(units->announcements, GUINT_TO_POINTER(cpu),
				    g_memdup2(&announced, sizeof(announced)));
}

int units_absorb(void *state, const struct record *record)
{
	struct units *units = state;

	if (record->type == RECORD_HW_ID)
		absorb_announcement(units, record);
	else if (record->type == PERF_RECORD_ITRACE_START &&
		 g_hash_table_size(units->started_cpus) < UINT16_MAX)
		g_hash_table_add(units->started_cpus,
				 GUINT_TO_POINTER(record_trailer(units->perfdata, record).cpu));
	return 0;
}

static struct trace_unit *unit_at(const struct units *units, size_t index)
{
	return &g_array_index(units->list, struct trace_unit, index);
}

static const struct trace_unit *unit_of_cpu(const struct units *units, uint32_t cpu)
{
	if (cpu < units->list->len && unit_at(units, cpu)->cpu == cpu)
		return unit_at(units, cpu);
	for (size_t i = 0; i < units->list->len; i++)
		if (unit_at(units, i)->cpu == cpu)
			return unit_at(units, i);
	return NULL;
}

/* The IDs in the header are perf's guesses. Once the kernel announces any, none of them holds. */
static void apply_announcements(struct units *units)
{
	for (size_t i = 0; i < units->list->len; i++) {
		struct trace_unit *unit = unit_at(units, i);
		const struct announcement *announced =
			g_hash_table_lookup(units->announcements, GUINT_TO_POINTER(unit->cpu));

		unit->id = announced ? announced->id : 0;
		unit->sink = announced ? announced->sink : 0;
		for (size_t j = 0; announced && j < i; j++)
			if (unit_at(units, j)->id == unit->id &&
			    unit_at(units, j)->sink == unit->sink)
				inconsistent(units, units->info_offset,
					     "CPUs %u and %u write to one sink under trace ID %#x",
					     unit_at(units, j)->cpu, unit->cpu, unit->id);
	}
}

static void compare_fragments(struct units *units, const struct fragment *earlier,
			      const struct fragment *later)
{
	if ((earlier->cpu == PV_UNKNOWN_ID) != (later->cpu == PV_UNKNOWN_ID))
		inconsistent(units, later->record_offset,
			     "some trace buffers belong to CPUs and others to threads");
	else if (earlier->cpu == later->cpu && earlier->tid == later->tid &&
		 earlier->raw != later->raw)
		inconsistent(units, later->record_offset,
			     "one buffer holds both framed and raw trace");
}

/*
 * A kernel that announces no IDs derives them from the CPU's number, and they run out at 48. One
 * that does may give the same ID on each sink, which a thread's buffer cannot tell apart.
 */
static void check_unique_ids(struct units *units, bool announced)
{
	const struct trace_unit *owners[TRACE_IDS] = { NULL };

	FOR_EACH_IN_ARRAY (const struct trace_unit, unit, units->list) {
		if (announced && !unit->id)
			continue;
		if (!trace_id_is_valid(unit->id))
			lacks_id(units, "CPU %u has the reserved trace ID %#x", unit->cpu,
				 unit->id);
		else if (owners[unit->id] && (!announced || owners[unit->id]->sink != unit->sink))
			lacks_id(units, "CPUs %u and %u both have trace ID %#x",
				 owners[unit->id]->cpu, unit->cpu, unit->id);
		else
			owners[unit->id] = unit;
	}
}

/* A newer kernel pretends to start a tracer that has no ID or no sink, and traces nothing there. */
static void check_announced_ids(struct units *units)
{
	FOR_EACH_IN_ARRAY (const struct trace_unit, unit, units->list)
		if (!unit->id &&
		    g_hash_table_contains(units->started_cpus, GUINT_TO_POINTER(unit->cpu)))
			lacks_id(units, "CPU %u was to be traced, but was given no trace ID",
				 unit->cpu);
}

void units_validate(void *state, const struct aux_buffers *aux)
{
	struct units *units = state;
	const bool announced = g_hash_table_size(units->announcements) > 0;
	bool needs_unique_ids = false;

	if (announced) {
		apply_announcements(units);
		check_announced_ids(units);
	}
	for (size_t i = 0; i < aux->fragments->len; i++) {
		const struct fragment *fragment = fragment_at(aux, i);

		if (i > 0)
			compare_fragments(units, fragment - 1, fragment);
		if (units->list->len && (i == 0 || fragment[-1].cpu != fragment->cpu) &&
		    fragment->raw && fragment->cpu != PV_UNKNOWN_ID &&
		    !unit_of_cpu(units, fragment->cpu))
			inconsistent(units, fragment->record_offset,
				     "CPU %u wrote trace, but its tracer is not described",
				     fragment->cpu);
		needs_unique_ids |=
			!fragment->raw && (!announced || fragment->cpu == PV_UNKNOWN_ID);
	}
	if (needs_unique_ids)
		check_unique_ids(units, announced);
}

const struct trace_unit *units_owner(const struct units *units, const struct fragment *fragment,
				     uint8_t id)
{
	const struct trace_unit *own = unit_of_cpu(units, fragment->cpu);

	/* A thread's raw buffer does not say which CPUs wrote it; they are configured alike. */
	if (fragment->raw)
		return fragment->cpu == PV_UNKNOWN_ID && units->list->len ? unit_at(units, 0) : own;
	if (own && own->id == id)
		return own;

	FOR_EACH_IN_ARRAY (const struct trace_unit, unit, units->list)
		if (unit->id == id && (!own || !own->id || own->sink == unit->sink))
			return unit;
	return NULL;
}
