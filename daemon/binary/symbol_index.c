/*
 * A large program has half a million symbols, and its samples lie in a few hundred. So nothing is
 * sorted, and no name is read in advance. One pass chains the table's entries by slices of the
 * code, and a look-up reads only the chains near its address.
 */
#include "binary/aliases.h"
#include "binary/kallsyms_text.h"
#include "binary/plt.h"

#define ENTRIES_PER_SLICE 4
/* With this many labels before an address, the search for a function around them ends. */
#define MOST_INNER_LABELS 256

struct symbol_table {
	Elf *elf;
	Elf_Data *entries; /* NULL if the file has none */
	size_t names; /* a section index */
};

struct code_section {
	uint64_t start;
	uint64_t end; /* 0 if the section holds no code */
};

/* Addresses of one slice that have the same symbol before them. */
struct answer {
	uint64_t start;
	uint64_t end;
	const struct symbol *symbol; /* or NULL */
};

/* Side by side, since a list would cost a cache miss for each. */
struct slice_answers {
	size_t count;
	struct answer list[];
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
	struct slice_answers **answers; /* by slice */
	GHashTable *symbols; /* by start */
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

static struct symbol_index *symbol_index_new(const struct elf_file *file)
{
	struct symbol_index *index = g_new(struct symbol_index, 1);

	*index = (struct symbol_index){
		.table = find_table(file),
		.relocatable = file->relocatable,
		.thumb = file->isa == ISA_A32,
		.sections = g_array_new(false, true, sizeof(struct code_section)),
		.plt = plt_new(file),
		.symbols = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	list_sections(index, file);
	if (!index->table.entries || index->end <= index->start) {
		index->end = 0;
		return index;
	}

	const size_t entry_bytes = gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
	const uint32_t count = (uint32_t)MIN(index->table.entries->d_size / entry_bytes, INT_MAX);

	index->shift = g_bit_storage((index->end - index->start) / (count / ENTRIES_PER_SLICE + 2));
	index->first_entry = g_new0(uint32_t, slice_of(index, index->end) + 1);
	index->answers = g_new0(struct slice_answers *, slice_of(index, index->end) + 1);
	index->next_entry = g_new(uint32_t, count);
	for (uint32_t i = 1; i < count; i++) {
		const GElf_Sym entry = entry_at(index, i);

		if (is_function(index, &entry)) {
			uint32_t *first = &index->first_entry[slice_of(index, entry.st_value)];

			index->next_entry[i] = *first;
			*first = i;
		}
	}
	return index;
}

void symbol_index_free(struct symbol_index *index)
{
	if (!index)
		return;

	g_hash_table_unref(index->symbols);
	for (size_t i = 0; index->answers && i <= slice_of(index, index->end); i++)
		g_free(index->answers[i]);
	g_free(index->answers);
	g_free(index->next_entry);
	g_free(index->first_entry);
	plt_free(index->plt);
	g_array_unref(index->sections);
	g_free(index);
}

/* Of all the entries that start where this one does. */
static const struct symbol *symbol_of(struct symbol_index *index, const GElf_Sym *entry)
{
	void *key = GSIZE_TO_POINTER(entry->st_value);
	struct symbol *symbol = g_hash_table_lookup(index->symbols, key);

	if (symbol)
		return symbol;

	g_autoptr(GArray) aliases = g_array_new(false, false, sizeof(struct alias));

	for (uint32_t i = index->first_entry[slice_of(index, entry->st_value)]; i;
	     i = index->next_entry[i]) {
		const GElf_Sym other = entry_at(index, i);

		if (other.st_value == entry->st_value)
			g_array_append_vals(
				aliases,
				&(struct alias){ name_of(&index->table, &other), other.st_size,
						 GELF_ST_BIND(other.st_info) == STB_WEAK },
				1);
	}
	symbol = aliases_settle(entry->st_value, (const void *)aliases->data, aliases->len);
	g_hash_table_insert(index->symbols, key, symbol);
	return symbol;
}

static struct answer find_answer(struct symbol_index *index, uint64_t address)
{
	struct answer answer = { .end = UINT64_MAX };
	/* The nearest entries before the address, with a size and without. No name: none yet. */
	GElf_Sym function = { 0 }, label = { 0 };
	size_t labels = 0;

	for (size_t slice = slice_of(index, address) + 1;
	     slice-- > 0 && !function.st_name && labels < MOST_INNER_LABELS;) {
		for (uint32_t i = index->first_entry[slice]; i; i = index->next_entry[i]) {
			const GElf_Sym entry = entry_at(index, i);
			GElf_Sym *nearest = entry.st_size ? &function : &label;

			if (entry.st_value > address)
				answer.end = MIN(answer.end, entry.st_value);
			else if (entry.st_value >= nearest->st_value)
				*nearest = entry;
			labels += !entry.st_size;
		}
	}
	answer.start = MAX(function.st_value, label.st_value);

	/* A label inside a function is not its name, and one outside ends with its section. */
	if (!label.st_name || label.st_value < function.st_value + function.st_size) {
		answer.symbol = function.st_name ? symbol_of(index, &function) : NULL;
	} else if (address < section_of(index, &label).end) {
		answer.end = MIN(answer.end, section_of(index, &label).end);
		answer.symbol = symbol_of(index, &label);
	} else {
		answer.start = MAX(answer.start, section_of(index, &label).end);
	}
	return answer;
}

static const struct symbol *symbol_before(struct symbol_index *index, uint64_t address)
{
	struct slice_answers **known = &index->answers[slice_of(index, address)];
	const size_t count = *known ? (*known)->count : 0;

	for (size_t i = 0; i < count; i++)
		if (address >= (*known)->list[i].start && address < (*known)->list[i].end)
			return (*known)->list[i].symbol;

	*known = g_realloc(*known, sizeof(**known) + (count + 1) * sizeof(struct answer));
	(*known)->count = count + 1;
	(*known)->list[count] = find_answer(index, address);
	return (*known)->list[count].symbol;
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
