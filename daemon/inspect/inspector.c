#include "inspect/inspector.h"

#include "base/number.h"
#include "binary/debug_file.h"
#include "binary/demangle.h"
#include "binary/symbols.h"
#include "common/remedy.h"
#include "engine/run.h"
#include "inspect/census.h"
#include "inspect/needed.h"
#include "process/runtime.h"

#define STACKS_CHECK "callchain-broken"
#define NAMES_CHECK "unnamed-samples"
#define BUILD_ID_CHECK "build-id-missing"
#define DAMAGE_CHECK "malformed-file"

/* Of calling functions with a frame pointer, and of code with a name. */
#define ENOUGH_PERCENT 90
/* So many of a static program's libraries' functions may come before the first that is known. */
#define MOST_MISTAKEN_FOR_OWN 2

struct inspector {
	const struct inspect_job *job;
	struct result *result;
	struct inspection *inspection;
	struct pv_run *run; /* over no recording; the remedies need one */
	struct images *images;
	struct image *image;
	const struct pv_runtime *runtime;
};

/* With a `skip_reason` it was skipped. */
static void conclude(const struct inspector *inspector, const char *check, const char *skip_reason)
{
	*result_add_outcome(inspector->result) = (struct check_outcome){
		.check = g_strdup(check),
		.outcome = skip_reason ? OUTCOME_SKIPPED : OUTCOME_PASSED,
		.skip_reason = g_strdup(skip_reason),
	};
}

static struct finding *report(const struct inspector *inspector, const char *check,
			      const char *cause, enum pv_severity severity, const char *remedy,
			      const char *message)
{
	struct finding *finding = result_add_finding(inspector->result);

	*finding = (struct finding){ .check = g_strdup(check),
				     .cause = g_strdup(cause),
				     .severity = inspector->job->own ? severity : PV_NOTE,
				     .message = g_strdup(message),
				     .remedy = g_strdup(remedy),
				     .image = g_strdup(inspector->job->path),
				     .count = 1,
				     .total = 1 };
	return finding;
}

static const char *remedy_for(const struct inspector *inspector, enum code_flaw flaw)
{
	const char *why_not_dumps =
		inspector->runtime->kind == PV_RUNTIME_GO
			? "Stack dumps are no way round this: they stop where Go calls C."
		: inspector->inspection->unwind_table_percent < 50
			? "Stack dumps are no way round this: that code has no unwind table."
			: NULL;

	return remedy_for_code(inspector->run, flaw,
			       inspector->job->own ? NULL : &inspector->image->view,
			       inspector->runtime, why_not_dumps)
		.text;
}

static double framed_percent(const struct callers *callers)
{
	return callers->count ? pv_percent(callers->count - callers->frameless, callers->count)
			      : RESULT_NO_PERCENT;
}

static void add_examples(struct finding *finding, struct frame_tables *tables,
			 const struct callers *callers)
{
	finding->example_count = MIN(callers->frameless, PV_MAX_EXAMPLES);
	for (size_t i = 0; i < finding->example_count; i++) {
		const struct symbol *symbol = census_symbol_at(tables, callers->examples[i]);

		finding->examples[i] = (struct example){
			.known = PV_AT_ADDRESS,
			.address = callers->examples[i],
			.symbol = symbol ? g_strdup(symbol->name) : NULL,
			.demangled = symbol ? demangle(symbol->name) : NULL,
		};
	}
}

static void report_frameless(const struct inspector *inspector, struct frame_tables *tables,
			     const struct callers *callers, enum pv_severity severity,
			     enum code_flaw flaw, const char *whose)
{
	struct finding *finding =
		report(inspector, STACKS_CHECK,
		       flaw == FLAW_C_LIBRARY_FRAME_POINTERS ? "c-library" : "no-frame-pointers",
		       severity, remedy_for(inspector, flaw),
		       pv_text(inspector->run, "%s of %s calling functions%s keep no frame pointer",
			       number_format(callers->frameless).text,
			       number_format(callers->count).text, whose));

