#include "binary/symbols.h"

#include "binary/plt.h"

#define DIGIT_BITS 11
#define DIGIT_MASK ((1U << DIGIT_BITS) - 1)

#define LEAST_INDEXED_SYMBOLS 8192
#define SYMBOLS_PER_SLICE 4

/* In a large table each step of a binary search misses the cache. This leaves only the last few. */
struct symbol_index {
	uint64_t start;
	unsigned shift; /* from an offset to its slice of the addresses */
	size_t count;
	uint32_t last_before[]; /* the last symbol that starts before each slice, or the first of
				   all */
};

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

/* One pass of a radix sort, by the digit of `start` that begins at bit `shift`. */
static void distribute(const struct symbol *from, size_t count, unsigned shift, struct symbol *to)
{
	unsigned places[DIGIT_MASK + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		places[from[i].start >> shift & DIGIT_MASK]++;
	for (unsigned digit = 0, next = 0; digit <= DIGIT_MASK; digit++) {
		next += places[digit];
		places[digit] = next;
	}
	for (size_t i = count; i-- > 0;)
		to[--places[from[i].start >> shift & DIGIT_MASK]] = from[i];
}

/* With a comparison sort, a large program's symbols took longer than all of its samples. */
void symbols_sort(GArray *symbols)
{
	struct symbol *list = (void *)symbols->data;
	uint64_t varying_bits = 0;
	bool sorted = true;

	for (size_t i = 1; i < symbols->len; i++) {
		varying_bits |= list[i].start ^ list[0].start;
		sorted &= list[i - 1].start <= list[i].start;
	}
	if (sorted)
		return;

	g_autofree struct symbol *spare = g_new(struct symbol, symbols->len);
	struct symbol *from = list;

	for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
		if (varying_bits >> shift & DIGIT_MASK) {
			struct symbol *to = from == list ? spare : list;

			distribute(from, symbols->len, shift, to);
			from = to;
		}
	}
	if (from != list)
		memcpy(list, from, symbols->len * sizeof(*list));
}

/* One with a size is preferred, and then the name that a user would type. */
static bool is_better_alias(const struct symbol *symbol, const struct symbol *than)
{
	if (!symbol->size != !than->size)
		return symbol->size;
	if (!symbol->name || !than->name)
		return symbol->name;
	return strspn(symbol->name, "_") <= strspn(than->name, "_");
}

static void drop_aliases(GArray *symbols)
{
	struct symbol *list = (void *)symbols->data;
	unsigned kept = 0;

	for (unsigned i = 0; i < symbols->len; i++) {
		if (kept == 0 || list[kept - 1].start != list[i].start)
			list[kept++] = list[i];
		else if (is_better_alias(&list[i], &list[kept - 1]))
			list[kept - 1] = list[i];
	}
	g_array_set_size(symbols, kept);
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

/* An entry with no name keeps a symbol without a size, such as _init, inside its own section. */
static void mark_section_ends(struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			g_array_append_vals(
				file->symbols,
				&(struct symbol){ .start = header.sh_addr + header.sh_size }, 1);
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
		if (name[0] == '_' && (strcmp(name, "_text") == 0 || strcmp(name, "_stext") == 0))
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
	if (!file->relocatable) {
		mark_section_ends(file);
		plt_add_symbols(file);
	}
	symbols_sort(file->symbols);
	drop_aliases(file->symbols);
	drop_inner_labels(file->symbols);
}

static const struct symbol *find_among(const struct symbol *symbol, size_t count, uint64_t address)
{
	if (count == 0 || symbol->start > address)
		return NULL;

	/* Written so that it compiles without a branch, which sampled addresses would defeat. */
	for (; count > 1; count -= count / 2)
		symbol += symbol[count / 2].start <= address ? count / 2 : 0;
	return symbol->name && (!symbol->size || address - symbol->start < symbol->size) ? symbol
											 : NULL;
}

const struct symbol *symbols_find(const GArray *symbols, uint64_t address)
{
	return find_among((const void *)symbols->data, symbols->len, address);
}

static struct symbol_index *index_symbols(const GArray *symbols)
{
	const struct symbol *first = (const void *)symbols->data;
	const uint64_t extent = first[symbols->len - 1].start - first->start;
	const unsigned shift = g_bit_storage(extent / (symbols->len / SYMBOLS_PER_SLICE));
	const size_t count = (extent >> shift) + 1;
	struct symbol_index *index =
		g_malloc(sizeof(*index) + (count + 1) * sizeof(*index->last_before));
	uint32_t position = 0;

	*index = (struct symbol_index){ first->start, shift, count };
	for (size_t slice = 0; slice < count; slice++) {
		while (position + 1 < symbols->len &&
		       (first[position + 1].start - first->start) >> shift < slice)
			position++;
		index->last_before[slice] = position;
	}
	index->last_before[count] = symbols->len - 1;
	return index;
}

const struct symbol *symbol_at(struct elf_file *file, uint64_t link_address)
{
	const struct symbol_index *index;
	const struct symbol *first;
	size_t slice;
	size_t count;

	if (!file->symbols)
		load_symbols(file);
	if (file->symbols->len < LEAST_INDEXED_SYMBOLS)
		return symbols_find(file->symbols, link_address);
	if (!file->symbol_index)
		file->symbol_index = index_symbols(file->symbols);

	index = file->symbol_index;
	slice = MIN((link_address - MIN(link_address, index->start)) >> index->shift,
		    index->count - 1);
	first = &g_array_index(file->symbols, struct symbol, index->last_before[slice]);
	count = index->last_before[slice + 1] - index->last_before[slice] + 1;
	/* The search would wait for these one after the other. */
	for (size_t i = 1; i < MIN(count, 3 * SYMBOLS_PER_SLICE); i += 2)
		__builtin_prefetch(first + i);
	return find_among(first, count, link_address);
}
