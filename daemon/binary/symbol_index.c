/*
 * A large program has half a million symbols, and its samples lie in a few hundred. So one pass
 * chains the table's entries by slices of the code, and only a slice that is asked about is sorted
 * and has its names read.
 */
#include "base/search.h"
#include "binary/aliases.h"
#include "binary/kallsyms_text.h"
#include "binary/plt.h"

#define ENTRIES_PER_SLICE 4

struct symbol_table {
	Elf *elf;
	Elf_Data *entries; /* NULL if the file has none */
	size_t names; /* a section index */
};

struct code_section {
	uint64_t start;
	uint64_t end; /* 0 if the section holds no code */
};

/* A function, or a label if it has no size. */
struct slice_symbol {
	struct symbol symbol;
	uint64_t section_end;
	const struct symbol *function; /* of a label; see function_before() */
};

struct symbol_slice {
	struct slice_symbol *symbols; /* by start, and one for each; NULL until it is read */
	uint32_t count;
	uint32_t owner; /* of those: itself, or if it has none, the nearest earlier one that has */
};

struct symbol_index {
	struct symbol_table table;
	bool relocatable;
	bool thumb;
	GArray *sections; /* struct code_section, by section index */
	struct plt *plt;

	uint64_t start; /* of the first slice */
	uint64_t end;
	unsigned shift; /* from an offset to its slice */
	uint32_t *first_entry; /* by slice; 0 ends a chain */
	uint32_t *next_entry; /* by entry */
	struct symbol_slice *slices;
	GArray *aliases; /* struct alias: room for the entries of one slice */
};

/* A stripped file still has its dynamic symbols. */
static struct symbol_table find_table(const struct elf_file *file)
{
	struct symbol_table table = { .elf = file->elf };
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB ||
		     (header.sh_type == SHT_DYNSYM && !table.entries))) {
			table.entries = elf_getdata(section, NULL);
			table.names = header.sh_link;
		}
	}
	return table;
}

static const char *name_of(const struct symbol_table *table, const GElf_Sym *entry)
{
	return elf_strptr(table->elf, table->names, entry->st_name) ?: "";
}

bool symbol_address(const struct elf_file *file, const char *name, uint64_t *ret)
{
	const struct symbol_table table = find_table(file);
	GElf_Sym entry;

	for (int i = 0; table.entries && gelf_getsym(table.entries, i, &entry); i++) {
		if (entry.st_shndx != SHN_UNDEF && strcmp(name_of(&table, &entry), name) == 0) {
			*ret = entry.st_value;
			return true;
		}
	}
	return false;
}

static void list_sections(struct symbol_index *index, const struct elf_file *file)
{
	GElf_Shdr header;

	index->start = UINT64_MAX;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		void *in_module = NULL;

		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
		    (file->relocatable &&
		     !g_hash_table_lookup_extended(file->section_addresses,
						   GSIZE_TO_POINTER(elf_ndxscn(section)), NULL,
						   &in_module)))
			continue;

		const uint64_t start =
			file->relocatable ? GPOINTER_TO_SIZE(in_module) : header.sh_addr;
		const struct code_section code = { start, start + MIN(header.sh_size, ~start) };

		g_array_set_size(index->sections, (unsigned)elf_ndxscn(section));
		g_array_append_val(index->sections, code);
		index->start = MIN(index->start, code.start);
		index->end = MAX(index->end, code.end);
	}
}

static struct code_section section_of(const struct symbol_index *index, const GElf_Sym *entry)
{
	return entry->st_shndx < MIN(index->sections->len, SHN_LORESERVE)
		       ? g_array_index(index->sections, struct code_section, entry->st_shndx)
		       : (struct code_section){ 0 };
}

/* Its value is made a link address. */
static GElf_Sym entry_at(const struct symbol_index *index, uint32_t position)
{
	GElf_Sym entry = { 0 };

	gelf_getsym(index->table.entries, (int)position, &entry);
	if (index->relocatable)
		entry.st_value += section_of(index, &entry).start;
	if (index->thumb)
		entry.st_value &= ~UINT64_C(1);
	return entry;
}

static bool is_function(const struct symbol_index *index, const GElf_Sym *entry)
{
	const unsigned type = GELF_ST_TYPE(entry->st_info);

	if (!entry->st_name || entry->st_value < index->start || entry->st_value >= index->end ||
	    !section_of(index, entry).end)
		return false;
	if (type != STT_NOTYPE)
		return type == STT_FUNC || type == STT_GNU_IFUNC;

	/*
	 * Assembly may leave the type out. But $x and the like only mark what follows as code, and
	 * the marks at the start of the kernel's code would name all of a stripped one.
	 */
	const char *name = name_of(&index->table, entry);

	return !strchr("$.", name[0]) && strcmp(name, "_text") != 0 && strcmp(name, "_stext") != 0;
}

static size_t slice_of(const struct symbol_index *index, uint64_t address)
{
	return (address - index->start) >> index->shift;
}

static void chain_entries(struct symbol_index *index, uint32_t count)
{
	index->shift = g_bit_storage((index->end - index->start) / (count / ENTRIES_PER_SLICE + 2));

	const uint32_t slice_count = (uint32_t)slice_of(index, index->end) + 1;

	index->first_entry = g_new0(uint32_t, slice_count);
	index->next_entry = g_new(uint32_t, count);
	index->slices = g_new0(struct symbol_slice, slice_count);
	for (uint32_t i = 1; i < count; i++) {
		const GElf_Sym entry = entry_at(index, i);

		if (is_function(index, &entry)) {
			uint32_t *first = &index->first_entry[slice_of(index, entry.st_value)];

			index->next_entry[i] = *first;
			*first = i;
		}
	}
}

