#include "process/runtime.h"

#include <fnmatch.h>

#define SEARCHED_BYTES ((size_t)256 << 10)

static bool base_name_matches(const struct image *image, const char *glob)
{
	const char *slash = strrchr(image->view.path, '/');

	return image->view.kind == PV_IMAGE_FILE && slash && fnmatch(glob, slash + 1, 0) == 0;
}

/* The runtime that a process has if it maps this file. */
static enum pv_runtime_kind runtime_named_by(const struct image *image)
{
	static const struct {
		const char *glob;
		enum pv_runtime_kind kind;
	} files[] = {
		{ "libjvm.so", PV_RUNTIME_JVM },
		{ "node", PV_RUNTIME_NODE },
		{ "nodejs", PV_RUNTIME_NODE },
		{ "libnode.so*", PV_RUNTIME_NODE },
		{ "python", PV_RUNTIME_CPYTHON },
		{ "python[23]", PV_RUNTIME_CPYTHON },
		{ "python[23].[0-9]*", PV_RUNTIME_CPYTHON },
		{ "libpython[23]*.so*", PV_RUNTIME_CPYTHON },
		{ "libcoreclr.so", PV_RUNTIME_DOTNET },
		{ "beam.smp", PV_RUNTIME_ERLANG },
		{ "llvmjit.so", PV_RUNTIME_POSTGRESQL },
		{ "php", PV_RUNTIME_PHP },
		{ "php[0-9]*", PV_RUNTIME_PHP },
		{ "php-fpm*", PV_RUNTIME_PHP },
		{ "libphp*.so", PV_RUNTIME_PHP },
		{ "luajit*", PV_RUNTIME_LUAJIT },
		{ "libluajit-*.so*", PV_RUNTIME_LUAJIT },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		if (base_name_matches(image, files[i].glob))
			return files[i].kind;
	return PV_RUNTIME_NATIVE;
}

/* Only at its two ends, since a large program has tens of megabytes of constants. */
static bool section_has_text(const struct elf_file *file, const char *name, const char *text)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_getdata(elf_file_section(file, name, &header), NULL);
	const char *bytes = data ? data->d_buf : NULL;
	const size_t size = bytes ? MIN(data->d_size, SEARCHED_BYTES) : 0;

	if (size && memmem(bytes, size, text, strlen(text)))
		return true;
	return size == SEARCHED_BYTES &&
	       memmem(bytes + data->d_size - size, size, text, strlen(text));
}

/* Stripping leaves these sections. A distribution's strip may remove .comment, but not .rodata. */
static enum pv_runtime_kind language_of(const struct elf_file *file)
{
	GElf_Shdr header;

	if (elf_file_section(file, ".go.buildinfo", &header) ||
	    elf_file_section(file, ".note.go.buildid", &header))
		return PV_RUNTIME_GO;
	if (section_has_text(file, ".comment", "rustc version") ||
	    section_has_text(file, ".rodata", "RUST_BACKTRACE") ||
	    section_has_text(file, ".rodata", "library/core/src/"))
		return PV_RUNTIME_RUST;
	return PV_RUNTIME_NATIVE;
}

const struct pv_runtime *runtime_of_image(const struct image *image)
{
	const enum pv_runtime_kind named = runtime_named_by(image);

	/* The interpreter is where Python code runs. The other runtimes' own files are C++. */
	if (named != PV_RUNTIME_NATIVE)
		return runtime_of_kind(named == PV_RUNTIME_CPYTHON ? named : PV_RUNTIME_NATIVE);
	if (!image->file || image->view.kind != PV_IMAGE_FILE)
		return runtime_of_kind(PV_RUNTIME_NATIVE);
	if (!image->file->language)
		image->file->language = runtime_of_kind(language_of(image->file));
	return image->file->language;
}

static bool is_injected_file(const struct image *image)
{
	return base_name_matches(image, "jitted-[0-9]*-[0-9]*.so");
}

bool image_is_jit_code(const struct image *image)
{
	return image->view.kind == PV_IMAGE_ANONYMOUS || is_injected_file(image);
}

static void learn_from(struct jit_process *process, const struct image *image)
{
	const enum pv_runtime_kind named = runtime_named_by(image);

	/* Where Python shares a process with another runtime, the other makes most of the code. */
	if (named != PV_RUNTIME_NATIVE &&
	    (process->runtime == PV_RUNTIME_NATIVE || process->runtime == PV_RUNTIME_CPYTHON))
		process->runtime = named;
	process->has_jitdump |= base_name_matches(image, "jit-[0-9]*.dump");
	process->injected |= is_injected_file(image);
}

/* All its mappings count, so a library that it maps later still tells what made earlier code. */
static void describe_process(const struct process *process, struct jit_process *described)
{
	const GPtrArray *mappings = process->space ? process->space->mappings : NULL;
	const struct pv_mapping *program = process->program;

	for (size_t i = 0; mappings && i < mappings->len; i++) {
		const struct pv_mapping *mapping = mappings->pdata[i];

		if (mapping->image)
			learn_from(described, image_of(mapping));
		/* A second view of the program has another distance from its file offset. */
		if (program && mapping->image == program->image &&
		    mapping->start - mapping->file_offset ==
			    program->start - program->file_offset) {
			described->program_start = program->start;
			described->program_end = MAX(described->program_end, mapping->end);
		}
	}
}

static struct jit_process *describe_processes(const GPtrArray *list)
{
	struct jit_process *all = g_new0(struct jit_process, list->len);

	for (size_t i = 0; i < list->len; i++) {
		const struct process *process = list->pdata[i];

		if (process->parent)
			all[i].runtime = all[process->parent->index].runtime;
		describe_process(process, &all[i]);
	}
	return all;
}

const struct jit_process *jit_process_of(const struct processes *processes,
					 const struct pv_mapping *mapping)
{
	static const struct jit_process unknown = { 0 };
	const struct process *process =
		process_table_find(&processes->table, mapping->pid, mapping->time).process;

	if (!*processes->jit_processes)
		*processes->jit_processes = describe_processes(processes->table.list);
	return process ? &(*processes->jit_processes)[process->index] : &unknown;
}

const struct pv_runtime *runtime_of_mapping(const struct processes *processes,
					    const struct pv_mapping *mapping)
{
	if (image_is_jit_code(image_of(mapping)))
		return runtime_of_kind(jit_process_of(processes, mapping)->runtime);
	return runtime_of_image(image_of(mapping));
}

const struct pv_runtime *runtime_of_process(const struct processes *processes,
					    const struct pv_mapping *mapping)
{
	const enum pv_runtime_kind kind = jit_process_of(processes, mapping)->runtime;
	const struct process *process =
		process_table_find(&processes->table, mapping->pid, mapping->time).process;

	return kind == PV_RUNTIME_NATIVE && process && process->program
		       ? runtime_of_image(image_of(process->program))
		       : runtime_of_kind(kind);
}
