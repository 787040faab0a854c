/* What one x86-64 or AArch64 binary tells of its functions and their stack frames. */
#ifndef PERFVET_UNWIND_FRAME_TABLES_H
#define PERFVET_UNWIND_FRAME_TABLES_H

#include "binary/images.h"
#include "unwind/go_table.h"

#define PLT_SECTIONS 4

struct frame_tables {
	struct images *images;
	struct image *image;
	struct elf_file *file;
	struct cfi *eh_frame;
	struct cfi *debug_frame; /* the file's or its debug file's, opened when first needed */
	bool debug_frame_sought;
	bool has_index; /* .eh_frame_hdr */
	struct go_table go;
	struct {
		uint64_t address;
		uint64_t size; /* 0 if the file lacks that section */
	} plt[PLT_SECTIONS];
	GHashTable *bodies; /* struct function_body, by the function's start */
};

static inline bool frame_tables_support(const struct elf_file *file)
{
	return (file->isa == ISA_X86_64 || file->isa == ISA_A64) && !file->relocatable &&
	       file->bytes[EI_DATA] == ELFDATA2LSB;
}

void frame_tables_init(struct frame_tables *tables, struct images *images, struct image *image,
		       struct elf_file *file);
void frame_tables_done(struct frame_tables *tables);

/* What is wrong with the unwind tables, as far as they have been read; or NULL. */
const char *frame_tables_damage(const struct frame_tables *tables);

/* Whether an unwind table, or Go's, has the function at that address. */
bool frame_tables_cover(struct frame_tables *tables, uint64_t address);

/* By the unwind tables, or else the symbols. False if neither knows the function. */
bool frame_tables_function(struct frame_tables *tables, uint64_t address,
			   struct function_bounds *ret);

/* What a function has done with the frame pointer register by the time it is at an address. */
enum frame_pointer_use {
	FRAME_POINTER_UNKNOWN,
	FRAME_POINTER_SET, /* it points to the function's own frame record */
	FRAME_POINTER_UNTOUCHED, /* it is still, or again, as the caller left it */
	FRAME_POINTER_REUSED, /* the function has saved it, and may have put anything there */
};

struct frame_description {
	struct unwind_rule rule;
	enum frame_pointer_use frame_pointer;
	bool outermost; /* the table itself says that nothing calls this function */
	bool go_outermost; /* the Go runtime starts goroutines and threads with it */
	bool interrupts; /* its return address is that of an interrupted instruction */
	bool switches_stack; /* what it calls may run on another stack */
	bool eludes_libunwind; /* which finds no rule there, and no way round that */
	bool unreadable; /* a table covers the address, but its rule there cannot be read */
};

/* False if no table has a rule for the link address. Only `unreadable` is then of use. */
bool frame_tables_describe(struct frame_tables *tables, uint64_t address,
			   struct frame_description *ret);

/* What decoding a whole function has shown. */
struct function_body {
	bool decoded; /* x86: its instructions fill it exactly, so it holds no data */
	bool ends_thread; /* it makes the exit system call, which ends only the calling thread */
	uint64_t frame_setup; /* A64: where it first points the frame pointer at the stack; or 0 */
	uint8_t starts[]; /* x86: a bit for each of its bytes at which an instruction starts */
};

const struct function_body *frame_tables_body(struct frame_tables *tables,
					      struct function_bounds function);

#endif
