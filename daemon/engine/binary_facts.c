/* The host's side of <perfvet/binary.h>. */
#include "binary/binaries.h"
#include "binary/dwarf_units.h"
#include "branches/density.h"
#include "engine/run.h"

const struct pv_binary *pv_binary_at(const struct pv_run *run, size_t index)
{
	const GPtrArray *binaries = run->examination->images.binaries;

	return index < binaries->len ? &((const struct binary *)binaries->pdata[index])->view
				     : NULL;
}

static bool has_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;

	return elf_file_section(file, name, &header) && header.sh_type != SHT_NOBITS;
}

static bool was_linked_by_lld(const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".comment", &header);
	const Elf_Data *comments = section ? elf_getdata(section, NULL) : NULL;

	return comments && comments->d_buf &&
	       memmem(comments->d_buf, comments->d_size, "LLD ", strlen("LLD "));
}

const struct pv_file_facts *pv_file_facts(struct pv_run *run, const struct pv_image *image)
{
	const struct elf_file *file = ((const struct image *)image)->file;
	GElf_Ehdr header;

	if (!file || !gelf_getehdr(file->elf, &header))
		return NULL;

	struct pv_file_facts *facts = g_new(struct pv_file_facts, 1);

	*facts = (struct pv_file_facts){
		.machine = header.e_machine,
		.fixed_address = header.e_type == ET_EXEC,
		.has_symbol_table = has_section(file, ".symtab"),
		.has_dwarf = elf_file_has_dwarf(file),
		.linked_by_lld = was_linked_by_lld(file),
		.written_by_bolt = has_section(file, ".note.bolt_info"),
		.has_bolt_address_table = has_section(file, ".note.bolt_bat"),
	};
	g_ptr_array_add(run->allocations, facts);
	return facts;
}

const struct pv_executed_code *pv_executed_code(const struct pv_run *run,
						const struct pv_image *image)
{
	return density_conclude(run->examination->density, image);
}
