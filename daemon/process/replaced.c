#include "process/replaced.h"

#include <fcntl.h>
#include <sys/stat.h>

static bool describe(int fd, unsigned wanted, struct statx *ret)
{
	return fd >= 0 && statx(fd, "", AT_EMPTY_PATH, wanted, ret) == 0 &&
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

	/* Another inode alone proves nothing: containers and overlay filesystems have their own. */
	fd = open_on_host(images->roots, view->path);
	return describe(fd, STATX_INO | STATX_CTIME, &file) && file.stx_ino != view->inode &&
	       is_after(file.stx_ctime, recording.stx_btime) &&
	       !is_after(file.stx_ctime, recording.stx_mtime);
}