	finding->count = callers->frameless;
	finding->total = callers->count;
	add_examples(finding, tables, callers);
}

/* Returns why that cannot be told, or NULL. */
static const char *judge_frame_pointers(const struct inspector *inspector,
					struct frame_tables *tables, const struct census *census)
{
	const struct callers *own = &census->own;
	const bool is_static = census->c_library.count > 0;
	const bool named = inspector->inspection->named_percent >= ENOUGH_PERCENT;
	const bool too_few = own->frameless && framed_percent(own) < ENOUGH_PERCENT;
	const bool certain = own->frameless > (is_static ? MOST_MISTAKEN_FOR_OWN : !named);
	const enum pv_severity severity = too_few && certain ? PV_WARNING : PV_NOTE;

	if (census->own_code_unknown)
		return "neither unwind tables nor symbols tell where its functions are; "
		       "inspect the file before it is stripped";

	if (inspector->runtime->kind == PV_RUNTIME_GO) {
		if (own->frameless)
			report_frameless(inspector, tables, own, severity, FLAW_CGO_FRAME_POINTERS,
					 "");
	} else if (own->frameless &&
		   2 * census->entry_points.frameless > census->entry_points.count) {
		/* Rust's standard library has them in any build, and may be most of the file. */
		report_frameless(inspector, tables, own, PV_WARNING, FLAW_NO_FRAME_POINTERS,
				 too_few ? "" : ", among them its entry points,");
	} else if (too_few && is_static && !named) {
		return "main has a frame pointer, but without names the rest of the program cannot "
		       "be told from the libraries inside it; inspect the file before it is stripped";
	} else if (too_few) {
		report_frameless(inspector, tables, own, severity,
				 own->frameless == own->count ? FLAW_NO_FRAME_POINTERS
							      : FLAW_SOME_FRAME_POINTERS,
				 "");
	}
	return NULL;
}

static void judge_stacks(const struct inspector *inspector, struct frame_tables *tables,
			 const struct census *census)
{
	struct inspection *inspection = inspector->inspection;
	const char *skip_reason = judge_frame_pointers(inspector, tables, census);

	if (!skip_reason) {
		inspection->calling_functions = census->own.count;
		inspection->frame_pointer_percent = framed_percent(&census->own);
		inspection->c_library_frame_pointer_percent = framed_percent(&census->c_library);
	}
	if (census->c_library.frameless && framed_percent(&census->c_library) < ENOUGH_PERCENT)
		report_frameless(inspector, tables, &census->c_library, PV_NOTE,
				 FLAW_C_LIBRARY_FRAME_POINTERS, " of the C library inside it");
	conclude(inspector, STACKS_CHECK, skip_reason);
}

/* Only stack dumps need these, and Go is not recorded with those. */
static void judge_unwind_tables(const struct inspector *inspector, const struct census *census)
{
	if (inspector->runtime->kind == PV_RUNTIME_GO)
		return;
	if (census->code_bytes > 2 * census->bytes_with_table + CRT_STUB_BYTES)
		report(inspector, STACKS_CHECK, "no-unwind-table", PV_NOTE,
		       remedy_for(inspector, FLAW_NO_UNWIND_TABLE),
		       "most of its code has no unwind table, which --call-graph dwarf needs");
	else if (!inspector->inspection->unwind_index && census->own.count)
		report(inspector, STACKS_CHECK, "no-table-index", PV_NOTE,
		       remedy_for(inspector, FLAW_NO_TABLE_INDEX),
		       "its unwind tables have no index, which a perf with libunwind needs for "
		       "--call-graph dwarf");
}

static void report_damage(const struct inspector *inspector, const char *damage)
{
	report(inspector, DAMAGE_CHECK, "elf", PV_ERROR, "Copy or build the file again.",
	       pv_text(inspector->run, "the ELF file is damaged: %s", damage));
}

