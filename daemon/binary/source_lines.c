#include "binary/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/search.h"

/* libdw keeps every line table that it has read, so it is started afresh after so many rows. */
#define ROWS_PER_SESSION 1000000
#define DEEPEST_SCOPE 256
#define ATTRIBUTE_DISCRIMINATOR 0x2136 /* DW_AT_GNU_discriminator, which <dwarf.h> lacks */

struct source_lines {
	Elf *elf;
	Dwarf *dwarf;
	size_t rows_read;
	uint64_t unit_offset; /* 0 before the first, since a unit's entry follows its header */
	GArray *rows; /* struct line_row, of that unit, sorted */
	GArray *contexts; /* uint64_t for each row: a hash of the calls that inlined it */
};

struct source_lines *source_lines_new(const struct elf_file *file)
{
	struct source_lines *lines = g_new0(struct source_lines, 1);

	lines->elf = file->elf;
	lines->rows = g_array_new(false, false, sizeof(struct line_row));
	lines->contexts = g_array_new(false, true, sizeof(uint64_t));
	return lines;
}

void source_lines_free(struct source_lines *lines)
{
	if (!lines)
		return;

	dwarf_end(lines->dwarf);
	g_array_unref(lines->rows);
	g_array_unref(lines->contexts);
	g_free(lines);
}

static uint64_t combine(uint64_t hash, uint64_t value)
{
	return XXH3_64bits_withSeed(&value, sizeof(value), hash);
}

/*
 * LLVM packs several numbers into a discriminator: first the one that tells blocks apart, and then
 * the number of copies. Each takes one bit if it is 0, and otherwise 7 or 14. This removes the
 * first.
 */
static unsigned take_component(unsigned *discriminator)
{
	const unsigned bits = *discriminator;

	if (bits & 1) {
		*discriminator >>= 1;
		return 0;
	}
	*discriminator >>= bits & 0x40 ? 14 : 7;
	return (bits >> 1 & 0x1f) | (bits & 0x40 ? bits >> 2 & 0xfe0 : 0);
}

static void read_rows(struct source_lines *lines, Dwarf_Die *unit)
{
	Dwarf_Lines *table;
	size_t count = 0;

	if (dwarf_getsrclines(unit, &table, &count) < 0)
		return;

	lines->rows_read += count;
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Line *entry = dwarf_onesrcline(table, i);
		struct line_row row = { 0 };
		unsigned discriminator = 0;
		bool ends_sequence = true;
		int number = 0;

		dwarf_lineendsequence(entry, &ends_sequence);
		dwarf_lineaddr(entry, &row.start);
		dwarf_lineaddr(dwarf_onesrcline(table, i + 1), &row.end);
		if (ends_sequence || row.end <= row.start)
			continue;

		dwarf_lineno(entry, &number);
		dwarf_linediscriminator(entry, &discriminator);
		row.line = combine((unsigned)number, take_component(&discriminator));
		row.copies = take_component(&discriminator) ?: 1;
		g_array_append_val(lines->rows, row);
	}
}

static size_t first_row_from(const GArray *rows, uint64_t address)
{
	return PARTITION_POINT(i, rows->len,
			       g_array_index(rows, struct line_row, i).start < address);
}

static uint64_t number_attribute(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;

	dwarf_formudata(dwarf_attr(entry, name, &attribute), &value);
	return value;
}

/* Marks the rows of an inlined call, and returns the context of what it calls in turn. */
static uint64_t mark_inlined(struct source_lines *lines, Dwarf_Die *call, uint64_t context)
{
	unsigned discriminator = (unsigned)number_attribute(call, ATTRIBUTE_DISCRIMINATOR);
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	Dwarf_Die callee;

	context = combine(context, number_attribute(call, DW_AT_call_line));
	context = combine(context, take_component(&discriminator));
	if (dwarf_formref_die(dwarf_attr(call, DW_AT_abstract_origin, &attribute), &callee))
		context = combine(context, dwarf_dieoffset(&callee));

	for (ptrdiff_t at = 0; (at = dwarf_ranges(call, at, &base, &start, &end)) > 0;)
		for (size_t i = first_row_from(lines->rows, start);
		     i < lines->rows->len &&
		     g_array_index(lines->rows, struct line_row, i).start < end;
		     i++)
			g_array_index(lines->contexts, uint64_t, i) = context;
	return context;
}

/* An inner call comes after the one that contains it, so its mark is the one that stays. */
static void mark_contexts(struct source_lines *lines, Dwarf_Die *unit)
{
	struct {
		Dwarf_Die entry;
		uint64_t context;
	} path[DEEPEST_SCOPE] = { 0 };
	int depth = dwarf_child(unit, &path[0].entry) == 0 ? 0 : -1;

	while (depth >= 0) {
		Dwarf_Die *entry = &path[depth].entry;
		const int tag = dwarf_tag(entry);
		const uint64_t context = tag == DW_TAG_inlined_subroutine
						 ? mark_inlined(lines, entry, path[depth].context)
						 : path[depth].context;

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram ||
		     tag == DW_TAG_lexical_block || tag == DW_TAG_namespace) &&
		    depth + 1 < DEEPEST_SCOPE && dwarf_child(entry, &path[depth + 1].entry) == 0) {
			path[++depth].context = context;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth].entry, &path[depth].entry) != 0)
			depth--;
	}
}

static void load_unit(struct source_lines *lines, uint64_t unit_offset)
{
	Dwarf_Die unit;

	if (!lines->dwarf || lines->rows_read > ROWS_PER_SESSION) {
		dwarf_end(lines->dwarf);
		lines->dwarf = dwarf_begin_elf(lines->elf, DWARF_C_READ, NULL);
		lines->rows_read = 0;
	}
	lines->unit_offset = unit_offset;
	g_array_set_size(lines->rows, 0);
	if (!dwarf_offdie(lines->dwarf, unit_offset, &unit))
		return;

	read_rows(lines, &unit);
	g_array_set_size(g_array_set_size(lines->contexts, 0), lines->rows->len);
	mark_contexts(lines, &unit);
	for (size_t i = 0; i < lines->rows->len; i++) {
		struct line_row *row = &g_array_index(lines->rows, struct line_row, i);

		row->line = combine(row->line, g_array_index(lines->contexts, uint64_t, i));
	}
}

const struct line_row *source_lines_find(struct source_lines *lines, uint64_t unit_offset,
					 uint64_t start, uint64_t end, size_t *ret_count)
{
	if (unit_offset != lines->unit_offset)
		load_unit(lines, unit_offset);

	const size_t first = first_row_from(lines->rows, start);

	*ret_count = MAX(first_row_from(lines->rows, end), first) - first;
	return *ret_count ? &g_array_index(lines->rows, struct line_row, first) : NULL;
}
