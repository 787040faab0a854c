#include "binary/elf_file.h"

#include "base/search.h"
#include "binary/symbols.h"
#include "perfdata/unpack.h"

static void identify_machine(struct elf_file *file, const GElf_Ehdr *header)
{
	const bool big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;

	switch (header->e_machine) {
	case EM_AARCH64:
	case EM_ARM:
		file->machine = MACHINE_ARM;
		file->isa = header->e_machine == EM_ARM ? ISA_A32 : ISA_A64;
		break;
	case EM_X86_64:
	case EM_386:
		file->machine = MACHINE_X86;
		if (x86_supported)
			file->isa = header->e_machine == EM_386 ? ISA_X86_32 : ISA_X86_64;
		break;
	case EM_PPC64:
	case EM_PPC:
		file->machine = MACHINE_POWER;
		file->isa = big_endian ? ISA_POWER_BIG_ENDIAN : ISA_POWER_LITTLE_ENDIAN;
		break;
	default:
		file->machine = header->e_machine == EM_S390 ? MACHINE_S390 : MACHINE_OTHER;
	}
}

static void find_build_id(struct elf_file *file, Elf_Data *notes)
{
	size_t name_offset;
	size_t value_offset;
	GElf_Nhdr note;

	for (size_t at = 0;
	     notes && !file->build_id.size &&
	     (at = gelf_getnote(notes, at, &note, &name_offset, &value_offset)) > 0;) {
		const uint8_t *bytes = notes->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(bytes + name_offset, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
			file->build_id = build_id_from_bytes(bytes + value_offset, note.n_descsz);
	}
}

static void add_code(struct elf_file *file, uint64_t link_address, uint64_t offset, uint64_t size)
{
	if (offset < file->size && size > 0 && size <= file->size - offset) {
		const struct code_range range = { link_address, offset, size };

		g_array_append_val(file->code, range);
	}
}

static void read_segments(struct elf_file *file)
{
	size_t count = 0;
	GElf_Phdr segment;

	elf_getphdrnum(file->elf, &count);
	for (int i = 0; (size_t)i < count && gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			add_code(file, segment.p_vaddr, segment.p_offset, segment.p_filesz);
		else if (segment.p_type == PT_NOTE && !file->build_id.size)
			find_build_id(file,
				      elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset,
							   segment.p_filesz,
							   segment.p_align == 8 ? ELF_T_NHDR8
										: ELF_T_NHDR));
	}
}

static const char *section_name(const struct elf_file *file, const GElf_Shdr *section)
{
	const char *name = NULL;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) == 0)
		name = elf_strptr(file->elf, names, section->sh_name);
	return name ? name : "";
}

static Elf_Scn *next_section(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *ret_header)
{
	section = elf_nextscn(file->elf, section);
	return section && gelf_getshdr(section, ret_header) ? section : NULL;
}

/*
 * The kernel lays a module's code out in section order. It sizes the PLT only then, so where
 * anything after that lies is not known.
 */
static void lay_out_module(struct elf_file *file)
{
	uint64_t address = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = next_section(file, section, &header));) {
		const char *name = section_name(file, &header);
		const uint64_t alignment = MAX(header.sh_addralign, 1);

		if (!(header.sh_flags & SHF_EXECINSTR) || g_str_has_prefix(name, ".init"))
			continue;
		if (header.sh_type != SHT_PROGBITS || strcmp(name, ".plt") == 0 ||
		    g_str_has_prefix(name, ".exit") || strcmp(name, ".stubs") == 0)
			return;

		address = (address + alignment - 1) / alignment * alignment;
		add_code(file, address, header.sh_offset, header.sh_size);
		g_hash_table_insert(file->section_addresses, GSIZE_TO_POINTER(elf_ndxscn(section)),
				    GSIZE_TO_POINTER(address));
		address += header.sh_size;
	}
}

