#include "binary/binaries.h"

#include "base/each.h"

static struct binary *load_binary(struct images *images, const struct image_root *image_root)
{
	struct binary *binary = g_new0(struct binary, 1);
	AUTO_FD fd = images_open(images, image_root, "");
	AUTO(elf_file) file = NULL;
	const int r = elf_file_open_fd(fd, &file);

	binary->image_root = image_root;
	binary->view.path = image_root->path;
	if (!file) {
		binary->view.defect =
			r == -ENOEXEC ? "is not an ELF file"
				      : images_text(images, "cannot be read (%s)", g_strerror(-r));
		return binary;
	}

	binary->build_id = file->build_id;
	binary->view.build_id = images_build_id_text(images, &file->build_id);
	if (file->code->len == 0)
		binary->view.defect = "holds no code";
	return binary;
}

static void assign(struct image *image, struct binary *binary)
{
	image->binary = binary;
	image->view.target = true;
	binary->view.matched = true;
}

static const char *name_of(const struct image *image)
{
	return image->view.kind == PV_IMAGE_KERNEL ? "vmlinux" : pv_base_name(image->view.path);
}

bool binary_has_namesake(const struct image *image, const struct image *other)
{
	return g_str_equal(name_of(other), name_of(image)) ||
	       g_str_equal(name_of(other), pv_base_name(image->binary->view.path));
}

static __attribute__((nonnull)) void match_by_name(const GPtrArray *list, struct binary *binary)
{
	const struct image *identified = NULL;

	for (size_t i = 0; !identified && i < list->len; i++)
		if (((const struct image *)list->pdata[i])->binary == binary)
			identified = list->pdata[i];

	FOR_EACH_POINTER (struct image, image, list) {
		/* Beside the right build, one with another build-id is not the target. */
		if (!image->binary &&
		    (identified ? !image->build_id.size && binary_has_namesake(identified, image)
				: g_str_equal(name_of(image), pv_base_name(binary->view.path))))
			assign(image, binary);
	}
}

void binaries_match(struct images *images)
{
	static const char *const no_globs[] = { NULL };
	GPtrArray *binaries = images->binaries;

	FOR_EACH_IMAGE_ROOT (image_root, images)
		if (image_root->kind == IMAGE_ROOT_BINARY)
			g_ptr_array_add(binaries, load_binary(images, image_root));
	if (binaries->len == 0)
		return;

	FOR_EACH_POINTER (struct image, image, images->list) {
		if (!images->targets)
			image->view.target = false;
		for (size_t j = 0; !image->binary && j < binaries->len; j++) {
			struct binary *binary = binaries->pdata[j];

			if (build_id_equal(&image->build_id, &binary->build_id))
				assign(image, binary);
		}
	}
	for (size_t j = 0; j < binaries->len; j++)
		match_by_name(images->list, binaries->pdata[j]);
	if (!images->targets)
		images->targets = no_globs;
}
