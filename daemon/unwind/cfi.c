#include "unwind/cfi.h"

#include <dwarf.h>

#include "base/search.h"
#include "unwind/cfi_expression.h"
#include "unwind/cfi_rows.h"

#define HEADER_VERSION 1
#define HEADER_ENTRY_BYTES 8

struct index_entry {
	uint64_t function_start;
	uint64_t offset; /* of its FDE in the section */
};

struct cfi {
	enum isa isa;
	const unsigned char *ident;
	Elf_Data *data;
	uint64_t address; /* of the section */
	const char *damage;

	/* The index is that of .eh_frame_hdr. Only without one is the whole table read. */
	size_t function_count;
	const uint8_t *header_entries;
	uint64_t header_address;
	GArray *listed; /* struct index_entry, sorted; NULL if there are header_entries */

	struct cfi_entry latest; /* that a look-up found */
	GHashTable *rows; /* struct cfi_rows, by the function's start */
	GHashTable *rules;

	/* Of .debug_frame only. */
	GByteArray *copy;
	Elf *copy_elf;
};

/* The bytes of an address in that encoding; 0 if it is one that no linker writes. */
static size_t encoded_size(uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_udata4:
	case DW_EH_PE_sdata4:
		return 4;
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return 8;
	default:
		return 0;
	}
}

/* Each letter of the augmentation has its operand in the data, and that of R is wanted. */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
	struct cursor data = { .at = cie->augmentation_data, .left = cie->augmentation_data_size };

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cfi_take_byte(&data);
		if (*letter == 'L')
			cfi_take_byte(&data);
		else if (*letter == 'P')
			cursor_skip(&data, encoded_size(cfi_take_byte(&data)));
	}
	return DW_EH_PE_absptr;
}

static uint64_t take_encoded(struct cursor *cursor, uint8_t encoding)
{
	if (encoded_size(encoding) == 8)
		return cursor_u64(cursor);
	if ((encoding & 0x0f) == DW_EH_PE_sdata4)
		return (uint64_t)(int64_t)(int32_t)cursor_u32(cursor);
	return cursor_u32(cursor);
}

static bool read_entry(const struct cfi *cfi, const Dwarf_FDE *fde, struct cfi_entry *ret)
{
	struct cursor fields = { .at = fde->start, .left = (size_t)(fde->end - fde->start) };
	const uint64_t address =
		cfi->address + (uint64_t)(fde->start - (const uint8_t *)cfi->data->d_buf);
	Dwarf_CFI_Entry common;
	Dwarf_Off next;

	if (dwarf_next_cfi(cfi->ident, cfi->data, !cfi->copy, fde->CIE_pointer, &next, &common) ||
	    !dwarf_cfi_cie_p(&common))
		return false;

	const uint8_t encoding = address_encoding(&common.cie);
	const uint8_t relative_to = encoding & 0xf0;
	const uint64_t start =
		take_encoded(&fields, encoding) + (relative_to == DW_EH_PE_pcrel ? address : 0);
	const uint64_t size = take_encoded(&fields, encoding);

	if (common.cie.augmentation[0] == 'z')
		cursor_skip(&fields, cfi_take_uleb128(&fields));
	if (fields.overrun || !encoded_size(encoding) ||
	    (relative_to != DW_EH_PE_pcrel && relative_to != DW_EH_PE_absptr))
		return false;
	*ret = (struct cfi_entry){ { start, start + size }, common.cie, fields };
	return true;
}

static int compare_starts(const void *left, const void *right)
{
	const struct index_entry *a = left;
	const struct index_entry *b = right;

	return COMPARE(a->function_start, b->function_start);
}

