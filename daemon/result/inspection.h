/* The figures of one ELF file, which `perfvet inspect` gives in place of a recording's. */
#ifndef PERFVET_RESULT_INSPECTION_H
#define PERFVET_RESULT_INSPECTION_H

#include "base/cleanup.h"
#include "result/members.h"

#define INSPECTION_MAX_NEEDED 1024

struct needed_library {
	char *name; /* never NULL */
	char *image; /* its path within the root; NULL if it was not found */
};

/* docs/inspect.md describes the members. A share that cannot be told is negative. */
struct inspection {
	char *image;
	char *owner;
	char *kind; /* NULL if the file could not be read */
	char *language;
	char *build_id;
	char *symbols;
	uint64_t calling_functions;
	double frame_pointer_percent;
	double c_library_frame_pointer_percent;
	double unwind_table_percent;
	bool unwind_index;
	double named_percent;
	GPtrArray *needed; /* struct needed_library */
};

extern const struct member inspection_members[];

struct inspection *inspection_new(void);
void inspection_free(struct inspection *inspection);
DEFINE_AUTO(inspection)

struct needed_library *inspection_add_needed(struct inspection *inspection);

#endif
