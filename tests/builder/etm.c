#include "builder/etm.h"

#include <string.h>

#define STEPS_PER_TIMESTAMP 200
#define STEPS_PER_CYCLE_COUNT 37
#define MAX_ATOMS 24

enum packet {
	PACKET_TIMESTAMP = 0x02,
	PACKET_TRACE_ON = 0x04,
	PACKET_EXCEPTION = 0x06,
	PACKET_EXCEPTION_RETURN = 0x07,
	PACKET_COMMIT = 0x2d,
	PACKET_ADDRESS_32_CONTEXT = 0x82,
	PACKET_ADDRESS_64_CONTEXT = 0x85,
	PACKET_TIMESTAMP_MARKER = 0x88,
	PACKET_ADDRESS_MATCH = 0x90,
	PACKET_ADDRESS_SHORT = 0x95,
	PACKET_ADDRESS_32 = 0x9a,
	PACKET_ADDRESS_64 = 0x9d,
};

enum exception {
	EXCEPTION_CALL = 2,
	EXCEPTION_IRQ = 14,
};

struct etm *etm_new(const struct etm_options *options)
{
	struct etm *etm = g_new0(struct etm, 1);

	etm->options = *options;
	etm->options.sync_period = options->sync_period ?: 4096;
	etm->out = blob_new(false);
	etm->time = REC_START_TIME;
	etm->tid = REC_PID;
	return etm;
}

void etm_free(struct etm *etm)
{
	if (etm)
		blob_free(etm->out);
	g_free(etm);
}

static void commit(struct etm *etm, unsigned count)
{
	if (!etm->options.speculative)
		return;
	blob_u8(etm->out, PACKET_COMMIT);
	blob_u8(etm->out, count);
}

/* The packet that holds the most of the waiting atoms. Returns how many that is. */
static unsigned choose_atom_packet(uint32_t atoms, unsigned count, uint8_t *ret_packet)
{
	static const struct {
		uint8_t count;
		uint8_t atoms;
		uint8_t packet;
	} patterns[] = {
		{ 5, 0x1e, 0xf5 }, { 5, 0x00, 0xd5 }, { 5, 0x0a, 0xd6 }, { 5, 0x15, 0xd7 },
		{ 4, 0x0e, 0xdc }, { 4, 0x00, 0xdd }, { 4, 0x0a, 0xde }, { 4, 0x05, 0xdf },
	};
	static const uint8_t literal[] = { [1] = 0xf6, [2] = 0xd8, [3] = 0xf8 };
	const unsigned run = MIN((unsigned)__builtin_ctz(~atoms), count - 1);

	if (run >= 3) {
		*ret_packet = (uint8_t)((atoms >> run & 1 ? 0xc0 : 0xe0) + run - 3);
		return run + 1;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
		const unsigned size = patterns[i].count;

		if (size <= count && (atoms & ((1U << size) - 1)) == patterns[i].atoms) {
			*ret_packet = patterns[i].packet;
			return size;
		}
	}
	count = MIN(count, 3);
	*ret_packet = (uint8_t)(literal[count] + (atoms & ((1U << count) - 1)));
	return count;
}

static void put_atom_packet(struct etm *etm)
{
	uint8_t packet;
	const unsigned count = choose_atom_packet(etm->atoms, etm->atom_count, &packet);

	blob_u8(etm->out, packet);
	commit(etm, count);
	etm->atoms >>= count;
	etm->atom_count -= count;
}

static void put_atom(struct etm *etm, bool taken)
{
	etm->atoms |= (uint32_t)taken << etm->atom_count++;
	if (etm->atom_count == MAX_ATOMS)
		put_atom_packet(etm);
}

static void flush_atoms(struct etm *etm)
{
	while (etm->atom_count > 0)
		put_atom_packet(etm);
}

static void put_header(struct etm *etm, unsigned packet)
{
	flush_atoms(etm);
	blob_u8(etm->out, packet);
}

void etm_packets(struct etm *etm, const char *hex)
{
	flush_atoms(etm);
	blob_hex(etm->out, hex);
}

static void put_long_address(struct etm *etm, unsigned packet, uint64_t address, size_t size)
{
	put_header(etm, packet);
	blob_u8(etm->out, address >> 2 & 0x7f);
	blob_u8(etm->out, address >> 9 & 0x7f);
	blob_uint(etm->out, address >> 16, size - 2);
}

