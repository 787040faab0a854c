#include "process/huge_pages.h"

#include "base/each.h"
#include "binary/image_finder.h"

/* A library can be unloaded and its addresses reused, so it counts only if the user named it. */
static bool may_be_copied(const struct images *images, const struct pv_image *image)
{
	return image->kind == PV_IMAGE_FILE && image->target &&
	       (images->targets || !image_is_shared_library(image));
}

static bool attribute_if_overlapping(struct pv_mapping *copy, const struct pv_mapping *original)
{
	if (copy->start >= original->end || copy->end <= original->start)
		return false;

	copy->image = original->image;
	copy->file_offset = original->file_offset + (copy->start - original->start);
	copy->copied = true;
	return true;
}

/* When perf attaches after the copy was made, only the file says what belongs at the address. */
static bool attribute_by_link_address(struct images *images, struct pv_mapping *copy,
				      const struct pv_mapping *remaining)
{
	const struct image *image = image_use(images, remaining);
	GElf_Ehdr header;

	if (!image->has_code || !gelf_getehdr(image->file->elf, &header) ||
	    header.e_type != ET_EXEC)
		return false;

	FOR_EACH_IN_ARRAY (const struct code_range, code, image->file->code) {
		const struct pv_mapping original = { .start = code->link_address,
						     .end = code->link_address + code->size,
						     .file_offset = code->file_offset,
						     .image = &image->view };

		if (attribute_if_overlapping(copy, &original))
			return true;
	}
	return false;
}

static void attribute(struct processes *processes, struct pv_mapping *copy,
		      const struct pv_mapping *first_of_process)
{
	const struct viewpoint before =
		processes_viewpoint(processes, copy->pid, MAX(copy->time, 1) - 1);
	/* A huge page can start before the code does, or end after it. */
	const uint64_t probes[] = { copy->start, copy->end - 1, first_of_process->start };

	for (size_t i = 0; i < G_N_ELEMENTS(probes); i++) {
		const struct pv_mapping *original =
			processes_find_range(processes, &before, probes[i], false).mapping;

		if (original && may_be_copied(processes->images, original->image) &&
		    attribute_if_overlapping(copy, original))
			return;
	}
	attribute_by_link_address(processes->images, copy, first_of_process);
}

void huge_pages_attribute(struct processes *processes)
{
	g_autoptr(GHashTable) first_by_pid = g_hash_table_new(NULL, NULL);

	FOR_EACH_IN_ARRAY (struct space_change, change, processes->changes) {
		struct pv_mapping *mapping = &change->mapping;
		void *pid = GUINT_TO_POINTER(mapping->pid);
		const struct pv_mapping *first = g_hash_table_lookup(first_by_pid, pid);

		if (change->kind == CHANGE_EXEC || change->kind == CHANGE_FORK)
			g_hash_table_remove(first_by_pid, pid);
		if (change->kind != CHANGE_MAPPING || !mapping->image)
			continue;
		if (first && mapping->image->kind == PV_IMAGE_ANONYMOUS)
			attribute(processes, mapping, first);
		else if (!first && may_be_copied(processes->images, mapping->image))
			g_hash_table_insert(first_by_pid, pid, mapping);
	}
}
