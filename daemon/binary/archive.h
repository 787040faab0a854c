/* The tarballs from `perf archive` that a recording may use, indexed by build-id. */
#ifndef PERFVET_BINARY_ARCHIVE_H
#define PERFVET_BINARY_ARCHIVE_H

#include "binary/elf_file.h"
#include "perfdata/files.h"

struct image_archive;

/* Each is unpacked only when those before it have no answer. The recording's own is first. */
struct image_archive *image_archive_new(const struct recording_files *files,
					struct scratch *scratch);
void image_archive_free(struct image_archive *archive);

/* The file with this build-id and with code, which the archive owns; or NULL. */
struct elf_file *image_archive_find_elf(struct image_archive *archive, const struct build_id *id);

/* The debug file with this build-id, or NULL. */
struct elf_file *image_archive_find_debug_file(struct image_archive *archive,
					       const struct build_id *id);

/* The copy of /proc/kallsyms that perf kept for the kernel with this build-id. */
bool image_archive_find_kallsyms(struct image_archive *archive, const struct build_id *id,
				 struct extent *ret);

/*
 * The build-ids for which the first has code or a kallsyms, in hexadecimal and padded with zeros to
 * BUILD_ID_MAX_BYTES. Unref the array; the strings are borrowed.
 */
GPtrArray *image_archive_list(struct image_archive *archive);

/* Why the first supplies nothing; NULL if it is sound, or has not been asked for anything. */
const char *image_archive_damage(const struct image_archive *archive);

#endif