static void judge_code(const struct inspector *inspector)
{
	struct inspection *inspection = inspector->inspection;
	struct frame_tables tables;

	frame_tables_init(&tables, inspector->images, inspector->image, inspector->image->file);

	const struct census census = census_take(&tables, inspector->job->own);

	inspection->unwind_index = tables.has_index;
	if (frame_tables_damage(&tables)) {
		report_damage(inspector, pv_text(inspector->run, "its unwind table: %s",
						 frame_tables_damage(&tables)));
		conclude(inspector, STACKS_CHECK, "its unwind table is damaged");
	} else {
		if (census.code_bytes)
			inspection->unwind_table_percent =
				pv_percent(census.bytes_with_table, census.code_bytes);
		if (!census.own_code_unknown && census.examined_bytes)
			inspection->named_percent =
				pv_percent(census.named_bytes, census.examined_bytes);
		judge_stacks(inspector, &tables, &census);
		judge_unwind_tables(inspector, &census);
	}
	frame_tables_done(&tables);
}

static void judge_names(const struct inspector *inspector)
{
	const double percent = inspector->inspection->named_percent;
	const bool has_symtab = inspector->image->file->has_symtab;
	const bool has_debug_file =
		!has_symtab && image_debug_file(inspector->images, inspector->image);

	inspector->inspection->symbols = g_strdup(has_symtab	   ? "symbol-table"
						  : has_debug_file ? "debug-file"
								   : "stripped");
	if (percent < 0 ? !has_symtab && !has_debug_file : percent < ENOUGH_PERCENT)
		report(inspector, NAMES_CHECK, "stripped", PV_WARNING,
		       remedy_for(inspector, FLAW_NO_SYMBOLS),
		       percent < 0 ? "it is stripped, and no debug file was found"
				   : pv_text(inspector->run,
					     "%s of its code has no name, in it or in a debug file",
					     percent_format(100 - percent).text));
	conclude(inspector, NAMES_CHECK, NULL);
}

static void judge_build_id(const struct inspector *inspector)
{
	if (!inspector->inspection->build_id)
		report(inspector, BUILD_ID_CHECK, "not-linked", PV_WARNING,
		       inspector->job->own || !is_in_system_folder(inspector->job->path)
			       ? inspector->runtime->build_id_remedy
			       : "That file is the distribution's. Keep a copy of it, for --symfs.",
		       "it has no build-id, so nothing will tie a recording to this build");
	conclude(inspector, BUILD_ID_CHECK, NULL);
}

/* libelf takes a file whose tables are cut off for one that has none. */
static const char *damage_of(const struct elf_file *file, const GElf_Ehdr *header)
{
	const struct extent whole = { .size = file->size };
	GElf_Phdr segment;
	GElf_Shdr section;

	if (!extent_holds(&whole, header->e_phoff,
			  (uint64_t)header->e_phnum * header->e_phentsize) ||
	    !extent_holds(&whole, header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize))
		return "it ends before its tables of segments and sections do";
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));)
		if (!gelf_getshdr(at, &section) ||
		    (section.sh_type != SHT_NOBITS &&
		     !extent_holds(&whole, section.sh_offset, section.sh_size)))
			return "a section lies past its end";
	/* A debug file keeps the segments of the code that was taken out of it. */
	if (elf_file_section(file, ".text", &section) && section.sh_type == SHT_NOBITS)
		return NULL;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_filesz &&
		    !extent_holds(&whole, segment.p_offset, segment.p_filesz))
			return "a segment lies past its end";
	return NULL;
}

static char *arch_of(const GElf_Ehdr *header)
{
	static const char *const names[] = {
		[EM_386] = "i386",	[EM_MIPS] = "mips",	  [EM_PPC] = "ppc",
		[EM_PPC64] = "ppc64",	[EM_S390] = "s390",	  [EM_ARM] = "arm",
		[EM_X86_64] = "x86_64", [EM_AARCH64] = "aarch64", [EM_RISCV] = "riscv",
	};

	return header->e_machine < G_N_ELEMENTS(names) && names[header->e_machine]
		       ? g_strdup(names[header->e_machine])
		       : g_strdup_printf("ELF machine %u", header->e_machine);
}

