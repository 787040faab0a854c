/* It is also the host's side of <perfvet/naming.h>, and of the names in common/host.h. */
#include "engine/naming.h"

#include "binary/demangle.h"
#include "common/host.h"
#include "engine/run.h"
#include "process/code.h"
#include "process/perf_map.h"

#define CACHE_BITS 12
#define LINE_BYTES 64
#define IMAGE_STRIDE UINT64_C(2531) /* the golden section of the table */

struct judged_name {
	enum pv_naming naming;
	bool doubtful;
};

/*
 * Hot addresses come in runs and nearly all have names, so an entry holds a line of them. A file's
 * lines go by their offset in it, so that all processes share them.
 */
struct naming_cache {
	struct naming_entry {
		const void *within; /* the file's image, or else the mapping */
		uint64_t line;
		uint64_t named; /* a bit for each address that is known to have a sound name */
		uint64_t others; /* and for each that is known to get `other` */
		struct judged_name other;
	} entries[1 << CACHE_BITS];
};

/*
 * Converters read the binary's symbols themselves. simpleperf and hiperf store symbols in the
 * recording, in sections that perfvet does not read.
 */
struct naming_cache *naming_cache_new(const struct examination *examination)
{
	const struct pv_recording *recording = &examination->recording;

	if ((recording->consumer & PV_FOR_CONVERTERS) || recording->android)
		return NULL;
	return g_new0(struct naming_cache, 1);
}

static enum name_doubt doubt_about(struct examination *examination, const struct symbol *symbol,
				   const struct pv_mapping *mapping, uint64_t address)
{
	struct stack_frame frame = { .address = address, .exact = true, .mapping = mapping };
	struct function_bounds function;

	if (mapping->image->kind == PV_IMAGE_ANONYMOUS)
		return symbol->rival && symbol_covers(symbol->rival, address) ? DOUBT_OVERLAP
									      : DOUBT_NONE;
	/* The C library's aliases are many, and all deliberate. */
	if (mapping->image->kind != PV_IMAGE_FILE || (symbol->size && !symbol->rival) ||
	    image_is_c_library(mapping->image))
		return DOUBT_NONE;
	if (symbol->rival)
		return DOUBT_FOLDED;

	frame_sites_find_binary(&examination->stacks.sites, &frame);
	return frame.binary && frame.binary->has_tables &&
			       stack_frame_link_address(&frame, &address) &&
			       frame_tables_function(&frame.binary->tables, address, &function) &&
			       function.start > symbol->start
		       ? DOUBT_STRETCHED
		       : DOUBT_NONE;
}

static struct judged_name name_at(struct examination *examination, struct naming_cache *cache,
				  const struct pv_mapping *mapping, uint64_t address)
{
	const bool in_file = mapping->image->kind == PV_IMAGE_FILE;
	const void *within = in_file ? (const void *)mapping->image : mapping;
	const uint64_t place = in_file ? mapping_file_offset(mapping, address) : address;
	const uint64_t line = place / LINE_BYTES;
	const uint64_t bit = UINT64_C(1) << place % LINE_BYTES;
	/* Every file's code starts at a low offset, so each is moved along the table. */
	const uint64_t hash = (line ^ line >> CACHE_BITS) + mapping->image->index * IMAGE_STRIDE;
	struct naming_entry *entry = &cache->entries[hash % G_N_ELEMENTS(cache->entries)];
	const struct symbol *symbol;

	if (entry->line != line || entry->within != within)
		*entry = (struct naming_entry){ .within = within, .line = line };
	if (entry->named & bit)
		return (struct judged_name){ PV_NAMED, false };
	if (entry->others & bit)
		return entry->other;

	struct judged_name name = { code_naming(&examination->processes, mapping, address, &symbol),
				    false };

	name.doubtful = name.naming == PV_NAMED && symbol &&
			doubt_about(examination, symbol, mapping, address);
	if (name.naming == PV_NAMED && !name.doubtful) {
		entry->named |= bit;
	} else {
		entry->others = name.naming == entry->other.naming ? entry->others | bit : bit;
		entry->other = name;
	}
	return name;
}

void naming_judge(struct examination *examination, struct naming_cache *cache,
		  struct pv_sample *sample)
{
	const struct judged_name name = name_at(examination, cache, sample->mapping, sample->ip);

	sample->naming = name.naming;
	if (name.naming != PV_NAMED && name.naming != PV_NAMING_UNKNOWN)
		sample->traits |= PV_HAS_UNNAMED_IP;
	if (name.doubtful)
		sample->traits |= PV_HAS_DOUBTFUL_NAME;
}

struct caller_counts {
	size_t all;
	size_t unnamed;
};

/*
 * Every stack starts in the C library, and a thread's often in another library, such as libstdc++.
 * Nobody misses those names, so the C library's frames do not count, nor do a library's unnamed
 * ones with no other frame beyond them.
 */
