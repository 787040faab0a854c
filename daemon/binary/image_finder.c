#include "binary/image_finder.h"

#include "binary/binaries.h"
#include "binary/replaced.h"
#include "binary/symbols.h"
#include "perfdata/unpack.h"

/* What a candidate is to the image, from worst to best. */
enum standing {
	STANDING_NONE,
	STANDING_HOST_OTHER_BUILD,
	STANDING_CACHED_DEBUG_FILE,
	STANDING_CHOSEN_DEBUG_FILE,
	STANDING_CACHED,
	STANDING_CHOSEN_OTHER_BUILD,
	STANDING_CHOSEN_UNIDENTIFIED,
	STANDING_CHOSEN,
};

struct image_search {
	struct images *images;
	struct image *image;
	enum standing standing;
	struct elf_file *file;
	const char *path;
	const char *obstacle; /* the first thing found that was of no use */
	const char *expected_path; /* the first place under --symfs that was tried */
	const char *unusable; /* the first such obstacle in a chosen root */
	const struct image_root *root; /* of `file` */
	bool chosen_match; /* a chosen root has the right build, if only as a debug file */
};

static bool is_elf(const uint8_t *bytes, size_t size)
{
	return size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0;
}

static int open_candidate(struct image_search *search, size_t root, const char *path,
			  struct elf_file **ret)
{
	const struct image_roots *roots = search->images->roots;
	AUTO_FD fd = roots->open(roots->context, root, path);
	struct unpacked unpacked;
	struct extent extent;
	int r = fd < 0 ? fd : extent_of_file(fd, &extent);

	if (r < 0)
		return r;
	r = elf_file_open(&extent, ret);
	if (r != -ENOEXEC || !image_is_kernel_code(search->image))
		return r;

	/* Distributions compress their modules. */
	r = unpack_file(&search->images->perfdata->scratch, &extent, is_elf, &unpacked);
	if (r < 0)
		return r;
	r = unpacked.damage ? -ENOEXEC : elf_file_open(&unpacked.extent, ret);
	g_free(unpacked.damage);
	return r;
}

static enum standing judge(const struct image_search *search, const struct elf_file *file,
			   bool chosen)
{
	const struct build_id *wanted = &search->image->build_id;
	const bool has_code = file->code->len > 0;

	if (build_id_equal(wanted, &file->build_id)) {
		if (chosen)
			return has_code ? STANDING_CHOSEN : STANDING_CHOSEN_DEBUG_FILE;
		return has_code ? STANDING_CACHED : STANDING_CACHED_DEBUG_FILE;
	}
	if (!(file->machine & search->images->machines))
		return STANDING_NONE;
	if (!chosen)
		return STANDING_HOST_OTHER_BUILD;
	if (wanted->size && file->build_id.size)
		return STANDING_CHOSEN_OTHER_BUILD;
	return has_code ? STANDING_CHOSEN_UNIDENTIFIED : STANDING_NONE;
}

static void note_obstacle(struct image_search *search, const char *path, const char *what)
{
	if (!search->obstacle)
		search->obstacle = images_text(search->images, "%s %s", path, what);
}

/* The converter will get this very file, so a copy from elsewhere must not hide what is wrong. */
static void note_unusable(struct image_search *search, const char *path, const char *what)
{
	if (!search->unusable)
		search->unusable = images_text(search->images, "%s %s", path, what);
}

static bool is_chosen(const struct image_root *root)
{
	return root->kind == IMAGE_ROOT_SYMFS || root->kind == IMAGE_ROOT_VMLINUX ||
	       root->kind == IMAGE_ROOT_BINARY;
}

static void note_open_failure(struct image_search *search, const char *path, int r, bool in_cache)
{
	struct images *images = search->images;

	if (r == -ENOENT || r == -ENOTDIR || r == -ENAMETOOLONG)
		return;

	if (r == -EACCES || r == -EPERM)
		note_obstacle(search, path, "may not be read");
	else if (r != -ENOEXEC && r != -EISDIR && r != -EBADFD && r != -ELOOP)
		/* The file may well be the right or the wrong one, so no verdict would be true. */
		problems_fail(&images->perfdata->problems, r, "cannot read the image %s: %s", path,
			      extent_map_error(r));
	else if (!in_cache)
		note_obstacle(search, path,
			      r == -ELOOP ? "is a loop of symbolic links" : "is not an ELF file");
}

