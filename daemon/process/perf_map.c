#include "process/perf_map.h"

#include <xxhash.h>

/* A container's service is its first process, or comes after a few lines of shell. */
#define LAST_CONTAINER_PID 32
/* In the table of maps, this bit marks the ids that were only guessed. */
#define GUESSED (UINT64_C(1) << 32)

static void destroy_perf_map(void *data)
{
	struct perf_map *map = data;

	symbol_file_free(map->file);
	g_free(map);
}

/* The folder in it that may hold maps, or NULL. A pid means nothing on another host. */
static const char *folder_under(const struct images *images, const struct image_root *image_root)
{
	if (image_root->kind == IMAGE_ROOT_SORTED_MAPS || image_root->kind == IMAGE_ROOT_BESIDE)
		return "";
	if (image_root->kind == IMAGE_ROOT_SYMFS ||
	    (image_root->kind == IMAGE_ROOT_HOST && images->recorded_here))
		return "/tmp/";
	return NULL;
}

uint64_t perf_map_version(const struct stat *status)
{
	const uint64_t parts[] = { status->st_ino, (uint64_t)status->st_size,
				   (uint64_t)status->st_mtim.tv_sec,
				   (uint64_t)status->st_mtim.tv_nsec };

	return XXH64(parts, sizeof(parts), 0);
}

uint64_t perf_map_run(const struct processes *processes, uint32_t pid)
{
	const char *host = processes->perfdata->host;
	const struct pv_mapping *vdso =
		space_vdso(processes_viewpoint(processes, pid, TIME_FINAL).user);

	return (uint64_t)(host ? XXH32(host, strlen(host), 0) : 0) << 32 |
	       (vdso ? XXH32(&vdso->start, sizeof(vdso->start), 0) : 0);
}

static bool known_to_differ(uint32_t a, uint32_t b)
{
	return a && b && a != b;
}

bool perf_map_runs_differ(uint64_t a, uint64_t b)
{
	return known_to_differ((uint32_t)(a >> 32), (uint32_t)(b >> 32)) ||
	       known_to_differ((uint32_t)a, (uint32_t)b);
}

static bool is_foreign(const struct recording_files *files, uint32_t pid)
{
	for (size_t i = 0; i < files->foreign_map_count; i++)
		if (files->foreign_map_pids[i] == pid)
			return true;
	return false;
}

static void consider(struct images *images, const struct image_root *image_root, const char *path,
		     uint32_t pid, struct perf_map *map)
{
	const bool beside = image_root->kind == IMAGE_ROOT_BESIDE;
	g_autofree char *full_path = g_build_filename(image_root->path, path, NULL);
	AUTO_FD fd = images_open(images, image_root, path);
	const struct extent extent = extent_to_end_of(fd);

	if (is_absent(fd))
		return;
	if (fd >= 0 && beside && is_foreign(images->perfdata->files, pid)) {
		map->problem = images_text(images,
					   "%s is the map of a process with the same id on another "
					   "host or in another run; send this one's map",
					   full_path);
		return;
	}
	(void)fstat(fd, &map->status);

	const int r = fd < 0 ? fd : symbol_file_read(&extent, SYMBOLS_PERF_MAP, &map->file);

	map->beside_recording = beside && r >= 0;
	map->path = images_text(images, "%s", full_path);
	if (r < 0)
		map->problem = images_text(images, "%s cannot be read: %s", full_path,
					   symbol_file_error(r));
	else if (map->file->first_bad_line)
		map->problem = images_text(images, "%s is damaged at line %zu", full_path,
					   map->file->first_bad_line);
	else
		map->problem = NULL;
}

static const struct perf_map *find_map(struct images *images, uint64_t key)
{
	const uint32_t pid = (uint32_t)key;
	struct perf_map *map;

	if (!images->perf_maps)
		images->perf_maps = g_hash_table_new_full(NULL, NULL, NULL, destroy_perf_map);
	map = g_hash_table_lookup(images->perf_maps, GSIZE_TO_POINTER(key));
	if (map)
		return map;

	map = g_new0(struct perf_map, 1);
	g_hash_table_insert(images->perf_maps, GSIZE_TO_POINTER(key), map);
	FOR_EACH_IMAGE_ROOT (image_root, images) {
		const char *folder = map->file ? NULL : folder_under(images, image_root);
		g_autofree char *path =
			folder ? g_strdup_printf("%sperf-%u.map", folder, pid) : NULL;

		if (path)
			consider(images, image_root, path, pid, map);
	}
	/* Nothing shows that it is this recording's, so sorting must not take it along. */
	map->beside_recording &= !(key & GUESSED);
	return map;
}

const struct perf_map *perf_map_of(struct images *images, uint32_t pid)
{
	return find_map(images, pid);
}

const struct perf_map *perf_map_from_container(struct images *images,
					       const struct pv_mapping *mapping, uint64_t address)
{
	for (uint32_t pid = 1; pid <= LAST_CONTAINER_PID; pid++) {
		const struct perf_map *map = find_map(images, GUESSED | pid);
		const struct symbol *symbol =
			map->file ? symbols_find(map->file->symbols, address) : NULL;

		if (symbol && symbol->start >= mapping->start)
			return map;
	}
	return NULL;
}

bool perf_map_applies(const struct image *image)
{
	return !g_str_has_prefix(image->view.path, "/memfd:") &&
	       !g_str_has_prefix(image->view.path, "[anon") &&
	       !g_str_has_prefix(image->view.path, "/dev/ashmem");
}