static void read_relocations(struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = next_section(file, section, &header));) {
		Elf_Data *data;
		GElf_Rela rela;
		GElf_Rel rel;
		void *base;

		if ((header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
		    !g_hash_table_lookup_extended(file->section_addresses,
						  GUINT_TO_POINTER(header.sh_info), NULL, &base))
			continue;

		data = elf_getdata(section, NULL);
		for (int i = 0; header.sh_type == SHT_RELA && gelf_getrela(data, i, &rela); i++)
			g_hash_table_add(file->relocated,
					 GSIZE_TO_POINTER(GPOINTER_TO_SIZE(base) + rela.r_offset));
		for (int i = 0; header.sh_type == SHT_REL && gelf_getrel(data, i, &rel); i++)
			g_hash_table_add(file->relocated,
					 GSIZE_TO_POINTER(GPOINTER_TO_SIZE(base) + rel.r_offset));
	}
}

static void read_sections(struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = next_section(file, section, &header));) {
		file->has_symtab |= header.sh_type == SHT_SYMTAB;
		if (header.sh_type == SHT_NOTE && !file->build_id.size)
			find_build_id(file, elf_getdata(section, NULL));
		/* A debug file keeps the program headers of the code that was taken out of it. */
		if (header.sh_type == SHT_NOBITS &&
		    strcmp(section_name(file, &header), ".text") == 0)
			g_array_set_size(file->code, 0);
	}
}

static bool is_elf(const uint8_t *bytes, size_t size)
{
	return size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0;
}

int elf_file_open(const struct extent *extent, struct elf_file **ret)
{
	AUTO(elf_file) file = NULL;
	GElf_Ehdr header;
	const uint8_t *bytes;

	if (extent->size < EI_NIDENT)
		return -ENOEXEC;

	const int r = extent_map(extent, &bytes);

	if (r < 0)
		return r;

	elf_version(EV_CURRENT);
	file = g_new0(struct elf_file, 1);
	file->bytes = bytes;
	file->size = extent->size;
	file->code = g_array_new(false, false, sizeof(struct code_range));
	file->elf = is_elf(bytes, file->size) ? elf_memory((char *)bytes, file->size) : NULL;
	if (!file->elf || !gelf_getehdr(file->elf, &header))
		return -ENOEXEC;

	identify_machine(file, &header);
	file->relocatable = header.e_type == ET_REL;
	if (file->relocatable) {
		file->section_addresses = g_hash_table_new(NULL, NULL);
		file->relocated = g_hash_table_new(NULL, NULL);
		lay_out_module(file);
		read_relocations(file);
	}
	read_segments(file);
	read_sections(file);
	*ret = g_steal_pointer(&file);
	return 0;
}

int elf_file_open_fd(int fd, struct elf_file **ret)
{
	struct extent extent;

	return fd < 0 ? fd : extent_of_file(fd, &extent) ?: elf_file_open(&extent, ret);
}

int elf_file_unpack(struct scratch *scratch, const struct extent *packed, struct elf_file **ret)
{
	struct unpacked unpacked;
	const int r = unpack_file(scratch, packed, is_elf, &unpacked);
	g_autofree char *damage = r < 0 ? NULL : unpacked.damage;

	return damage ? -ENOEXEC : r ?: elf_file_open(&unpacked.extent, ret);
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;

	symbol_index_free(file->symbol_index);
	g_clear_pointer(&file->relocated, g_hash_table_unref);
	g_clear_pointer(&file->section_addresses, g_hash_table_unref);
	g_array_unref(file->code);
	elf_end(file->elf);
	extent_unmap(file->bytes, file->size);
	g_free(file);
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *ret_header)
{
	for (Elf_Scn *section = NULL; (section = next_section(file, section, ret_header));)
		if (strcmp(section_name(file, ret_header), name) == 0)
			return section;
	return NULL;
}

bool elf_file_section_address(const struct elf_file *file, const char *name, uint64_t *ret)
{
	GElf_Shdr header;

	if (!elf_file_section(file, name, &header))
		return false;
	*ret = header.sh_addr;
	return true;
}

int elf_count_relative(Elf_Data *relocations)
{
	GElf_Rela first, other;

	if (!gelf_getrela(relocations, 0, &first) ||
	    (GELF_R_TYPE(first.r_info) != R_X86_64_RELATIVE &&
	     GELF_R_TYPE(first.r_info) != R_AARCH64_RELATIVE))
		return 0;
	return (int)PARTITION_POINT(i, INT_MAX,
				    gelf_getrela(relocations, (int)i, &other) &&
					    other.r_info == first.r_info);
}
