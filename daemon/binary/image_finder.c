#include "binary/image_finder.h"

#include "binary/binaries.h"
#include "binary/image_search.h"
#include "binary/replaced.h"
#include "binary/symbols.h"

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

static bool adopt(struct image *image, struct elf_file *file, const char *path)
{
	if (!file)
		return false;

	image->file = file;
	image->view.state = PV_IMAGE_FOUND;
	image->view.found_path = path;
	image->view.identity_confirmed =
		image->saved_id.size ? image_is_cached_as(image, file)
				     : build_id_equal(&image->build_id, &file->build_id);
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
	return true;
}

/* Makes the candidate the file that the image's view speaks of. `images` then owns it. */
static struct elf_file *keep(struct image_search *search, struct candidate *candidate)
{
	struct pv_image *view = &search->image->view;

	if (image_root_is_given(candidate->image_root) && view->source == PV_SOURCE_FOUND)
		view->source = PV_SOURCE_ROOT;
	view->found_path = candidate->path;
	view->found_build_id = images_build_id_text(search->images, &candidate->file->build_id);
	g_ptr_array_add(search->images->files, candidate->file);
	return g_steal_pointer(&candidate->file);
}

static bool accept(struct image_search *search, enum fit fit)
{
	struct candidate *candidate = &search->first[fit];

	if (!candidate->file)
		return false;
	search->image->view.rebuilt_on_host =
		image_was_rebuilt_on_host(search->images, search->image, candidate->image_root);
	return adopt(search->image, keep(search, candidate), candidate->path);
}

static struct elf_file *reject(struct image_search *search, enum fit fit)
{
	struct pv_image *view = &search->image->view;
	struct elf_file *file = keep(search, &search->first[fit]);

	view->missing_reason = images_text(search->images, "%s has %s%s, not %s", view->found_path,
					   view->found_build_id ? "build-id " : "no build-id",
					   view->found_build_id ?: "", view->build_id);
	return file;
}

/*
 * The converter will get this very file, so a copy from elsewhere must not hide what is wrong with
 * it. Only a debug file of the right build lets the search go on.
 */
static bool judge_given_files(struct image_search *search)
{
	struct pv_image *view = &search->image->view;

	if (accept(search, FIT_EXACT) || accept(search, FIT_UNIDENTIFIED))
		return true;
	if (search->first[FIT_OTHER_BUILD].file && !search->first[FIT_DEBUG_FILE].file) {
		view->state = PV_IMAGE_OTHER_BUILD;
		search->image->other_build = reject(search, FIT_OTHER_BUILD);
		return true;
	}

	view->unusable_file = search->unusable;
	if (!search->unusable || search->first[FIT_DEBUG_FILE].file)
		return false;
	if (view->source == PV_SOURCE_FOUND)
		view->source = PV_SOURCE_ROOT;
	view->missing_reason = search->unusable;
	return true;
}

static bool from_kcore(struct image_search *search)
{
	struct image *image = search->image;

	image->view.from_kcore = search->images->kcore && image_is_kernel_code(image);
	return image->view.from_kcore && adopt(image, search->images->kcore, "kcore_dir/kcore");
}

static bool from_binary_flag(struct image_search *search)
{
	const struct binary *binary = search->image->binary;
	struct pv_image *view = &search->image->view;

	if (!binary)
		return false;

	view->source = PV_SOURCE_BINARY;
	image_search_file(search, binary->image_root);
	if (!judge_given_files(search))
		view->unusable_file = view->missing_reason =
			search->unusable
				?: images_text(search->images, "%s %s", binary->view.path,
					       binary->view.defect ?: "cannot be read");
	return true;
}

static bool from_nowhere(struct image_search *search)
{
	struct pv_image *view = &search->image->view;

	view->replaced_while_recording =
		image_was_replaced_while_recording(search->images, search->image);
	if (view->replaced_while_recording)
		view->missing_reason = "perf recorded the build-id of another file at that path; "
				       "record with --buildid-mmap";
	else if (view->kind == PV_IMAGE_ANONYMOUS || view->kind == PV_IMAGE_SPECIAL)
		view->missing_reason = "it is code made at run time, which no file holds";
	return view->missing_reason;
}

