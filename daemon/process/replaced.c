#include "process/replaced.h"

#include <fcntl.h>
#include <sys/stat.h>

static bool describe(int fd, unsigned wanted, struct statx *ret)
{
	return fd >= 0 && statx(fd, "", AT_EMPTY_PATH, wanted | STATX_BTIME, ret) == 0 &&
	       (ret->stx_mask & wanted) == wanted;
}

static bool is_after(struct statx_timestamp a, struct statx_timestamp b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static int open_on_host(const struct image_roots *roots, const char *path)
{
	for (size_t root = 0; root < roots->count; root++)
		if (roots->list[root].kind == IMAGE_ROOT_HOST)
			return roots->open(roots->context, root, path);
	return -ENOENT;
}

static bool has_build_id(int fd, const struct build_id *wanted)
{
	AUTO(elf_file) file = NULL;
	struct extent extent;

	return extent_of_file(fd, &extent) == 0 && elf_file_open(&extent, &file) == 0 &&
	       build_id_equal(wanted, &file->build_id);
}

bool image_was_replaced_while_recording(const struct images *images, const struct image *image)
{
	const struct pv_image *view = &image->view;
	AUTO_FD fd = -1;
	struct statx recording;
	struct statx file;

	if (!images->recorded_here || view->kind != PV_IMAGE_FILE || !view->inode ||
	    !view->build_id || view->build_id_in_mapping ||
	    !describe(images->perfdata->files->data_fd, STATX_BTIME | STATX_MTIME, &recording))
		return false;

	/* Inodes are comparable only on one device; overlay filesystems report another. */
	fd = open_on_host(images->roots, view->path);
	return describe(fd, STATX_INO | STATX_CTIME, &file) && file.stx_ino != view->inode &&
	       file.stx_dev_major == image->device_major &&
	       file.stx_dev_minor == image->device_minor &&
	       is_after(file.stx_ctime, recording.stx_btime) &&
	       !is_after(file.stx_ctime, recording.stx_mtime) && has_build_id(fd, &image->build_id);
}

/* The earliest time that is known of the recording. A copy is born later than its original. */
static bool recording_start(const struct perfdata *perfdata, struct statx_timestamp *ret)
{
	const struct statx_timestamp stated = {
		.tv_sec = (int64_t)(perfdata->recorded_at_usec / G_USEC_PER_SEC),
		.tv_nsec = (uint32_t)(perfdata->recorded_at_usec % G_USEC_PER_SEC) * 1000,
	};
	struct statx file;

	if (!describe(perfdata->files->data_fd, STATX_MTIME, &file))
		return false;

	*ret = file.stx_mtime;
	if (describe(perfdata->files->data_fd, STATX_BTIME, &file) &&
	    is_after(*ret, file.stx_btime))
		*ret = file.stx_btime;
	if (stated.tv_sec && is_after(*ret, stated))
		*ret = stated;
	return true;
}

/* perf links the files that it records into its cache, which changes their ctime. */
static bool was_changed_after(const struct statx *file, struct statx_timestamp time)
{
	return is_after(file->stx_nlink > 1 ? file->stx_mtime : file->stx_ctime, time) ||
	       ((file->stx_mask & STATX_BTIME) && is_after(file->stx_btime, time));
}

struct elf_file *image_open_if_unchanged(const struct images *images, const struct image *image)
{
	const struct pv_image *view = &image->view;
	AUTO(elf_file) file = NULL;
	AUTO_FD fd = -1;
	struct statx_timestamp start;
	struct statx status;
	struct extent extent;

	if (!images->recorded_here || view->kind != PV_IMAGE_FILE || !view->inode ||
	    view->deleted || !recording_start(images->perfdata, &start))
		return NULL;

	/* The device is not compared, since overlay filesystems and btrfs report another. */
	fd = open_on_host(images->roots, view->path);
	if (!describe(fd, STATX_INO | STATX_CTIME | STATX_MTIME | STATX_NLINK, &status) ||
	    status.stx_ino != view->inode || was_changed_after(&status, start) ||
	    extent_of_file(fd, &extent) < 0 || elf_file_open(&extent, &file) < 0 ||
	    !(file->machine & images->machines))
		return NULL;
	return g_steal_pointer(&file);
}

bool image_was_rebuilt_on_host(const struct images *images, const struct image *image,
			       const struct image_root *root)
{
	if (!images->recorded_here || !image->view.target || root->kind != IMAGE_ROOT_BUILDID_DIR ||
	    !g_str_has_suffix(root->path, "/.debug"))
		return false;

	AUTO_FD fd = open_on_host(images->roots, image->view.path);

	return fd >= 0 && !has_build_id(fd, &image->build_id);
}
