#include "builder/objfile.h"

#include <elf.h>
#include <string.h>

#define PAGE UINT64_C(0x1000)
#define PACKED_SEGMENT_GAP UINT64_C(0x10000)
#define NOTE_OFFSET 0x200
#define DATA_SIZE 64
#define MAX_SECTIONS 10
#define TEXT_SECTION 1

struct section {
	const char *name;
	uint32_t type;
	uint64_t flags;
	uint64_t address;
	uint64_t offset;
	uint64_t size;
	uint32_t link;
	uint32_t info;
	uint64_t entry_size;
};

struct writer {
	const struct objfile *file;
	struct blob *out;
	struct blob *segments;
	size_t segment_count;
	struct section sections[MAX_SECTIONS];
	uint32_t section_count;
	bool wide;
};

struct objfile objfile_identified(struct objfile file)
{
	const struct blob *code = file.program->code;
	g_autofree char *digest =
		g_compute_checksum_for_data(G_CHECKSUM_SHA1, code->data, code->size);

	if (!file.build_id[0])
		g_strlcpy(file.build_id, digest, sizeof(file.build_id));
	return file;
}

static uint64_t text_offset(const struct objfile *file)
{
	const uint64_t in_page = file->program->base % PAGE;

	if (!file->packed && file->kind != OBJFILE_VDSO)
		return PAGE + in_page;
	g_assert(in_page >= 0x400);
	return in_page;
}

static void put_word(const struct writer *writer, struct blob *out, uint64_t value)
{
	blob_uint(out, value, writer->wide ? 8 : 4);
}

static void add_segment(struct writer *writer, uint32_t type, uint32_t flags,
			const struct section *span)
{
	struct blob *out = writer->segments;

	if (writer->file->kind == OBJFILE_MODULE)
		return;
	blob_u32(out, type);
	if (writer->wide)
		blob_u32(out, flags);
	put_word(writer, out, span->offset);
	put_word(writer, out, span->address);
	put_word(writer, out, span->address);
	put_word(writer, out, span->type == SHT_NOBITS ? 0 : span->size);
	put_word(writer, out, span->size);
	if (!writer->wide)
		blob_u32(out, flags);
	put_word(writer, out, type == PT_LOAD ? PAGE : 4);
	writer->segment_count++;
}

/* Appends the contents to the file, and fills in where they are. */
static struct section *add_section(struct writer *writer, struct section section,
				   const struct blob *contents)
{
	g_assert(writer->section_count < MAX_SECTIONS);
	section.offset = writer->out->size;
	section.size = contents->size;
	if (writer->file->kind == OBJFILE_MODULE)
		section.address = 0;
	if (section.type != SHT_NOBITS)
		blob_bytes(writer->out, contents->data, contents->size);
	blob_align(writer->out, 8);
	writer->sections[writer->section_count] = section;
	return &writer->sections[writer->section_count++];
}

static struct section add_note(struct writer *writer, uint64_t header_address)
{
	struct blob *out = writer->out;
	struct section note = {
		.name = ".note.gnu.build-id",
		.type = SHT_NOTE,
		.flags = SHF_ALLOC,
		.address = writer->file->kind == OBJFILE_MODULE ? 0 : header_address + NOTE_OFFSET,
		.offset = NOTE_OFFSET,
	};

	blob_fill(out, 0, NOTE_OFFSET);
	if (writer->file->build_id[0]) {
		blob_u32(out, 4);
		blob_u32(out, strlen(writer->file->build_id) / 2);
		blob_u32(out, NT_GNU_BUILD_ID);
		blob_text(out, "GNU", 4);
		blob_hex(out, writer->file->build_id);
		blob_align(out, 4);
	}
	note.size = out->size - NOTE_OFFSET;
	return note;
}

static struct blob *code_on_disk(const struct objfile *file)
{
	const struct program *program = file->program;
	struct blob *code = blob_new(program->code->big_endian);

	blob_bytes(code, program->code->data, program->code->size);
	for (size_t i = 0; file->kind == OBJFILE_MODULE && i < program->instructions->len; i++) {
		const struct program_instruction *at = program_at(program, i);

		if (at->op->kind == OP_CALL)
			blob_set(code, at->address - program->base, at->op->bits, at->op->size);
	}
	return code;
}

