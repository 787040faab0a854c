/*
 * spread_trace etm|pt OUT ROOT COPIES: writes 20 MiB of trace that is spread evenly over COPIES
 * images of about 25 MiB each, which it saves under ROOT.
 */
#include <err.h>

#include "builder/ipt_tracing.h"
#include "builder/objfile.h"
#include "builder/tracing.h"

#define TRACE_BYTES (UINT64_C(20) << 20)
#define A64_FUNCTIONS 92000
#define X86_FUNCTIONS 98000
#define STEPS_PER_SLICE 200000
#define SLIDE UINT64_C(0x10000000)

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(2, "usage: spread_trace etm|pt OUT ROOT COPIES");

	const bool pt = strcmp(argv[1], "pt") == 0;
	const size_t copies = MAX(g_ascii_strtoull(argv[4], NULL, 10), 1);
	AUTO(program)
	program = program_generate(.family = pt ? CPU_X86_64 : CPU_A64,
				   .functions = pt ? X86_FUNCTIONS : A64_FUNCTIONS);
	AUTO(rec) rec = rec_new(.path = argv[2], .arch = pt ? "x86_64" : "aarch64");
	AUTO(tracing) etm = pt ? NULL : tracing_new(rec, .cpus = 1);
	AUTO(ipt_tracing) ipt = pt ? ipt_tracing_new(rec, .cpus = 1) : NULL;
	g_autofree struct execution *runs = g_new(struct execution, copies);

	rec_exec(rec, "large");
	for (size_t i = 0; i < copies; i++) {
		g_autofree char *path = g_strdup_printf("/opt/large/%s-%zu", argv[1], i);
		const struct objfile file = OBJFILE(program, .kind = OBJFILE_PIE, .path = path,
						    .slide = (i + 1) * SLIDE);

		rec_map(rec, &file);
		objfile_save(&file, argv[3]);
		runs[i] = EXECUTION(program, .slide = file.slide, .dice = { i });
	}
	for (size_t slice = 0; rec->size < TRACE_BYTES; slice++) {
		if (pt) {
			ipt_tracing_switch(ipt, 0, REC_PID);
			ipt_tracing_run(ipt, &runs[slice % copies], STEPS_PER_SLICE);
			ipt_tracing_flush(ipt);
		} else {
			etm_run(etm->cpu[0], &runs[slice % copies], STEPS_PER_SLICE);
			tracing_flush(etm);
		}
	}
	rec_exit(rec);
	rec_finish(rec);
	printf("%zu MiB of code", copies * program->code->size >> 20);
	return 0;
}
