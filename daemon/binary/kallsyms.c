#include "binary/kallsyms.h"

#include "base/each.h"
#include "binary/kallsyms_text.h"

#define NOTES_MOST_BYTES 4096

struct image *kallsyms_kernel_image(const struct images *images)
{
	FOR_EACH_POINTER (struct image, image, images->list)
		if (image->view.kind == PV_IMAGE_KERNEL)
			return image;
	return NULL;
}

static void reject(struct images *images, const char *path, const char *why)
{
	if (!images->kallsyms.problem)
		images->kallsyms.problem = images_text(images, "%s cannot be used: %s", path, why);
}

/*
 * Each boot loads the kernel elsewhere, so the addresses are moved to where `kernel` was. A file
 * that was saved with the recording needs no such step, and is given a NULL `kernel`.
 */
static void consider(struct images *images, const struct extent *extent, const char *path,
		     const struct image *kernel)
{
	AUTO(kallsyms_text) file = NULL;
	const int r = kallsyms_text_open(extent, &file);
	const struct symbol *reference =
		file && kernel ? kallsyms_text_find_name(file, kernel->reference_symbol) : NULL;
	const char *fault = file ? kallsyms_text_fault(file) : symbol_file_error(r);

	if (!fault && kernel && !reference)
		fault = images_text(images, "it lacks %s", kernel->reference_symbol);
	if (fault) {
		reject(images, path, fault);
		return;
	}
	if (reference)
		images->kallsyms.slide = kernel->reference_address - reference->start;
	images->kallsyms.file = g_steal_pointer(&file);
	images->kallsyms.path = images_text(images, "%s", path);
}

static void consider_path(struct images *images, const struct image_root *image_root,
			  const char *path, const struct image *kernel)
{
	g_autofree char *full_path = g_build_filename(image_root->path, path, NULL);
	AUTO_FD fd = images->kallsyms.file ? -ENOENT : images_open(images, image_root, path);
	const struct extent extent = extent_to_end_of(fd);

	if (fd >= 0)
		consider(images, &extent, full_path, kernel);
	else if (!is_absent(fd) && fd != -EISDIR)
		reject(images, full_path, symbol_file_error(fd));
}

/* In an old cache, the path that is now a folder is the file. */
static void search_cache(struct images *images, const struct image_root *image_root,
			 const struct image *kernel)
{
	const char *cache = image_root_cache(image_root);
	g_autofree char *by_id = build_id_link(cache, image_cache_id(kernel), "/kallsyms");
	g_autofree char *old = g_strconcat(cache, "/" KERNEL_IMAGE_PATH "/",
					   build_id_format(image_cache_id(kernel)).hex, NULL);
	g_autofree char *by_name = g_strconcat(old, "/kallsyms", NULL);

	consider_path(images, image_root, by_id, kernel);
	consider_path(images, image_root, by_name, kernel);
	consider_path(images, image_root, old, kernel);
}

static size_t read_from_host(const struct images *images, const char *path,
			     char ret_bytes[NOTES_MOST_BYTES])
{
	AUTO_FD fd = images_open(images, images_host(images), path);
	const ssize_t size = fd < 0 ? 0 : pread(fd, ret_bytes, NOTES_MOST_BYTES - 1, 0);

	ret_bytes[MAX(size, 0)] = '\0';
	return (size_t)MAX(size, 0);
}

/* Pipe mode and -z record no build-id for the kernel, which leaves its release to go by. */
static bool is_running_kernel(const struct images *images, const struct image *kernel)
{
	char bytes[NOTES_MOST_BYTES];

	if (kernel->build_id.size) {
		const size_t size = read_from_host(images, HOST_KERNEL_NOTES, bytes);

		return memmem(bytes, size, kernel->build_id.bytes, kernel->build_id.size);
	}
	return images->recorded_here && read_from_host(images, HOST_KERNEL_RELEASE, bytes) > 0 &&
	       g_strcmp0(g_strchomp(bytes), images->perfdata->kernel) == 0;
}

static void search(struct images *images)
{
	const struct image *kernel = kallsyms_kernel_image(images);

	/* With its load address hidden, no list can be lined up with the samples. */
	if (!kernel || !kernel->reference_address)
		return;

	const struct extent member =
		image_archive_find(images->archive, image_cache_id(kernel), ARCHIVED_KALLSYMS)
			.kallsyms;

	if (member.size)
		consider(images, &member, "the kallsyms in the archive", kernel);

	FOR_EACH_IMAGE_ROOT (image_root, images) {
		if (image_root->kind == IMAGE_ROOT_HOST && is_running_kernel(images, kernel))
			consider_path(images, image_root, HOST_KALLSYMS, kernel);
		else if (image_cache_id(kernel)->size && image_root_cache(image_root))
			search_cache(images, image_root, kernel);
	}
}

void kallsyms_init(struct images *images)
{
	const struct extent extent = extent_to_end_of(images->perfdata->files->kallsyms_fd);

	if (extent.fd >= 0)
		consider(images, &extent, "kcore_dir/kallsyms", NULL);
	if (images->kcore)
		images->kcore->kallsyms = images->kallsyms.file;
}

const struct symbol *kallsyms_symbol(struct images *images, const struct pv_mapping *mapping,
				     uint64_t address)
{
	struct kallsyms *kallsyms = &images->kallsyms;
	const struct symbol *symbol;

	if (!kallsyms->file && !kallsyms->sought)
		search(images);
	kallsyms->sought = true;
	if (!kallsyms->file)
		return NULL;

	symbol = kallsyms_text_find(kallsyms->file, address - kallsyms->slide);
	if (kallsyms_text_fault(kallsyms->file))
		reject(images, kallsyms->path, kallsyms_text_fault(kallsyms->file));
	/* Modules do not move with the kernel, so only a list from the same boot can name them. */
	if (mapping->image->kind == PV_IMAGE_MODULE)
		return symbol && kallsyms->slide == 0 && symbol->start >= mapping->start ? symbol
											 : NULL;
	if (!symbol)
		reject(images, kallsyms->path, "it does not cover the sampled addresses");
	return symbol;
}