static void add_loaded_sections(struct writer *writer)
{
	const struct objfile *file = writer->file;
	const uint64_t gap = file->packed ? PACKED_SEGMENT_GAP : 0;
	const uint64_t header_address = file->program->base - text_offset(file) - gap;
	const struct section note = add_note(writer, header_address);
	AUTO(blob) code = code_on_disk(file);
	AUTO(blob) data = blob_new(false);

	blob_fill(writer->out, 0, text_offset(file) - writer->out->size);

	const struct section *text =
		add_section(writer,
			    (struct section){ .name = ".text",
					      .type = file->debug_only ? SHT_NOBITS : SHT_PROGBITS,
					      .flags = SHF_ALLOC | SHF_EXECINSTR,
					      .address = file->program->base },
			    code);
	struct section head = { .address = header_address, .size = NOTE_OFFSET + note.size };

	if (file->kind == OBJFILE_VDSO) {
		head.size = text->offset + text->size;
		add_segment(writer, PT_LOAD, PF_R | PF_X, &head);
	} else {
		if (!file->packed)
			blob_align(writer->out, PAGE);
		blob_fill(data, 0, DATA_SIZE);

		const uint64_t address = text->address + (writer->out->size - text->offset) + gap +
					 (file->debug_only ? (text->size / PAGE + 1) * PAGE : 0);

		add_segment(writer, PT_LOAD, PF_R, &head);
		add_segment(writer, PT_LOAD, PF_R | PF_X, text);
		add_segment(writer, PT_LOAD, PF_R | PF_W,
			    add_section(writer,
					(struct section){ .name = ".data",
							  .type = SHT_PROGBITS,
							  .flags = SHF_ALLOC | SHF_WRITE,
							  .address = address },
					data));
	}
	if (note.size > 0) {
		writer->sections[writer->section_count++] = note;
		add_segment(writer, PT_NOTE, PF_R, &note);
	}
}

struct symbol_table {
	struct blob *entries;
	struct blob *names;
};

static void add_symbol(const struct writer *writer, const struct symbol_table *table,
		       const char *name, uint64_t address, uint64_t size)
{
	struct blob *out = table->entries;

	if (writer->file->kind == OBJFILE_MODULE)
		address -= writer->file->program->base;
	blob_u32(out, table->names->size);
	blob_text(table->names, name, 1);
	if (!writer->wide) {
		blob_u32(out, address);
		blob_u32(out, size);
	}
	blob_u8(out, ELF64_ST_INFO(STB_GLOBAL, size ? STT_FUNC : STT_NOTYPE));
	blob_u8(out, STV_DEFAULT);
	blob_u16(out, TEXT_SECTION);
	if (writer->wide) {
		blob_u64(out, address);
		blob_u64(out, size);
	}
}

static void add_symbols(struct writer *writer)
{
	const struct program *program = writer->file->program;
	const size_t entry_size = writer->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	AUTO(blob) entries = blob_new(writer->out->big_endian);
	AUTO(blob) names = blob_new(false);
	const struct symbol_table table = { entries, names };
	uint64_t end = program->base + program->code->size;

	blob_fill(entries, 0, entry_size);
	blob_u8(names, 0);
	if (writer->file->kind == OBJFILE_VMLINUX) {
		add_symbol(writer, &table, "_text", program->base, 0);
		add_symbol(writer, &table, "_stext", program->base, 0);
		add_symbol(writer, &table, "_etext", end, 0);
	}
	for (size_t i = program->labels->len; i-- > 0;) {
		const struct program_label *label =
			&g_array_index(program->labels, struct program_label, i);
		const uint64_t address = program_at(program, label->index)->address;

		if (label->name[0] == '.')
			continue;
		add_symbol(writer, &table, label->name, address, end - address);
		end = address;
	}
	add_section(writer,
		    (struct section){ .name = ".symtab",
				      .type = SHT_SYMTAB,
				      .link = writer->section_count + 1,
				      .info = 1,
				      .entry_size = entry_size },
		    entries);
	add_section(writer, (struct section){ .name = ".strtab", .type = SHT_STRTAB }, names);
}