static bool list_functions(struct cfi *cfi)
{
	Dwarf_CFI_Entry raw;
	Dwarf_Off next;
	int status;

	cfi->listed = g_array_new(false, false, sizeof(struct index_entry));
	for (Dwarf_Off offset = 0;
	     (status = dwarf_next_cfi(cfi->ident, cfi->data, !cfi->copy, offset, &next, &raw)) == 0;
	     offset = next) {
		struct cfi_entry entry;

		if (dwarf_cfi_cie_p(&raw))
			continue;
		if (!read_entry(cfi, &raw.fde, &entry))
			return false;
		/* Linkers leave the entries of discarded functions at 0. */
		if (entry.function.start && entry.function.start < entry.function.end)
			g_array_append_vals(cfi->listed,
					    &(struct index_entry){ entry.function.start, offset },
					    1);
	}
	g_array_sort(cfi->listed, compare_starts);
	cfi->function_count = cfi->listed->len;
	return status > 0;
}

/* Linkers write the index in one form, or leave it out when they cannot make it. */
static void find_header_entries(struct cfi *cfi, const struct elf_file *file)
{
	GElf_Shdr section;
	const Elf_Data *data = elf_getdata(elf_file_section(file, ".eh_frame_hdr", &section), NULL);

	if (!data || !data->d_buf)
		return;

	struct cursor header = { .at = data->d_buf, .left = data->d_size };
	const uint8_t *form = cursor_take(&header, 4, 1);

	if (!form || form[0] != HEADER_VERSION || !encoded_size(form[1]) ||
	    form[2] != DW_EH_PE_udata4 || form[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return;
	cursor_skip(&header, encoded_size(form[1]));
	cfi->function_count = cursor_u32(&header);
	cfi->header_entries = cursor_take(&header, cfi->function_count, HEADER_ENTRY_BYTES);
	cfi->header_address = section.sh_addr;
}

static struct index_entry index_at(const struct cfi *cfi, size_t position)
{
	if (cfi->listed)
		return g_array_index(cfi->listed, struct index_entry, position);

	struct cursor fields = { .at = cfi->header_entries + position * HEADER_ENTRY_BYTES,
				 .left = HEADER_ENTRY_BYTES };
	const uint64_t start = cfi->header_address + take_encoded(&fields, DW_EH_PE_sdata4);
	const uint64_t entry = cfi->header_address + take_encoded(&fields, DW_EH_PE_sdata4);

	return (struct index_entry){ start, entry - cfi->address };
}

static struct cfi *cfi_new(const struct elf_file *file)
{
	struct cfi *cfi = g_new0(struct cfi, 1);

	cfi->isa = file->isa;
	cfi->ident = file->bytes;
	cfi->rows = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)cfi_rows_free);
	cfi->rules = unwind_rules_new();
	return cfi;
}

static void open_section(struct cfi *cfi, Elf_Scn *section)
{
	cfi->data = elf_getdata(section, NULL);
	if (!cfi->data || !cfi->data->d_buf)
		cfi->damage = "it cannot be opened";
	else if (!(cfi->header_entries && cfi->function_count) && !list_functions(cfi))
		cfi->damage = "its list of functions cannot be read";
}

struct cfi *cfi_open_eh_frame(const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".eh_frame", &header);
	struct cfi *cfi;

	if (!section || header.sh_type == SHT_NOBITS || header.sh_size == 0)
		return NULL;

	cfi = cfi_new(file);
	cfi->address = header.sh_addr;
	find_header_entries(cfi, file);
	open_section(cfi, section);
	return cfi;
}

/*
 * libelf writes to the section headers as it decompresses, and the file is mapped read-only. So it
 * is given an ELF file of this one section.
 */
static GByteArray *copy_alone(const struct elf_file *file, const GElf_Shdr *section)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[3];
		char names[16];
	} front = { .names = "\0.debug_frame" };
	GByteArray *copy = g_byte_array_new();

	memcpy(&front.header, file->bytes, sizeof(front.header));
	front.header.e_phoff = 0;
	front.header.e_phnum = 0;
	front.header.e_shoff = htole64(sizeof(front.header));
	front.header.e_shnum = htole16(G_N_ELEMENTS(front.sections));
	front.header.e_shstrndx = htole16(2);
	front.sections[1] = (Elf64_Shdr){ .sh_name = htole32(1),
					  .sh_type = htole32(SHT_PROGBITS),
					  .sh_flags = htole64(section->sh_flags & SHF_COMPRESSED),
					  .sh_offset = htole64(sizeof(front)),
					  .sh_size = htole64(section->sh_size) };
	front.sections[2] = (Elf64_Shdr){ .sh_type = htole32(SHT_STRTAB),
					  .sh_offset = htole64(sizeof(front) - sizeof(front.names)),
					  .sh_size = htole64(sizeof(front.names)) };
	g_byte_array_append(copy, (const uint8_t *)&front, sizeof(front));
	return g_byte_array_append(copy, file->bytes + section->sh_offset,
				   (unsigned)section->sh_size);
}

