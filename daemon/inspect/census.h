/* Counts a file's functions that keep a frame pointer, have an unwind table and have a name. */
#ifndef PERFVET_INSPECT_CENSUS_H
#define PERFVET_INSPECT_CENSUS_H

#include "unwind/frame_tables.h"

/* Every file has up to this much code of the compiler's, with no table and perhaps no name. */
#define CRT_STUB_BYTES 512

/* A function that calls nothing may have no frame whatever the flags, so it is not counted. */
struct callers {
	uint64_t count;
	uint64_t frameless;
	uint64_t examples[PV_MAX_EXAMPLES]; /* the starts of the first frameless ones */
};

struct census {
	struct callers own;
	struct callers c_library; /* and what else the compiler links into a static program */
	/* A program's main, or a library's exports. These surely have its own build's flags. */
	struct callers entry_points;
	bool own_code_unknown; /* neither tables nor symbols tell where its functions are */

	uint64_t code_bytes; /* without the padding between functions */
	uint64_t bytes_with_table;
	uint64_t examined_bytes; /* in functions */
	uint64_t named_bytes; /* of those */
};

/* Unless it is `exact`, only some functions of a large file are examined, evenly spread. */
struct census census_take(struct frame_tables *tables, bool exact);

/* In the image's file or its debug file. NULL if neither has a name there. */
const struct symbol *census_symbol_at(struct frame_tables *tables, uint64_t address);

#endif
