#include "input/elf_list.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "input/path_lookup.h"
#include "input/reopen.h"

static bool has_entry(int folder_fd, const char *path)
{
	struct stat status;

	return fstatat(folder_fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* A staged install has usr/ but no C library. /usr and a bundled program have bin/ but no usr/. */
static bool looks_like_image_root(int folder_fd)
{
	static const char *const linkers[] = {
		"lib64/ld-linux-x86-64.so.2",
		"lib/ld-linux-aarch64.so.1",
		"lib/ld-musl-x86_64.so.1",
		"lib/ld-musl-aarch64.so.1",
	};

	if (has_entry(folder_fd, "etc/os-release") || has_entry(folder_fd, "usr/lib/os-release"))
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(linkers); i++)
		if (has_entry(folder_fd, linkers[i]))
			return has_entry(folder_fd, "usr") || !has_entry(folder_fd, "bin");
	return false;
}

/* NULL if it cannot be told. */
static char *real_path_of(int fd)
{
	g_autofree char *link = fd_link(fd);

	return g_file_read_link(link, NULL);
}

static int open_listed(const struct listed_elf *file, int flags)
{
	AUTO_FD image_root_fd = open(file->image_root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return image_root_fd < 0 ? -errno
				 : path_lookup_open_within(image_root_fd, file->path, flags);
}

int listed_elf_open(const struct listed_elf *file)
{
	return open_listed(file, 0);
}

static void destroy_listed_elf(void *pointer)
{
	struct listed_elf *file = pointer;

	g_free(file->shown);
	g_free(file->image_root);
	g_free(file->path);
	g_free(file);
}

/* A file keeps the first name that it came by, unless that was only a link in a folder. */
static void append(struct elf_list *list, struct listed_elf file, int fd)
{
	g_autofree char *real = fd < 0 ? NULL : real_path_of(fd);
	const char *within = real ? path_within(real, file.image_root) : NULL;
	g_autofree char *path = g_build_filename("/", within ?: file.path, NULL);
	g_autofree char *key = g_build_filename(file.image_root, path, NULL);
	struct listed_elf *listed = g_hash_table_lookup(list->seen, key);

	if (!listed) {
		listed = g_new(struct listed_elf, 1);
		*listed =
			(struct listed_elf){ g_strdup(file.shown ?: key), g_strdup(file.image_root),
					     g_strdup(path), file.source, .error = file.error };
		g_ptr_array_add(list->files, listed);
		g_hash_table_insert(list->seen, g_steal_pointer(&key), listed);
	} else if (file.source == ELF_NAMED ||
		   (file.source == ELF_IN_FOLDER && listed->source == ELF_IN_FOLDER &&
		    g_str_equal(path, file.path))) {
		g_free(listed->shown);
		listed->shown = g_strdup(file.shown);
		listed->source = file.source;
	}
	if (file.source != ELF_NEEDED)
		g_ptr_array_add(list->by_operand->pdata[list->by_operand->len - 1], listed);
}

/* Returns whether it is a folder instead. */
static bool add_file(struct elf_list *list, struct listed_elf file)
{
	AUTO_FD fd = listed_elf_open(&file);
	const int elf = fd < 0 ? fd : file_has_elf_magic(fd);

	if (fd == -EISDIR)
		return true;
	if (elf < 0) {
		/* Links that lead nowhere, devices and the like are no code that could run. */
		if (file.source == ELF_IN_FOLDER &&
		    (fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP || fd == -EBADFD))
			return false;
		file.error = open_regular_error(elf);
	} else if (!elf) {
		if (file.source == ELF_IN_FOLDER)
			return false;
		file.error = "not an ELF file; `perfvet check` judges recordings";
	}
	append(list, file, fd);
	return false;
}

static void add_folder(struct elf_list *list, struct listed_elf folder, bool finds_image_roots)
{
	AUTO_FD fd = open_listed(&folder, O_DIRECTORY);
	g_autofree char *real = fd < 0 ? NULL : real_path_of(fd);
	struct dirent **entries;
	const int count = fd < 0 ? -1 : scandirat(fd, ".", &entries, NULL, versionsort);

	if (count < 0 && fd != -EBADFD) {
		folder.error = g_strerror(fd < 0 ? -fd : errno);
		append(list, folder, -1);
	}
	if (count < 0)
		return;
	if (finds_image_roots && real && looks_like_image_root(fd)) {
		folder.image_root = real;
		folder.path = (char *)"/";
	}

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		g_autofree char *shown = g_build_filename(folder.shown, name, NULL);
		g_autofree char *path = g_build_filename(folder.path, name, NULL);
		const struct listed_elf entry = { shown, folder.image_root, path,
						  .source = ELF_IN_FOLDER };
		struct stat status;

		if (!g_str_equal(name, ".") && !g_str_equal(name, "..") && add_file(list, entry) &&
		    fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode))
			add_folder(list, entry, finds_image_roots);
		free(entries[i]);
	}
	free(entries);
}

/*
 * Goes down the path as it is written, since a link inside an image must not be followed from
 * outside. Sets `ret_within` to the rest of it.
 */
static char *image_root_of(const char *absolute, const char *given, const char **ret_within)
{
	char *image_root = g_strdup("/");

	*ret_within = absolute;
	for (const char *end = absolute; *end;) {
		end = strchrnul(end + 1, '/');

		g_autofree char *folder = g_strndup(absolute, (size_t)(end - absolute));
		AUTO_FD fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
		g_autofree char *real = fd < 0 ? NULL : real_path_of(fd);

		/* With "..", the path may leave an image root again. */
		if (real && !strstr(end, "/..") && !g_str_equal(real, "/") &&
		    (given ? g_str_equal(real, given) : looks_like_image_root(fd))) {
			g_free(image_root);
			image_root = g_steal_pointer(&real);
			*ret_within = end;
		}
	}
	return image_root;
}

struct elf_list *elf_list_new(char *const *operands, size_t count, const char *given)
{
	struct elf_list *list = g_new(struct elf_list, 1);
	g_autofree char *here = g_get_current_dir();

	list->files = g_ptr_array_new_with_free_func(destroy_listed_elf);
	list->by_operand = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	list->seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (size_t i = 0; i < count; i++) {
		g_autofree char *absolute =
			g_build_filename(operands[i][0] == '/' ? "/" : here, operands[i], NULL);
		const char *within;
		g_autofree char *image_root = image_root_of(absolute, given, &within);
		g_autofree char *path = g_build_filename("/", within, NULL);
		struct listed_elf file = { operands[i], image_root, path, .source = ELF_NAMED };

		g_ptr_array_add(list->by_operand, g_ptr_array_new());
		if (!*operands[i] || (given && !g_str_equal(image_root, given))) {
			file.error = *operands[i] ? "it is not under --root" : g_strerror(ENOENT);
			append(list, file, -1);
		} else if (add_file(list, file)) {
			add_folder(list, file, !given);
		}
	}
	return list;
}

void elf_list_free(struct elf_list *list)
{
	if (!list)
		return;
	g_hash_table_unref(list->seen);
	g_ptr_array_unref(list->by_operand);
	g_ptr_array_unref(list->files);
	g_free(list);
}

void elf_list_add_needed(struct elf_list *list, const struct listed_elf *user, const char *path)
{
	add_file(list,
		 (struct listed_elf){ NULL, user->image_root, (char *)path, .source = ELF_NEEDED });
}
