/*
 * A small static program with unwind tables, whose functions treat the frame pointer in each way:
 *
 *	_start -> libc_start -> main -> framed -> leaf, framed
 *	                             -> reuser, frameless, large, tableless -> framed
 *	worker -> framed; main passes it to pthread_create
 *	callback -> framed; nothing names it
 *	fiber_start and musl_start have no tables, and call through a pointer
 */
#ifndef PERFVET_BUILDER_FRAMED_H
#define PERFVET_BUILDER_FRAMED_H

#include "builder/objfile.h"

#define FRAMED_BASE UINT64_C(0x401000)
#define FRAMED_LARGE_BYTES 0x5008 /* that `large` has below its return address, on x86 */

struct framed {
	struct program *program;
	struct blob *eh_frame;
	struct objfile file;
};

/* CPU_X86_64 or CPU_A64. `shift` bytes of padding before each function make it another build. */
struct framed *framed_new(enum cpu_family family, const char *path, size_t shift);
void framed_free(struct framed *framed);
DEFINE_AUTO(framed)

/* The table that Go would have for the x86 program's main, as runtime.main, framed and leaf. */
struct blob *framed_go_table(bool framed_writes_sp);

/* The return address of the nth call in the function, from 0. */
uint64_t framed_return(const struct framed *framed, const char *function, unsigned nth);

/* The address of its nth instruction, from 0. */
uint64_t framed_instruction(const struct framed *framed, const char *function, unsigned nth);

#endif
