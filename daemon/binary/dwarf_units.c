#include "binary/dwarf_units.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/search.h"

bool elf_file_has_dwarf(const struct elf_file *file)
{
	GElf_Shdr header;

	return (elf_file_section(file, ".debug_info", &header) ||
		elf_file_section(file, ".zdebug_info", &header)) &&
	       header.sh_type != SHT_NOBITS && header.sh_size > 0;
}

static bool is_absent_from_host(const struct images *images, const char *path)
{
	AUTO_FD fd = images_open(images, images_host(images), path);

	return images_host(images) && fd == -ENOENT;
}

static const char *text_attribute(Dwarf_Die *unit, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(unit, name, &attribute));
}

/*
 * LLVM looks for a package beside the binary, and then at the path that the unit gives. A relative
 * path starts at the converter's working directory, which is not known here.
 */
static const char *find_missing_dwo(struct images *images, const struct image *image,
				    Dwarf_Die *unit)
{
	const char *name =
		text_attribute(unit, DW_AT_dwo_name) ?: text_attribute(unit, DW_AT_GNU_dwo_name);
	const char *folder = text_attribute(unit, DW_AT_comp_dir);

	if (!name || image->view.source != PV_SOURCE_BINARY)
		return NULL;

	g_autofree char *package = g_strconcat(image->view.found_path, ".dwp", NULL);
	g_autofree char *path =
		name[0] == '/' || !folder ? g_strdup(name) : g_build_filename(folder, name, NULL);

	return path[0] == '/' && is_absent_from_host(images, path) &&
			       is_absent_from_host(images, package)
		       ? images_text(images, "%s", path)
		       : NULL;
}

static int compare_starts(const void *left, const void *right)
{
	const struct unit_range *a = left;
	const struct unit_range *b = right;

	return COMPARE(a->start, b->start);
}

GArray *dwarf_units_load(struct images *images, const struct image *image)
{
	const bool has_dwarf = elf_file_has_dwarf(image->file);
	Dwarf *dwarf = has_dwarf ? dwarf_begin_elf(image->file->elf, DWARF_C_READ, NULL) : NULL;
	g_autoptr(GArray) units = g_array_new(false, false, sizeof(struct unit_range));
	struct unit_range range;
	Dwarf_CU *unit = NULL;
	Dwarf_Die entry;
	int r = 1;

	if (has_dwarf && !dwarf)
		return NULL;

	while (dwarf &&
	       (r = dwarf_get_units(dwarf, unit, &unit, &range.version, NULL, &entry, NULL)) == 0) {
		Dwarf_Addr base;

		range.unit_offset = dwarf_dieoffset(&entry);
		range.missing_dwo = find_missing_dwo(images, image, &entry);
		/* The linker moves the ranges of code that it discards to address 0 or 1. */
		for (ptrdiff_t at = 0;
		     (at = dwarf_ranges(&entry, at, &base, &range.start, &range.end)) > 0;)
			if (range.start > 1 && range.end > range.start)
				g_array_append_val(units, range);
	}
	dwarf_end(dwarf);
	g_array_sort(units, compare_starts);
	return r < 0 ? NULL : g_steal_pointer(&units);
}

const struct unit_range *dwarf_units_find(const GArray *units, uint64_t link_address)
{
	const struct unit_range *list = (const void *)units->data;
	const size_t begun = PARTITION_POINT(i, units->len, list[i].start <= link_address);

	return begun && link_address < list[begun - 1].end ? &list[begun - 1] : NULL;
}
