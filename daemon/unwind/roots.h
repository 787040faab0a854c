/* The functions at which a stack may end without loss, found in stripped binaries too. */
#ifndef PERFVET_UNWIND_ROOTS_H
#define PERFVET_UNWIND_ROOTS_H

#include "unwind/frame_tables.h"

struct roots {
	uint64_t entry;
	uint64_t main; /* 0 if the file has none, or it cannot be found */
	uint64_t libc_start; /* what the entry point of a static program calls; or 0 */
	bool has_startup_code; /* it is the C library, or is linked statically */
};

struct roots roots_find(struct frame_tables *tables);

enum root_kind {
	ROOT_NONE,
	ROOT_MAIN,
	ROOT_STARTUP, /* the code that calls main or a thread's start function, and all beyond it */
};

enum root_kind roots_kind_at(const struct roots *roots, struct frame_tables *tables,
			     uint64_t address);

/*
 * For a return address that no table covers: whether the call before it runs main or a thread's
 * start function, as in musl. Such a call goes through a pointer, and its result goes to an exit.
 */
bool roots_is_startup_call(const struct roots *roots, struct frame_tables *tables,
			   uint64_t return_address);

/* Whether the code zeroed the frame pointer and called through a pointer, to start a new stack. */
bool roots_is_fiber_call(const struct elf_file *file, uint64_t return_address);

/* For an address that no table covers: whether it is in the stubs of crti.o or crtbegin.o. */
bool roots_is_crt_stub(const struct elf_file *file, uint64_t address);

/* The same as roots_kind_at() by a function's name, for binaries whose tables perfvet does not
 * read. */
bool roots_include_name(const char *name);

/* By its name, since it is often not at hand. The dynamic linker counts too. */
bool image_is_c_library(const struct pv_image *image);

#endif
