#include "input/input.h"

#include <fcntl.h>
#include <glib.h>
#include <string.h>

#include "base/format.h"
#include "base/log.h"
#include "input/reopen.h"

#define MOST_PARTS 4096

static const char *const input_archive_suffixes[] = {
	".tar.bz2", ".tar.gz", ".tar.xz", ".tar.zst", ".tar", NULL,
};

const char *const input_compression_suffixes[] = { "", ".gz", ".xz", ".zst", ".bz2", NULL };

static const char *suffix_among(const char *name, const char *const *suffixes)
{
	while (*suffixes && !g_str_has_suffix(name, *suffixes))
		suffixes++;
	return *suffixes;
}

const char *input_archive_suffix(const char *name)
{
	return suffix_among(name, input_archive_suffixes);
}

bool input_is_compressed_name(const char *name)
{
	return suffix_among(name, input_compression_suffixes + 1);
}

bool input_is_recording_name(const char *name)
{
	static GRegex *pattern;

	if (!pattern)
		pattern = g_regex_new("\\.data([-_][^./]*|\\.[0-9]+|\\.old)*(\\.(gz|xz|zst|bz2))?$",
				      G_REGEX_RAW, 0, NULL);
	return g_regex_match(pattern, name, 0, NULL);
}

bool input_is_temporary_name(const char *name)
{
	static const char *const suffixes[] = { ".tmp", ".part", ".partial", ".filepart", NULL };

	return suffix_among(name, suffixes);
}

char *input_maps_folder(const char *recording_path)
{
	size_t length = strlen(recording_path);

	while (length > 1 && recording_path[length - 1] == '/')
		length--;
	return g_strdup_printf("%.*s" INPUT_MAPS_SUFFIX, (int)length, recording_path);
}

bool input_is_perf_map_name(const char *name)
{
	const char *pid = g_str_has_prefix(name, "perf-") ? name + strlen("perf-") : "";
	const size_t digits = strspn(pid, "0123456789");

	return digits > 0 && g_str_equal(pid + digits, ".map");
}

static bool is_part_name(const char *name)
{
	if (!g_str_has_prefix(name, "data."))
		return false;

	const char *number = name + strlen("data.");

	return *number && !number[strspn(number, "0123456789")];
}

/* Looking where a link leads would tell its maker whether a file in a closed folder exists. */
static bool is_file_or_link(int dir_fd, const char *name)
{
	struct stat status;

	return fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode));
}

bool input_is_directory_recording(int dir_fd, const char *name)
{
	g_autofree char *data = g_build_filename(name, "data", NULL);
	g_autofree char *itself = g_build_filename(name, ".", NULL); /* also if `name` is a link */
	bool only_data = true;

	if (!is_file_or_link(dir_fd, data))
		return false;

	g_autoptr(DIR) dir = list_subfolder(dir_fd, itself);

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		if (is_part_name(entry->d_name) || g_str_has_prefix(entry->d_name, "kcore_dir"))
			return true;
		only_data &= entry->d_name[0] == '.' || g_str_equal(entry->d_name, "data");
	}
	return only_data;
}

static struct input *input_new(void)
{
	struct input *input = g_new0(struct input, 1);

	input->files = RECORDING_FILES_NONE;
	return input;
}

void input_free(struct input *input)
{
	if (!input)
		return;

	struct recording_part *parts = (struct recording_part *)input->files.parts;

	for (size_t i = 0; i < input->files.part_count; i++) {
		fd_close(&parts[i].fd);
		g_free((char *)parts[i].name);
	}
	g_free(parts);
	fd_close(&input->files.data_fd);
	fd_close(&input->files.kcore_fd);
	fd_close(&input->files.kallsyms_fd);
	fd_close(&input->files.archive_fd);
	g_free(input);
}

/* `member` is NULL for the recording itself. */
static int fail(int negative_errno, const char *member, char **ret_error)
{
	return FAIL(ret_error, negative_errno, "cannot open%s%s: %s", member ? " " : "",
		    member ?: "", open_regular_error(negative_errno));
}

static int fail_member(const struct input *input, int negative_errno, const char *member,
		       char **ret_error)
{
	if (negative_errno != -EACCES || reader_rights_are_unlimited(&input->rights))
		return fail(negative_errno, member, ret_error);

	return FAIL(ret_error, -EACCES, "cannot open %s as the recording's owner, user %u: %s",
		    member, input->rights.uid, g_strerror(EACCES));
}

