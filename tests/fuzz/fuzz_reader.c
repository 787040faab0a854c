/* The input is a whole recording. */
#include <zlib.h>

#include "builder/tracing.h"
#include "fuzz/fuzz.h"

#define KERNEL_START UINT64_C(0xffff800008000000)
#define CONSUMERS 4

static void add_side_band(struct rec *rec, const struct objfile *image)
{
	rec_exec(rec, "app");
	rec_map(rec, image);
	rec_mmap(rec, .path = "[kernel.kallsyms]_text", .start = KERNEL_START, .size = 1 << 20,
		 .old_style = true);
	rec_mmap(rec, .path = "//anon", .start = 0x7f0000000000, .size = 4096);
	rec_fork(rec, REC_PID + 1, REC_PID + 1);
	rec_ksymbol(rec, "bpf_prog", KERNEL_START - 4096, 64);
	rec_text_poke(rec, KERNEL_START + 16, "1f2003d5", "02000014");
	rec_throttle(rec, REC_FIRST_ID);
	rec_unthrottle(rec, REC_FIRST_ID);
	rec_lost(rec, 1);
	rec_lost_samples(rec, 1);
}

static void write_samples(struct rec *rec, const struct objfile *image, struct execution *run)
{
	rec_event(rec, .with = PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_CALLCHAIN);
	rec_event(rec,
		  .with = PERF_SAMPLE_READ | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER |
			  PERF_SAMPLE_STACK_USER,
		  .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID, .user_registers = 3,
		  .user_stack_size = 16);
	add_side_band(rec, image);
	rec_sample(rec, .ip = KERNEL_START + 16, .user_stack_used = 16);
	rec->event = 0;
	rec_samples_of(rec, run, 3);
	rec_round(rec);
	rec_exit(rec);
}

static void write_decoded(struct rec *rec, const struct objfile *image, struct execution *run)
{
	rec_decoded_branch_events(rec);
	rec_map(rec, image);
	rec_decoded_branches_of(rec, run, 20);
}

static void write_trace(struct rec *rec, const struct objfile *image, struct execution *run)
{
	AUTO(tracing)
	tracing = tracing_new(rec, .cpus = 2,
			      .header = rec->options.pipe ? TRACING_HEADER_V2 : TRACING_HEADER_V1);

	rec_map(rec, image);
	etm_run(tracing->cpu[1], run, 50);
	tracing_flush(tracing);
}

/* Stored, not deflated, so that a mutation still changes one field. */
static void seed_gzipped(const struct blob *bytes)
{
	AUTO_FD fd = fuzz_memory_file("", 0);
	gzFile file = gzdopen(dup(fd), "w0");

	gzwrite(file, bytes->data, (unsigned)bytes->size);
	gzclose(file);

	g_autoptr(GMappedFile) packed = g_mapped_file_new_from_fd(fd, false, NULL);

	fuzz_seed(g_mapped_file_get_contents(packed), g_mapped_file_get_length(packed));
}

void fuzz_write_seeds(void)
{
	static const struct rec_options containers[] = {
		{ 0 },
		{ .pipe = true },
		{ .killed = true },
		{ .big_endian = true, .narrow_words = true },
		{ .old_magic = true },
		{ .compression = REC_COMPRESSED, .recorded_at_sec = 1700000000 },
		{ .compression = REC_COMPRESSED2, .pipe = true },
	};
	static const struct {
		void (*write)(struct rec *, const struct objfile *, struct execution *);
		enum cpu_family family;
		const char *arch;
	} contents[] = {
		{ write_samples, CPU_A64, "aarch64" },	    { write_samples, CPU_X86_64, "x86_64" },
		{ write_samples, CPU_POWER_LE, "ppc64le" }, { write_decoded, CPU_A64, "aarch64" },
		{ write_trace, CPU_A64, "aarch64" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(containers); i++) {
		for (size_t j = 0; j < G_N_ELEMENTS(contents); j++) {
			const struct objfile *image = fuzz_image(contents[j].family);
			struct rec_options options = containers[i];

			options.arch = contents[j].arch;
			AUTO(rec) rec = rec_open(&options);
			struct execution run = EXECUTION(image->program);

			contents[j].write(rec, image, &run);
			AUTO(blob) bytes = rec_contents(rec);

			fuzz_seed(bytes->data, bytes->size);
			if (i == 0)
				seed_gzipped(bytes);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FD fd = fuzz_memory_file(data, size);
	/* The last byte also chooses --for. */
	const enum pv_consumer consumer =
		size ? (enum pv_consumer)(1U << data[size - 1] % (CONSUMERS + 1) >> 1)
		     : PV_FOR_NONE;

	fuzz_examine(fd, consumer);
	fuzz_repair(fd, consumer);
	return 0;
}
