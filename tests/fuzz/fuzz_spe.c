/* The input is a byte that sets up SPE, then two runs of packets. The recording around is sound. */
#include "builder/spe.h"
#include "fuzz/fuzz.h"

#define SEED_RECORDS 12

enum setup {
	SETUP_HEADER_V2 = 1 << 0,
	SETUP_PER_THREAD = 1 << 1,
	SETUP_NO_CONTEXT = 1 << 2,
	SETUP_NO_TIMESTAMPS = 1 << 3,
	SETUP_PREVIOUS_TARGETS = 1 << 4,
	SETUP_PARTIAL = 1 << 5,
	SETUP_SNAPSHOT = 1 << 6,
	SETUP_FOR_AUTOFDO = 1 << 7,
	SETUP_END = 1 << 8,
};

static struct spe *start(struct rec *rec, unsigned setup)
{
	struct spe *spe = spe_new(rec, .header_v2 = setup & SETUP_HEADER_V2,
				  .per_thread = setup & SETUP_PER_THREAD,
				  .no_context = setup & SETUP_NO_CONTEXT,
				  .no_timestamps = setup & SETUP_NO_TIMESTAMPS,
				  .previous_targets = setup & SETUP_PREVIOUS_TARGETS);

	rec_exec(rec, "app");
	rec_map(rec, fuzz_image(CPU_A64));
	if (setup & SETUP_NO_CONTEXT)
		spe_switch(spe, REC_PID);
	spe->aux_flags = (setup & SETUP_PARTIAL ? PERF_AUX_FLAG_PARTIAL : 0U) |
			 (setup & SETUP_SNAPSHOT ? PERF_AUX_FLAG_OVERWRITE : 0U);
	return spe;
}

void fuzz_write_seeds(void)
{
	for (unsigned setup = 0; setup < SETUP_END; setup = setup ? setup << 1 : 1) {
		struct execution run = EXECUTION(fuzz_image(CPU_A64)->program, .dice = { setup });
		AUTO(rec) rec = rec_new(.arch = "aarch64");
		AUTO(spe) spe = start(rec, setup);

		blob_u8(spe->out[0], setup);
		spe_sample(spe, &run, SEED_RECORDS);
		fuzz_seed(spe->out[0]->data, spe->out[0]->size);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 3)
		return 0;

	const size_t middle = size / 2 + 1;
	AUTO(rec) rec = rec_new(.arch = "aarch64");
	AUTO(spe) spe = start(rec, data[0]);

	blob_bytes(spe->out[0], data + 1, middle - 1);
	spe_flush(spe);
	blob_bytes(spe->out[0], data + middle, size - middle);
	spe_flush(spe);
	fuzz_examine(rec_finish(rec), data[0] & SETUP_FOR_AUTOFDO ? PV_FOR_AUTOFDO : PV_FOR_NONE);
	return 0;
}