static const char *kind_of(const struct inspector *inspector, const GElf_Ehdr *header)
{
	GElf_Shdr section;

	if (header->e_type == ET_DYN &&
	    (!header->e_entry || image_is_shared_library(&inspector->image->view)))
		return "library";
	if (elf_file_section(inspector->image->file, ".interp", &section))
		return "program";
	return inspector->inspection->needed->len ? "library" : "static program";
}

static void judge_file(struct inspector *inspector, const GElf_Ehdr *header)
{
	struct inspection *inspection = inspector->inspection;
	struct image *image = inspector->image;
	const struct pv_runtime *runtime = inspector->runtime = runtime_of_image(image);

	image->view.build_id = images_build_id_text(inspector->images, &image->file->build_id);
	needed_find(inspector->images, image, inspection);
	inspection->kind = g_strdup(kind_of(inspector, header));
	inspection->build_id = g_strdup(image->view.build_id);
	if (runtime->kind == PV_RUNTIME_GO || runtime->kind == PV_RUNTIME_RUST)
		inspection->language = g_strdup(runtime->name);

	if (frame_tables_support(image->file))
		judge_code(inspector);
	else
		conclude(inspector, STACKS_CHECK,
			 pv_text(inspector->run,
				 "its code is for %s, and perfvet reads the frames of x86-64 and "
				 "little-endian AArch64 only",
				 inspector->result->origin[ORIGIN_ARCH]));
	judge_names(inspector);
	judge_build_id(inspector);
}

static void open_and_judge(struct inspector *inspector)
{
	struct image *image = inspector->image;
	const int r = elf_file_open_fd(inspector->job->fd, &image->file);
	const char *damage = "its header cannot be read";
	GElf_Ehdr header = { 0 };

	if (r < 0 && r != -ENOEXEC) {
		result_fail(inspector->result, RESULT_FAILED, "%s", g_strerror(-r));
		return;
	}
	if (r == 0) {
		g_ptr_array_add(inspector->images->files, image->file);
		gelf_getehdr(image->file->elf, &header);
		inspector->result->origin[ORIGIN_ARCH] = arch_of(&header);
		damage = damage_of(image->file, &header);
	}

	conclude(inspector, DAMAGE_CHECK, NULL);
	if (header.e_type == ET_REL || header.e_type == ET_CORE ||
	    (!damage && !image->file->code->len)) {
		result_fail(inspector->result, RESULT_NOT_A_RECORDING,
			    "not a program or a shared library, but %s",
			    header.e_type == ET_REL ? "an object file or a kernel module"
			    : header.e_type == ET_CORE
				    ? "a core dump"
				    : "a file with no code, such as a debug file");
	} else if (damage) {
		report_damage(inspector, damage);
		conclude(inspector, STACKS_CHECK, "the file is damaged");
		conclude(inspector, NAMES_CHECK, "the file is damaged");
		conclude(inspector, BUILD_ID_CHECK, "the file is damaged");
	} else {
		judge_file(inspector, &header);
	}
}

void inspector_run(const struct inspect_job *job, struct result *result,
		   struct inspection *inspection)
{
	g_autofree struct examination *no_recording = g_new0(struct examination, 1);
	AUTO(perfdata) perfdata = perfdata_new(job->files);
	struct images images;

	images_init(&images, perfdata, &job->image_roots, NULL);
	open_and_judge(&(struct inspector){
		.job = job,
		.result = result,
		.inspection = inspection,
		.run = &(struct pv_run){ .examination = no_recording, .texts = perfdata->texts },
		.images = &images,
		.image = images_intern(&images, &(struct image_name){ .path = job->path }),
	});
	images_done(&images);
}
