#include "spool/sorter.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/each.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/format.h"
#include "base/path.h"
#include "base/replace.h"
#include "input/input.h"
#include "input/reopen.h"
#include "output/jsonl.h"
#include "spool/audience.h"
#include "spool/staging.h"
#include "spool/status_folder.h"
#include "verdict/entry.h"
#include "verdict/status.h"

const char *sorter_status_of(const struct spool_settings *spool, const char *path)
{
	const char *relative = path_within(path, spool->path);

	for (const struct name *status = status_names; spool->sort && status->name; status++) {
		const char *rest = path_within(relative, status->name);

		if (rest && *rest)
			return status->name;
	}
	return NULL;
}

char *sorter_origin(const struct spool_settings *spool, const char *path)
{
	const char *folder = sorter_status_of(spool, path);

	if (!folder)
		return g_strdup(path);
	return g_strconcat(spool->path, path_within(path, spool->path) + strlen(folder), NULL);
}

void sorter_name_entries(json_object *entries, const char *path)
{
	FOR_EACH_ELEMENT (entry, entries)
		entry_set_file(entry, path);
}

/* Whatever is left of an earlier recording of that name would pass for this one's. */
static bool is_taken(int dir_fd, const char *name)
{
	g_autofree char *archive = input_find_archive(dir_fd, name);
	g_autofree char *maps = g_strconcat(name, INPUT_MAPS_SUFFIX, NULL);

	return archive || folder_has(dir_fd, name) || folder_has(dir_fd, maps);
}

/* Hosts send "perf.data" again and again, so a later one gets a tag. */
static char *free_path(const struct sorting *sorting, const char *folder, int folder_fd)
{
	const char *wanted = sorting->recording->name;
	const char *begun = entry_text(summary_of(sorting->entries), "file");
	g_autofree char *first_free = NULL;

	/* The tags follow from the stamp, so a sort that was interrupted finds its name again. */
	for (uint64_t i = strlen(wanted) > NAME_LIMIT; i < 2 || !first_free; i++) {
		g_autofree char *name = i == 0 ? g_strdup(wanted)
					       : tagged_name(wanted, sorting->row->stamp + i - 1);
		g_autofree char *path = g_strconcat(folder, "/", name, NULL);
		g_autofree char *shown = escape_utf8(path);

		if (g_strcmp0(shown, begun) == 0 && !folder_has(folder_fd, name))
			return g_steal_pointer(&path);
		if (!first_free && !is_taken(folder_fd, name))
			first_free = g_steal_pointer(&path);
	}
	return g_steal_pointer(&first_free);
}

