#include "branches/density.h"

#include <math.h>

#include "process/dwarf_units.h"

/* The share of all executed code that llvm-profgen and BOLT judge the density by. */
#define HOT_SHARE 0.99
/*
 * llvm-profgen gives each source line the count of its hottest instruction, so its figure is higher
 * than one by bytes. This is the typical ratio; docs/performance.md has the measurements.
 */
#define LINES_TO_BYTES_RATIO 1.25
/*
 * It also weighs functions by their lines, so its cut-off can fall on another function than ours,
 * with a very different density. Averaging over a band around the cut-off limits that error.
 */
#define HOT_SHARE_BAND 0.005
#define RECENT_FUNCTIONS 4096
#define RECENT_SLOT_BITS 5

struct function_total {
	uint64_t start; /* a link address */
	uint64_t size;
	uint64_t executed_bytes;
};

/* One build, under however many paths it was mapped. */
struct build_total {
	const struct image *image; /* the first of them */
	GHashTable *functions; /* struct function_total, by start */
	struct function_total *recent[RECENT_FUNCTIONS]; /* by address, in front of the symbols */
	struct pv_executed_code executed;
	bool concluded;
};

struct density {
	const struct processes *processes;
	bool needs_dwarf;
	GHashTable *by_image; /* struct build_total; NULL for an image that is not counted */
	GPtrArray *builds;
};

static void free_build(void *data)
{
	struct build_total *build = data;

	g_hash_table_unref(build->functions);
	g_free(build);
}

struct density *density_new(const struct processes *processes, enum pv_consumer consumer)
{
	if (!(consumer & PV_FOR_CONVERTERS))
		return NULL;

	struct density *density = g_new(struct density, 1);

	*density = (struct density){
		.processes = processes,
		.needs_dwarf = consumer != PV_FOR_BOLT,
		.by_image = g_hash_table_new(NULL, NULL),
		.builds = g_ptr_array_new_with_free_func(free_build),
	};
	return density;
}

void density_free(struct density *density)
{
	if (!density)
		return;

	g_hash_table_unref(density->by_image);
	g_ptr_array_unref(density->builds);
	g_free(density);
}

static struct build_total *find_or_add_build(struct density *density, const struct image *image)
{
	struct build_total *build;

	for (size_t i = 0; i < density->builds->len; i++) {
		build = density->builds->pdata[i];
		if (build_id_equal(&build->image->file->build_id, &image->file->build_id))
			return build;
	}
	build = g_new0(struct build_total, 1);
	build->image = image;
	build->functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_ptr_array_add(density->builds, build);
	return build;
}

static struct build_total *build_of(struct density *density, struct image *image)
{
	GElf_Shdr header;
	void *build = NULL;

	if (g_hash_table_lookup_extended(density->by_image, image, NULL, &build))
		return build;

	if (image->view.target && elf_file_section(image->file, ".symtab", &header))
		build = find_or_add_build(density, image);
	g_hash_table_insert(density->by_image, image, build);
	return build;
}

static struct function_total *function_at(struct build_total *build, uint64_t link_address)
{
	struct function_total **recent =
		&build->recent[(link_address >> RECENT_SLOT_BITS) % RECENT_FUNCTIONS];

	if (*recent && link_address - (*recent)->start < (*recent)->size)
		return *recent;

	const struct symbol *symbol = symbol_at(build->image->file, link_address);

	if (!symbol || !symbol->size)
		return NULL;

	*recent = g_hash_table_lookup(build->functions, GSIZE_TO_POINTER(symbol->start));
	if (!*recent) {
		*recent = g_memdup2(&(struct function_total){ symbol->start, symbol->size, 0 },
				    sizeof(**recent));
		g_hash_table_insert(build->functions, GSIZE_TO_POINTER(symbol->start), *recent);
	}
	return *recent;
}

/* A range ends with its branch, whose length would take decoding. This is the usual one. */
static uint64_t branch_bytes(const struct elf_file *file)
{
	return file->machine == MACHINE_X86 ? 3 : 4;
}

