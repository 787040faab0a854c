#include "builder/ipt.h"

enum ip_packet {
	TIP = 0x0d,
	TIP_PGE = 0x11,
	TIP_PGD = 0x01,
	FUP = 0x1d,
};

struct ipt *ipt_new(const struct ipt_options *options)
{
	struct ipt *ipt = g_new0(struct ipt, 1);

	ipt->options = *options;
	ipt->out = blob_new(false);
	ipt->deferred = g_array_new(false, false, sizeof(uint64_t));
	return ipt;
}

void ipt_free(struct ipt *ipt)
{
	if (!ipt)
		return;
	blob_free(ipt->out);
	g_array_unref(ipt->deferred);
	g_free(ipt);
}

static void put_cycles(struct ipt *ipt)
{
	if (ipt->options.cycle_counts)
		blob_hex(ipt->out, dice_percent(&ipt->dice, 80) ? "2b" : "2f 04");
}

static void put_ip(struct ipt *ipt, enum ip_packet packet, uint64_t ip)
{
	/* Decoders differ on whether the stray FUP of erratum BDM70 counts as the last address. */
	const uint64_t changed =
		packet == TIP_PGE && ipt->options.early_fup ? UINT64_MAX : ip ^ ipt->last_ip;
	const unsigned size = changed >> 16 == 0 ? 2 : changed >> 32 == 0 ? 4 : 6;

	/* Deferred targets share the cycle count of the outcomes before them. */
	if (packet == TIP && !ipt->deferred->len)
		put_cycles(ipt);
	blob_u8(ipt->out, packet | size / 2 << 5);
	blob_uint(ipt->out, ip, size);
	ipt->last_ip = ip;
}

static void flush_outcomes(struct ipt *ipt)
{
	const uint64_t under_stop_bit = UINT64_C(1) << ipt->outcome_count | ipt->outcomes;

	if (ipt->outcome_count)
		put_cycles(ipt);
	if (ipt->outcome_count > 6)
		blob_u64(ipt->out, under_stop_bit << 16 | 0xa302);
	else if (ipt->outcome_count)
		blob_u8(ipt->out, under_stop_bit << 1);
	ipt->outcomes = ipt->outcome_count = 0;

	for (size_t i = 0; i < ipt->deferred->len; i++)
		put_ip(ipt, TIP, g_array_index(ipt->deferred, uint64_t, i));
	g_array_set_size(ipt->deferred, 0);
}

static void put_outcome(struct ipt *ipt, bool taken)
{
	ipt->outcomes = ipt->outcomes << 1 | taken;
	if (++ipt->outcome_count == (ipt->options.long_tnt ? 47 : 6))
		flush_outcomes(ipt);
}

static void put_target(struct ipt *ipt, uint64_t target, bool may_defer)
{
	if (may_defer && ipt->options.deferred_tips && ipt->outcome_count) {
		g_array_append_val(ipt->deferred, target);
		return;
	}
	flush_outcomes(ipt);
	put_ip(ipt, TIP, target);
}

void ipt_packets(struct ipt *ipt, const char *hex)
{
	flush_outcomes(ipt);
	blob_hex(ipt->out, hex);
}

static uint64_t mtc_period(const struct ipt *ipt)
{
	return ipt->tsc / IPT_TSC_PER_CRYSTAL_TICK >> IPT_MTC_SHIFT;
}

static void put_time(struct ipt *ipt)
{
	if (!ipt->options.no_tsc)
		blob_u64(ipt->out, ipt->tsc << 8 | 0x19);
	if (!ipt->options.no_tsc && !ipt->options.no_mtc) {
		blob_hex(ipt->out, "02 73");
		blob_u16(ipt->out, ipt->tsc / IPT_TSC_PER_CRYSTAL_TICK);
		blob_u8(ipt->out, 0);
		blob_u16(ipt->out, ipt->tsc % IPT_TSC_PER_CRYSTAL_TICK);
	}
	blob_hex(ipt->out, "02 03 18 00");
	ipt->last_mtc_period = mtc_period(ipt);
}

static void pass_time(struct ipt *ipt, uint64_t ticks)
{
	ipt->tsc += ipt->tsc ? ticks : 0;
	while (!ipt->options.no_mtc && !ipt->options.no_tsc &&
	       ipt->last_mtc_period < mtc_period(ipt))
		blob_u16(ipt->out, ++ipt->last_mtc_period << 8 | 0x59);
}

static void put_psb(struct ipt *ipt, uint64_t ip)
{
	flush_outcomes(ipt);
	ipt->size_at_psb = ipt->out->size;
	for (int i = 0; i < 8; i++)
		blob_hex(ipt->out, "02 82");
	ipt->last_ip = 0;
	ipt->call_count = 0;
	if (ipt->on || ipt->options.early_fup) {
		blob_hex(ipt->out, "99 20 99 01");
		put_ip(ipt, FUP, ip);
	}
	put_time(ipt);
	blob_hex(ipt->out, "02 23");
	ipt->synced = true;
}

