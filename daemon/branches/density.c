#include "branches/density.h"

#include "base/each.h"
#include "base/search.h"
#include "binary/dwarf_units.h"
#include "binary/source_lines.h"

/* The share of all executed code that llvm-profgen and BOLT judge the density by. */
#define HOT_SHARE 0.99
#define RECENT_FUNCTIONS 4096
#define RECENT_SLOT_BITS 5

struct function_total {
	uint64_t start; /* a link address */
	uint64_t size;
	uint64_t executed_bytes;

	/* Set at the end. */
	const struct unit_range *unit;
	double weight;
	double density;

	/* Only if lines are wanted: how many more times each byte ran than the one before. */
	uint32_t run_steps[];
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
	FOR_EACH_POINTER (struct build_total, known, density->builds)
		if (build_id_equal(&known->image->file->build_id, &image->file->build_id))
			return known;

	struct build_total *build = g_new0(struct build_total, 1);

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

static struct function_total *function_at(const struct density *density, struct build_total *build,
					  uint64_t link_address)
{
	struct function_total **recent =
		&build->recent[(link_address >> RECENT_SLOT_BITS) % RECENT_FUNCTIONS];

	if (*recent && link_address - (*recent)->start < (*recent)->size)
		return *recent;

	const struct symbol *symbol = symbol_at(build->image->file, link_address);

	if (!symbol || !symbol->size || symbol->size > build->image->file->size)
		return NULL;

	*recent = g_hash_table_lookup(build->functions, GSIZE_TO_POINTER(symbol->start));
	if (!*recent) {
		const size_t steps = density->needs_dwarf ? symbol->size + 1 : 0;

		*recent = g_malloc0(sizeof(**recent) + steps * sizeof(uint32_t));
		(*recent)->start = symbol->start;
		(*recent)->size = symbol->size;
		g_hash_table_insert(build->functions, GSIZE_TO_POINTER(symbol->start), *recent);
	}
	return link_address - (*recent)->start < (*recent)->size ? *recent : NULL;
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
			build ? function_at(density, build, start - range.window.bias) : NULL;

		if (!function)
			continue;

		const uint64_t first = start - range.window.bias - function->start;
		const uint64_t length = sample->branches[i].from - start;

		function->executed_bytes +=
			MIN(length + branch_bytes(build->image->file), function->size);
		if (density->needs_dwarf) {
			function->run_steps[first]++;
			function->run_steps[MIN(first + length + 1, function->size)]--;
		}
	}
}

/* BOLT's measure: how often the function's average byte ran. */
static void measure_by_bytes(struct function_total *function)
{
	function->weight = (double)function->executed_bytes;
	function->density = function->weight / (double)function->size;
}

/* llvm-profgen's measure: the average over its lines, each counting as its hottest instruction. */
static void measure_by_lines(struct function_total *function, struct source_lines *lines)
{
	g_autoptr(GHashTable) hottest_by_line = g_hash_table_new(NULL, NULL);
	uint32_t *runs = function->run_steps;
	size_t count;
	const struct line_row *rows =
		source_lines_find(lines, function->unit->unit_offset, function->start,
				  function->start + function->size, &count);

	if (count == 0)
		return;

	for (size_t i = 1; i < function->size; i++)
		runs[i] += runs[i - 1];
	function->weight = 0;
	for (size_t i = 0; i < count; i++) {
		void *line = GSIZE_TO_POINTER(rows[i].line);
		const size_t before = GPOINTER_TO_SIZE(g_hash_table_lookup(hottest_by_line, line));
		const uint64_t end = MIN(rows[i].end - function->start, function->size);
		size_t hottest = before;

		for (uint64_t at = rows[i].start - function->start; at < end; at++)
			hottest = MAX(hottest, (size_t)runs[at] * rows[i].copies);
		g_hash_table_insert(hottest_by_line, line, GSIZE_TO_POINTER(hottest));
		function->weight += (double)(hottest - before);
	}
	function->density = function->weight / g_hash_table_size(hottest_by_line);
}

static int compare_densest_first(const void *left, const void *right)
{
	const struct function_total *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->density, a->density);
}

static double lowest_hot_density(GPtrArray *functions)
{
	double lowest = 0;
	double total = 0;
	double sum = 0;

	for (size_t i = 0; i < functions->len; i++)
		total += ((const struct function_total *)functions->pdata[i])->weight;
	g_ptr_array_sort(functions, compare_densest_first);
	for (size_t i = 0; i < functions->len && sum < HOT_SHARE * total; i++) {
		const struct function_total *function = functions->pdata[i];

		sum += function->weight;
		lowest = function->density;
	}
	return lowest;
}

static void count_dwarf(struct pv_executed_code *executed, const struct function_total *function)
{
	const struct unit_range *unit = function->unit;

	if (!unit)
		executed->bytes_without_dwarf += function->executed_bytes;
	if (unit && unit->version >= 5)
		executed->bytes_with_dwarf5 += function->executed_bytes;
	if (unit && unit->missing_dwo) {
		executed->bytes_without_dwo += function->executed_bytes;
		executed->missing_dwo = executed->missing_dwo ?: unit->missing_dwo;
	}
}

static int compare_units(const void *left, const void *right)
{
	const struct unit_range *a = (*(const struct function_total *const *)left)->unit;
	const struct unit_range *b = (*(const struct function_total *const *)right)->unit;

	return COMPARE(a->unit_offset, b->unit_offset);
}

static void conclude_build(const struct density *density, struct build_total *build)
{
	g_autoptr(GArray) units =
		density->needs_dwarf ? dwarf_units_load(density->processes->images, build->image)
				     : NULL;
	g_autoptr(GPtrArray) profiled = g_ptr_array_new();
	void *value;

	FOR_EACH_IN_TABLE (build->functions, NULL, &value) {
		struct function_total *function = value;

		build->executed.bytes += function->executed_bytes;
		measure_by_bytes(function);
		if (units) {
			function->unit = dwarf_units_find(units, function->start);
			count_dwarf(&build->executed, function);
		}
		/* A converter that reads DWARF gives no profile to a function that has none. */
		if (!units || function->unit)
			g_ptr_array_add(profiled, function);
	}
	if (units) {
		AUTO(source_lines) lines = source_lines_new(build->image->file);

		g_ptr_array_sort(profiled, compare_units);
		for (size_t i = 0; i < profiled->len; i++)
			measure_by_lines(profiled->pdata[i], lines);
	}
	build->executed.density = lowest_hot_density(profiled);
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