static void add_call_relocations(struct writer *writer, uint32_t symbol_section)
{
	const struct program *program = writer->file->program;
	const bool x86 = program->family == CPU_X86_64;
	const uint32_t risc_type = program->family == CPU_A64 ? R_AARCH64_CALL26 : R_PPC64_REL24;
	AUTO(blob) entries = blob_new(writer->out->big_endian);

	for (size_t i = 0; i < program->instructions->len; i++) {
		const struct program_instruction *at = program_at(program, i);

		if (at->op->kind != OP_CALL)
			continue;
		blob_u64(entries, at->address - program->base + x86);
		blob_u64(entries, ELF64_R_INFO(1, x86 ? R_X86_64_PLT32 : risc_type));
		blob_u64(entries, 0);
	}
	add_section(writer,
		    (struct section){ .name = ".rela.text",
				      .type = SHT_RELA,
				      .flags = SHF_INFO_LINK,
				      .link = symbol_section,
				      .info = TEXT_SECTION,
				      .entry_size = sizeof(Elf64_Rela) },
		    entries);
}

/* Returns the offset of the table. */
static uint64_t add_section_table(struct writer *writer)
{
	AUTO(blob) names = blob_new(false);
	struct blob *out = writer->out;
	size_t name_offset = 0;

	for (size_t i = 0; i < writer->section_count; i++)
		blob_text(names, writer->sections[i].name, 1);
	blob_text(names, ".shstrtab", 1);
	add_section(writer, (struct section){ .name = ".shstrtab", .type = SHT_STRTAB }, names);

	const uint64_t offset = out->size;

	for (size_t i = 0; i < writer->section_count; i++) {
		const struct section *section = &writer->sections[i];

		blob_u32(out, name_offset);
		blob_u32(out, section->type);
		put_word(writer, out, section->flags);
		put_word(writer, out, section->address);
		put_word(writer, out, section->offset);
		put_word(writer, out, section->size);
		blob_u32(out, section->link);
		blob_u32(out, section->info);
		put_word(writer, out, i == 0 ? 0 : 4);
		put_word(writer, out, section->entry_size);
		name_offset += strlen(section->name) + 1;
	}
	return offset;
}

static void add_core_segments(struct writer *writer)
{
	blob_fill(writer->out, 0, PAGE);
	for (const struct objfile *part = writer->file; part; part = part->more) {
		const struct blob *code = part->program->code;

		add_segment(writer, PT_LOAD, PF_R | PF_W | PF_X,
			    &(struct section){ .address = part->program->base + part->slide,
					       .offset = writer->out->size,
					       .size = code->size });
		blob_bytes(writer->out, code->data, code->size);
		blob_align(writer->out, PAGE);
	}
}