static const char *defect_of(const struct image_search *search, const struct elf_file *file)
{
	return file->machine & search->images->machines
		       ? "holds no code: it is only debug information, or is cut short"
		       : "is for another kind of machine";
}

static void consider(struct image_search *search, size_t root_index, const char *path,
		     bool in_cache)
{
	const struct image_root *root = &search->images->roots->list[root_index];
	const bool chosen = !in_cache && is_chosen(root);
	g_autofree char *full_path = g_build_filename(root->path, path, NULL);
	AUTO(elf_file) file = NULL;
	const int r = open_candidate(search, root_index, path, &file);
	enum standing standing;

	if (chosen && !search->expected_path)
		search->expected_path = images_text(search->images, "%s", full_path);
	if (!file) {
		if (chosen && (r == -ENOEXEC || r == -EACCES))
			note_unusable(search, full_path,
				      r == -EACCES ? "may not be read" : "is not an ELF file");
		note_open_failure(search, full_path, r, in_cache);
		return;
	}

	standing = judge(search, file, chosen);
	if (standing == STANDING_NONE)
		note_obstacle(search, full_path, defect_of(search, file));
	if (chosen && (standing == STANDING_NONE || standing == STANDING_CHOSEN_DEBUG_FILE))
		note_unusable(search, full_path, defect_of(search, file));
	search->chosen_match |= standing == STANDING_CHOSEN_DEBUG_FILE;
	if (search->chosen_match && search->standing == STANDING_CHOSEN_OTHER_BUILD)
		search->standing = STANDING_NONE;
	if (standing <= search->standing || (in_cache && standing == STANDING_HOST_OTHER_BUILD) ||
	    (search->chosen_match && standing == STANDING_CHOSEN_OTHER_BUILD))
		return;

	elf_file_free(search->file);
	search->file = g_steal_pointer(&file);
	search->standing = standing;
	search->root = root;
	search->path = images_text(search->images, "%s", full_path);
}

