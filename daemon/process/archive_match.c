#include "process/archive_match.h"

bool archive_fits_images(struct images *images)
{
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
	bool lacks_some = false;

	for (size_t i = 0; i < images->list->len; i++) {
		const struct image *image = images->list->pdata[i];
		struct elf_file *file = image_archive_find_elf(images->archive, &image->build_id);

		if (file)
			g_hash_table_add(named, file);
		else if (image->view.kind == PV_IMAGE_FILE && image->view.addresses > 0)
			lacks_some |= image->build_id.size > 0;
	}

	const size_t count = g_hash_table_size(named);

	return count == image_archive_count_builds(images->archive) || (count > 0 && !lacks_some);
}
