/* An ELF file's identity and code, through libelf. */
#ifndef PERFVET_BINARY_ELF_FILE_H
#define PERFVET_BINARY_ELF_FILE_H

#include <gelf.h>

#include "isa/instruction.h"
#include "perfdata/producer.h"

struct code_range {
	uint64_t link_address; /* in a module, from the start of its text */
	uint64_t file_offset;
	uint64_t size;
};

struct elf_file {
	Elf *elf;
	const uint8_t *bytes;
	size_t size;
	enum machine machine;
	enum isa isa; /* AArch32 code says ISA_A32, whatever of it is Thumb */
	bool relocatable;
	bool has_symtab;
	struct build_id build_id;
	GArray *code; /* struct code_range; empty in a file of debug information */
	GHashTable *section_addresses; /* of a module's code, by section index */
	GHashTable *relocated; /* link addresses in a module that the loader fills in */
	struct symbol_index *symbol_index; /* see symbol_at() */
	const struct pv_runtime *language; /* NULL until runtime_of_image() has worked it out */
	struct kallsyms_text *kallsyms; /* borrowed, for a kcore, which has no symbols */
};

/* -ENOEXEC if it is not ELF. The extent's descriptor may be closed afterwards. */
int elf_file_open(const struct extent *extent, struct elf_file **ret);
/* The same for a whole file. A negative `fd` is an error already, and is returned. */
int elf_file_open_fd(int fd, struct elf_file **ret);
/* The same for a compressed file, which is unpacked into the scratch file. */
int elf_file_unpack(struct scratch *scratch, const struct extent *packed, struct elf_file **ret);
void elf_file_free(struct elf_file *file);
DEFINE_AUTO(elf_file)

/* Its name in a cache: its build-id, or else a hash of its content. */
static inline struct build_id elf_file_cache_id(const struct elf_file *file)
{
	return file->build_id.size ? file->build_id : build_id_of_content(file->bytes, file->size);
}

/* NULL if there is no such section. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *ret_header);

/* False if there is no such section. */
bool elf_file_section_address(const struct elf_file *file, const char *name, uint64_t *ret);

/* Linkers put first those that name no symbol, of which a large library has megabytes. */
int elf_count_relative(Elf_Data *relocations);

#endif