static void fill_in_header(struct writer *writer, uint64_t section_table)
{
	static const uint16_t types[] = {
		[OBJFILE_EXECUTABLE] = ET_EXEC, [OBJFILE_PIE] = ET_DYN,
		[OBJFILE_VDSO] = ET_DYN,	[OBJFILE_VMLINUX] = ET_EXEC,
		[OBJFILE_MODULE] = ET_REL,	[OBJFILE_KCORE] = ET_CORE,
	};
	static const uint16_t machines[] = {
		[CPU_A64] = EM_AARCH64,	  [CPU_POWER_LE] = EM_PPC64, [CPU_POWER_BE] = EM_PPC64,
		[CPU_X86_64] = EM_X86_64, [CPU_A32] = EM_ARM,
	};
	const struct program *program = writer->file->program;
	const size_t size = writer->wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	AUTO(blob) header = blob_new(writer->out->big_endian);

	blob_bytes(header, ELFMAG, SELFMAG);
	blob_u8(header, writer->wide ? ELFCLASS64 : ELFCLASS32);
	blob_u8(header, header->big_endian ? ELFDATA2MSB : ELFDATA2LSB);
	blob_u8(header, EV_CURRENT);
	blob_align(header, EI_NIDENT);
	blob_u16(header, types[writer->file->kind]);
	blob_u16(header, machines[program->family]);
	blob_u32(header, EV_CURRENT);
	put_word(writer, header, writer->file->kind == OBJFILE_MODULE ? 0 : program->base);
	put_word(writer, header, writer->segment_count ? size : 0);
	put_word(writer, header, section_table);
	blob_u32(header, 0);
	blob_u16(header, size);
	blob_u16(header, writer->wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
	blob_u16(header, writer->segment_count);
	blob_u16(header, writer->wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
	blob_u16(header, section_table ? writer->section_count : 0);
	blob_u16(header, section_table ? writer->section_count - 1 : 0);
	blob_bytes(header, writer->segments->data, writer->segments->size);
	g_assert(header->size <= NOTE_OFFSET);
	memcpy(writer->out->data, header->data, header->size);
}

struct blob *objfile_build(const struct objfile *file)
{
	const bool big_endian = file->program->code->big_endian;
	AUTO(blob) segments = blob_new(big_endian);
	struct writer writer = {
		.file = file,
		.out = blob_new(big_endian),
		.segments = segments,
		.sections = { { .name = "" } },
		.section_count = 1,
		.wide = file->program->family != CPU_A32,
	};

	if (file->kind == OBJFILE_KCORE) {
		add_core_segments(&writer);
		fill_in_header(&writer, 0);
		return writer.out;
	}
	add_loaded_sections(&writer);
	if (file->eh_frame)
		add_section(&writer, (struct section){ .name = ".eh_frame", .type = SHT_PROGBITS },
			    file->eh_frame);
	if (file->go_table)
		add_section(&writer, (struct section){ .name = ".gopclntab", .type = SHT_PROGBITS },
			    file->go_table);
	if (!file->stripped)
		add_symbols(&writer);
	if (file->kind == OBJFILE_MODULE)
		add_call_relocations(&writer, writer.section_count - 2);
	fill_in_header(&writer, add_section_table(&writer));
	return writer.out;
}

void objfile_save(const struct objfile *file, const char *root)
{
	AUTO(blob) contents = objfile_build(file);

	blob_save(contents, root, file->path);
}

void objfile_save_in_cache(const struct objfile *file, const char *root)
{
	AUTO(blob) contents = objfile_build(file);
	g_autofree char *entry = g_build_filename("../..", file->path, file->build_id, NULL);
	g_autofree char *name = g_build_filename(file->path, file->build_id,
						 file->kind == OBJFILE_VDSO ? "vdso" : "elf", NULL);
	g_autofree char *folder = g_strdup_printf("%s/.build-id/%.2s", root, file->build_id);
	g_autofree char *link = g_build_filename(folder, file->build_id + 2, NULL);

	blob_save(contents, root, name);
	if (g_mkdir_with_parents(folder, 0755) < 0 || symlink(entry, link) < 0)
		g_error("cannot make %s: %s", link, g_strerror(errno));
}

struct rec_mmap objfile_mapping(const struct objfile *file)
{
	const uint64_t start = file->program->base + file->slide;
	const uint64_t size = file->program->code->size;

	if (file->kind == OBJFILE_VMLINUX || file->kind == OBJFILE_MODULE) {
		const bool module = file->kind == OBJFILE_MODULE;

		return (struct rec_mmap){ .path = module ? file->path : "[kernel.kallsyms]_text",
					  .start = start,
					  .size = size,
					  .file_offset = module ? 0 : start,
					  .old_style = true };
	}
	return (struct rec_mmap){
		.path = file->path,
		.start = start / PAGE * PAGE,
		.size = (start % PAGE + size + PAGE - 1) / PAGE * PAGE,
		.file_offset = text_offset(file) / PAGE * PAGE,
	};
}

uint64_t rec_map(struct rec *rec, const struct objfile *file)
{
	const struct rec_mmap mapping = objfile_mapping(file);

	if (file->build_id[0])
		rec_build_id(rec, file->kind == OBJFILE_VMLINUX ? "[kernel.kallsyms]" : file->path,
			     file->build_id);
	return rec_add_mmap(rec, &mapping);
}
