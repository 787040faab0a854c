#include "coresight/etm_source.h"

/* Linux asks for a sync point every 4 KiB. */
#define MOST_BYTES_TO_SYNC 8192

void etm_source_init(struct etm_source *source, struct flow_verifier *verifier,
		     const struct trace_unit *unit)
{
	const struct pv_trace_source view = { .format = PV_FORMAT_CORESIGHT,
					      .cpu = unit->cpu,
					      .trace_id = unit->id,
					      .timestamps_on = unit->timestamps_on,
					      .timestamp_bits = unit->timestamp_bits,
					      .thread_ids_on =
						      unit->thread_field != THREAD_NOT_TRACED };
	const struct flow_rules rules = { .isa = ISA_A64,
					  .waits_take_atoms = unit->waits_take_atoms,
					  .return_stack = unit->return_stack };

	source_init(&source->flow, verifier, &view, &rules);
	source->flow.most_bytes_to_sync = MOST_BYTES_TO_SYNC;
	source->unit = unit;
}

/*
 * The thread for trace without context IDs. The header is no guide to whether there will be any,
 * because the driver turns them off outside the first PID namespace.
 */
static uint32_t thread_by_default(const struct etm_source *source, const struct fragment *fragment)
{
	const struct process_table *table = &source->flow.verifier->processes->table;

	if (fragment->cpu == PV_UNKNOWN_ID)
		return fragment->tid;
	return table->described_pids == 1 ? process_table_sole_pid(table) : fragment->sole_pid;
}

void etm_source_restart(struct etm_source *source, const struct fragment *fragment)
{
	struct flow_source *flow = &source->flow;

	source_restart(flow, fragment, thread_by_default(source, fragment));
	source->context_id = CONTEXT_ID_NONE;
	flow->cpu_known = !fragment->raw || fragment->cpu != PV_UNKNOWN_ID;
}

static void note_user_code(struct etm_source *source)
{
	struct flow_source *flow = &source->flow;

	flow->view.thread_ids_zero |= source->context_id == CONTEXT_ID_ZERO;
	flow->view.thread_ids_missing |= source->context_id == CONTEXT_ID_NONE &&
					 flow->tid == PV_UNKNOWN_ID &&
					 flow->verifier->processes->table.described_pids > 1;
}

bool etm_source_set_context(struct etm_source *source, const uint32_t *vmid,
			    const uint32_t *context_id, unsigned exception_level)
{
	struct flow_source *flow = &source->flow;
	const enum thread_field field = source->unit->thread_field;
	const uint32_t *tid = field == THREAD_IN_VMID	      ? vmid
			      : field == THREAD_IN_CONTEXT_ID ? context_id
							      : NULL;
	const bool guest = source->unit->el1_is_guest && exception_level == 1;
	bool changed = guest != flow->guest;

	flow->guest = guest;
	if (tid) {
		source_stop_clock(flow);
		/* It is 0 for the idle task, and always in a kernel without PID_IN_CONTEXTIDR. */
		source->context_id = *tid ? CONTEXT_ID_THREAD : CONTEXT_ID_ZERO;
		if (*tid != flow->tid)
			changed |= source_set_thread(
				flow, *tid ?: thread_by_default(source, flow->fragment));
	}
	if (exception_level == 0 && unit_is_etm4(source->unit))
		note_user_code(source);
	return changed;
}