static bool from_given_folders(struct image_search *search)
{
	if (search->image->view.kind == PV_IMAGE_KERNEL)
		image_search_each(search, IMAGE_ROOT_VMLINUX, image_search_file);
	image_search_each(search, IMAGE_ROOT_SYMFS, image_search_by_path);
	return judge_given_files(search);
}

static bool from_caches_in_symfs(struct image_search *search)
{
	image_search_each(search, IMAGE_ROOT_SYMFS, image_search_by_build_id);
	return accept(search, FIT_EXACT);
}

static bool from_archives(struct image_search *search)
{
	static const char name[] = "the archive beside the recording";
	struct image_archive *archive = search->images->archive;
	struct elf_file *file =
		image_archive_find(archive, image_cache_id(search->image), ARCHIVED_CODE).with_code;

	if (image_archive_damage(archive) && !search->obstacle)
		search->obstacle = images_text(search->images, "%s is damaged (%s)", name,
					       image_archive_damage(archive));
	return adopt(search->image, file, name);
}

static bool from_caches(struct image_search *search)
{
	image_search_each(search, IMAGE_ROOT_BUILDID_DIR, image_search_by_build_id);
	return accept(search, FIT_EXACT);
}

static bool from_host(struct image_search *search)
{
	if (search->image->build_id.size)
		image_search_each(search, IMAGE_ROOT_HOST, image_search_by_path);
	return accept(search, FIT_EXACT);
}

/* A target may have been stripped in place, and a converter gets that file. */
static bool target_from_host(struct image_search *search)
{
	return search->images->recorded_here && search->images->targets &&
	       search->image->view.target && from_host(search);
}

static bool from_debug_file(struct image_search *search)
{
	return accept(search, FIT_DEBUG_FILE);
}

static bool from_host_by_inode(struct image_search *search)
{
	struct image *image = search->image;
	struct candidate *found = &search->first[FIT_UNIDENTIFIED];

	if (image->build_id.size || search->obstacle)
		return false;

	const int r = image_open_if_unchanged(search->images, image, &found->file);

	if (r < 0)
		image_search_note_failure(search, image->view.path, r);
	found->path = image->view.path;
	found->image_root = images_host(search->images);
	return accept(search, FIT_UNIDENTIFIED);
}

/* In the order in which they are asked. Each returns whether it has settled the matter. */
static bool (*const sources[])(struct image_search *search) = {
	from_kcore, /* the kernel's code as it ran */
	from_binary_flag,     from_nowhere, /* no file can be the right one */
	from_given_folders, /* --vmlinux and --symfs */
	from_caches_in_symfs, from_archives, target_from_host, from_caches, from_host,
	from_debug_file, /* one that an earlier source came across */
	from_host_by_inode, /* for want of a build-id */
};

static const char *explain_absence(const struct image_search *search)
{
	const struct image *image = search->image;
	const char *flag = image->view.kind == PV_IMAGE_KERNEL ? "--vmlinux" : "--symfs";

	if (search->obstacle)
		return search->obstacle;
	if (search->expected_path && image->view.kind != PV_IMAGE_KERNEL)
		return images_text(search->images, "there is no file %s%s%s", search->expected_path,
				   image->build_id.size ? ", nor any with build-id " : "",
				   image->view.build_id ?: "");
	if (image->saved_id.size)
		return "`perfvet collect` has saved it; supply its cache with --buildid-dir";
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

static void ask_sources(struct image_search *search)
{
	struct image *image = search->image;

	image->view.state = PV_IMAGE_MISSING;
	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
		if (sources[i](search))
			return;

	if (!search->first[FIT_NAMESAKE].file) {
		image->view.missing_reason = explain_absence(search);
		return;
	}
	reject(search, FIT_NAMESAKE);
	if (image_path_changed_since_recording(search->images, image))
		image->view.state = PV_IMAGE_REPLACED;
}

void image_find(struct images *images, struct image *image)
{
	struct image_search search = { .images = images, .image = image };

	g_rec_mutex_lock(&images->lock);
	if (image->view.state == PV_IMAGE_UNUSED)
		ask_sources(&search);
	for (enum fit fit = 0; fit < FIT_NONE; fit++)
		elf_file_free(search.first[fit].file);
	__atomic_store_n(&image->sought, true, __ATOMIC_RELEASE);
	g_rec_mutex_unlock(&images->lock);
}
