/* One CPU's ETMv4 or ETE tracer: turns the steps of an A64 execution into packets. */
#ifndef PERFVET_BUILDER_ETM_H
#define PERFVET_BUILDER_ETM_H

#include "builder/execution.h"

#define ETM_RETURN_STACK_DEPTH 15

struct etm_options {
	bool ete;
	bool no_timestamps;
	bool no_context_ids;
	bool thread_in_vmid; /* the kernel runs at EL2 */
	bool cycle_counts;
	bool return_stack;
	bool branch_broadcast;
	bool speculative; /* every element waits for a Commit packet */
	bool exception_carries_target; /* where it follows an indirect branch at once */
	bool narrow_clock; /* timestamps have 48 bits */
	uint32_t sync_period; /* in bytes; 0: 4096 */
};

enum etm_state {
	ETM_UNSYNCED,
	ETM_OFF,
	ETM_OWES_ADDRESS,
	ETM_ON,
};

struct etm {
	/* Tests set these freely. */
	uint64_t time; /* each instruction adds one, unless it is 0 */
	struct execution *handler; /* runs at each exception; NULL: the kernel is not traced */
	GArray *log; /* if set, gets each struct step that is encoded */

	/* The builder's own. */
	struct etm_options options;
	struct blob *out;
	enum etm_state state;
	uint32_t tid;
	bool in_kernel;
	uint32_t atoms; /* oldest in bit 0 */
	unsigned atom_count;
	uint64_t addresses[3];
	uint64_t last_time;
	bool time_known;
	size_t synced_at;
	uint64_t steps;
	size_t return_count;
	uint64_t returns[ETM_RETURN_STACK_DEPTH];
};

struct etm *etm_new(const struct etm_options *options);
void etm_free(struct etm *etm);
DEFINE_AUTO(etm)

void etm_step(struct etm *etm, const struct step *step);

/* So many steps, and the handler's at each exception. */
void etm_run(struct etm *etm, struct execution *execution, size_t steps);

/* Trace stops, and starts again with the next step in this thread. */
void etm_switch(struct etm *etm, uint32_t tid);

void etm_timestamp(struct etm *etm, uint64_t time);
void etm_overflow(struct etm *etm);

/* Hexadecimal bytes, for packets that the encoder would not write. */
void etm_packets(struct etm *etm, const char *hex);

/* Hands over the bytes so far. What follows starts afresh, as after the tracer was stopped. */
struct blob *etm_take(struct etm *etm);

#endif