static void search_by_path(struct image_search *search, size_t root)
{
	static const char *const kernel_paths[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	const struct image *image = search->image;
	const char *release = search->images->perfdata->kernel;
	const bool on_host = search->images->roots->list[root].kind == IMAGE_ROOT_HOST;

	if (image->view.kind != PV_IMAGE_KERNEL && (image->view.path[0] != '[' || !on_host))
		consider(search, root, image->view.path, false);
	if (image->listed_path && strcmp(image->listed_path, image->view.path) != 0)
		consider(search, root, image->listed_path, false);
	if (image->view.kind != PV_IMAGE_KERNEL)
		return;

	if (!on_host)
		consider(search, root, "/vmlinux", false);
	for (size_t i = 0; release && i < G_N_ELEMENTS(kernel_paths); i++) {
		g_autofree char *path =
			g_strconcat(kernel_paths[i][0], release, kernel_paths[i][1], NULL);

		consider(search, root, path, false);
	}
}

/*
 * In perf's cache, a link named after the id leads to a folder, or in old caches to the file.
 * Distributions add ".debug" to that name, and debuginfod keeps a folder for each id.
 */
static void search_cache(struct image_search *search, size_t root, const char *folder)
{
	const struct {
		bool debuginfod;
		const char *leaf;
	} layouts[] = {
		{ false, search->image->view.kind == PV_IMAGE_VDSO ? "/vdso" : "/elf" },
		{ false, "" },
		{ true, "/executable" },
		{ false, ".debug" },
		{ true, "/debuginfo" },
	};
	struct build_id id = search->image->build_id;

	for (;;) {
		const struct build_id_text text = build_id_format(&id);

		for (size_t i = 0; i < G_N_ELEMENTS(layouts) && search->standing < STANDING_CACHED;
		     i++) {
			const char *leaf = layouts[i].leaf;
			g_autofree char *path =
				layouts[i].debuginfod
					? g_strdup_printf("%s/%s%s", folder, text.hex, leaf)
					: g_strdup_printf("%s/.build-id/%.2s/%s%s", folder,
							  text.hex, text.hex + 2, leaf);

			consider(search, root, path, true);
		}
		/* An old perf names a short id with its padding. */
		if (id.size == BUILD_ID_MAX_BYTES)
			return;
		id.size = BUILD_ID_MAX_BYTES;
	}
}

static struct elf_file *search_archive(struct image_search *search)
{
	struct images *images = search->images;
	struct elf_file *file = image_archive_find_elf(images->archive, &search->image->build_id);
	const char *damage = image_archive_damage(images->archive);

	if (damage)
		note_obstacle(search, "the archive beside the recording",
			      images_text(images, "is damaged (%s)", damage));
	return file;
}

static void search_roots(struct image_search *search, enum image_root_kind kind,
			 enum standing enough)
{
	const struct image_roots *roots = search->images->roots;

	for (size_t root = 0; root < roots->count && search->standing < enough; root++) {
		if (roots->list[root].kind != kind)
			continue;
		if (kind == IMAGE_ROOT_VMLINUX)
			consider(search, root, "", false);
		else if (kind == IMAGE_ROOT_BUILDID_DIR)
			search_cache(search, root, "");
		else
			search_by_path(search, root);
		if (kind == IMAGE_ROOT_SYMFS && search->image->build_id.size)
			search_cache(search, root, "/.debug");
	}
}

/* A stripped vmlinux has no symbols, but the two that perf refers to each start a section. */
static bool find_slide(struct image *image)
{
	const bool from_head = strcmp(image->reference_symbol, "_text") == 0;
	uint64_t linked;

	if (image->reference_address == 0 ||
	    !(symbol_address(image->file, image->reference_symbol, &linked) ||
	      (from_head && elf_file_section_address(image->file, ".head.text", &linked)) ||
	      elf_file_section_address(image->file, ".text", &linked)))
		return false;

	image->slide = image->reference_address - linked;
	return true;
}

static void adopt(struct image *image, struct elf_file *file, const char *path)
{
	image->file = file;
	image->view.state = PV_IMAGE_FOUND;
	image->view.found_path = path;
	image->view.identity_confirmed = build_id_equal(&image->build_id, &file->build_id);
	image->has_code = file->code->len > 0;
	if (!image->has_code) {
		image->view.missing_reason = "the file that was found has no code: it is debug "
					     "information, or cut short";
	} else if (image->view.kind == PV_IMAGE_KERNEL && !image->view.from_kcore &&
		   !find_slide(image)) {
		image->has_code = false;
		image->view.missing_reason =
			"the recording does not say where the kernel was loaded";
	}
}

static const char *explain_absence(const struct image_search *search)
{
	const struct image *image = search->image;
	const char *flag = image->view.kind == PV_IMAGE_KERNEL ? "--vmlinux" : "--symfs";

	if (search->standing != STANDING_NONE)
		return images_text(search->images, "%s has %s%s, not %s", search->path,
				   image->view.found_build_id ? "build-id " : "no build-id",
				   image->view.found_build_id ? image->view.found_build_id : "",
				   image->view.build_id);
	if (search->obstacle)
		return search->obstacle;
	if (search->expected_path && image->view.kind != PV_IMAGE_KERNEL)
		return images_text(search->images, "there is no file %s%s%s", search->expected_path,
				   image->build_id.size ? ", nor any with build-id " : "",
				   image->build_id.size ? image->view.build_id : "");
	if (!image->build_id.size && search->images->recorded_here && image->view.inode)
		return IMAGE_NOT_ON_HOST;
	if (!image->build_id.size)
		return images_text(search->images,
				   "it has no build-id in the recording, so only %s can supply it",
				   flag);
	return images_text(search->images,
			   "no file with build-id %s was found; supply it with %s or --buildid-dir",
			   image->view.build_id, flag);
}

static void note_found_build_id(struct images *images, struct pv_image *view,
				const struct elf_file *file)
{
	if (file->build_id.size)
		view->found_build_id =
			images_text(images, "%s", build_id_format(&file->build_id).hex);
}

static void conclude(struct image_search *search)
{
	struct pv_image *view = &search->image->view;
	AUTO(elf_file) file = search->file;

	if (file && is_chosen(search->root) && view->source == PV_SOURCE_FOUND)
		view->source = PV_SOURCE_ROOT;
	if (file)
		note_found_build_id(search->images, view, file);

	if (file && search->standing != STANDING_HOST_OTHER_BUILD &&
	    search->standing != STANDING_CHOSEN_OTHER_BUILD) {
		adopt(search->image, file, search->path);
		view->rebuilt_on_host =
			image_was_rebuilt_on_host(search->images, search->image, search->root);
		g_ptr_array_add(search->images->files, g_steal_pointer(&file));
		return;
	}

	if (search->standing == STANDING_CHOSEN_OTHER_BUILD) {
		view->state = PV_IMAGE_OTHER_BUILD;
		search->image->other_build = file;
		g_ptr_array_add(search->images->files, g_steal_pointer(&file));
	} else if (search->standing == STANDING_HOST_OTHER_BUILD && search->images->recorded_here &&
		   image_path_changed_since_recording(search->images, search->image)) {
		view->state = PV_IMAGE_REPLACED;
	}
	view->found_path = search->path;
	view->missing_reason = explain_absence(search);
}

static bool find_without_search(struct images *images, struct image *image)
{
	if (images->kcore && image_is_kernel_code(image)) {
		image->view.from_kcore = true;
		adopt(image, images->kcore, "kcore_dir/kcore");
		return true;
	}
	if (image->view.kind == PV_IMAGE_ANONYMOUS || image->view.kind == PV_IMAGE_SPECIAL) {
		image->view.missing_reason = "it is code made at run time, which no file holds";
		return true;
	}
	image->view.replaced_while_recording = image_was_replaced_while_recording(images, image);
	if (image->view.replaced_while_recording)
		image->view.missing_reason = "perf recorded the build-id of another file at that "
					     "path; record with --buildid-mmap";
	return image->view.replaced_while_recording;
}

static void find_binary(struct image_search *search)
{
	struct image *image = search->image;

	image->view.source = PV_SOURCE_BINARY;
	consider(search, image->binary->root, "", false);
	if (search->standing > STANDING_CACHED) {
		conclude(search);
		return;
	}
	elf_file_free(search->file);
	image->view.unusable_file = image->view.missing_reason =
		search->unusable
			?: images_text(search->images, "%s %s", image->binary->view.path,
				       image->binary->view.defect ?: "cannot be read");
}

/* Returns whether that ends the search. Only a debug file of the right build is complemented. */
static bool refuse_unusable(struct image_search *search)
{
	struct pv_image *view = &search->image->view;

	if (!search->unusable || search->standing > STANDING_CACHED)
		return false;

	view->unusable_file = search->unusable;
	if (search->chosen_match)
		return false;

	view->source = PV_SOURCE_ROOT;
	view->missing_reason = search->unusable;
	elf_file_free(search->file);
	return true;
}

static void seek(struct images *images, struct image *image)
{
	struct image_search search = { .images = images, .image = image };

	image->view.state = PV_IMAGE_MISSING;
	if (image->binary && !(images->kcore && image_is_kernel_code(image))) {
		find_binary(&search);
		return;
	}
	if (find_without_search(images, image))
		return;

	if (image->view.kind == PV_IMAGE_KERNEL)
		search_roots(&search, IMAGE_ROOT_VMLINUX, STANDING_CHOSEN);
	search_roots(&search, IMAGE_ROOT_SYMFS, STANDING_CHOSEN);
	if (refuse_unusable(&search))
		return;
	if (image->build_id.size && search.standing < STANDING_CACHED) {
		struct elf_file *archived = search_archive(&search);

		if (archived) {
			elf_file_free(search.file);
			adopt(image, archived, "the archive beside the recording");
			return;
		}
		/* A target may have been stripped in place, and a converter gets that file. */
		const bool host_first =
			images->recorded_here && images->targets && image->view.target;

		search_roots(&search, host_first ? IMAGE_ROOT_HOST : IMAGE_ROOT_BUILDID_DIR,
			     STANDING_CACHED);
		search_roots(&search, host_first ? IMAGE_ROOT_BUILDID_DIR : IMAGE_ROOT_HOST,
			     STANDING_CACHED);
	} else if (search.standing == STANDING_NONE && !search.obstacle) {
		struct elf_file *unchanged = NULL;
		const int r = image_open_if_unchanged(images, image, &unchanged);

		if (r < 0) {
			note_open_failure(&search, image->view.path, r, false);
		} else {
			note_found_build_id(images, &image->view, unchanged);
			adopt(image, unchanged, image->view.path);
			g_ptr_array_add(images->files, unchanged);
			return;
		}
	}
	conclude(&search);
}

void image_find(struct images *images, struct image *image)
{
	g_rec_mutex_lock(&images->lock);
	if (image->view.state == PV_IMAGE_UNUSED)
		seek(images, image);
	__atomic_store_n(&image->sought, true, __ATOMIC_RELEASE);
	g_rec_mutex_unlock(&images->lock);
}
