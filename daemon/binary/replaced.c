#include "binary/replaced.h"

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

static int open_on_host(const struct images *images, const struct image *image)
{
	return images_open(images, images_host(images), image->view.path);
}

static bool has_build_id(int fd, const struct build_id *wanted)
{
	AUTO(elf_file) file = NULL;

	return elf_file_open_fd(fd, &file) == 0 && build_id_equal(wanted, &file->build_id);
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
	fd = open_on_host(images, image);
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

enum history {
	HISTORY_UNKNOWN, /* there is no such file, or its times cannot be compared */
	HISTORY_UNCHANGED,
	HISTORY_PERHAPS_ONLY_LINKED,
	HISTORY_CHANGED,
};

/*
 * perf links the files that it records into its cache, which changes their ctime. But cp -p over
 * such a file leaves the same times.
 */
static enum history history_since_recording(const struct images *images, int fd, struct statx *ret)
{
	struct statx_timestamp start;

	if (!images->recorded_here || !recording_start(images->perfdata, &start) ||
	    !describe(fd, STATX_INO | STATX_CTIME | STATX_MTIME | STATX_NLINK, ret))
		return HISTORY_UNKNOWN;
	if (!is_after(ret->stx_ctime, start))
		return HISTORY_UNCHANGED;
	return ret->stx_nlink == 1 || is_after(ret->stx_mtime, start) ||
			       ((ret->stx_mask & STATX_BTIME) && is_after(ret->stx_btime, start))
		       ? HISTORY_CHANGED
		       : HISTORY_PERHAPS_ONLY_LINKED;
}

bool file_predates_recording(const struct images *images, int fd)
{
	struct statx status;

	return history_since_recording(images, fd, &status) == HISTORY_UNCHANGED;
}

bool image_path_changed_since_recording(const struct images *images, const struct image *image)
{
	AUTO_FD fd = open_on_host(images, image);
	struct statx status;

	return history_since_recording(images, fd, &status) == HISTORY_CHANGED;
}

/* A few differing instructions are a finding there, and a guess cannot carry that. */
static bool has_branch_records(const struct events *events)
{
	for (size_t i = 0; i < events->list->len; i++)
		if (events_at(events, i)->view.producer != PV_PRODUCER_NONE ||
		    events_at(events, i)->view.trace_format)
			return true;
	return false;
}

int image_open_if_unchanged(const struct images *images, struct image *image, struct elf_file **ret)
{
	const struct pv_image *view = &image->view;
	AUTO(elf_file) file = NULL;
	struct statx status;

	if (!images->recorded_here || view->kind != PV_IMAGE_FILE || !view->inode || view->deleted)
		return -ENOENT;

	AUTO_FD fd = open_on_host(images, image);
	const enum history history = history_since_recording(images, fd, &status);

	image->presumed_unchanged = history == HISTORY_PERHAPS_ONLY_LINKED &&
				    !has_branch_records(&images->perfdata->events);
	/* The device is not compared, since overlay filesystems and btrfs report another. */
	if ((history != HISTORY_UNCHANGED && !image->presumed_unchanged) ||
	    status.stx_ino != view->inode)
		return fd == -EACCES || fd == -ENOEXEC ? fd : -ENOENT;

	const int r = elf_file_open_fd(fd, &file);

	if (!file)
		return r;
	if (!(file->machine & images->machines))
		return -ENOENT;
	*ret = g_steal_pointer(&file);
	return 0;
}

void image_withdraw(struct image *image)
{
	image->view.state = PV_IMAGE_MISSING;
	image->view.missing_reason = IMAGE_NOT_ON_HOST;
}

bool image_was_rebuilt_on_host(const struct images *images, const struct image *image,
			       const struct image_root *image_root)
{
	if (!images->recorded_here || !image->view.target ||
	    image_root->kind != IMAGE_ROOT_BUILDID_DIR ||
	    !g_str_has_suffix(image_root->path, "/.debug"))
		return false;

	AUTO_FD fd = open_on_host(images, image);

	return fd >= 0 && !has_build_id(fd, &image->build_id);
}
