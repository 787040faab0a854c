/* The vDSO and kallsyms, which only the running kernel has. */
#include "binary/kallsyms.h"
#include "binary/kallsyms_text.h"
#include "binary/manifest.h"
#include "collect/survey_private.h"

#define OTHER_KERNEL "another kernel is running"

static bool has_running_release(const struct survey *survey)
{
	g_autofree char *release = survey_read(survey, "release", NULL);

	return release && survey->images->recorded_here &&
	       g_strcmp0(g_strchomp(release), survey->images->perfdata->kernel) == 0;
}

/* Each ABI has its own vDSO, and a recording without their build-ids calls them all the same. */
static bool is_of_our_abi(const struct sampled_image *sampled)
{
	FOR_EACH_IN_ARRAY (const struct sighting, sighting, sampled->sightings)
		if ((sighting->address > UINT32_MAX) != (UINTPTR_MAX > UINT32_MAX))
			return false;
	return true;
}

void survey_vdso(struct survey *survey, const struct sampled_image *sampled)
{
	struct image *image = sampled->image;
	AUTO_FD fd = survey_open(survey, "vdso");
	AUTO(elf_file) running = NULL;

	if (elf_file_open_fd(fd, &running) == 0 && !image_cache_id(image)->size &&
	    has_running_release(survey) && is_of_our_abi(sampled)) {
		const struct build_id id = elf_file_cache_id(running);

		manifest_set_image_id(survey->images, image, &id);
	}

	AUTO(elf_file) cached = survey_open_cached(survey, ITEM_VDSO, image);

	if (cached || (running && image_is_cached_as(image, running)))
		survey_plan(survey, ITEM_VDSO, image, cached ? NULL : "vdso", 0);
	else
		plan_add_gap(survey->plan, image->view.path,
			     is_of_our_abi(sampled) ? OTHER_KERNEL : "it is that of another ABI");
}

/* Gives a kernel that has no recorded build-id the hash of the running one's notes. */
static bool identify_running(struct survey *survey, struct image *kernel)
{
	size_t size;
	g_autofree char *notes = survey_read(survey, "notes", &size);

	if (!notes)
		return false;
	if (kernel->build_id.size)
		return memmem(notes, size, kernel->build_id.bytes, kernel->build_id.size);

	const struct build_id id = build_id_of_content(notes, size);

	if (!kernel->saved_id.size && has_running_release(survey))
		manifest_set_image_id(survey->images, kernel, &id);
	return build_id_equal(&kernel->saved_id, &id);
}

/* One from an earlier boot will do, unless a module was sampled. */
static bool cache_names_all(struct survey *survey)
{
	FOR_EACH_POINTER (const struct sampled_image, sampled, survey->sampled) {
		const struct sighting *first =
			&g_array_index(sampled->sightings, struct sighting, 0);

		if (image_is_kernel_code(sampled->image) &&
		    !kallsyms_symbol(survey->images, first->mapping, first->address))
			return false;
	}
	return true;
}

static bool shows_addresses(const struct survey *survey)
{
	AUTO_FD fd = survey_open(survey, "kallsyms");
	const struct extent extent = extent_to_end_of(fd);
	AUTO(kallsyms_text) file = NULL;

	return fd >= 0 && kallsyms_text_open(&extent, &file) == 0 && !kallsyms_text_fault(file);
}

void survey_kallsyms(struct survey *survey)
{
	struct image *kernel = kallsyms_kernel_image(survey->images);
	bool needed = false;

	FOR_EACH_POINTER (const struct sampled_image, sampled, survey->sampled)
		needed |= image_is_kernel_code(sampled->image);
	if (!kernel || !needed)
		return;

	const bool running = identify_running(survey, kernel);

	if (!kernel->reference_address)
		plan_add_gap(survey->plan, "kallsyms",
			     "the recording does not say where the kernel was loaded");
	else if (cache_names_all(survey))
		survey_plan(survey, ITEM_KALLSYMS, kernel, NULL, 0);
	else if (!running)
		plan_add_gap(survey->plan, "kallsyms", OTHER_KERNEL);
	else if (!shows_addresses(survey))
		plan_add_gap(survey->plan, "kallsyms",
			     "the kernel hides its addresses from this user");
	else
		survey_plan(survey, ITEM_KALLSYMS, kernel, "kallsyms", 0);
}
