#include "process/code.h"

#include "binary/image_finder.h"

/* The run-time address of the range's first byte, were all of it mapped. */
static uint64_t run_time_start(const struct image *image, const struct pv_mapping *mapping,
			       const struct code_range *range)
{
	if (image->view.from_kcore || image->view.kind == PV_IMAGE_KERNEL)
		return range->link_address + image->slide;
	if (image->file->relocatable)
		return mapping->start + range->link_address;
	/* By file offset, so it does not matter which segments share the mapping's first page. */
	return mapping->start - mapping->file_offset + range->file_offset;
}

bool code_window_find(const struct processes *processes, const struct pv_mapping *mapping,
		      uint64_t address, struct code_window *ret)
{
	struct image *image = image_use(processes->images, mapping);

	for (size_t i = 0; image->has_code && i < image->file->code->len; i++) {
		const struct code_range *range =
			&g_array_index(image->file->code, struct code_range, i);
		const uint64_t into_range = address - run_time_start(image, mapping, range);
		const uint64_t before = MIN(into_range, address - mapping->start);

		if (into_range >= range->size)
			continue;

		*ret = (struct code_window){
			.start = address - before,
			.size = before + MIN(range->size - into_range, mapping->end - address),
			.bias = address - (range->link_address + into_range),
			.bytes = image->file->bytes + range->file_offset + (into_range - before),
			.mapping = mapping,
			.image = image,
			.pokes = image_is_kernel_code(image) && processes->pokes->len
					 ? processes->pokes
					 : NULL,
			.range = range,
		};
		return true;
	}
	return false;
}

struct code_window code_window_whole(const struct code_window *window)
{
	struct code_window whole = *window;

	whole.start = window->range->link_address + window->bias;
	whole.size = window->range->size;
	whole.bytes = window->image->file->bytes + window->range->file_offset;
	return whole;
}

void address_range_find(const struct processes *processes, const struct viewpoint *viewpoint,
			uint64_t address, bool kernel_mode, struct address_range *ret)
{
	const struct mapped_range mapped =
		processes_find_range(processes, viewpoint, address, kernel_mode);
	uint64_t before = address - mapped.start;
	uint64_t after = MAX(mapped.size - before, 1);

	ret->mapping = mapped.mapping;
	ret->kernel = mapped.kernel;
	ret->has_code = mapped.mapping &&
			code_window_find(processes, mapped.mapping, address, &ret->window);
	if (ret->has_code) {
		before = MIN(before, address - ret->window.start);
		after = MIN(after, ret->window.size - (address - ret->window.start));
	} else if (mapped.mapping && image_of(mapped.mapping)->has_code) {
		/* In a gap between runs of code, which is too rare to be worth measuring. */
		before = 0;
		after = 1;
	}
	ret->start = address - before;
	ret->size = before + after;
}

size_t code_read(const struct code_window *window, uint64_t address, struct time_span span,
		 size_t size, uint8_t *ret_bytes)
{
	const uint64_t offset = address - window->start;

	if (offset >= window->size)
		return 0;

	size = MIN(size, window->size - offset);
	memcpy(ret_bytes, window->bytes + offset, size);
	for (size_t i = 0; window->pokes && i < size; i++)
		if (pokes_apply(window->pokes, address + i, span, &ret_bytes[i]) == CODE_UNKNOWN)
			return i;
	return size;
}

static enum certainty decode_changeable(const struct code_window *window, enum isa isa,
					uint64_t address, struct time_span span,
					struct instruction *ret)
{
	GHashTable *relocated = window->image->file->relocated;
	const size_t longest = isa == ISA_X86_64 || isa == ISA_X86_32 ? INSTRUCTION_MAX_BYTES : 8;
	uint8_t bytes[INSTRUCTION_MAX_BYTES];
	const size_t size = code_read(window, address, span, longest, bytes);
	enum certainty certainty = CODE_FIXED;

	if (!instruction_decode(isa, bytes, size, ret))
		return CODE_UNKNOWN;

	for (size_t i = 0; (window->pokes || relocated) && i < ret->size; i++) {
		if (window->pokes &&
		    pokes_apply(window->pokes, address + i, span, &bytes[i]) != CODE_FIXED)
			certainty = CODE_POKED;
		if (relocated &&
		    g_hash_table_contains(relocated, GSIZE_TO_POINTER(address - window->bias + i)))
			ret->target_unknown = true;
	}
	return certainty;
}

enum certainty code_decode(const struct code_window *window, enum isa isa, uint64_t address,
			   struct time_span span, struct instruction *ret)
{
	const uint64_t offset = address - window->start;

	if (!code_window_is_fixed(window))
		return decode_changeable(window, isa, address, span, ret);
	return offset < window->size && instruction_decode(isa, window->bytes + offset,
							   window->size - offset, ret)
		       ? CODE_FIXED
		       : CODE_UNKNOWN;
}