void naming_judge_callers(struct examination *examination, struct naming_cache *cache,
			  struct pv_sample *sample)
{
	const struct stack_trail *trail = examination->stacks.trail;
	struct caller_counts counts = { 0 };
	struct caller_counts counted = { 0 };
	const struct pv_image *image = NULL;
	bool ignored = false;

	for (size_t i = 0; i < trail->count; i++) {
		const uint64_t address = trail->frames[i].address;
		const struct pv_mapping *mapping = trail->frames[i].mapping;

		if (!mapping || !mapping->image || address == sample->ip ||
		    trail->frames[i].put_back)
			continue;
		if (mapping->image != image) {
			image = mapping->image;
			ignored = image->kind == PV_IMAGE_VDSO || image_is_c_library(image);
		}
		if (ignored)
			continue;

		const bool unnamed =
			name_at(examination, cache, mapping, address).naming > PV_NAMED;

		counts.all++;
		if (unnamed && counts.unnamed++ == 0)
			examination->unnamed_caller = address;
		if (!unnamed || !image_is_shared_library(image))
			counted = counts;
	}
	if (counted.unnamed && 2 * counted.unnamed >= counted.all)
		sample->traits |= PV_HAS_UNNAMED_CALLERS;
}

static void list_side_map(void *pid, void *value, void *context)
{
	const struct perf_map *map = value;
	const struct examination *examination = context;

	if (map->beside_recording && examination->result->side_maps->len < RESULT_MAX_SIDE_MAPS)
		*result_add_side_map(examination->result) = (struct side_map){
			GPOINTER_TO_UINT(pid), map->status.st_ino, perf_map_version(&map->status),
			perf_map_run(&examination->processes, GPOINTER_TO_UINT(pid))
		};
}

/* For plain samples a kallsyms would have done, so the user is told about that too. */
static void explain_missing_kernel(struct images *images, struct pv_image *kernel)
{
	if (kernel->state != PV_IMAGE_MISSING || kernel->named_samples == kernel->samples)
		return;
	if (images->kallsyms.problem)
		kernel->missing_reason = images->kallsyms.problem;
	else if (kernel->build_id && kernel->addresses == kernel->samples && !kernel->found_path)
		kernel->missing_reason = images_text(
			images,
			"no kallsyms or vmlinux with build-id %s was found; supply it "
			"with perfvet collect, perf archive, --buildid-dir or --vmlinux",
			kernel->build_id);
}

void naming_finish(struct examination *examination)
{
	const struct pv_recording *recording = &examination->recording;

	for (size_t i = 0; examination->images.kallsyms.sought && i < recording->image_count; i++)
		if (recording->images[i]->kind == PV_IMAGE_KERNEL)
			explain_missing_kernel(&examination->images,
					       examination->images.list->pdata[i]);
	if (examination->images.perf_maps)
		g_hash_table_foreach(examination->images.perf_maps, list_side_map, examination);
}

enum pv_naming pv_naming_at(struct pv_run *run, const struct pv_mapping *mapping, uint64_t address)
{
	const struct symbol *symbol;

	return code_naming(&run->examination->processes, mapping, address, &symbol);
}

static const char *readable_name(struct pv_run *run, const struct symbol *symbol)
{
	g_autofree char *demangled = symbol ? demangle(symbol->name) : NULL;

	return symbol ? pv_text(run, "%s", demangled ?: symbol->name) : NULL;
}

const char *pv_function_name(struct pv_run *run, const struct pv_mapping *mapping, uint64_t address)
{
	return readable_name(run, code_symbol(&run->examination->processes, mapping, address));
}

const char *rival_name_at(struct pv_run *run, const struct pv_mapping *mapping, uint64_t address)
{
	const struct symbol *symbol = code_symbol(&run->examination->processes, mapping, address);

	return readable_name(run, symbol ? symbol->rival : NULL);
}

enum name_doubt name_doubt_at(const struct pv_run *run, const struct pv_mapping *mapping,
			      uint64_t address)
{
	const struct symbol *symbol = code_symbol(&run->examination->processes, mapping, address);

	return symbol ? doubt_about(run->examination, symbol, mapping, address) : DOUBT_NONE;
}

uint64_t unnamed_caller(const struct pv_run *run)
{
	return run->examination->unnamed_caller;
}

const char *perf_map_path(const struct pv_run *run, const struct pv_mapping *mapping,
			  uint64_t address)
{
	struct images *images = &run->examination->images;
	const struct perf_map *map = perf_map_of(images, mapping->pid);

	if (!map->file)
		map = perf_map_from_container(images, mapping, address);
	return map ? map->path : NULL;
}

const char *pv_perf_map_problem(struct pv_run *run, const struct pv_mapping *mapping)
{
	return perf_map_of(&run->examination->images, mapping->pid)->problem;
}