/* Takes over `fd`, the main file, or reports why there is none. */
static int adopt_data(struct input *input, int fd, enum input_trust trust, const char *member,
		      char **ret_error)
{
	input->files.data_fd = fd;
	if (fd < 0 || fstat(fd, &input->stat) < 0)
		return fail(fd < 0 ? fd : -errno, member, ret_error);

	/* Whoever runs a command sees its output, so there their own rights are the limit. */
	input->rights = trust == INPUT_FOUND ? reader_rights_of_owner(&input->stat)
					     : READER_RIGHTS_UNLIMITED;
	return 0;
}

static int link_flags(enum input_trust trust)
{
	return trust == INPUT_NAMED ? 0 : O_NOFOLLOW;
}

/* One that is there but unreadable is an error, lest images go missing without a word. */
static int open_optional(const struct input *input, int dir_fd, const char *name, int flags,
			 int *ret_fd, char **ret_error)
{
	const int fd = reader_rights_open(&input->rights, dir_fd, name, flags);

	if (fd >= 0)
		*ret_fd = fd;
	else if (fd != -ENOENT && fd != -ENAMETOOLONG && fd != -EBADFD && fd != -EISDIR)
		return fail_member(input, fd, name, ret_error);
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* Whoever wrote a part chooses the files that it names, and must not borrow another's rights. */
static int verify_owner(const struct input *input, const struct recording_part *part,
			char **ret_error)
{
	struct stat status;

	if (fstat(part->fd, &status) < 0)
		return fail(-errno, part->name, ret_error);
	if (status.st_uid == input->stat.st_uid || status.st_uid == 0)
		return 0;

	return FAIL(ret_error, -EPERM,
		    "%s belongs to user %u, but data to user %u; give them one owner", part->name,
		    status.st_uid, input->stat.st_uid);
}

static int open_parts(struct input *input, int dir_fd, int flags, char **ret_error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(DIR) dir = list_subfolder(dir_fd, ".");

	if (!dir)
		return fail(-errno, NULL, ret_error);

	for (const struct dirent *entry; names->len <= MOST_PARTS && (entry = readdir(dir));)
		if (is_part_name(entry->d_name))
			g_ptr_array_add(names, g_strdup(entry->d_name));
	if (names->len > MOST_PARTS)
		return FAIL(ret_error, -E2BIG, "past the limit on data.N files (%d)", MOST_PARTS);
	g_ptr_array_sort(names, compare_names);

	struct recording_part *parts = g_new0(struct recording_part, names->len);

	input->files.parts = parts;
	for (size_t i = 0; i < names->len; i++) {
		const int fd = reader_rights_open(&input->rights, dir_fd, names->pdata[i], flags);

		if (fd < 0)
			return fail_member(input, fd, names->pdata[i], ret_error);
		parts[input->files.part_count++] =
			(struct recording_part){ fd, g_strdup(names->pdata[i]) };
	}
	return 0;
}

static int open_directory(struct input *input, int dir_fd, enum input_trust trust, char **ret_error)
{
	const int flags = link_flags(trust);

	if (!input_is_directory_recording(dir_fd, "."))
		return fail(-EISDIR, NULL, ret_error);

	input->files.directory = true;

	int r = adopt_data(input, open_regular(dir_fd, "data", flags), trust, "data", ret_error);

	if (r < 0)
		return r;
	if (!reader_rights_allow(&input->rights, dir_fd))
		return fail_member(input, -EACCES, "the directory", ret_error);

	AUTO_FD kcore_dir =
		reader_rights_open(&input->rights, dir_fd, "kcore_dir", O_DIRECTORY | flags);

	if (kcore_dir == -EACCES)
		return fail_member(input, kcore_dir, "kcore_dir", ret_error);
	r = open_parts(input, dir_fd, flags, ret_error);
	for (size_t i = 0; r == 0 && trust == INPUT_FOUND && i < input->files.part_count; i++)
		r = verify_owner(input, &input->files.parts[i], ret_error);
	if (r == 0 && kcore_dir >= 0)
		r = open_optional(input, kcore_dir, "kcore", flags, &input->files.kcore_fd,
				  ret_error);
	if (r == 0 && kcore_dir >= 0)
		r = open_optional(input, kcore_dir, "kallsyms", flags, &input->files.kallsyms_fd,
				  ret_error);
	return r;
}

char *input_find_archive(int dir_fd, const char *name)
{
	const char *const *compressions = input_compression_suffixes;
	size_t length = strlen(name);

	while (length > 1 && name[length - 1] == '/')
		length--;
	/* A recording is often compressed after `perf archive` has named the tarball. */
	for (size_t i = 0; compressions[i]; i++) {
		if (!g_str_has_suffix(name, compressions[i]))
			continue;
		for (size_t j = 0; input_archive_suffixes[j]; j++) {
			g_autofree char *archive =
				g_strdup_printf("%.*s%s", (int)(length - strlen(compressions[i])),
						name, input_archive_suffixes[j]);

			if (is_file_or_link(dir_fd, archive))
				return g_steal_pointer(&archive);
		}
	}
	return NULL;
}

static int open_archive(struct input *input, int dir_fd, const char *name, int flags,
			char **ret_error)
{
	g_autofree char *archive = input_find_archive(dir_fd, name);
	const int r = archive ? open_optional(input, dir_fd, archive, flags,
					      &input->files.archive_fd, ret_error)
			      : 0;

	if (r != -EACCES || reader_rights_are_unlimited(&input->rights))
		return r;

	/* Another uploader may have put it there, which must not fail this recording. */
	log_news("%s is judged without its archive: %s", name, *ret_error);
	g_clear_pointer(ret_error, g_free);
	return 0;
}

static int open_whole(int dir_fd, const char *name, enum input_trust trust, struct input **ret,
		      char **ret_error)
{
	const int flags = link_flags(trust);
	AUTO_FD found = openat(dir_fd, name, O_PATH | O_CLOEXEC | flags);
	AUTO(input) input = input_new();
	struct stat status;
	int r;

	if (found < 0 || fstat(found, &status) < 0)
		return fail(-errno, NULL, ret_error);

	if (S_ISLNK(status.st_mode))
		return FAIL(ret_error, -EBADFD,
			    "it is a symbolic link, and those in folders are not followed");
	if (S_ISDIR(status.st_mode)) {
		r = open_directory(input, found, trust, ret_error);
	} else if (S_ISFIFO(status.st_mode) && trust == INPUT_NAMED) {
		const int fd = openat(dir_fd, name, O_RDONLY | O_CLOEXEC | O_NOCTTY);

		r = adopt_data(input, fd < 0 ? -errno : fd, trust, NULL, ret_error);
	} else {
		r = adopt_data(input, reopen_regular(found, dir_fd, name), trust, NULL, ret_error);
	}
	if (r == 0)
		r = open_archive(input, dir_fd, name, flags, ret_error);
	if (r == 0)
		*ret = g_steal_pointer(&input);
	return r;
}

int input_open(int dir_fd, const char *name, enum input_trust trust, struct input **ret,
	       char **ret_error)
{
	g_autofree char *base = g_path_get_basename(name);
	g_autofree char *parent = g_path_get_dirname(name);
	const bool header = g_str_equal(base, "data");

	if (trust != INPUT_NAMED || !(header || is_part_name(base)) ||
	    g_str_has_suffix(name, "/") || !input_is_directory_recording(dir_fd, parent))
		return open_whole(dir_fd, name, trust, ret, ret_error);
	/* Alone, it would look like a recording without its samples or its kernel. */
	if (header)
		return open_whole(dir_fd, parent, trust, ret, ret_error);

	return FAIL(ret_error, -EINVAL,
		    "it is one part of a directory recording; name the directory");
}

int input_from_fd(int fd, struct input **ret, char **ret_error)
{
	AUTO(input) input = input_new();

	/* A file may have been opened for writing too, which a worker must not inherit. */
	int data_fd = reopen_regular(fd, AT_FDCWD, "");

	if (data_fd < 0)
		data_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	const int r =
		adopt_data(input, data_fd < 0 ? -errno : data_fd, INPUT_NAMED, NULL, ret_error);

	if (r == 0)
		*ret = g_steal_pointer(&input);
	return r;
}

GArray *input_fds(const struct input *input)
{
	const struct recording_files *files = &input->files;
	const int single[] = { files->data_fd, files->kcore_fd, files->kallsyms_fd,
			       files->archive_fd };
	GArray *fds = g_array_new(false, false, sizeof(int));

	g_array_append_vals(fds, single, G_N_ELEMENTS(single));
	g_array_append_vals(fds, files->other_archive_fds, (unsigned)files->other_archive_count);
	for (size_t i = 0; i < files->part_count; i++)
		g_array_append_vals(fds, &files->parts[i].fd, 1);
	return fds;
}