struct cfi *cfi_open_debug_frame(const struct elf_file *file)
{
	GElf_Shdr header;
	struct cfi *cfi;

	if (!elf_file_section(file, ".debug_frame", &header) || header.sh_type == SHT_NOBITS ||
	    header.sh_size == 0 || gelf_getclass(file->elf) != ELFCLASS64)
		return NULL;

	cfi = cfi_new(file);
	if (header.sh_offset > file->size ||
	    header.sh_size > MIN(file->size - header.sh_offset, INT32_MAX)) {
		cfi->damage = "it lies past the end of the file";
		return cfi;
	}
	cfi->copy = copy_alone(file, &header);
	cfi->copy_elf = elf_memory((char *)cfi->copy->data, cfi->copy->len);
	if ((header.sh_flags & SHF_COMPRESSED) &&
	    elf_compress(elf_getscn(cfi->copy_elf, 1), 0, 0) < 0)
		cfi->damage = "it cannot be decompressed";
	else
		open_section(cfi, elf_getscn(cfi->copy_elf, 1));
	return cfi;
}

void cfi_free(struct cfi *cfi)
{
	if (!cfi)
		return;

	if (cfi->copy) {
		elf_end(cfi->copy_elf);
		g_byte_array_unref(cfi->copy);
	}
	g_clear_pointer(&cfi->listed, g_array_unref);
	g_hash_table_unref(cfi->rows);
	g_hash_table_unref(cfi->rules);
	g_free(cfi);
}

const char *cfi_damage(const struct cfi *cfi)
{
	return cfi ? cfi->damage : NULL;
}

static bool covers(const struct cfi_entry *entry, uint64_t address)
{
	return address >= entry->function.start && address < entry->function.end;
}

/* Leaves the entry in cfi->latest. */
static bool find_entry(struct cfi *cfi, uint64_t address)
{
	struct index_entry found;
	Dwarf_CFI_Entry raw;
	Dwarf_Off next;
	size_t started;

	if (!cfi || cfi->damage || cfi->function_count == 0)
		return false;
	if (covers(&cfi->latest, address))
		return true;

	started =
		PARTITION_POINT(i, cfi->function_count, index_at(cfi, i).function_start <= address);
	found = index_at(cfi, MAX(started, 1) - 1);
	if (found.offset >= cfi->data->d_size ||
	    dwarf_next_cfi(cfi->ident, cfi->data, !cfi->copy, found.offset, &next, &raw) ||
	    dwarf_cfi_cie_p(&raw) || !read_entry(cfi, &raw.fde, &cfi->latest) ||
	    cfi->latest.function.start != found.function_start)
		cfi->damage = "it does not agree with its index, .eh_frame_hdr";
	return !cfi->damage && covers(&cfi->latest, address);
}

bool cfi_function_at(struct cfi *cfi, uint64_t address, struct function_bounds *ret)
{
	if (!find_entry(cfi, address))
		return false;
	*ret = cfi->latest.function;
	return true;
}

bool cfi_rule_at(struct cfi *cfi, uint64_t address, struct unwind_rule *ret)
{
	if (!find_entry(cfi, address))
		return false;

	void *key = GSIZE_TO_POINTER(cfi->latest.function.start);
	struct cfi_rows *rows = g_hash_table_lookup(cfi->rows, key);

	if (!rows) {
		rows = cfi_rows_new(&cfi->latest, cfi->isa, cfi->rules);
		g_hash_table_insert(cfi->rows, key, rows);
	}
	return cfi_rows_find(rows, address, ret);
}
