/* Matching AUX records with their buffers. The program has three instructions a step. */
#include "support/vet.h"

static struct vet *loop_new(bool snapshot)
{
	struct vet *vet = vet_new();

	vet_assemble(vet, "main: nop; nop; b .other; .other: nop; nop; br main");
	vet_trace(vet, .snapshot = snapshot);
	vet_supply(vet);
	return vet;
}

static void assert_steps(struct vet *vet, uint64_t steps)
{
	vet_run(vet);
	assert_verified(vet);
	expect(vet, vet->result->instructions == 3 * steps);
}

TEST(runs_in_one_buffer_do_not_continue_each_other)
{
	AUTO(vet) vet = loop_new(false);
	AUTO(blob) buffer = blob_new(false);

	for (int run = 0; run < 3; run++) {
		etm_run(vet->etm, &vet->run, 11);
		execution_step(&vet->run);

		AUTO(blob) frames = tracing_take_frames(vet->tracing);

		rec_aux(vet->rec, 0x8000 + buffer->size, frames->size, 0);
		rec_aux(vet->rec, 0x8000 + buffer->size + frames->size, 0, 0);
		blob_bytes(buffer, frames->data, frames->size);
	}
	rec_auxtrace(vet->rec, 0x8000, buffer, false);
	assert_steps(vet, 33);
	assert_int_equal(vet->result->trace_bytes, buffer->size);
}

TEST(a_run_may_be_announced_after_its_buffer)
{
	AUTO(vet) vet = loop_new(false);

	etm_run(vet->etm, &vet->run, 50);

	AUTO(blob) frames = tracing_take_frames(vet->tracing);

	rec_auxtrace(vet->rec, 0, frames, false);
	rec_aux(vet->rec, 0, frames->size, 0);
	assert_steps(vet, 50);
}

TEST(a_snapshot_decodes_what_was_not_overwritten)
{
	AUTO(vet) vet = loop_new(true);

	etm_run(vet->etm, &vet->run, 50);

	AUTO(blob) frames = tracing_take_frames(vet->tracing);

	rec_aux(vet->rec, 0x4000, 0x4000, PERF_AUX_FLAG_OVERWRITE);
	rec_aux(vet->rec, 0x10000 + frames->size, 0xc000 + frames->size, PERF_AUX_FLAG_OVERWRITE);
	rec_auxtrace(vet->rec, 0x10000, frames, false);
	assert_steps(vet, 50);
}
