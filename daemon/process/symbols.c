#include "process/symbols.h"

struct symbol_walk {
	const struct elf_file *file;
	Elf_Data *data;
	size_t names;
	int next;
};

/* A stripped file still has its dynamic symbols. */
static struct symbol_walk walk_symbols(const struct elf_file *file)
{
	struct symbol_walk walk = { .file = file };
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB ||
		     (header.sh_type == SHT_DYNSYM && !walk.data))) {
			walk.data = elf_getdata(section, NULL);
			walk.names = header.sh_link;
		}
	}
	return walk;
}

static const char *next_symbol(struct symbol_walk *walk, GElf_Sym *ret)
{
	while (walk->data && gelf_getsym(walk->data, walk->next++, ret)) {
		const char *name = elf_strptr(walk->file->elf, walk->names, ret->st_name);

		if (name && *name && ret->st_shndx != SHN_UNDEF)
			return name;
	}
	return NULL;
}

bool symbol_address(const struct elf_file *file, const char *name, uint64_t *ret)
{
	struct symbol_walk walk = walk_symbols(file);
	const char *candidate;
	GElf_Sym entry;

	while ((candidate = next_symbol(&walk, &entry))) {
		if (strcmp(candidate, name) == 0) {
			*ret = entry.st_value;
			return true;
		}
	}
	return false;
}

/* Of aliases the last is used: one with a size, and then the name that a user would type. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left;
	const struct symbol *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (!a->size != !b->size)
		return a->size ? 1 : -1;
	return (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
}

/* A label inside a function is not the function's name. */
static void drop_inner_labels(GArray *symbols)
{
	uint64_t function_end = 0;
	unsigned kept = 0;

	for (unsigned i = 0; i < symbols->len; i++) {
		const struct symbol symbol = g_array_index(symbols, struct symbol, i);

		if (!symbol.size && symbol.start < function_end)
			continue;
		function_end = symbol.start + symbol.size;
		g_array_index(symbols, struct symbol, kept++) = symbol;
	}
	g_array_set_size(symbols, kept);
}

static void load_symbols(struct elf_file *file)
{
	struct symbol_walk walk = walk_symbols(file);
	const char *name;
	GElf_Sym entry;

	file->symbols = g_array_new(false, false, sizeof(struct symbol));
	while ((name = next_symbol(&walk, &entry))) {
		const unsigned type = GELF_ST_TYPE(entry.st_info);
		struct symbol symbol = { entry.st_value, entry.st_size, name };
		void *base = NULL;

		/*
		 * Assembly may leave the type out; $x and the like only mark what follows as code.
		 */
		if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
		    name[0] == '$' || name[0] == '.' || entry.st_shndx == SHN_ABS)
			continue;
		/*
		 * These mark where the kernel's code starts, and would name all of a stripped one.
		 */
		if (strcmp(name, "_text") == 0 || strcmp(name, "_stext") == 0)
			continue;
		if (file->relocatable &&
		    !g_hash_table_lookup_extended(file->section_addresses,
						  GUINT_TO_POINTER(entry.st_shndx), NULL, &base))
			continue;

		symbol.start += GPOINTER_TO_SIZE(base);
		if (file->isa == ISA_A32)
			symbol.start &= ~UINT64_C(1); /* the Thumb bit */
		g_array_append_val(file->symbols, symbol);
	}
	g_array_sort(file->symbols, compare_symbols);
	drop_inner_labels(file->symbols);
}

/* "ADDRESS TYPE NAME", and for a module's a tab and its name. */
static void add_kallsyms_line(GArray *symbols, const char *line, GStringChunk *names)
{
	char *rest;
	struct symbol symbol = { .start = g_ascii_strtoull(line, &rest, 16) };

	if (rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
		return;

	symbol.name = g_string_chunk_insert_len(names, rest + 3, (gssize)strcspn(rest + 3, "\t"));
	g_array_append_val(symbols, symbol);
}

static void load_kallsyms(struct elf_file *file)
{
	g_autoptr(GMappedFile) text = g_mapped_file_new_from_fd(file->kallsyms_fd, false, NULL);
	const size_t size = text ? g_mapped_file_get_length(text) : 0;

	file->symbols = g_array_new(false, false, sizeof(struct symbol));
	for (size_t at = 0; at < size;) {
		const char *start = g_mapped_file_get_contents(text) + at;
		const char *end = memchr(start, '\n', size - at);
		const size_t length = end ? (size_t)(end - start) : size - at;
		g_autofree char *line = g_strndup(start, length);

		add_kallsyms_line(file->symbols, line, file->kallsyms_names);
		at += length + 1;
	}
	g_array_sort(file->symbols, compare_symbols);
}

const struct symbol *symbol_at(struct elf_file *file, uint64_t link_address)
{
	const struct symbol *symbol;
	size_t low = 0;

	if (!file->symbols && file->kallsyms_names)
		load_kallsyms(file);
	if (!file->symbols)
		load_symbols(file);

	for (size_t high = file->symbols->len; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (g_array_index(file->symbols, struct symbol, middle).start <= link_address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0)
		return NULL;

	symbol = &g_array_index(file->symbols, struct symbol, low - 1);
	return !symbol->size || link_address - symbol->start < symbol->size ? symbol : NULL;
}
