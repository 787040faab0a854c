/* The name that perf would give a run-time address, from whichever source has one. */
#include "binary/debug_file.h"
#include "binary/kallsyms.h"
#include "process/code.h"
#include "process/perf_map.h"
#include "process/runtime.h"

static const struct symbol *file_symbol(struct images *images, const struct code_window *window,
					uint64_t address)
{
	const uint64_t link_address = address - window->bias;
	const struct symbol *symbol = symbol_at(window->image->file, link_address);
	struct elf_file *debug_file = symbol || window->image->file->has_symtab
					      ? NULL
					      : image_debug_file(images, window->image);

	return debug_file ? symbol_at(debug_file, link_address) : symbol;
}

static const struct symbol *map_symbol(struct images *images, const struct pv_mapping *mapping,
				       uint64_t address)
{
	/* A child that inherited the mapping is named by its parent's map, in perf too. */
	const struct perf_map *map = perf_map_of(images, mapping->pid);

	if (!map->file && !map->problem)
		map = perf_map_from_container(images, mapping, address);
	return map && map->file ? symbols_find(map->file->symbols, address) : NULL;
}

const struct symbol *code_symbol(const struct processes *processes,
				 const struct pv_mapping *mapping, uint64_t address)
{
	const struct image *image = image_of(mapping);
	const struct symbol *symbol = NULL;
	struct code_window window;

	if (address < mapping->start || address >= mapping->end)
		return NULL;
	if (image->view.kind == PV_IMAGE_ANONYMOUS)
		return perf_map_applies(image) ? map_symbol(processes->images, mapping, address)
					       : NULL;
	if (code_window_find(processes, mapping, address, &window))
		symbol = file_symbol(processes->images, &window, address);
	if (!symbol && image_is_kernel_code(image))
		symbol = kallsyms_symbol(processes->images, mapping, address);
	return symbol;
}

static enum pv_naming explain_anonymous(const struct processes *processes,
					const struct pv_mapping *mapping, uint64_t address)
{
	const struct jit_process *process = jit_process_of(processes, mapping);
	const struct perf_map *map;

	if (jit_process_covers_program(process, address))
		return PV_UNNAMED_ANONYMOUS;
	if (process->has_jitdump && !process->injected)
		return PV_UNNAMED_JITDUMP;
	if (!perf_map_applies(image_of(mapping)))
		return PV_UNNAMED_MEMFD;

	map = perf_map_of(processes->images, mapping->pid);
	if (map->problem)
		return PV_NAMING_MAP_UNREADABLE;
	if (map->file)
		return PV_UNNAMED_NOT_IN_MAP;
	return runtime_of_kind(process->runtime)->makes_code ? PV_UNNAMED_NO_MAP
							     : PV_UNNAMED_ANONYMOUS;
}

/* perfvet has ways to a name that perf has not. */
static enum pv_naming naming_by_perf(struct images *images, const struct pv_mapping *mapping)
{
	const struct pv_image *image = mapping->image;

	if (image->kind == PV_IMAGE_ANONYMOUS && !perf_map_of(images, mapping->pid)->file)
		return PV_UNNAMED_CONTAINER_MAP;
	if (image->deleted && !image_cache_id(image_of(mapping))->size &&
	    !g_str_has_suffix(image->found_path, DELETED_SUFFIX))
		return PV_UNNAMED_DELETED;
	return PV_NAMED;
}

enum pv_naming code_naming(const struct processes *processes, const struct pv_mapping *mapping,
			   uint64_t address, const struct symbol **ret_symbol)
{
	const struct image *image = image_of(mapping);
	struct code_window window;

	*ret_symbol = code_symbol(processes, mapping, address);
	if (*ret_symbol)
		return naming_by_perf(processes->images, mapping);

	switch (image->view.kind) {
	case PV_IMAGE_ANONYMOUS:
		return explain_anonymous(processes, mapping, address);
	case PV_IMAGE_SPECIAL:
		/* The record that announces a BPF program or a trampoline carries its name. */
		return g_str_equal(image->view.path, GENERATED_KERNEL_CODE_PATH)
			       ? PV_NAMED
			       : PV_NAMING_UNKNOWN;
	case PV_IMAGE_FILE:
	case PV_IMAGE_VDSO:
		return code_window_find(processes, mapping, address, &window) ? PV_UNNAMED_STRIPPED
									      : PV_NAMING_UNKNOWN;
	default:
		/* The kernel always has names. It is kallsyms that is not at hand. */
		return PV_NAMING_UNKNOWN;
	}
}
