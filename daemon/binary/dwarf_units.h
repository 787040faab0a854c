/* Which of a file's code its DWARF describes. */
#ifndef PERFVET_BINARY_DWARF_UNITS_H
#define PERFVET_BINARY_DWARF_UNITS_H

#include "binary/images.h"

/* One address range of a compilation unit. */
struct unit_range {
	uint64_t start; /* a link address */
	uint64_t end;
	uint64_t unit_offset; /* of its entry in .debug_info */
	uint16_t version;
	const char
		*missing_dwo; /* the file with the unit's split DWARF, if it is known to be gone */
};

bool elf_file_has_dwarf(const struct elf_file *file);

/* struct unit_range, sorted. NULL if the image's file has DWARF that cannot be read. */
GArray *dwarf_units_load(struct images *images, const struct image *image);

/* NULL if no unit covers the address. */
const struct unit_range *dwarf_units_find(const GArray *units, uint64_t link_address);

#endif
