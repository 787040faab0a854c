#include "binary/image_search.h"

static int open_candidate(struct image_search *search, const struct image_root *image_root,
			  const char *path, struct elf_file **ret)
{
	AUTO_FD fd = images_open(search->images, image_root, path);
	struct extent packed;
	const int r = elf_file_open_fd(fd, ret);

	/* Distributions compress their modules. */
	if (r == -ENOEXEC && image_is_kernel_code(search->image) &&
	    extent_of_file(fd, &packed) == 0)
		return elf_file_unpack(&search->images->perfdata->scratch, &packed, ret);
	return r;
}

static enum fit fit_of(const struct image_search *search, const struct elf_file *file, bool given)
{
	const struct build_id *wanted = &search->image->build_id;
	const bool has_code = file->code->len > 0;

	if (build_id_equal(wanted, &file->build_id))
		return has_code ? FIT_EXACT : FIT_DEBUG_FILE;
	if (search->image->saved_id.size && image_is_cached_as(search->image, file))
		return FIT_EXACT;
	if (!(file->machine & search->images->machines))
		return FIT_NONE;
	if (!given)
		return FIT_NAMESAKE;
	if (wanted->size && file->build_id.size)
		return FIT_OTHER_BUILD;
	return has_code ? FIT_UNIDENTIFIED : FIT_NONE;
}

static void note(struct image_search *search, const char **first, const char *path,
		 const char *what)
{
	if (!*first)
		*first = images_text(search->images, "%s %s", path, what);
}

static bool is_no_elf_file(int r)
{
	return r == -ENOEXEC || r == -EISDIR || r == -EBADFD || r == -ELOOP;
}

void image_search_note_failure(struct image_search *search, const char *path, int r)
{
	if (r == -EACCES || r == -EPERM)
		note(search, &search->obstacle, path, "may not be read");
	else if (is_no_elf_file(r))
		note(search, &search->obstacle, path,
		     r == -ELOOP ? "is a loop of symbolic links" : "is not an ELF file");
	else if (!is_absent(r))
		/* The file may well be the right or the wrong one, so no verdict would be true. */
		problems_fail(&search->images->perfdata->problems, r,
			      "cannot read the image %s: %s", path, extent_map_error(r));
}

/* Most paths in a cache are guesses at its layout, so what else lies there is no obstacle. */
static void consider(struct image_search *search, const struct image_root *image_root,
		     const char *path, bool in_cache)
{
	const bool given = !in_cache && image_root_is_given(image_root);
	g_autofree char *full_path = g_build_filename(image_root->path, path, NULL);
	AUTO(elf_file) file = NULL;

	if (search->first[FIT_EXACT].file)
		return;

	const int r = open_candidate(search, image_root, path, &file);

	if (given && !search->expected_path)
		search->expected_path = images_text(search->images, "%s", full_path);
	if (given && (r == -ENOEXEC || r == -EACCES))
		note(search, &search->unusable, full_path,
		     r == -EACCES ? "may not be read" : "is not an ELF file");
	if (!file) {
		if (!in_cache || !is_no_elf_file(r))
			image_search_note_failure(search, full_path, r);
		return;
	}

	const enum fit fit = fit_of(search, file, given);
	const char *defect =
		file->machine & search->images->machines
			? "holds no code: it is only debug information, or is cut short"
			: "is for another kind of machine";

	if (given && (fit == FIT_NONE || fit == FIT_DEBUG_FILE))
		note(search, &search->unusable, full_path, defect);
	if (fit == FIT_NONE)
		note(search, &search->obstacle, full_path, defect);
	else if (!search->first[fit].file && !(in_cache && fit == FIT_NAMESAKE))
		search->first[fit] =
			(struct candidate){ g_steal_pointer(&file),
					    images_text(search->images, "%s", full_path),
					    image_root };
}

void image_search_file(struct image_search *search, const struct image_root *image_root)
{
	consider(search, image_root, "", false);
}

void image_search_by_path(struct image_search *search, const struct image_root *image_root)
{
	static const char *const kernel_paths[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	const struct image *image = search->image;
	const char *release = search->images->perfdata->kernel;
	const bool on_host = image_root->kind == IMAGE_ROOT_HOST;

	if (image->view.deleted) {
		g_autofree char *as_recorded = g_strconcat(image->view.path, DELETED_SUFFIX, NULL);

		consider(search, image_root, as_recorded, false);
	}
	if (image->view.kind != PV_IMAGE_KERNEL && (image->view.path[0] != '[' || !on_host))
		consider(search, image_root, image->view.path, false);
	if (image->listed_path && strcmp(image->listed_path, image->view.path) != 0)
		consider(search, image_root, image->listed_path, false);
	if (image->view.kind != PV_IMAGE_KERNEL)
		return;

	if (!on_host)
		consider(search, image_root, "/vmlinux", false);
	for (size_t i = 0; release && i < G_N_ELEMENTS(kernel_paths); i++) {
		g_autofree char *path =
			g_strconcat(kernel_paths[i][0], release, kernel_paths[i][1], NULL);

		consider(search, image_root, path, false);
	}
}

/*
 * In perf's cache, a link named after the id leads to a folder, or in old caches to the file.
 * Distributions add ".debug" to that name, and debuginfod keeps a folder for each id.
 */
static void search_cache(struct image_search *search, const struct image_root *image_root,
			 const struct build_id *id)
{
	const struct {
		char *(*path)(const char *cache, const struct build_id *id, const char *ending);
		const char *ending;
	} layouts[] = {
		{ build_id_link, search->image->view.kind == PV_IMAGE_VDSO ? "/vdso" : "/elf" },
		{ build_id_link, "" },
		{ build_id_folder, "/executable" },
		{ build_id_link, ".debug" },
		{ build_id_folder, "/debuginfo" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		g_autofree char *path =
			layouts[i].path(image_root_cache(image_root), id, layouts[i].ending);

		consider(search, image_root, path, true);
	}
}

void image_search_by_build_id(struct image_search *search, const struct image_root *image_root)
{
	struct build_id id = *image_cache_id(search->image);

	if (!id.size)
		return;
	search_cache(search, image_root, &id);
	/* An old perf names a short id with its padding. */
	if (id.size < BUILD_ID_MAX_BYTES) {
		id.size = BUILD_ID_MAX_BYTES;
		search_cache(search, image_root, &id);
	}
}

void image_search_each(struct image_search *search, enum image_root_kind kind, image_search_fn *in)
{
	FOR_EACH_IMAGE_ROOT (image_root, search->images)
		if (image_root->kind == kind)
			in(search, image_root);
}
