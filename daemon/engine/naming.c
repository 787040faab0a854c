/* It is also the host's side of <perfvet/naming.h>. */
#include "engine/naming.h"

#include "binary/demangle.h"
#include "engine/run.h"
#include "process/perf_map.h"

#define CACHE_BITS 12
#define LINE_BYTES 64

/* Hot addresses come in runs and nearly all have names, so an entry holds a line of them. */
struct naming_cache {
	struct naming_entry {
		const struct pv_mapping *mapping;
		uint64_t line;
		uint64_t named; /* a bit for each address that is known to have a name */
		uint64_t others; /* and for each that is known to get `other_naming` */
		enum pv_naming other_naming;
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

static enum pv_naming naming_of(const struct processes *processes, struct naming_cache *cache,
				const struct pv_sample *sample)
{
	const uint64_t line = sample->ip / LINE_BYTES;
	const uint64_t bit = UINT64_C(1) << sample->ip % LINE_BYTES;
	struct naming_entry *entry =
		&cache->entries[(line ^ line >> CACHE_BITS) % G_N_ELEMENTS(cache->entries)];

	if (entry->line != line || entry->mapping != sample->mapping)
		*entry = (struct naming_entry){ .mapping = sample->mapping, .line = line };
	if (entry->named & bit)
		return PV_NAMED;
	if (entry->others & bit)
		return entry->other_naming;

	const enum pv_naming naming = code_naming(processes, sample->mapping, sample->ip);

	if (naming == PV_NAMED) {
		entry->named |= bit;
	} else {
		entry->others = naming == entry->other_naming ? entry->others | bit : bit;
		entry->other_naming = naming;
	}
	return naming;
}

void naming_judge(struct examination *examination, struct naming_cache *cache,
		  struct pv_sample *sample)
{
	const enum pv_naming naming = naming_of(&examination->processes, cache, sample);

	sample->naming = naming;
	if (naming != PV_NAMED && naming != PV_NAMING_UNKNOWN)
		sample->traits |= PV_HAS_UNNAMED_IP;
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
	return code_naming(&run->examination->processes, mapping, address);
}

const char *pv_function_name(struct pv_run *run, const struct pv_mapping *mapping, uint64_t address)
{
	const struct symbol *symbol = code_symbol(&run->examination->processes, mapping, address);
	g_autofree char *demangled = symbol ? demangle(symbol->name) : NULL;

	return symbol ? pv_text(run, "%s", demangled ?: symbol->name) : NULL;
}

const char *pv_perf_map_problem(struct pv_run *run, const struct pv_mapping *mapping)
{
	return perf_map_of(&run->examination->images, mapping->pid)->problem;
}
