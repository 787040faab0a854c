#include "binary/debug_file.h"

#include <zlib.h>

#include "perfdata/cursor.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

struct debug_link {
	const char *name; /* NULL if the file has no link */
	uint32_t crc;
};

/* The section holds a file name, padding to four bytes, and the CRC-32 of that file. */
static struct debug_link read_debug_link(const struct elf_file *file)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_getdata(elf_file_section(file, ".gnu_debuglink", &header), NULL);
	const char *name = data ? data->d_buf : NULL;
	const size_t crc_offset = name ? strnlen(name, data->d_size) / 4 * 4 + 4 : 0;

	if (!name || crc_offset + sizeof(uint32_t) > data->d_size)
		return (struct debug_link){ 0 };
	return (struct debug_link){ name, load_u32((const uint8_t *)name + crc_offset,
						   file->bytes[EI_DATA] == ELFDATA2MSB) };
}

static bool belongs_to(const struct elf_file *candidate, const struct elf_file *file)
{
	const struct debug_link link = read_debug_link(file);

	/* The stripped file itself, or a copy of it, is at some of the places that are tried. */
	if (candidate->size == file->size || !candidate->has_symtab)
		return false;
	if (file->build_id.size)
		return build_id_equal(&file->build_id, &candidate->build_id);
	return link.name && crc32_z(0, candidate->bytes, candidate->size) == link.crc;
}

/* The layouts of a distribution's debug packages, of perf's cache and of debuginfod's. */
static void add_paths_by_id(GPtrArray *paths, const char *cache, const struct build_id *id)
{
	static const char *const endings[] = { ".debug", "/debug", "/elf" };

	for (size_t i = 0; id->size && i < G_N_ELEMENTS(endings); i++)
		g_ptr_array_add(paths, build_id_link(cache, id, endings[i]));
	if (id->size && !*cache)
		g_ptr_array_add(paths, build_id_folder(cache, id, "/debuginfo"));
}

static void add_paths_by_name(GPtrArray *paths, const struct image *image)
{
	const char *link = read_debug_link(image->file).name;
	const char *path = image->view.path;
	g_autofree char *folder = g_path_get_dirname(path);

	/* One image root may have it stripped, and a later one whole. */
	g_ptr_array_add(paths, g_strdup(path));
	if (link) {
		g_ptr_array_add(paths, g_strconcat(folder, "/", link, NULL));
		g_ptr_array_add(paths, g_strconcat(folder, "/.debug/", link, NULL));
		g_ptr_array_add(paths, g_strconcat(SYSTEM_DEBUG_FOLDER, folder, "/", link, NULL));
	}
	g_ptr_array_add(paths, g_strconcat(SYSTEM_DEBUG_FOLDER, path, ".debug", NULL));
	g_ptr_array_add(paths, g_strconcat(SYSTEM_DEBUG_FOLDER, path, NULL));
}

static const struct build_id *debug_id(const struct image *image)
{
	return image->file->build_id.size ? &image->file->build_id : &image->saved_id;
}

struct elf_file *debug_file_search_in(const struct images *images,
				      const struct image_root *image_root,
				      const struct image *image)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	if (image_root->kind == IMAGE_ROOT_SYMFS || image_root->kind == IMAGE_ROOT_HOST) {
		add_paths_by_id(paths, SYSTEM_DEBUG_FOLDER, &image->file->build_id);
		add_paths_by_name(paths, image);
	}
	if (image_root_cache(image_root))
		add_paths_by_id(paths, image_root_cache(image_root), debug_id(image));

	for (size_t i = 0; i < paths->len; i++) {
		AUTO_FD fd = images_open(images, image_root, paths->pdata[i]);
		AUTO(elf_file) candidate = NULL;

		if (elf_file_open_fd(fd, &candidate) == 0 && belongs_to(candidate, image->file))
			return g_steal_pointer(&candidate);
	}
	return NULL;
}

/* Fedora and its relatives keep the stripped symbols in the binary, as a compressed ELF file. */
static struct elf_file *unpack_mini_debug_info(struct scratch *scratch, const struct elf_file *file)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_getdata(elf_file_section(file, ".gnu_debugdata", &header), NULL);
	struct elf_file *symbols = NULL;
	struct extent packed;

	if (!data || !data->d_buf)
		return NULL;

	packed = scratch_begin(scratch);
	if (scratch_append(scratch, &packed, data->d_buf, data->d_size) == 0)
		elf_file_unpack(scratch, &packed, &symbols);
	return symbols;
}

struct elf_file *image_debug_file(struct images *images, struct image *image)
{
	if (image->debug_file_sought || !image->file || image->view.from_kcore)
		return image->debug_file;

	image->debug_file_sought = true;
	image->debug_file =
		image_archive_find(images->archive, debug_id(image), ARCHIVED_DEBUG_FILE)
			.debug_file;
	if (image->debug_file)
		return image->debug_file;

	FOR_EACH_IMAGE_ROOT (image_root, images)
		image->debug_file =
			image->debug_file ?: debug_file_search_in(images, image_root, image);
	if (!image->debug_file)
		image->debug_file = unpack_mini_debug_info(&images->perfdata->scratch, image->file);
	if (image->debug_file)
		g_ptr_array_add(images->files, image->debug_file);
	return image->debug_file;
}
