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

/* What an archive has for one build-id. It owns the files. */
struct archived_build {
	struct elf_file *with_code;
	struct elf_file *debug_file;
	struct extent kallsyms; /* perf's copy of /proc/kallsyms; empty if there is none */
};

enum archive_member {
	ARCHIVED_CODE,
	ARCHIVED_DEBUG_FILE,
	ARCHIVED_KALLSYMS,
};

/* From the first archive that has the wanted member; all zero if none has. */
struct archived_build image_archive_find(struct image_archive *archive, const struct build_id *id,
					 enum archive_member wanted);

/*
 * The build-ids for which the first has code or a kallsyms, in hexadecimal and padded with zeros to
 * BUILD_ID_MAX_BYTES. Unref the array; the strings are borrowed.
 */
GPtrArray *image_archive_list(struct image_archive *archive);

/* Why the first supplies nothing; NULL if it is sound, or has not been asked for anything. */
const char *image_archive_damage(const struct image_archive *archive);

#endif
