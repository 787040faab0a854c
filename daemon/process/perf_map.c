#include "process/perf_map.h"

static void perf_map_free(void *data)
{
	struct perf_map *map = data;

	symbol_file_free(map->file);
	g_free(map);
}

/* The folder under this root that may hold maps, or NULL. A pid means nothing on another host. */
static const char *folder_under(const struct images *images, const struct image_root *root)
{
	if (root->kind == IMAGE_ROOT_SORTED_MAPS || root->kind == IMAGE_ROOT_BESIDE)
		return "";
	if (root->kind == IMAGE_ROOT_SYMFS ||
	    (root->kind == IMAGE_ROOT_HOST && images->recorded_here))
		return "/tmp/";
	return NULL;
}

static void consider(struct images *images, size_t root_index, const char *path,
		     struct perf_map *map)
{
	const struct image_root *root = &images->roots->list[root_index];
	g_autofree char *full_path = g_build_filename(root->path, path, NULL);
	AUTO_FD fd = images->roots->open(images->roots->context, root_index, path);
	const struct extent extent = extent_to_end_of(fd);
	const int r = fd < 0 ? fd : symbol_file_read(&extent, SYMBOLS_PERF_MAP, &map->file);

	if (r == -ENOENT || r == -ENOTDIR || r == -ENAMETOOLONG)
		return;

	map->beside_recording |= root->kind == IMAGE_ROOT_BESIDE;
	if (r < 0)
		map->problem = images_text(images, "%s cannot be read: %s", full_path,
					   symbol_file_error(r));
	else if (map->file->first_bad_line)
		map->problem = images_text(images, "%s is damaged at line %zu", full_path,
					   map->file->first_bad_line);
	else
		map->problem = NULL;
}

const struct perf_map *perf_map_of(struct images *images, uint32_t pid)
{
	struct perf_map *map;

	if (!images->perf_maps)
		images->perf_maps = g_hash_table_new_full(NULL, NULL, NULL, perf_map_free);
	map = g_hash_table_lookup(images->perf_maps, GUINT_TO_POINTER(pid));
	if (map)
		return map;

	map = g_new0(struct perf_map, 1);
	g_hash_table_insert(images->perf_maps, GUINT_TO_POINTER(pid), map);
	for (size_t root = 0; root < images->roots->count && !map->file; root++) {
		const char *folder = folder_under(images, &images->roots->list[root]);
		g_autofree char *path =
			folder ? g_strdup_printf("%sperf-%u.map", folder, pid) : NULL;

		if (path)
			consider(images, root, path, map);
	}
	return map;
}

bool perf_map_applies(const struct image *image)
{
	return !g_str_has_prefix(image->view.path, "/memfd:") &&
	       !g_str_has_prefix(image->view.path, "/dev/ashmem");
}