static struct symbol_index *symbol_index_new(const struct elf_file *file)
{
	struct symbol_index *index = g_new(struct symbol_index, 1);

	*index = (struct symbol_index){
		.table = find_table(file),
		.relocatable = file->relocatable,
		.thumb = file->isa == ISA_A32,
		.sections = g_array_new(false, true, sizeof(struct code_section)),
		.plt = plt_new(file),
		.aliases = g_array_new(false, false, sizeof(struct alias)),
	};
	list_sections(index, file);
	if (!index->table.entries || index->end <= index->start) {
		index->end = 0;
		return index;
	}

	const size_t entry_bytes = gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);

	chain_entries(index, (uint32_t)MIN(index->table.entries->d_size / entry_bytes, INT_MAX));
	return index;
}

void symbol_index_free(struct symbol_index *index)
{
	if (!index)
		return;

	for (size_t i = 0; index->slices && i <= slice_of(index, index->end); i++) {
		const struct symbol_slice *slice = &index->slices[i];

		if (slice->owner != i)
			continue;
		for (size_t k = 0; k < slice->count; k++)
			g_free((void *)slice->symbols[k].symbol.rival);
		g_free(slice->symbols);
	}
	g_free(index->slices);
	g_free(index->next_entry);
	g_free(index->first_entry);
	plt_free(index->plt);
	g_array_unref(index->aliases);
	g_array_unref(index->sections);
	g_free(index);
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct alias *)left)->start, ((const struct alias *)right)->start);
}

static struct symbol_slice read_slice(struct symbol_index *index, uint32_t number)
{
	GArray *aliases = g_array_set_size(index->aliases, 0);

	for (uint32_t i = index->first_entry[number]; i; i = index->next_entry[i]) {
		const GElf_Sym entry = entry_at(index, i);
		const struct alias alias = { name_of(&index->table, &entry), entry.st_value,
					     entry.st_size, section_of(index, &entry).end,
					     GELF_ST_BIND(entry.st_info) == STB_WEAK };

		g_array_append_val(aliases, alias);
	}
	g_array_sort(aliases, compare_starts);

	const struct alias *list = (const void *)aliases->data;
	struct symbol_slice slice = { g_new(struct slice_symbol, MAX(aliases->len, 1)), 0, number };

	for (size_t first = 0, end = 0; first < aliases->len; first = end) {
		uint64_t section_end = 0;

		for (; end < aliases->len && list[end].start == list[first].start; end++)
			section_end = MAX(section_end, list[end].section_end);
		slice.symbols[slice.count++] =
			(struct slice_symbol){ aliases_settle(list + first, end - first),
					       section_end, NULL };
	}
	return slice;
}

static const struct symbol_slice *slice_at(struct symbol_index *index, uint32_t number)
{
	uint32_t owner = number;

	while (!index->slices[owner].symbols && !index->first_entry[owner] && owner > 0)
		owner--;
	if (!index->slices[owner].symbols)
		index->slices[owner] = read_slice(index, owner);
	for (; owner < number; owner++)
		index->slices[owner + 1] = index->slices[owner];
	return &index->slices[number];
}

/* The nearest that starts at the address or before it, or NULL. */
static struct slice_symbol *symbol_up_to(struct symbol_index *index, uint64_t address)
{
	for (size_t end = address < index->start ? 0 : slice_of(index, address) + 1; end > 0;) {
		const struct symbol_slice *slice = slice_at(index, (uint32_t)end - 1);

		/* In a large program each step of the search would wait for memory in turn. */
		for (size_t i = 0; i < MIN(slice->count, 2 * ENTRIES_PER_SLICE); i++)
			__builtin_prefetch(&slice->symbols[i]);

		const size_t begun =
			PARTITION_POINT(i, slice->count, slice->symbols[i].symbol.start <= address);

		if (begun)
			return &slice->symbols[begun - 1];
		end = slice->owner;
	}
	return NULL;
}

static struct slice_symbol *symbol_preceding(struct symbol_index *index,
					     const struct slice_symbol *next)
{
	return next->symbol.start ? symbol_up_to(index, next->symbol.start - 1) : NULL;
}

/* Assembly may have thousands of labels in a row, so each that is passed keeps the answer. */
static const struct symbol *function_before(struct symbol_index *index, struct slice_symbol *label)
{
	static const struct symbol no_function;
	struct slice_symbol *known = label;

	while (known && !known->symbol.size && !known->function)
		known = symbol_preceding(index, known);

	const struct symbol *function = known ? known->function ?: &known->symbol : &no_function;

	for (; label != known; label = symbol_preceding(index, label))
		label->function = function;
	return function;
}

/* A label inside a function is not its name, and one outside ends with its section. */
static const struct symbol *symbol_before(struct symbol_index *index, uint64_t address)
{
	struct slice_symbol *nearest = symbol_up_to(index, address);

	if (!nearest)
		return NULL;

	const struct symbol *function = function_before(index, nearest);

	if (nearest->symbol.start - function->start < function->size)
		return function;
	return address < nearest->section_end ? &nearest->symbol : NULL;
}

const struct symbol *symbol_at(struct elf_file *file, uint64_t link_address)
{
	if (file->kallsyms)
		return kallsyms_text_find(file->kallsyms, link_address);
	if (!file->symbol_index)
		file->symbol_index = symbol_index_new(file);

	struct symbol_index *index = file->symbol_index;
	const struct symbol *symbol = link_address >= index->start && link_address < index->end
					      ? symbol_before(index, link_address)
					      : NULL;

	if (symbol && symbol->size && symbol_covers(symbol, link_address))
		return symbol;
	return plt_symbol_at(index->plt, link_address) ?: symbol && !symbol->size ? symbol : NULL;
}
