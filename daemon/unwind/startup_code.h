/* The code that runs main, threads and fibers, found in stripped binaries too. Stacks end there. */
#ifndef PERFVET_UNWIND_STARTUP_CODE_H
#define PERFVET_UNWIND_STARTUP_CODE_H

#include "unwind/frame_tables.h"

struct startup_code {
	uint64_t entry;
	uint64_t main; /* 0 if the file has none, or it cannot be found */
	uint64_t libc_start; /* what the entry point of a static program calls; or 0 */
	bool is_in_file; /* the file is the C library, or is linked statically */
};

struct startup_code startup_code_find(struct frame_tables *tables);

enum outermost_kind {
	NOT_OUTERMOST,
	OUTERMOST_MAIN, /* or what Go starts a goroutine or a thread with */
	OUTERMOST_STARTUP, /* what calls main or a thread's start function, and all beyond */
};

enum outermost_kind startup_code_kind_at(const struct startup_code *startup,
					 struct frame_tables *tables, uint64_t address);

/*
 * For a return address that no table covers: whether the call before it runs main or a thread's
 * start function, as in musl. Such a call goes through a pointer, and its result goes to an exit.
 */
bool startup_code_has_call(const struct startup_code *startup, struct frame_tables *tables,
			   uint64_t return_address);

/* Whether the code zeroed the frame pointer and called through a pointer, to start a new stack. */
bool call_starts_fiber(const struct elf_file *file, uint64_t return_address);

/* For an address that no table covers: whether it is in the stubs of crti.o or crtbegin.o. */
bool is_crt_stub(const struct elf_file *file, uint64_t address);

/* For binaries whose tables perfvet does not read. */
bool is_outermost_name(const char *name);

/* By its name, since it is often not at hand. The dynamic linker counts too. */
bool image_is_c_library(const struct pv_image *image);

#endif
