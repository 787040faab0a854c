/* The input is two bytes that set up a tracer, then its packets. The recording around is sound. */
#include "builder/tracing.h"
#include "fuzz/fuzz.h"

#define SETUP_BYTES 2
#define SEED_STEPS 60

enum setup {
	SETUP_ETE = 1 << 0,
	SETUP_NO_TIMESTAMPS = 1 << 1,
	SETUP_CYCLE_COUNTS = 1 << 2,
	SETUP_RETURN_STACK = 1 << 3,
	SETUP_BROADCAST = 1 << 4,
	SETUP_SPECULATIVE = 1 << 5,
	SETUP_RAW = 1 << 6,
	SETUP_PER_THREAD = 1 << 7,
	SETUP_KERNEL = 1 << 8,
	SETUP_ETM3 = 1 << 9,
	SETUP_PTM = 1 << 10,
	SETUP_END = 1 << 11,
};

static struct tracing_options options_for(unsigned setup)
{
	struct tracing_options options = {
		.etm = { .ete = setup & SETUP_ETE,
			 .no_timestamps = setup & SETUP_NO_TIMESTAMPS,
			 .cycle_counts = setup & SETUP_CYCLE_COUNTS,
			 .return_stack = setup & SETUP_RETURN_STACK,
			 .branch_broadcast = setup & SETUP_BROADCAST,
			 .speculative = setup & SETUP_SPECULATIVE },
		.raw = setup & SETUP_RAW,
		.per_thread = setup & SETUP_PER_THREAD,
		.kernel = setup & SETUP_KERNEL,
	};

	if (setup & (SETUP_ETM3 | SETUP_PTM))
		options.protocol = setup & SETUP_PTM ? TRACING_PTM : TRACING_ETM3;
	return options;
}

void fuzz_write_seeds(void)
{
	for (unsigned setup = 0; setup < SETUP_END; setup = setup ? setup << 1 : 1) {
		const struct tracing_options options = options_for(setup);
		struct execution run = EXECUTION(fuzz_image(CPU_A64)->program, .dice = { setup },
						 .interrupt_percent = 3);
		AUTO(etm) etm = etm_new(&options.etm);
		AUTO(blob) seed = blob_new(false);

		etm_switch(etm, REC_PID);
		etm_run(etm, &run, SEED_STEPS);
		etm_overflow(etm);
		etm_run(etm, &run, SEED_STEPS);

		AUTO(blob) packets = etm_take(etm);

		blob_u16(seed, setup);
		/* The builder cannot encode these two. This is how they synchronise. */
		if (options.protocol != TRACING_ETM4)
			blob_hex(seed, "00 00 00 00 00 80 08");
		blob_bytes(seed, packets->data, packets->size);
		fuzz_seed(seed->data, seed->size);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size <= SETUP_BYTES)
		return 0;

	const struct tracing_options options = options_for(data[0] | (unsigned)data[1] << 8);
	AUTO(rec) rec = rec_new(.arch = "aarch64");
	AUTO(tracing) tracing = tracing_start(rec, &options);

	rec_exec(rec, "app");
	rec_map(rec, fuzz_image(CPU_A64));
	blob_bytes(tracing->cpu[0]->out, data + SETUP_BYTES, size - SETUP_BYTES);
	tracing_flush(tracing);
	fuzz_examine(rec_finish(rec), PV_FOR_NONE);
	return 0;
}
