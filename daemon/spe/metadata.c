#include "spe/metadata.h"

#include "base/each.h"

/* Version 1 has no number, and is known by its size: the PMU's type and a flag. */
#define VERSION_1_BYTES 16
#define VERSION_2_HEADER_WORDS 4
#define CPU_MAGIC UINT64_C(0x1010101010101010)

/* A block's parameters are the MIDR, the PMU's type, and others that do not matter here. */
static bool read_cpu_block(GHashTable *pmu_type_by_cpu, struct cursor *info)
{
	const uint64_t magic = cursor_u64(info);
	const uint32_t cpu = (uint32_t)cursor_u64(info);
	const uint64_t words = cursor_u64(info);
	struct cursor parameters = *info;

	if (magic != CPU_MAGIC || !cursor_take(info, words, 8))
		return false;

	cursor_skip(&parameters, 8);
	if (words >= 2)
		g_hash_table_insert(pmu_type_by_cpu, GUINT_TO_POINTER(cpu),
				    GUINT_TO_POINTER((uint32_t)cursor_u64(&parameters)));
	return true;
}

static bool read_version_2(GHashTable *pmu_type_by_cpu, struct cursor info, uint32_t *ret_pmu_type)
{
	const uint64_t version = cursor_u64(&info);
	const uint64_t header_words = cursor_u64(&info);

	*ret_pmu_type = (uint32_t)cursor_u64(&info);

	const uint64_t cpus = cursor_u64(&info);

	if (info.overrun || version < 2 || header_words < VERSION_2_HEADER_WORDS)
		return false;
	/* A later version may lay out the CPUs in another way. */
	if (version > 2)
		return true;

	cursor_take(&info, header_words - VERSION_2_HEADER_WORDS, 8);
	for (uint64_t i = 0; i < cpus; i++)
		if (!read_cpu_block(pmu_type_by_cpu, &info))
			return false;
	return !info.overrun;
}

uint32_t spe_metadata_read(struct perfdata *perfdata, uint64_t offset, struct cursor info,
			   GHashTable *pmu_type_by_cpu)
{
	uint32_t pmu_type;

	if (info.left == VERSION_1_BYTES)
		return (uint32_t)cursor_u64(&info);
	if (read_version_2(pmu_type_by_cpu, info, &pmu_type))
		return pmu_type;

	problems_damage(&perfdata->problems, PV_DAMAGE_RECORD, 0, offset,
			"the description of the SPE units fits neither of its layouts");
	/* The events' names still tell which is SPE's. */
	return UINT32_MAX;
}

struct event *spe_event_of_cpu(GHashTable *pmu_type_by_cpu, const struct events *events,
			       uint32_t cpu)
{
	const uint32_t type =
		GPOINTER_TO_UINT(g_hash_table_lookup(pmu_type_by_cpu, GUINT_TO_POINTER(cpu)));
	struct event *found = NULL;

	FOR_EACH_POINTER (struct event, event, events->list)
		if (event->view.trace_format == PV_FORMAT_ARM_SPE &&
		    (!found || (event->view.type == type && found->view.type != type)))
			found = event;
	return found;
}
