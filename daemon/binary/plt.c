#include "binary/plt.h"

#include "perfdata/cursor.h"

static const char *const section_names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

struct plt {
	const struct elf_file *file;
	GStringChunk *names;
	GHashTable *named; /* the symbols that have been asked for, whose names are complete */
	struct plt_section {
		const char *name;
		Elf_Scn *section; /* NULL if the file lacks it */
		GElf_Shdr header;
		GArray *symbols; /* NULL until an address in it is asked for */
	} sections[G_N_ELEMENTS(section_names)];
};

struct stub {
	uint64_t size;
	uint64_t slot; /* the link address of the GOT entry that it jumps through */
};

/* [endbr64] [bnd] jmp *slot(%rip) */
static bool decode_x86_64(const uint8_t *code, size_t size, uint64_t address, struct stub *ret)
{
	size_t at = size >= 4 && memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;

	at += at < size && code[at] == 0xf2;
	if (at + 6 > size || code[at] != 0xff || code[at + 1] != 0x25)
		return false;

	ret->slot = address + at + 6 + (uint64_t)(int32_t)load_u32(code + at + 2, false);
	ret->size = at + 6 > 8 || (size >= 16 && code[6] == 0x68) ? 16 : 8;
	return true;
}

/* adrp x16, page; ldr x17, [x16, #offset]; add x16, x16, #offset; br x17 */
static bool decode_a64(const uint8_t *code, size_t size, uint64_t address, struct stub *ret)
{
	const uint32_t adrp = size >= 16 ? load_u32(code, false) : 0;
	const uint32_t ldr = size >= 16 ? load_u32(code + 4, false) : 0;
	const uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	const uint64_t sign = UINT64_C(1) << 20;

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return false;

	ret->slot = (address & ~UINT64_C(0xfff)) + (((pages ^ sign) - sign) << 12) +
		    (uint64_t)(ldr >> 10 & 0xfff) * 8;
	ret->size = 16;
	return true;
}

static void add_slots(const struct elf_file *file, const char *section_name, GHashTable *names)
{
	GElf_Shdr header, symbols_header;
	Elf_Data *relocations = elf_getdata(elf_file_section(file, section_name, &header), NULL);
	Elf_Scn *symbols = relocations ? elf_getscn(file->elf, header.sh_link) : NULL;
	Elf_Data *entries = elf_getdata(symbols, NULL);
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!relocations || !entries || !gelf_getshdr(symbols, &symbols_header))
		return;

	for (int i = elf_count_relative(relocations); gelf_getrela(relocations, i, &relocation);
	     i++)
		if (GELF_R_SYM(relocation.r_info) != STN_UNDEF &&
		    gelf_getsym(entries, (int)GELF_R_SYM(relocation.r_info), &symbol))
			g_hash_table_insert(
				names, GSIZE_TO_POINTER(relocation.r_offset),
				elf_strptr(file->elf, symbols_header.sh_link, symbol.st_name));
}

static void add_symbol(GArray *symbols, uint64_t start, uint64_t end, const char *name)
{
	const struct symbol symbol = { .start = start, .size = end - start, .name = name };

	if (end > start)
		g_array_append_val(symbols, symbol);
}

/* A stub has its callee's name, which is not read: a large library has megabytes of them. */
static GArray *list_stubs(struct plt *plt, const struct plt_section *section)
{
	const struct elf_file *file = plt->file;
	const GElf_Shdr header = section->header;
	const Elf_Data *data = elf_getdata(section->section, NULL);
	const bool is_a64 = file->isa == ISA_A64;
	g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
	GArray *symbols = g_array_new(false, false, sizeof(struct symbol));
	uint64_t named_to = 0;

	if (!data || !data->d_buf)
		return symbols;

	/* Only the stubs in .plt.got share their slots with other references. */
	add_slots(file, g_str_equal(section->name, ".plt.got") ? ".rela.dyn" : ".rela.plt", names);
	for (size_t at = 0; at < data->d_size && (is_a64 || file->isa == ISA_X86_64);
	     at = MAX(named_to, at + (is_a64 ? 4 : 8))) {
		const uint64_t address = header.sh_addr + at;
		struct stub stub;
		const bool decoded = (is_a64 ? decode_a64 : decode_x86_64)(
			(const uint8_t *)data->d_buf + at, data->d_size - at, address, &stub);
		const char *callee =
			decoded ? g_hash_table_lookup(names, GSIZE_TO_POINTER(stub.slot)) : NULL;

		if (!callee)
			continue;
		add_symbol(symbols, header.sh_addr + named_to, address, section->name);
		add_symbol(symbols, address, address + stub.size, callee);
		named_to = at + stub.size;
	}
	add_symbol(symbols, header.sh_addr + named_to, header.sh_addr + data->d_size,
		   section->name);
	return symbols;
}

struct plt *plt_new(const struct elf_file *file)
{
	struct plt *plt = g_new0(struct plt, 1);

	plt->file = file;
	plt->names = g_string_chunk_new(256);
	plt->named = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; !file->relocatable && i < G_N_ELEMENTS(section_names); i++) {
		struct plt_section *section = &plt->sections[i];

		section->name = section_names[i];
		section->section = elf_file_section(file, section->name, &section->header);
	}
	return plt;
}

void plt_free(struct plt *plt)
{
	if (!plt)
		return;

	for (size_t i = 0; i < G_N_ELEMENTS(plt->sections); i++)
		g_clear_pointer(&plt->sections[i].symbols, g_array_unref);
	g_hash_table_unref(plt->named);
	g_string_chunk_free(plt->names);
	g_free(plt);
}

const struct symbol *plt_symbol_at(struct plt *plt, uint64_t link_address)
{
	for (size_t i = 0; i < G_N_ELEMENTS(plt->sections); i++) {
		struct plt_section *section = &plt->sections[i];

		if (!section->section || !(section->header.sh_flags & SHF_EXECINSTR) ||
		    link_address - section->header.sh_addr >= section->header.sh_size)
			continue;
		if (!section->symbols)
			section->symbols = list_stubs(plt, section);

		struct symbol *symbol =
			(struct symbol *)symbols_find(section->symbols, link_address);

		if (symbol && symbol->name != section->name &&
		    g_hash_table_add(plt->named, symbol)) {
			g_autofree char *name = g_strconcat(symbol->name, "@plt", NULL);

			symbol->name = g_string_chunk_insert(plt->names, name);
		}
		return symbol;
	}
	return NULL;
}