void ipt_want_psb(struct ipt *ipt)
{
	ipt->synced = false;
}

static void put_status(struct ipt *ipt, const struct step *step)
{
	const uint32_t roll = dice_below(&ipt->dice, 300);

	if (roll == 0) {
		blob_fill(ipt->out, 0, dice_below(&ipt->dice, 40));
	} else if (roll == 1) {
		blob_hex(ipt->out, "02 03 1c 00");
	} else if (roll == 2 && step->op && step->instructions > 1) {
		ipt_packets(ipt, "99 21");
		put_ip(ipt, FUP, step->start);
		ipt_packets(ipt, "99 20");
		put_ip(ipt, FUP, step->end - step->op->size);
	}
}

static void begin_step(struct ipt *ipt, uint64_t ip)
{
	if (ipt->synced)
		pass_time(ipt, 0);
	if (!ipt->synced || ipt->out->size - ipt->size_at_psb >= (ipt->options.psb_period ?: 2048))
		put_psb(ipt, ip);
	if (!ipt->on) {
		blob_hex(ipt->out, "99 01");
		put_ip(ipt, TIP_PGE, ip);
	}
	ipt->on = true;
}

static void push_call(struct ipt *ipt, uint64_t return_address)
{
	ipt->calls[++ipt->call_top % IPT_CALL_DEPTH] = return_address;
	ipt->call_count = MIN(ipt->call_count + 1, IPT_CALL_DEPTH);
}

static void put_return(struct ipt *ipt, uint64_t target)
{
	const bool predicted =
		ipt->call_count && ipt->calls[ipt->call_top % IPT_CALL_DEPTH] == target;

	if (ipt->call_count) {
		ipt->call_count--;
		ipt->call_top--;
	}
	if (predicted && !ipt->options.no_return_compression)
		put_outcome(ipt, true);
	else
		put_target(ipt, target, false);
}

static void leave_trace(struct ipt *ipt)
{
	flush_outcomes(ipt);
	blob_u8(ipt->out, TIP_PGD);
	ipt->on = false;
}

/* Returns whether the step ends in the kernel's hands. */
static bool put_step(struct ipt *ipt, const struct step *step)
{
	const enum op_kind kind = step->op ? step->op->kind : OP_SYSTEM_CALL;

	begin_step(ipt, step->start);
	if (ipt->options.status_packets)
		put_status(ipt, step);
	if (ipt->log)
		g_array_append_val(ipt->log, *step);
	pass_time(ipt, step->instructions);
	ipt->position = step->next;

	if (kind == OP_INDIRECT_CALL || (kind == OP_CALL && step->next != step->end))
		push_call(ipt, step->end);
	if (kind == OP_CONDITIONAL)
		put_outcome(ipt, step->taken);
	else if (kind == OP_RETURN)
		put_return(ipt, step->next);
	else if (kind == OP_INDIRECT_CALL || kind == OP_INDIRECT_JUMP ||
		 kind == OP_EXCEPTION_RETURN)
		put_target(ipt, step->next, kind != OP_EXCEPTION_RETURN);
	if (!step->op) {
		flush_outcomes(ipt);
		put_ip(ipt, FUP, step->end);
	}
	return kind == OP_SYSTEM_CALL;
}

static void run_handler(struct ipt *ipt, uint64_t return_address)
{
	struct step step = execution_step(ipt->handler);

	put_target(ipt, step.start, false);
	for (; step.op->kind != OP_EXCEPTION_RETURN; step = execution_step(ipt->handler))
		put_step(ipt, &step);
	step.next = return_address;
	put_step(ipt, &step);
}

void ipt_step(struct ipt *ipt, const struct step *step)
{
	if (!put_step(ipt, step))
		return;
	if (ipt->handler)
		run_handler(ipt, step->next);
	else
		leave_trace(ipt);
}

void ipt_run(struct ipt *ipt, struct execution *execution, size_t steps)
{
	for (size_t i = 0; i < steps; i++) {
		const struct step step = execution_step(execution);

		ipt_step(ipt, &step);
	}
}

void ipt_stop(struct ipt *ipt)
{
	if (!ipt->on)
		return;
	flush_outcomes(ipt);
	put_ip(ipt, FUP, ipt->position);
	leave_trace(ipt);
}

void ipt_restart(struct ipt *ipt)
{
	if (ipt->synced)
		put_time(ipt);
}

void ipt_overflow(struct ipt *ipt, struct execution *execution, size_t steps)
{
	for (size_t i = 0; i < steps; i++)
		ipt->position = execution_step(execution).next;
	ipt_packets(ipt, "02 f3");
	ipt->call_count = 0;
	ipt->on = true;
	blob_u8(ipt->out, FUP | 3 << 5);
	blob_uint(ipt->out, ipt->position, 6);
	ipt->last_ip = ipt->position;
}

struct blob *ipt_take(struct ipt *ipt)
{
	struct blob *taken = ipt->out;

	ipt_stop(ipt);
	ipt->size_at_psb -= taken->size;
	ipt->out = blob_new(false);
	return taken;
}
