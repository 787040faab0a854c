#include "inspect/needed.h"

#define DEFAULT_FOLDERS                                                           \
	"/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib/aarch64-linux-gnu:" \
	"/usr/lib/aarch64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/local/lib:/usr/lib"

struct library_search {
	const struct images *images;
	const struct elf_file *file;
	const uint8_t *cache; /* ld.so.cache, or NULL */
	size_t cache_bytes;
};

static bool can_load(const struct library_search *search, const char *path)
{
	const size_t machine = offsetof(Elf64_Ehdr, e_machine);
	AUTO_FD fd = images_open(search->images, search->images->image_roots->list, path);
	uint8_t header[sizeof(Elf32_Ehdr)];

	return fd >= 0 && pread(fd, header, sizeof(header), 0) == sizeof(header) &&
	       memcmp(header, search->file->bytes, EI_VERSION) == 0 &&
	       memcmp(header + machine, search->file->bytes + machine, sizeof(Elf64_Half)) == 0;
}

static char *find_in_folders(const struct library_search *search, const char *list,
			     const char *name)
{
	g_auto(GStrv) folders = g_strsplit(list, ":", -1);

	for (size_t i = 0; folders[i]; i++) {
		g_autofree char *path = g_build_filename(folders[i], name, NULL);

		if (path[0] == '/' && can_load(search, path))
			return g_steal_pointer(&path);
	}
	return NULL;
}

/* Every version of the cache's format holds the paths as C strings. */
static char *find_in_cache(const struct library_search *search, const char *name)
{
	g_autofree char *ending = g_strconcat("/", name, NULL);
	const size_t size = strlen(ending) + 1;
	const uint8_t *cache = search->cache;

	for (const uint8_t *at = cache;
	     at && (at = memmem(at, search->cache_bytes - (size_t)(at - cache), ending, size));
	     at += size) {
		const char *before = memrchr(cache, '\0', (size_t)(at - cache));

		if (before && before[1] == '/' && can_load(search, before + 1))
			return g_strdup(before + 1);
	}
	return NULL;
}

/* Its strings, for the entries of .dynamic that have the tag. They are borrowed. */
static GPtrArray *dynamic_strings(const struct elf_file *file, int64_t tag)
{
	GPtrArray *strings = g_ptr_array_new();
	GElf_Shdr header;
	Elf_Data *entries = elf_getdata(elf_file_section(file, ".dynamic", &header), NULL);
	GElf_Dyn entry;

	for (int i = 0; entries && gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++) {
		char *text = entry.d_tag == tag
				     ? elf_strptr(file->elf, header.sh_link, entry.d_un.d_val)
				     : NULL;

		if (text)
			g_ptr_array_add(strings, text);
	}
	return strings;
}

static char *with_origin(const struct image *image, const char *text)
{
	g_autofree char *origin = g_path_get_dirname(image->view.path);
	GString *expanded = g_string_new(text);

	g_string_replace(expanded, "${ORIGIN}", "$ORIGIN", 0);
	g_string_replace(expanded, "$ORIGIN", origin, 0);
	return g_string_free(expanded, false);
}

static char *run_path_of(const struct image *image)
{
	g_autoptr(GPtrArray) paths = dynamic_strings(image->file, DT_RUNPATH);

	g_ptr_array_extend_and_steal(paths, dynamic_strings(image->file, DT_RPATH));
	return with_origin(image, paths->len ? paths->pdata[0] : "");
}

void needed_find(const struct images *images, const struct image *image,
		 struct inspection *inspection)
{
	g_autoptr(GPtrArray) names = dynamic_strings(image->file, DT_NEEDED);
	g_autofree char *run_path = run_path_of(image);
	AUTO_FD cache_fd = images_open(images, images->image_roots->list, "/etc/ld.so.cache");
	struct library_search search = { images, .file = image->file };
	struct extent cache;

	if (cache_fd >= 0 && extent_of_file(cache_fd, &cache) == 0 && cache.size &&
	    extent_map(&cache, &search.cache) == 0)
		search.cache_bytes = cache.size;

	for (size_t i = 0; i < MIN(names->len, INSPECTION_MAX_NEEDED); i++) {
		struct needed_library *library = inspection_add_needed(inspection);
		g_autofree char *name = with_origin(image, names->pdata[i]);

		library->name = g_strdup(names->pdata[i]);
		library->image = find_in_folders(&search, name[0] == '/' ? "/" : run_path, name);
		if (!library->image)
			library->image = find_in_cache(&search, name)
						 ?: find_in_folders(&search, DEFAULT_FOLDERS, name);
	}
	if (search.cache)
		extent_unmap(search.cache, search.cache_bytes);
}
