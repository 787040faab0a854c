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
#include "spool/perf_maps.h"
#include "verdict/status.h"

/* Leaves room within NAME_MAX for what is added to a name. */
#define NAME_LIMIT 200
#define ENDING_LIMIT 32
#define LONGEST_CHARACTER_BYTES 4

/* What is sorted along with a recording: its archive, or its folder of perf maps. */
struct companion {
	char *name; /* beside the recording */
	const char *suffix; /* what follows the recording's name once it is sorted */
};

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

static json_object *summary_of(json_object *entries)
{
	return json_object_array_get_idx(entries, json_object_array_length(entries) - 1);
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

/* A cut name ends between two characters, if it is UTF-8. */
static char *tagged_name(const char *name, uint64_t tag)
{
	const char *mark = g_strrstr(name, ".data");
	const char *ending = mark && strlen(mark) <= ENDING_LIMIT ? mark : "";
	size_t stem_length = MIN(strlen(name) - strlen(ending), NAME_LIMIT - ENDING_LIMIT);

	for (int i = 1; i < LONGEST_CHARACTER_BYTES && stem_length > 0 &&
			((unsigned char)name[stem_length] & 0xc0) == 0x80;
	     i++)
		stem_length--;
	return g_strdup_printf("%.*s.%08x%s", (int)stem_length, name, (uint32_t)tag, ending);
}

static bool is_taken(int dir_fd, const char *name, const GArray *companions)
{
	bool taken = exists(dir_fd, name, "");

	for (size_t i = 0; !taken && i < companions->len; i++)
		taken = exists(dir_fd, name, g_array_index(companions, struct companion, i).suffix);
	return taken;
}

/*
 * Hosts send "perf.data" again and again, so a later one gets a tag, placed so that *.data still
 * matches. The tag comes from the file's stamp, so a sort that was interrupted finds its name
 * again.
 */
static char *free_name(int dir_fd, const char *wanted, uint64_t stamp, const GArray *companions)
{
	char *name = tagged_name(wanted, stamp);
	const bool interrupted =
		exists(dir_fd, name, INPUT_FINDINGS_SUFFIX) && !exists(dir_fd, name, "");

	if (!interrupted && strlen(wanted) <= NAME_LIMIT && !is_taken(dir_fd, wanted, companions)) {
		g_free(name);
		return g_strdup(wanted);
	}
	while (is_taken(dir_fd, name, companions)) {
		g_free(name);
		name = tagged_name(wanted, ++stamp);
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

static void clear_companion(void *companion)
{
	g_free(((struct companion *)companion)->name);
}

static GArray *find_companions(const struct spool_item *recording)
{
	GArray *companions = g_array_new(false, false, sizeof(struct companion));
	struct companion found = { input_find_archive(recording->folder_fd, recording->name),
				   NULL };

	g_array_set_clear_func(companions, clear_companion);
	if (found.name) {
		found.suffix = input_archive_suffix(found.name);
		g_array_append_val(companions, found);
	}
	if (exists(recording->folder_fd, recording->name, INPUT_MAPS_SUFFIX)) {
		found = (struct companion){ g_strconcat(recording->name, INPUT_MAPS_SUFFIX, NULL),
					    INPUT_MAPS_SUFFIX };
		g_array_append_val(companions, found);
	}
	return companions;
}

bool sorter_has_companions(const struct spool_item *recording, json_object *entries)
{
	g_autoptr(GArray) companions = find_companions(recording);

	return companions->len > 0 ||
	       json_object_object_get_ex(summary_of(entries), "perf_maps", NULL);
}

/* Moves the companions from `first` on and then the recording. A failure leaves all as it was. */
static int move_together(const struct spool_item *from, const struct spool_item *to,
			 const GArray *companions, size_t first)
{
	if (first == companions->len)
		return move(from->folder_fd, from->name, to->folder_fd, to->name);

	const struct companion *companion = &g_array_index(companions, struct companion, first);
	g_autofree char *new_name = g_strconcat(to->name, companion->suffix, NULL);
	int r = move(from->folder_fd, companion->name, to->folder_fd, new_name);

	if (r < 0)
		return r;

	r = move_together(from, to, companions, first + 1);
	if (r < 0)
		(void)move(to->folder_fd, new_name, from->folder_fd, companion->name);
	return r;
}

static int move_to_folder(const struct spool_item *from, uint64_t stamp, const char *folder,
			  json_object *entries, char **ret_path)
{
	AUTO_FD folder_fd = spool_open_folder(from->spool, folder, true);
	int r = folder_fd < 0 ? folder_fd : perf_maps_collect(from, summary_of(entries));

	if (r < 0)
		return r;

	g_autoptr(GArray) companions = find_companions(from);
	g_autofree char *name = free_name(folder_fd, from->name, stamp, companions);
	g_autofree char *path = g_strconcat(folder, "/", name, NULL);
	const struct spool_item to = { from->spool, path, name, folder_fd };

	r = write_findings(&to, entries) ?: move_together(from, &to, companions, 0);
	remove_findings(r < 0 ? &to : from);
	if (r == 0)
		*ret_path = g_steal_pointer(&path);
	return r;
}

int sorter_move(const struct spool_item *from, uint64_t stamp, json_object *entries,
		char **ret_path, char **ret_error)
{
	const struct spool_settings *spool = from->spool;
	const char *status_folder = status_of_summary(summary_of(entries));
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
		r = move_to_folder(from, stamp, folder, entries, ret_path);
	}
	if (r < 0) {
		sorter_name_entries(entries, from->path);
		*ret_error = g_strdup_printf("cannot sort it into %s: %s", folder, g_strerror(-r));
	}
	return r;
}

int sorter_move_archive(const struct spool_item *archive, const struct spool_item *recording)
{
	const int folder_fd = recording->folder_fd;
	g_autofree char *present = input_find_archive(folder_fd, recording->name);
	g_autofree char *name =
		g_strconcat(recording->name, input_archive_suffix(archive->name), NULL);

	if (present) {
		g_autofree char *tagged = tagged_name(recording->name, g_random_int());
		g_autofree char *aside = g_strconcat(tagged, input_archive_suffix(present), NULL);
		const int r = move(folder_fd, present, folder_fd, aside);

		if (r < 0)
			return r;
	}
	return move(archive->folder_fd, archive->name, folder_fd, name);
}
