/* The tarball that `perf archive` made for a recording, indexed by build-id. */
#ifndef PERFVET_PROCESS_ARCHIVE_H
#define PERFVET_PROCESS_ARCHIVE_H

#include "process/elf_file.h"

struct image_archive;

/* Nothing is unpacked before the first question. With no `fd` (-1), it is empty. */
struct image_archive *image_archive_new(int fd, struct scratch *scratch);
void image_archive_free(struct image_archive *archive);

/*
 * The file with this build-id, which the archive owns; or NULL. One that has code is preferred to
 * a debug file.
 */
struct elf_file *image_archive_find_elf(struct image_archive *archive, const struct build_id *id);

/* The debug file with this build-id, or NULL. */
struct elf_file *image_archive_find_debug_file(struct image_archive *archive,
					       const struct build_id *id);

/* The copy of /proc/kallsyms that perf kept for the kernel with this build-id. */
bool image_archive_find_kallsyms(struct image_archive *archive, const struct build_id *id,
				 struct extent *ret);

/* How many different build-ids its ELF files have. */
size_t image_archive_count_builds(struct image_archive *archive);

/* Why it supplies nothing; NULL if it is sound, or has not been asked for anything. */
const char *image_archive_damage(const struct image_archive *archive);

#endif
