#include "binary/debug_file.h"

#include <zlib.h>

#include "perfdata/cursor.h"
#include "perfdata/unpack.h"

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

static void add_path(GPtrArray *paths, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void add_path(GPtrArray *paths, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(paths, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

/* The layouts of a distribution's debug packages, of perf's cache and of debuginfod's. */
static void add_paths_by_id(GPtrArray *paths, const char *folder, const struct build_id *id)
{
	static const char *const endings[] = { ".debug", "/debug", "/elf" };
	const struct build_id_text text = build_id_format(id);

	for (size_t i = 0; id->size && i < G_N_ELEMENTS(endings); i++)
		add_path(paths, "%s/.build-id/%.2s/%s%s", folder, text.hex, text.hex + 2,
			 endings[i]);
	if (id->size && !*folder)
		add_path(paths, "/%s/debuginfo", text.hex);
}

static void add_paths_by_name(GPtrArray *paths, const struct image *image)
{
	const char *link = read_debug_link(image->file).name;
	g_autofree char *folder = g_path_get_dirname(image->view.path);

	if (link) {
		add_path(paths, "%s/%s", folder, link);
		add_path(paths, "%s/.debug/%s", folder, link);
		add_path(paths, SYSTEM_DEBUG_FOLDER "%s/%s", folder, link);
	}
	add_path(paths, SYSTEM_DEBUG_FOLDER "%s.debug", image->view.path);
	add_path(paths, SYSTEM_DEBUG_FOLDER "%s", image->view.path);
}

static GPtrArray *list_paths(const struct image *image, enum image_root_kind kind)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	if (kind == IMAGE_ROOT_BUILDID_DIR)
		add_paths_by_id(paths, "", &image->file->build_id);
	if (kind == IMAGE_ROOT_SYMFS || kind == IMAGE_ROOT_HOST) {
		add_paths_by_id(paths, SYSTEM_DEBUG_FOLDER, &image->file->build_id);
		add_paths_by_name(paths, image);
	}
	if (kind == IMAGE_ROOT_SYMFS)
		add_paths_by_id(paths, "/.debug", &image->file->build_id);
	return paths;
}

static struct elf_file *open_if_it_belongs(const struct extent *extent, const struct image *image)
{
	AUTO(elf_file) candidate = NULL;

	if (elf_file_open(extent, &candidate) < 0 || !belongs_to(candidate, image->file))
		return NULL;
	return g_steal_pointer(&candidate);
}

static struct elf_file *search_root(const struct image_roots *roots, size_t root,
				    const struct image *image)
{
	g_autoptr(GPtrArray) paths = list_paths(image, roots->list[root].kind);
	struct elf_file *found = NULL;

	for (size_t i = 0; !found && i < paths->len; i++) {
		AUTO_FD fd = roots->open(roots->context, root, paths->pdata[i]);
		struct extent extent;

		if (fd >= 0 && extent_of_file(fd, &extent) == 0)
			found = open_if_it_belongs(&extent, image);
	}
	return found;
}

static bool accept_any(G_GNUC_UNUSED const uint8_t *bytes, G_GNUC_UNUSED size_t size)
{
	return true;
}

/* Fedora and its relatives keep the stripped symbols in the binary, as a compressed ELF file. */
static struct elf_file *unpack_mini_debug_info(struct scratch *scratch, const struct elf_file *file)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_getdata(elf_file_section(file, ".gnu_debugdata", &header), NULL);
	struct elf_file *symbols = NULL;
	struct unpacked unpacked;
	struct extent packed;

	if (!data || !data->d_buf)
		return NULL;

	packed = scratch_begin(scratch);
	if (scratch_append(scratch, &packed, data->d_buf, data->d_size) < 0 ||
	    unpack_file(scratch, &packed, accept_any, &unpacked) < 0)
		return NULL;
	if (!unpacked.damage)
		elf_file_open(&unpacked.extent, &symbols);
	g_free(unpacked.damage);
	return symbols;
}

struct elf_file *image_debug_file(struct images *images, struct image *image)
{
	if (image->debug_file_sought || !image->file || image->view.from_kcore)
		return image->debug_file;

	image->debug_file_sought = true;
	if (image->file->build_id.size)
		image->debug_file =
			image_archive_find_debug_file(images->archive, &image->file->build_id);
	if (image->debug_file)
		return image->debug_file;

	for (size_t root = 0; !image->debug_file && root < images->roots->count; root++)
		image->debug_file = search_root(images->roots, root, image);
	if (!image->debug_file)
		image->debug_file = unpack_mini_debug_info(&images->perfdata->scratch, image->file);
	if (image->debug_file)
		g_ptr_array_add(images->files, image->debug_file);
	return image->debug_file;
}
