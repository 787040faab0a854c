/* The input is a byte that sets up Intel PT, then its packets. The recording around is sound. */
#include "builder/ipt_tracing.h"
#include "fuzz/fuzz.h"

#define SEED_STEPS 80

enum pt_setup {
	SETUP_NO_COMPRESSION = 1 << 0,
	SETUP_DEFERRED = 1 << 1,
	SETUP_PER_THREAD = 1 << 2,
	SETUP_SNAPSHOT = 1 << 3,
	SETUP_FILTER = 1 << 4,
	SETUP_TRUNCATED = 1 << 5,
	SETUP_TWO_IMAGES = 1 << 6,
	SETUP_END = 1 << 7,
};

static struct ipt_tracing_options options_for(unsigned setup)
{
	return (struct ipt_tracing_options){
		.ipt = { .no_return_compression = setup & SETUP_NO_COMPRESSION,
			 .deferred_tips = setup & SETUP_DEFERRED,
			 .cycle_counts = setup & SETUP_DEFERRED,
			 .long_tnt = setup & SETUP_FILTER,
			 .psb_period = 64 },
		.per_thread = setup & SETUP_PER_THREAD,
		.snapshot = setup & SETUP_SNAPSHOT,
		.filter = setup & SETUP_FILTER ? "filter main" : NULL,
	};
}

void fuzz_write_seeds(void)
{
	for (unsigned setup = 0; setup < SETUP_END; setup = setup ? setup << 1 : 1) {
		const struct ipt_tracing_options options = options_for(setup);
		struct execution run = EXECUTION(fuzz_image(CPU_X86_64)->program, .dice = { setup },
						 .interrupt_percent = 3);
		AUTO(rec) rec = rec_new(.arch = "x86_64");
		AUTO(ipt_tracing) tracing = ipt_tracing_start(rec, &options);
		AUTO(blob) seed = blob_new(false);

		ipt_tracing_run(tracing, &run, SEED_STEPS);
		ipt_overflow(tracing->ipt, &run, 5);
		ipt_tracing_run(tracing, &run, SEED_STEPS);

		AUTO(blob) packets = ipt_take(tracing->ipt);

		blob_u8(seed, setup);
		blob_bytes(seed, packets->data, packets->size);
		fuzz_seed(seed->data, seed->size);
	}
}

/* The second half of the code becomes another image, which the same file serves. */
static void map_second_image(struct rec *rec, const struct objfile *file)
{
	struct rec_mmap mapping = objfile_mapping(file);
	const uint64_t half = file->program->code->size / 2;

	mapping.path = "/opt/demo/library.so";
	mapping.build_id = file->build_id;
	mapping.start += half;
	mapping.file_offset += half;
	mapping.size -= half;
	rec_add_mmap(rec, &mapping);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2)
		return 0;

	const struct ipt_tracing_options options = options_for(data[0]);
	AUTO(rec) rec = rec_new(.arch = "x86_64");
	AUTO(ipt_tracing) tracing = ipt_tracing_start(rec, &options);

	rec_exec(rec, "app");
	rec_map(rec, fuzz_image(CPU_X86_64));
	if (data[0] & SETUP_TWO_IMAGES)
		map_second_image(rec, fuzz_image(CPU_X86_64));

	/* Two buffers that overlap as snapshots do, with a switch between them. */
	ipt_tracing_switch(tracing, 0, REC_PID);
	blob_bytes(tracing->ipt->out, data + 1, options.snapshot ? size / 3 * 2 : size - 1);
	tracing->aux_flags = data[0] & SETUP_TRUNCATED ? PERF_AUX_FLAG_TRUNCATED : 0;
	ipt_tracing_flush(tracing);
	ipt_tracing_switch(tracing, 0, REC_PID + 1);
	blob_bytes(tracing->ipt->out, data + size / 3, size - size / 3);
	ipt_tracing_flush(tracing);
	fuzz_examine(rec_finish(rec), PV_FOR_NONE);
	return 0;
}
