/* Looking at files, and writing them. A function that returns a number fails with -errno. */
#ifndef PERFVET_BASE_FILE_H
#define PERFVET_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/*
 * Looks with the rights that open() has, and sets errno. access() and G_FILE_TEST_EXISTS do not:
 * they leave out the daemon's capabilities.
 */
bool file_exists(const char *path);

bool same_inode(const struct stat *a, const struct stat *b);

/* 1 if it starts like an ELF file, and 0 if not. */
int file_has_elf_magic(int fd);

/* A path that leads to the open file itself, if /proc is mounted. Free it. */
char *fd_link(int fd);

int write_fully_at(int fd, uint64_t offset, const void *bytes, size_t size);

/* From start to start, whatever the descriptors' offsets. Returns the bytes copied. */
int64_t file_copy(int source_fd, int fd, int64_t most_bytes);

#endif
