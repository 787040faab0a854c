/*
 * The ELF files that paths stand for, each once. A file may lie in another root filesystem, such as
 * an unpacked container image, which is then its image root. Links stay within that.
 */
#ifndef PERFVET_INPUT_ELF_LIST_H
#define PERFVET_INPUT_ELF_LIST_H

#include <glib.h>
#include <stdbool.h>

#include "base/cleanup.h"

enum elf_source {
	ELF_NAMED,
	ELF_IN_FOLDER,
	ELF_NEEDED, /* by another file */
};

struct listed_elf {
	char *shown; /* as the user would write it */
	char *image_root; /* absolute, with no links; "/" for this machine's */
	char *path; /* within the image root; with no links unless there is an error */
	enum elf_source source;
	const char *error; /* why it cannot be read, or NULL */
};

struct elf_list {
	GPtrArray *files; /* struct listed_elf */
	GPtrArray *by_operand; /* for each, an array of the files that it stands for */
	GHashTable *seen; /* the same files, by image root and path */
};

/* `given` is the image root, or NULL for the nearest folder around a file that looks like one. */
struct elf_list *elf_list_new(char *const *operands, size_t count, const char *given);
void elf_list_free(struct elf_list *list);
DEFINE_AUTO(elf_list)

/* `path` is within the image root of `user`. */
void elf_list_add_needed(struct elf_list *list, const struct listed_elf *user, const char *path);

/* A descriptor that the caller owns, or a negative errno. */
int listed_elf_open(const struct listed_elf *file);

#endif
