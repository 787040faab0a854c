#include "cli/paths.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>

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

/* Pushes the entries last first, so that they come off the stack in order. */
static int push_entries(const struct input_path *folder, GArray *stack)
{
	struct dirent **entries;
	const int count = scandir(folder->path, &entries, is_visible, versionsort);

	if (count < 0)
		return -errno;

	for (int i = count; i-- > 0;) {
		const struct input_path entry = {
			.path = g_build_filename(folder->path, entries[i]->d_name, NULL),
			.trust = INPUT_LISTED,
			.operand = folder->operand,
		};

		g_array_append_vals(stack, &entry, 1);
		free(entries[i]);
	}
	free(entries);
	return 0;
}

static void expand(const char *operand, size_t index, GArray *input_paths)
{
	g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct input_path));

	g_array_append_vals(stack,
			    &(struct input_path){ g_strdup(operand), INPUT_NAMED, index, NULL }, 1);
	while (stack->len > 0) {
		struct input_path next = g_array_index(stack, struct input_path, stack->len - 1);

		g_array_set_size(stack, stack->len - 1);
		if (is_folder(&next)) {
			const int r = push_entries(&next, stack);

			if (r == 0) {
				input_path_clear(&next);
				continue;
			}
			next.error = g_strdup_printf("cannot list the folder: %s", g_strerror(-r));
		}
		g_array_append_vals(input_paths, &next, 1);
	}
}

/* Also for named ones, since `perfvet check *` names them. */
static void drop_archives(GArray *input_paths)
{
	g_autoptr(GHashTable) archives =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (size_t i = 0; i < input_paths->len; i++) {
		char *archive = input_find_archive(
			AT_FDCWD, g_array_index(input_paths, struct input_path, i).path);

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
		expand(operands[i], i, input_paths);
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
