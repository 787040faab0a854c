#ifndef PERFVET_BASE_FILE_EXISTS_H
#define PERFVET_BASE_FILE_EXISTS_H

#include <stdbool.h>
#include <sys/stat.h>

/*
 * Looks with the rights that open() has, and sets errno. access() and G_FILE_TEST_EXISTS do not:
 * they leave out the daemon's capabilities.
 */
static inline bool file_exists(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0;
}

#endif