void density_add(struct density *density, const struct pv_sample *sample,
		 const struct viewpoint *viewpoint)
{
	struct address_range range = { 0 };
	struct build_total *build = NULL;

	for (size_t i = 0; i < sample->branch_count; i++) {
		const uint64_t start = sample->joins[i].start;

		if (sample->joins[i].kind != PV_JOIN_STRAIGHT)
			continue;
		if (!address_range_holds(&range, start)) {
			address_range_find(density->processes, viewpoint, start, false, &range);
			build = range.has_code ? build_of(density, range.window.image) : NULL;
		}

		struct function_total *function =
			build ? function_at(build, start - range.window.bias) : NULL;

		if (function)
			function->executed_bytes += MIN(sample->branches[i].from - start +
								branch_bytes(build->image->file),
							function->size);
	}
}

static double density_of(const struct function_total *function)
{
	return (double)function->executed_bytes / (double)function->size;
}

static int compare_densest_first(const void *left, const void *right)
{
	const double a = density_of(*(const struct function_total *const *)left);
	const double b = density_of(*(const struct function_total *const *)right);

	return (a < b) - (a > b);
}

/* The geometric mean of the densities that lie within `band` of the cut-off. */
static double density_at_cut_off(GPtrArray *functions, double band)
{
	double total = 0;
	double share = 0;
	double logarithm = 0;

	for (size_t i = 0; i < functions->len; i++)
		total += (double)((const struct function_total *)functions->pdata[i])
				 ->executed_bytes;
	g_ptr_array_sort(functions, compare_densest_first);
	for (size_t i = 0; i < functions->len; i++) {
		const struct function_total *function = functions->pdata[i];
		const double from = MAX(share, HOT_SHARE - band);

		share += (double)function->executed_bytes / total;
		if (band == 0 && share >= HOT_SHARE)
			return density_of(function);

		const double within = MIN(share, HOT_SHARE + band) - from;

		if (within > 0)
			logarithm += log(density_of(function)) * within / (2 * band);
	}
	return functions->len ? exp(logarithm) : 0;
}

/* Returns whether a converter that reads DWARF would give the function a profile. */
static bool count_dwarf(struct pv_executed_code *executed, const GArray *units,
			const struct function_total *function)
{
	const struct unit_range *unit = dwarf_units_find(units, function->start);

	if (!unit) {
		executed->bytes_without_dwarf += function->executed_bytes;
		return false;
	}
	if (unit->version >= 5)
		executed->bytes_with_dwarf5 += function->executed_bytes;
	if (unit->missing_dwo) {
		executed->bytes_without_dwo += function->executed_bytes;
		executed->missing_dwo = executed->missing_dwo ?: unit->missing_dwo;
	}
	return true;
}

static void conclude_build(const struct density *density, struct build_total *build)
{
	g_autoptr(GArray) units =
		density->needs_dwarf ? dwarf_units_load(density->processes->images, build->image)
				     : NULL;
	g_autoptr(GPtrArray) profiled = g_ptr_array_new();
	GHashTableIter functions;
	void *function;

	g_hash_table_iter_init(&functions, build->functions);
	while (g_hash_table_iter_next(&functions, NULL, &function)) {
		build->executed.bytes += ((const struct function_total *)function)->executed_bytes;
		if (!units || count_dwarf(&build->executed, units, function))
			g_ptr_array_add(profiled, function);
	}
	build->executed.density =
		density->needs_dwarf
			? LINES_TO_BYTES_RATIO * density_at_cut_off(profiled, HOT_SHARE_BAND)
			: density_at_cut_off(profiled, 0);
	build->concluded = true;
}

const struct pv_executed_code *density_conclude(struct density *density,
						const struct pv_image *image)
{
	struct build_total *build = density ? g_hash_table_lookup(density->by_image, image) : NULL;

	if (!build || &build->image->view != image)
		return NULL;
	if (!build->concluded)
		conclude_build(density, build);
	return &build->executed;
}
