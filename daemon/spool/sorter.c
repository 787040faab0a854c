#include "spool/sorter.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/replace.h"
#include "input/input.h"
#include "output/jsonl.h"
#include "verdict/status.h"

/* Leaves room within NAME_MAX for what is added to a name. */
#define NAME_LIMIT 200
#define ENDING_LIMIT 32

/* NULL if the path is in none. */
static const char *status_folder_of(const struct spool_settings *spool, const char *path)
{
	const char *relative = spool_relative_path(spool, path);

	for (const struct name *status = status_names; spool->sort && status->name; status++) {
		const char *rest = path_within(relative, status->name);

		if (rest && *rest)
			return status->name;
	}
	return NULL;
}

static const char *status_folder_for(json_object *entries)
{
	json_object *summary =
		json_object_array_get_idx(entries, json_object_array_length(entries) - 1);

	return status_of_summary(summary);
}

bool sorter_is_sorted(const struct spool_settings *spool, const char *path)
{
	return status_folder_of(spool, path) != NULL;
}

char *sorter_origin(const struct spool_settings *spool, const char *path)
{
	const char *folder = status_folder_of(spool, path);

	if (!folder)
		return g_strdup(path);
	return g_strconcat(spool->path, spool_relative_path(spool, path) + strlen(folder), NULL);
}

void sorter_name_entries(json_object *entries, const char *path)
{
	g_autofree char *file = escape_utf8(path);

	for (size_t i = 0; i < json_object_array_length(entries); i++)
		json_object_object_add(json_object_array_get_idx(entries, i), "file",
				       json_object_new_string(file));
}

static bool exists(int dir_fd, const char *name, const char *suffix)
{
	g_autofree char *whole = g_strconcat(name, suffix, NULL);
	struct stat st;

	return fstatat(dir_fd, whole, &st, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Hosts send "perf.data" again and again. A later one gets a tag where *.data still matches. */
static char *free_name(int dir_fd, const char *wanted, const char *archive_suffix)
{
	const char *mark = g_strrstr(wanted, ".data");
	const char *ending = mark && strlen(mark) <= ENDING_LIMIT ? mark : "";
	const int stem_length =
		(int)MIN(strlen(wanted) - strlen(ending), NAME_LIMIT - ENDING_LIMIT);
	char *name = strlen(wanted) <= NAME_LIMIT ? g_strdup(wanted) : NULL;

	while (!name || exists(dir_fd, name, "") ||
	       (archive_suffix && exists(dir_fd, name, archive_suffix))) {
		g_free(name);
		name = g_strdup_printf("%.*s.%08x%s", stem_length, wanted, g_random_int(), ending);
	}
	return name;
}

static int move(int from_fd, const char *old_name, int to_fd, const char *new_name)
{
	if (renameat2(from_fd, old_name, to_fd, new_name, RENAME_NOREPLACE) == 0)
		return 0;
	if (errno != EINVAL)
		return -errno;

	/* NFS lacks the flag. Nobody else should be adding to a status folder, so this will do. */
	if (exists(to_fd, new_name, ""))
		return -EEXIST;
	return renameat(from_fd, old_name, to_fd, new_name) < 0 ? -errno : 0;
}

static char *archive_name_at(const struct spool_item *recording, const char *archive)
{
	return g_strconcat(recording->name, input_archive_suffix(archive), NULL);
}

static int write_findings(const struct spool_item *item, json_object *entries)
{
	g_autofree char *name = g_strconcat(item->name, INPUT_FINDINGS_SUFFIX, NULL);
	g_autofree char *text = NULL;
	size_t size = 0;
	struct stat folder;

	if (fstat(item->folder_fd, &folder) < 0)
		return -errno;

	FILE *stream = open_memstream(&text, &size);
	if (!stream)
		return -errno;
	sorter_name_entries(entries, item->path);
	const int r = jsonl_write(stream, entries);
	fclose(stream);

	/* Whoever may list the folder may read them. */
	return r < 0 ? r : file_replace(item->folder_fd, name, text, folder.st_mode & 0644);
}

static void remove_findings(const struct spool_item *item)
{
	g_autofree char *name = g_strconcat(item->name, INPUT_FINDINGS_SUFFIX, NULL);

	(void)unlinkat(item->folder_fd, name, 0);
}

/* `archive` is a name beside `from`, or NULL. */
static int move_all(const struct spool_item *from, const struct spool_item *to, const char *archive,
		    json_object *entries)
{
	g_autofree char *new_archive = archive ? archive_name_at(to, archive) : NULL;
	int r = write_findings(to, entries);

	if (r == 0 && archive)
		r = move(from->folder_fd, archive, to->folder_fd, new_archive);
	if (r == 0) {
		r = move(from->folder_fd, from->name, to->folder_fd, to->name);
		if (r < 0 && archive)
			(void)move(to->folder_fd, new_archive, from->folder_fd, archive);
	}
	remove_findings(r < 0 ? to : from);
	return r;
}

static int move_to_folder(const struct spool_item *from, const char *folder, json_object *entries,
			  char **ret_path)
{
	g_autofree char *archive = input_find_archive(from->folder_fd, from->name);
	AUTO_FD folder_fd = spool_open_folder(from->spool, folder, true);

	if (folder_fd < 0)
		return folder_fd;

	g_autofree char *name =
		free_name(folder_fd, from->name, archive ? input_archive_suffix(archive) : NULL);
	g_autofree char *path = g_strconcat(folder, "/", name, NULL);
	const struct spool_item to = { from->spool, path, name, folder_fd };
	const int r = move_all(from, &to, archive, entries);
	if (r == 0)
		*ret_path = g_steal_pointer(&path);
	return r;
}

int sorter_move(const struct spool_item *from, json_object *entries, char **ret_path,
		char **ret_error)
{
	const struct spool_settings *spool = from->spool;
	const char *status_folder = status_folder_for(entries);
	g_autofree char *origin = sorter_origin(spool, from->path);
	g_autofree char *wanted = g_build_filename(spool->path, status_folder,
						   spool_relative_path(spool, origin), NULL);
	g_autofree char *folder = g_path_get_dirname(wanted);
	int r;

	if (strcmp(wanted, from->path) == 0) {
		r = write_findings(from, entries);
		if (r == 0)
			*ret_path = g_strdup(from->path);
	} else {
		r = move_to_folder(from, folder, entries, ret_path);
	}
	if (r < 0) {
		sorter_name_entries(entries, from->path);
		*ret_error = g_strdup_printf("cannot sort it into %s: %s", folder, g_strerror(-r));
	}
	return r;
}

int sorter_move_archive(const struct spool_item *archive, const struct spool_item *recording)
{
	g_autofree char *name = archive_name_at(recording, archive->name);

	return move(archive->folder_fd, archive->name, recording->folder_fd, name);
}
