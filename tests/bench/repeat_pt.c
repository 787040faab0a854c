/*
 * repeat_pt FOLDER OUT MIB: writes the emulated run in FOLDER as Intel PT, until OUT has that size.
 */
#include <err.h>

#include "bench/emulated_x86.h"

int main(int argc, char **argv)
{
	static struct x86_run run;

	if (argc != 4)
		errx(2, "usage: repeat_pt FOLDER OUT MIB");

	run = x86_run_load(argv[1]);
	/* This is the period that perf chooses. */
	x86_run_record(&run, &(struct ipt_options){ .psb_period = 16384 }, argv[2],
		       g_ascii_strtoull(argv[3], NULL, 10) << 20);
	return 0;
}