static void remember_address(struct etm *etm, uint64_t address)
{
	etm->addresses[2] = etm->addresses[1];
	etm->addresses[1] = etm->addresses[0];
	etm->addresses[0] = address;
}

static void put_address(struct etm *etm, uint64_t address)
{
	const uint64_t changed = address ^ etm->addresses[0];
	unsigned match = 0;

	while (match < 3 && etm->addresses[match] != address)
		match++;
	if (match < 3) {
		put_header(etm, PACKET_ADDRESS_MATCH + match);
	} else if (changed >> 17 == 0) {
		put_header(etm, PACKET_ADDRESS_SHORT);
		blob_u8(etm->out, (address >> 2 & 0x7f) | (changed >> 9 ? 0x80 : 0));
		if (changed >> 9)
			blob_u8(etm->out, address >> 9);
	} else if (changed >> 32 == 0) {
		put_long_address(etm, PACKET_ADDRESS_32, address, 4);
	} else {
		put_long_address(etm, PACKET_ADDRESS_64, address, 8);
	}
	remember_address(etm, address);
}

static void put_address_and_context(struct etm *etm, uint64_t address)
{
	const bool vmid = etm->options.thread_in_vmid;
	const unsigned non_secure_a64 = 0x30;
	unsigned info = non_secure_a64;

	if ((address | etm->addresses[0]) >> 32 == 0)
		put_long_address(etm, PACKET_ADDRESS_32_CONTEXT, address, 4);
	else
		put_long_address(etm, PACKET_ADDRESS_64_CONTEXT, address, 8);
	remember_address(etm, address);

	etm->in_kernel = address >> 63;
	if (etm->in_kernel)
		info |= vmid ? 2 : 1;
	if (etm->options.no_context_ids) {
		blob_u8(etm->out, info);
	} else {
		blob_u8(etm->out, info | (vmid ? 0x40 : 0x80));
		blob_u32(etm->out, etm->tid);
	}
}

void etm_timestamp(struct etm *etm, uint64_t time)
{
	const uint64_t changed = etm->time_known ? time ^ etm->last_time : time;

	if (etm->options.ete)
		put_header(etm, PACKET_TIMESTAMP_MARKER);
	put_header(etm, PACKET_TIMESTAMP + etm->options.cycle_counts);
	for (unsigned shift = 0;; shift += 7) {
		const bool more = shift < 56 && changed >> (shift + 7) != 0;

		blob_u8(etm->out,
			shift == 56 ? time >> 56 : (time >> shift & 0x7f) | (more ? 0x80 : 0));
		if (!more)
			break;
	}
	if (etm->options.cycle_counts)
		blob_hex(etm->out, "93 01");
	etm->time = etm->last_time = time;
	etm->time_known = true;
}

static void put_sync(struct etm *etm)
{
	etm_packets(etm, "00 00 00 00 00 00 00 00 00 00 00 80");
	etm_packets(etm, etm->options.cycle_counts ? "01 09 01 10" : "01 01 00");
	memset(etm->addresses, 0, sizeof(etm->addresses));
	etm->time_known = false;
	etm->return_count = 0;
	etm->synced_at = etm->out->size;
}

/* Says where the step starts, if the decoder cannot know. */
static void lead_in(struct etm *etm, const struct step *step)
{
	const bool resumes = etm->state == ETM_UNSYNCED || etm->state == ETM_OFF;
	const bool syncs = etm->state == ETM_UNSYNCED ||
			   etm->out->size - etm->synced_at >= etm->options.sync_period;
	const bool left_to_exception =
		step->instructions == 0 && etm->options.exception_carries_target;

	if (syncs)
		put_sync(etm);
	if (resumes) {
		put_header(etm, PACKET_TRACE_ON);
		etm->return_count = 0;
	}
	if (syncs || resumes || etm->in_kernel != step->start >> 63)
		put_address_and_context(etm, step->start);
	else if (etm->state == ETM_OWES_ADDRESS && !left_to_exception)
		put_address(etm, step->start);
	else
		return;
	etm->state = ETM_ON;
	if ((syncs || resumes) && !etm->options.no_timestamps)
		etm_timestamp(etm, etm->time);
}

