#include "unwind/cfi.h"

#include <dwarf.h>
#include <stdlib.h>

struct cfi {
	enum isa isa;
	Dwarf_CFI *table;
	GArray *functions; /* struct function_bounds, sorted; libdw does not tell them */
	const char *damage;

	/* Of .debug_frame only. */
	GByteArray *copy;
	Elf *copy_elf;
	Dwarf *dwarf;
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

static uint8_t take_byte(struct cursor *cursor)
{
	const uint8_t *byte = cursor_take(cursor, 1, 1);

	return byte ? *byte : DW_EH_PE_omit;
}

/* Each letter of the augmentation has its operand in the data, and that of R is wanted. */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
	struct cursor data = { .at = cie->augmentation_data, .left = cie->augmentation_data_size };

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return take_byte(&data);
		if (*letter == 'L')
			take_byte(&data);
		else if (*letter == 'P')
			cursor_skip(&data, encoded_size(take_byte(&data)));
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

/* `address` is where the entry's first field lies when the file is loaded. */
static bool add_function(struct cfi *cfi, const Dwarf_FDE *fde, uint8_t encoding, uint64_t address)
{
	struct cursor fields = { .at = fde->start, .left = (size_t)(fde->end - fde->start) };
	const uint8_t relative_to = encoding & 0xf0;
	struct function_bounds function;

	function.start =
		take_encoded(&fields, encoding) + (relative_to == DW_EH_PE_pcrel ? address : 0);
	function.end = function.start + take_encoded(&fields, encoding);
	if (fields.overrun || !encoded_size(encoding) ||
	    (relative_to != DW_EH_PE_pcrel && relative_to != DW_EH_PE_absptr))
		return false;

	/* Linkers leave the entries of discarded functions at 0. */
	if (function.start && function.start < function.end)
		g_array_append_val(cfi->functions, function);
	return true;
}

static int compare_starts(const void *left, const void *right)
{
	const struct function_bounds *a = left;
	const struct function_bounds *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static bool list_functions(struct cfi *cfi, Elf *elf, Elf_Data *data, uint64_t section_address)
{
	const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
	const bool eh_frame = !cfi->copy;
	Dwarf_Off last_cie = (Dwarf_Off)-1;
	uint8_t encoding = DW_EH_PE_omit;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	int status;

	for (Dwarf_Off offset = 0;
	     (status = dwarf_next_cfi(ident, data, eh_frame, offset, &next, &entry)) == 0;
	     offset = next) {
		Dwarf_CFI_Entry cie;
		Dwarf_Off after_cie;

		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != last_cie) {
			last_cie = entry.fde.CIE_pointer;
			if (dwarf_next_cfi(ident, data, eh_frame, last_cie, &after_cie, &cie) !=
				    0 ||
			    !dwarf_cfi_cie_p(&cie))
				return false;
			encoding = address_encoding(&cie.cie);
		}
		if (!add_function(cfi, &entry.fde, encoding,
				  section_address + (uint64_t)(entry.fde.start -
							       (const uint8_t *)data->d_buf)))
			return false;
	}
	g_array_sort(cfi->functions, compare_starts);
	return status > 0;
}

static struct cfi *cfi_new(const struct elf_file *file)
{
	struct cfi *cfi = g_new0(struct cfi, 1);

	cfi->isa = file->isa;
	cfi->functions = g_array_new(false, false, sizeof(struct function_bounds));
	return cfi;
}

static void read_table(struct cfi *cfi, Elf *elf, Elf_Scn *section, uint64_t section_address)
{
	Elf_Data *data = elf_getdata(section, NULL);

	if (!cfi->table || !data || !data->d_buf)
		cfi->damage = "it cannot be opened";
	else if (!list_functions(cfi, elf, data, section_address))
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
	cfi->table = dwarf_getcfi_elf(file->elf);
	read_table(cfi, file->elf, section, header.sh_addr);
	return cfi;
}

/*
 * libdw decompresses every debug section of a file that it opens, which can be gigabytes, and
 * writes to the section headers as it does. So it is given an ELF file of this one section.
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
	cfi->dwarf = dwarf_begin_elf(cfi->copy_elf, DWARF_C_READ, NULL);
	cfi->table = dwarf_getcfi(cfi->dwarf);
	read_table(cfi, cfi->copy_elf, elf_getscn(cfi->copy_elf, 1), 0);
	return cfi;
}

void cfi_free(struct cfi *cfi)
{
	if (!cfi)
		return;

	if (cfi->copy) {
		dwarf_end(cfi->dwarf);
		elf_end(cfi->copy_elf);
		g_byte_array_unref(cfi->copy);
	} else {
		dwarf_cfi_end(cfi->table);
	}
	g_array_unref(cfi->functions);
	g_free(cfi);
}

const char *cfi_damage(const struct cfi *cfi)
{
	return cfi ? cfi->damage : NULL;
}

static int compare_with_function(const void *key, const void *element)
{
	const uint64_t address = *(const uint64_t *)key;
	const struct function_bounds *function = element;

	return (address >= function->end) - (address < function->start);
}

const struct function_bounds *cfi_function_at(const struct cfi *cfi, uint64_t address)
{
	if (!cfi || cfi->damage || cfi->functions->len == 0)
		return NULL;
	return bsearch(&address, cfi->functions->data, cfi->functions->len,
		       sizeof(struct function_bounds), compare_with_function);
}

bool cfi_rule_at(struct cfi *cfi, uint64_t address, struct unwind_rule *ret)
{
	Dwarf_Frame *frame = NULL;
	const bool read = dwarf_cfi_addrframe(cfi->table, address, &frame) == 0 &&
			  unwind_rule_compile(frame, cfi->isa, address, ret);

	free(frame);
	if (!read)
		cfi->damage = "the rules of a function cannot be read";
	return read;
}