/* They tell what is in the recording, so they are for its readers. `place_fd` holds it now. */
static int write_findings(const struct sorting *sorting, int place_fd, const struct spool_item *to)
{
	g_autofree char *name = g_strconcat(to->name, INPUT_FINDINGS_SUFFIX, NULL);
	AUTO_FD source_fd =
		openat(place_fd, sorting->recording->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	AUTO_FD fd = source_fd < 0 ? -errno : replace_begin(to->folder_fd, name);
	AUTO_FD data_fd = openat(source_fd, "data", O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return fd;

	/* A directory recording is only as open as its `data`. */
	int r = audience_copy(source_fd, fd, 0644);
	if (r == 0 && data_fd >= 0)
		r = audience_narrow(data_fd, fd);

	FILE *stream = r < 0 ? NULL : fdopen(fd, "w");
	if (!stream)
		return replace_end(to->folder_fd, name, r ?: -errno);
	fd_move(&fd);
	r = jsonl_write(stream, sorting->entries);
	if (fclose(stream) != 0 && r == 0)
		r = -errno;
	return replace_end(to->folder_fd, name, r);
}

static void remove_beside(const struct spool_item *item, const char *suffix, int flags)
{
	g_autofree char *name = g_strconcat(item->name, suffix, NULL);

	(void)unlinkat(item->folder_fd, name, flags);
}

static int copy_maps(GHashTable *maps, const struct spool_item *to)
{
	g_autofree char *folder = g_strconcat(to->name, INPUT_MAPS_SUFFIX, NULL);
	void *name, *fd;

	if (g_hash_table_size(maps) == 0)
		return 0;

	AUTO_FD folder_fd = folder_open_like(to->folder_fd, to->folder_fd, folder);
	int r = MIN(folder_fd, 0);

	FOR_EACH_IN_TABLE (maps, &name, &fd)
		r = r ?: staging_copy(GPOINTER_TO_INT(fd), folder_fd, name);
	return r;
}

static void remove_copied_maps(GHashTable *maps, const struct spool_item *to)
{
	g_autofree char *folder = g_strconcat(to->name, INPUT_MAPS_SUFFIX, NULL);
	AUTO_FD folder_fd = open_subfolder(to->folder_fd, folder);
	void *name;

	FOR_EACH_IN_TABLE (maps, &name, NULL)
		(void)unlinkat(folder_fd, name, 0);
	remove_beside(to, INPUT_MAPS_SUFFIX, AT_REMOVEDIR);
}

/* One that has been replaced since is not this recording's, and stays. */
static int move_archive(const struct spool_item *archive, uint64_t stamp,
			const struct spool_item *to)
{
	g_autofree char *name = g_strconcat(to->name, input_archive_suffix(archive->name), NULL);
	AUTO_FD staging_fd = staging_take(archive, stamp);

	if (staging_fd < 0)
		return staging_fd == -ESTALE ? 0 : staging_fd;
	return move_no_replace(staging_fd, archive->name, to->folder_fd, name);
}

/* The verdict holds without this, since the archive serves from where it is. */
static void add_lent_archive(const struct sorting *sorting, const struct spool_item *to)
{
	const struct lent_archive *lent = sorting->lent;
	const struct spool_item *archive = &lent->item;
	g_autofree char *name = g_strconcat(to->name, input_archive_suffix(archive->name), NULL);
	g_autofree char *link = fd_link(lent->fd);

	if (!sorter_is_sorted(archive->spool, archive->path)) {
		(void)move_archive(archive, sorting->row->archive_stamp, to);
		staging_put_back(archive->folder_fd);
	} else if (linkat(AT_FDCWD, link, to->folder_fd, name, AT_SYMLINK_FOLLOW) < 0 &&
		   errno != EEXIST && lent->may_copy) {
		(void)staging_copy(lent->fd, to->folder_fd, name);
	}
}

static int move_maps_folder(const struct spool_item *from, const struct spool_item *to)
{
	g_autofree char *old_name = g_strconcat(from->name, INPUT_MAPS_SUFFIX, NULL);
	g_autofree char *new_name = g_strconcat(to->name, INPUT_MAPS_SUFFIX, NULL);

	return move_no_replace(from->folder_fd, old_name, to->folder_fd, new_name);
}

/* What lies beside a recording is another uploader's if its owner cannot open that, and stays. */
static bool goes_along(const struct spool_item *recording, int staging_fd, const char *name,
		       int flags)
{
	struct stat status;

	if (!name || fstatat(staging_fd, recording->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return false;

	const struct reader_rights rights = reader_rights_of_owner(&status);
	AUTO_FD fd = reader_rights_open(&rights, recording->folder_fd, name, flags | O_NOFOLLOW);

	return fd >= 0;
}

/*
 * A recording and its archive or maps take several moves. If the daemon dies between them, judging
 * the recording again could send it somewhere else, so the verdict is kept to finish the job with.
 */
static void keep_verdict(const struct sorting *sorting)
{
	struct row row = *sorting->row;

	row.state = ROW_STARTED;
	row.pending_entries =
		(char *)json_object_to_json_string_ext(sorting->entries, JSON_C_TO_STRING_PLAIN);
	(void)ledger_put(sorting->ledger, NULL, &row);
}

/* Everything goes ahead of the recording, which is staged. A failure leaves all as it was. */
static int publish(const struct sorting *sorting, int staging_fd, const struct spool_item *to)
{
	const struct spool_item *from = sorting->recording;
	g_autofree char *archive_name = input_find_archive(from->folder_fd, from->name);
	g_autofree char *maps_name = g_strconcat(from->name, INPUT_MAPS_SUFFIX, NULL);
	const struct spool_item archive = { from->spool, NULL, archive_name, from->folder_fd };
	const bool has_archive = goes_along(from, staging_fd, archive_name, 0);
	const bool has_maps_folder = sorter_is_sorted(from->spool, from->path)
					     ? folder_has(from->folder_fd, maps_name)
					     : goes_along(from, staging_fd, maps_name, O_DIRECTORY);

	if (sorting->ledger && (has_archive || has_maps_folder || sorting->lent ||
				g_hash_table_size(sorting->maps) > 0))
		keep_verdict(sorting);

	int r = write_findings(sorting, staging_fd, to);
	if (r == 0 && has_maps_folder)
		r = move_maps_folder(from, to);
	if (r == 0)
		r = copy_maps(sorting->maps, to);
	if (r == 0 && has_archive)
		r = move_archive(&archive, sorting->row->archive_stamp, to);
	if (r == 0 && sorting->lent)
		add_lent_archive(sorting, to);
	if (r == 0)
		r = move_no_replace(staging_fd, from->name, to->folder_fd, to->name);

	remove_beside(r < 0 ? to : from, INPUT_FINDINGS_SUFFIX, 0);
	if (r == 0)
		return 0;

	g_autofree char *moved = has_archive ? input_find_archive(to->folder_fd, to->name) : NULL;

	if (moved)
		(void)move_no_replace(to->folder_fd, moved, from->folder_fd, archive_name);
	remove_copied_maps(sorting->maps, to);
	(void)move_maps_folder(to, from);
	return r;
}

static int move_to_folder(const struct sorting *sorting, const char *folder, int folder_fd,
			  char **ret_path)
{
	const struct spool_item *from = sorting->recording;
	g_autofree char *path = free_path(sorting, folder, folder_fd);
	const struct spool_item to = { from->spool, path, strrchr(path, '/') + 1, folder_fd };
	AUTO_FD staging_fd = staging_take(from, sorting->row->stamp);

	sorter_name_entries(sorting->entries, path);

	const int r = staging_fd < 0 ? staging_fd : publish(sorting, staging_fd, &to);

	staging_put_back(from->folder_fd);
	if (r == 0)
		*ret_path = g_steal_pointer(&path);
	return r;
}

static int update_in_place(const struct sorting *sorting, char **ret_path)
{
	const struct spool_item *recording = sorting->recording;

	sorter_name_entries(sorting->entries, recording->path);
	if (sorting->lent)
		add_lent_archive(sorting, recording);

	const int r = copy_maps(sorting->maps, recording)
			      ?: write_findings(sorting, recording->folder_fd, recording);

	if (r == 0)
		*ret_path = g_strdup(recording->path);
	return r;
}

int sorter_move(const struct sorting *sorting, char **ret_path, char **ret_error)
{
	const struct spool_item *from = sorting->recording;
	const char *status = status_of_summary(summary_of(sorting->entries));
	g_autofree char *origin = sorter_origin(from->spool, from->path);
	g_autofree char *origin_folder = g_path_get_dirname(origin);
	const char *subfolders = path_within(origin_folder, from->spool->path);
	g_autofree char *folder = g_build_filename(from->spool->path, status, subfolders, NULL);
	AUTO_FD folder_fd = status_folder_open(from, status, subfolders);
	int r = folder_fd;

	if (r >= 0)
		r = g_strcmp0(status, sorter_status_of(from->spool, from->path)) == 0
			    ? update_in_place(sorting, ret_path)
			    : move_to_folder(sorting, folder, folder_fd, ret_path);
	if (r < 0)
		sorter_name_entries(sorting->entries, from->path);
	if (r < 0 && r != -ESTALE)
		return FAIL(ret_error, r, "cannot sort it into %s: %s", folder, g_strerror(-r));
	return r;
}