static void put_exception(struct etm *etm, enum exception type, uint64_t return_address)
{
	put_header(etm, PACKET_EXCEPTION);
	blob_u8(etm->out, type << 1 | (etm->state == ETM_OWES_ADDRESS ? 0x40 : 0x01));
	put_address(etm, return_address);
	commit(etm, 1);
	etm->state = etm->handler ? ETM_OWES_ADDRESS : ETM_OFF;
}

static void push_return(struct etm *etm, uint64_t address)
{
	if (etm->return_count == ETM_RETURN_STACK_DEPTH)
		memmove(etm->returns, etm->returns + 1, --etm->return_count * sizeof(address));
	etm->returns[etm->return_count++] = address;
}

static bool pop_return(struct etm *etm, uint64_t target)
{
	if (!etm->options.return_stack || etm->options.branch_broadcast || etm->return_count == 0 ||
	    etm->returns[etm->return_count - 1] != target)
		return false;
	etm->return_count--;
	return true;
}

static void put_branch(struct etm *etm, const struct step *step)
{
	const enum op_kind kind = step->op->kind;
	const bool direct = step->op->offset_width > 0;

	put_atom(etm, step->taken);
	if (!step->taken)
		return;
	if (direct ? etm->options.branch_broadcast
		   : !(kind == OP_RETURN && pop_return(etm, step->next)))
		etm->state = ETM_OWES_ADDRESS;
	if (kind == OP_CALL || kind == OP_INDIRECT_CALL)
		push_return(etm, step->end);
	if (kind == OP_EXCEPTION_RETURN && !etm->options.ete)
		put_header(etm, PACKET_EXCEPTION_RETURN);
}

static void put_periodic_packets(struct etm *etm)
{
	static const char *const cycle_counts[] = { "0e 85 02", "0c 07", "12", "0f" };

	etm->steps++;
	if (etm->state != ETM_ON)
		return;
	if (etm->options.cycle_counts && etm->steps % STEPS_PER_CYCLE_COUNT == 0)
		etm_packets(etm, cycle_counts[etm->steps % G_N_ELEMENTS(cycle_counts)]);
	if (!etm->options.no_timestamps && etm->steps % STEPS_PER_TIMESTAMP == 0)
		etm_timestamp(etm, etm->time);
}

void etm_step(struct etm *etm, const struct step *step)
{
	lead_in(etm, step);
	if (!step->op)
		put_exception(etm, EXCEPTION_IRQ, step->end);
	else if (step->op->kind == OP_SYSTEM_CALL)
		put_exception(etm, EXCEPTION_CALL, step->end);
	else if (step->op->kind == OP_BARRIER || step->op->kind == OP_WAIT)
		put_atom(etm, true);
	else
		put_branch(etm, step);

	if (etm->time)
		etm->time += step->instructions;
	if (etm->log)
		g_array_append_val(etm->log, *step);
	put_periodic_packets(etm);
}

/* To a tracer that gives them no atom, waits are plain instructions. */
static struct step next_step(const struct etm *etm, struct execution *execution)
{
	struct step step = execution_step(execution);

	while (!etm->options.ete && step.op && step.op->kind == OP_WAIT) {
		struct step rest = execution_step(execution);

		rest.start = step.start;
		rest.instructions += step.instructions;
		step = rest;
	}
	return step;
}

void etm_run(struct etm *etm, struct execution *execution, size_t steps)
{
	for (size_t i = 0; i < steps; i++) {
		struct step step = next_step(etm, execution);

		etm_step(etm, &step);
		if (!etm->handler || (step.op && step.op->kind != OP_SYSTEM_CALL))
			continue;
		do {
			step = next_step(etm, etm->handler);
			etm_step(etm, &step);
		} while (!step.op || step.op->kind != OP_EXCEPTION_RETURN);
	}
}

void etm_switch(struct etm *etm, uint32_t tid)
{
	etm->tid = tid;
	if (etm->state != ETM_UNSYNCED)
		etm->state = ETM_OFF;
}

void etm_overflow(struct etm *etm)
{
	etm_packets(etm, "00 05");
	etm->state = ETM_UNSYNCED;
}

struct blob *etm_take(struct etm *etm)
{
	flush_atoms(etm);

	struct blob *taken = etm->out;

	etm->out = blob_new(false);
	etm->state = ETM_UNSYNCED;
	return taken;
}
