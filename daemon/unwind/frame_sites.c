#include "unwind/frame_sites.h"

#include "binary/image_finder.h"
#include "binary/symbols.h"
#include "process/runtime.h"

#define FIRST_BITS 10
/* 48 MiB. So memory does not grow with the samples. */
#define MOST_BITS 21
#define SITES_BEFORE_RELEASE 256

void frame_sites_init(struct frame_sites *sites, struct images *images)
{
	*sites = (struct frame_sites){
		.images = images,
		.image_count = images->list->len,
		.binaries = g_new0(struct sampled_binary *, images->list->len),
		.sought = g_new0(bool, images->list->len),
		.rules = unwind_rules_new(),
		.slots = g_new0(struct frame_site, (size_t)1 << FIRST_BITS),
		.bits = FIRST_BITS,
		.next_release = SITES_BEFORE_RELEASE,
		.no_site = { .described = true, .thread_start = THREAD_START_NO },
	};
}

void frame_sites_done(struct frame_sites *sites)
{
	for (size_t i = 0; i < sites->image_count; i++) {
		struct sampled_binary *binary = sites->binaries[i];

		if (binary && binary->has_tables) {
			thread_starts_free(binary->thread_starts);
			g_clear_pointer(&binary->exits, g_hash_table_unref);
			frame_tables_done(&binary->tables);
		}
		g_free(binary);
	}
	g_free(sites->sought);
	g_free(sites->binaries);
	g_hash_table_unref(sites->rules);
	g_free(sites->slots);
}

static struct sampled_binary *open_binary(struct frame_sites *sites,
					  const struct pv_mapping *mapping)
{
	struct image *image = image_use(sites->images, mapping);
	struct elf_file *file = image->has_code ? image->file : image->other_build;
	struct sampled_binary *binary;

	if (!file || !file->code->len || image_is_kernel_code(image) || image_is_jit_code(image))
		return NULL;

	binary = g_new0(struct sampled_binary, 1);
	binary->number = ++sites->binary_count;
	binary->image = image;
	binary->file = file;
	binary->describes_frames = image->has_code;
	binary->has_tables = frame_tables_support(file);
	if (binary->has_tables) {
		frame_tables_init(&binary->tables, sites->images, image, file);
		binary->startup = startup_code_find(&binary->tables);
	}
	return binary;
}

/* False if the table is full. */
static bool make_room(struct frame_sites *sites)
{
	const size_t old_size = (size_t)1 << sites->bits;
	struct frame_site *old = sites->slots;

	if (2 * sites->count < old_size)
		return true;
	if (sites->bits == MOST_BITS)
		return false;

	sites->slots = g_new0(struct frame_site, (size_t)1 << ++sites->bits);
	for (size_t i = 0; i < old_size; i++)
		if (old[i].key)
			*frame_sites_slot(sites, old[i].key) = old[i];
	g_free(old);
	return true;
}

static enum site_fit judge_instruction(struct sampled_binary *binary, uint64_t address)
{
	const struct function_body *body;
	struct function_bounds function;
	uint64_t offset;

	/* On AArch64 every word starts an instruction, so a sample says nothing. */
	if (binary->file->isa != ISA_X86_64 ||
	    !frame_tables_function(&binary->tables, address, &function))
		return SITE_UNTOLD;

	body = frame_tables_body(&binary->tables, function);
	if (!body->decoded)
		return SITE_UNTOLD;
	offset = address - function.start;
	if (body->starts[offset / 8] >> offset % 8 & 1)
		return SITE_FITS;
	/* A damaged table may have put the start of the function inside an instruction. */
	return file_code_decodes_to(binary->file, address) ? SITE_UNTOLD : SITE_MISFITS;
}

static enum site_fit judge_fit(const struct stack_frame *frame)
{
	struct sampled_binary *binary = frame->binary;
	uint64_t address;

	if (!stack_frame_link_address(frame, &address))
		return SITE_NO_CODE;
	if (!binary->has_tables)
		return SITE_UNTOLD;
	if (frame->exact)
		return judge_instruction(binary, address);
	return file_code_follows_call(binary->file, address + 1) ? SITE_FITS : SITE_MISFITS;
}

/*
 * A site is read once, but the kernel maps 64 KiB or more around each byte of it. The intervals
 * grow, so that a long recording does not map the same pages over and over.
 */
static void release_pages(struct frame_sites *sites)
{
	for (size_t i = 0; i < sites->image_count; i++)
		if (sites->binaries[i])
			extent_release_pages(sites->binaries[i]->file->bytes,
					     sites->binaries[i]->file->size);
	sites->next_release += MAX(SITES_BEFORE_RELEASE, sites->count / 16);
}

