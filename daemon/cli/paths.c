#include "cli/paths.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/each.h"
#include "base/format.h"

static void input_path_clear(void *data)
{
	struct input_path *input_path = data;

	g_free(input_path->path);
	g_free(input_path->error);
}

static bool is_folder(const struct input_path *input_path)
{
	const int flags = input_path->trust == INPUT_LISTED ? AT_SYMLINK_NOFOLLOW : 0;
	struct stat status;

	return !g_str_equal(input_path->path, "-") &&
	       fstatat(AT_FDCWD, input_path->path, &status, flags) == 0 &&
	       S_ISDIR(status.st_mode) && !input_is_directory_recording(AT_FDCWD, input_path->path);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && !g_str_has_suffix(entry->d_name, INPUT_FINDINGS_SUFFIX);
}

/* Takes over the path. */
static void expand(struct input_path found, GArray *input_paths)
{
	struct dirent **entries = NULL;
	const bool folder = is_folder(&found);
	const int count = folder ? scandir(found.path, &entries, is_visible, versionsort) : -1;

	if (count < 0) {
		if (folder)
			found.error =
				g_strdup_printf("cannot list the folder: %s", g_strerror(errno));
		g_array_append_val(input_paths, found);
		return;
	}
	for (int i = 0; i < count; i++) {
		char *path = g_build_filename(found.path, entries[i]->d_name, NULL);

		expand((struct input_path){ path, INPUT_LISTED, found.operand, NULL }, input_paths);
		free(entries[i]);
	}
	free(entries);
	g_free(found.path);
}

/* Also for named ones, since `perfvet check *` names them. */
static void drop_archives(GArray *input_paths)
{
	g_autoptr(GHashTable) archives =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	FOR_EACH_IN_ARRAY (const struct input_path, input_path, input_paths) {
		char *archive = input_find_archive(AT_FDCWD, input_path->path);

		if (archive)
			g_hash_table_add(archives, archive);
	}
	for (unsigned i = input_paths->len; i-- > 0;)
		if (g_hash_table_contains(archives,
					  g_array_index(input_paths, struct input_path, i).path))
			g_array_remove_index(input_paths, i);
}

GArray *paths_expand(char *const *operands, size_t count)
{
	GArray *input_paths = g_array_new(false, false, sizeof(struct input_path));

	g_array_set_clear_func(input_paths, input_path_clear);
	for (size_t i = 0; i < count; i++)
		expand((struct input_path){ g_strdup(operands[i]), INPUT_NAMED, i, NULL },
		       input_paths);
	drop_archives(input_paths);
	return input_paths;
}

int input_path_open(const struct input_path *input_path, struct input **ret, char **ret_error)
{
	if (input_path->error)
		return FAIL(ret_error, -EIO, "%s", input_path->error);
	if (g_str_equal(input_path->path, "-"))
		return input_from_fd(STDIN_FILENO, ret, ret_error);
	return input_open(AT_FDCWD, input_path->path, input_path->trust, ret, ret_error);
}
