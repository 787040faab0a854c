/* Opens the files that make up one recording, without reading any of them. */
#ifndef PERFVET_INPUT_INPUT_H
#define PERFVET_INPUT_INPUT_H

#include <glib.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "input/reader_rights.h"
#include "perfdata/files.h"

enum input_trust {
	INPUT_FOUND, /* met in a spool: as INPUT_LISTED, and read with its owner's rights */
	INPUT_LISTED, /* met in a folder: no symlink is followed, and only files are opened */
	INPUT_NAMED, /* named by the user: symlinks are followed, and a pipe is read as a stream */
};

/* Owns its descriptors. files.scratch_fd is -1, since each worker gets a new one. */
struct input {
	struct recording_files files;
	struct stat stat; /* of files.data_fd */
	struct reader_rights rights; /* for every file that it is judged with */
};

/* What a recording's name may end with that its archive's lacks, starting with "". NULL ends it. */
extern const char *const input_compression_suffixes[];
bool input_is_compressed_name(const char *name);

/* What the daemon adds to a sorted recording's name for the file of its findings. */
#define INPUT_FINDINGS_SUFFIX ".perfvet.jsonl"

/* The end of `name` that marks a `perf archive` tarball, which is no recording itself; or NULL. */
const char *input_archive_suffix(const char *name);

/*
 * Whether it is a name such as perf.data, a.data.gz or perf.data.20240501. Something empty or
 * garbled under such a name is a lost recording, which must not pass as a stray file.
 */
bool input_is_recording_name(const char *name);

/* Whether it is a name that uploaders change when they are done, such as perf.data.part. */
bool input_is_temporary_name(const char *name);

/* What `collect` and sorting add to a recording's name for the folder of its perf-PID.map files. */
#define INPUT_MAPS_SUFFIX ".maps"

/* The path of that folder. Free it. */
char *input_maps_folder(const char *recording_path);

/* Whether it is perf-PID.map, the file in which a JIT compiler names its code. */
bool input_is_perf_map_name(const char *name);

/* The name of the archive beside the recording `name`, or NULL. Free it. It may link anywhere. */
char *input_find_archive(int dir_fd, const char *name);

/*
 * Whether the directory is one recording, as opposed to a folder of them: it has a regular file
 * `data` with data.N files or kcore_dir beside it, or with nothing beside it but hidden names.
 */
bool input_is_directory_recording(int dir_fd, const char *name);

/*
 * Opens the file or directory recording `name`, and its archive if one lies beside it. Never
 * blocks, except on a pipe that the user named. -ENOENT if it is gone; -EBADFD if it is a symlink
 * (unless named), a device or the like; -EISDIR for a directory that is no recording. The error
 * does not repeat `name`.
 */
int input_open(int dir_fd, const char *name, enum input_trust trust, struct input **ret,
	       char **ret_error);

/* Reads a duplicate of `fd`, such as standard input. */
int input_from_fd(int fd, struct input **ret, char **ret_error);

/* All of its descriptors as an array of int. Unref it. */
GArray *input_fds(const struct input *input);

void input_free(struct input *input);
DEFINE_AUTO(input)

#endif