struct frame_site *frame_sites_add(struct frame_sites *sites, const struct stack_frame *frame)
{
	const uint64_t key = frame_site_key(frame);
	const bool kept = make_room(sites);
	struct frame_site *site = kept ? frame_sites_slot(sites, key) : &sites->unkept;

	sites->count += kept;
	if (sites->count == sites->next_release)
		release_pages(sites);
	*site = (struct frame_site){ .key = key, .fit = judge_fit(frame) & 3U, .in_proof = !kept };
	return site;
}

void frame_sites_seek_binary(struct frame_sites *sites, const struct pv_mapping *mapping)
{
	sites->binaries[mapping->image->index] = open_binary(sites, mapping);
	sites->sought[mapping->image->index] = true;
}

static void describe_by_tables(struct frame_sites *sites, struct sampled_binary *binary,
			       uint64_t address, struct frame_site *site)
{
	struct frame_description description;
	struct function_bounds function;

	if (frame_tables_function(&binary->tables, address, &function))
		site->into_function = (uint32_t)(address - function.start);
	site->outermost = startup_code_kind_at(&binary->startup, &binary->tables, address) & 3U;
	if (!frame_tables_describe(&binary->tables, address, &description)) {
		site->rule_unreadable = description.unreadable;
		return;
	}

	site->rule = unwind_rules_intern(sites->rules, &description.rule);
	site->frame_pointer = description.frame_pointer & 3U;
	site->interrupts = description.interrupts;
	site->switches_stack = description.switches_stack;
	site->eludes_libunwind = description.eludes_libunwind;
	if (description.go_outermost)
		site->outermost = OUTERMOST_MAIN;
	else if (description.outermost && !site->outermost)
		site->outermost = OUTERMOST_STARTUP;
}

/* Code that starts stacks is often assembly, of which a table tells nothing. */
static void describe_call(struct sampled_binary *binary, uint64_t return_address,
			  struct frame_site *site)
{
	if (!site->rule && startup_code_has_call(&binary->startup, &binary->tables, return_address))
		site->outermost = OUTERMOST_STARTUP;
	else if (site->rule ? site->frame_pointer == FRAME_POINTER_UNTOUCHED
			    : !image_is_c_library(&binary->image->view))
		site->starts_fiber = call_starts_fiber(binary->file, return_address);
}

void frame_sites_describe(struct frame_sites *sites, const struct stack_frame *frame)
{
	struct sampled_binary *binary = frame->binary;
	const struct symbol *symbol;
	uint64_t address;

	frame->site->described = true;
	if (!binary->image->has_code || !stack_frame_link_address(frame, &address))
		return;

	if (binary->has_tables) {
		describe_by_tables(sites, binary, address, frame->site);
		if (!frame->exact && !frame->site->outermost)
			describe_call(binary, address + 1, frame->site);
		if (!frame->exact && frame->site->rule && frame->site != &sites->unkept &&
		    frame->site->outermost != OUTERMOST_STARTUP)
			binary->framed_callers +=
				frame->site->frame_pointer == FRAME_POINTER_SET ? 1 : -1;
	} else if ((symbol = symbol_at(binary->file, address))) {
		frame->site->into_function = (uint32_t)(address - symbol->start);
		frame->site->outermost =
			is_outermost_name(symbol->name) ? OUTERMOST_MAIN : NOT_OUTERMOST;
	}
}

bool sampled_binary_keeps_frame_pointers(struct sampled_binary *binary)
{
	struct frame_description description;
	struct function_bounds main;

	if (binary->framed_callers != 0 || !binary->has_tables ||
	    !frame_tables_function(&binary->tables, binary->startup.main, &main))
		return binary->framed_callers > 0;
	return frame_tables_describe(&binary->tables, main.start + (main.end - main.start) / 2,
				     &description) &&
	       description.frame_pointer == FRAME_POINTER_SET;
}

enum thread_start_answer stack_frame_thread_start(const struct stack_frame *frame)
{
	struct sampled_binary *binary = frame->binary;
	uint64_t address;

	if (frame->site->thread_start != THREAD_START_UNASKED)
		return frame->site->thread_start;
	if (!binary->has_tables || !binary->image->has_code ||
	    !stack_frame_link_address(frame, &address))
		return THREAD_START_NO;

	if (!binary->thread_starts)
		binary->thread_starts = thread_starts_new(&binary->tables);
	frame->site->thread_start =
		thread_starts_ask(binary->thread_starts, address, !frame->exact) & 3U;
	return frame->site->thread_start;
}
