/* The trace unit of each CPU, as AUXTRACE_INFO and AUX_OUTPUT_HW_ID records describe it. */
#ifndef PERFVET_CORESIGHT_UNITS_H
#define PERFVET_CORESIGHT_UNITS_H

#include "trace/aux_buffers.h"

#define TRACE_IDS 128
#define FIRST_RESERVED_TRACE_ID 0x70

enum protocol {
	PROTOCOL_ETM3,
	PROTOCOL_PTM,
	PROTOCOL_ETM4,
	PROTOCOL_ETE,
};

enum thread_field {
	THREAD_NOT_TRACED,
	THREAD_IN_CONTEXT_ID,
	THREAD_IN_VMID,
};

struct trace_unit {
	uint32_t cpu;
	enum protocol protocol;
	uint8_t id; /* 0: it has none, so it writes no frames */
	uint32_t sink;

	/* Registers. ETMv3 and PTM have ETMCR in `config` and ETMIDR in `idr1`. */
	uint32_t config;
	uint32_t ccer;
	uint32_t idr0;
	uint32_t idr1;
	uint32_t idr2;
	uint32_t idr8;
	uint32_t devarch;

	/* What the registers mean. */
	enum thread_field thread_field;
	bool el1_is_guest;
	bool timestamps_on;
	bool timestamps_need_marker;
	unsigned timestamp_bits;
	bool return_stack;
	bool waits_take_atoms;
	bool speculates; /* or leaves out paths, with Q elements */
};

struct units {
	struct perfdata *perfdata;
	uint64_t info_offset;
	GArray *list; /* struct trace_unit */
	GHashTable *announcements; /* the first HW_ID record of each CPU */
	GHashTable *started_cpus; /* those with an ITRACE_START record */
};

/* The callbacks of struct trace_decoder, whose state is a struct units. */
void *units_new(struct processes *processes, uint64_t info_offset, struct cursor info,
		uint32_t *ret_event_type);
void units_free(void *state);
int units_absorb(void *state, const struct record *record);
void units_validate(void *state, const struct aux_buffers *aux);

/* The unit that wrote a raw fragment, or the bytes under `id` in a framed one; or NULL. */
const struct trace_unit *units_owner(const struct units *units, const struct fragment *fragment,
				     uint8_t id);

static inline bool unit_is_etm4(const struct trace_unit *unit)
{
	return unit->protocol == PROTOCOL_ETM4 || unit->protocol == PROTOCOL_ETE;
}

static inline bool trace_id_is_valid(unsigned id)
{
	return id > 0 && id < FIRST_RESERVED_TRACE_ID;
}

#endif
