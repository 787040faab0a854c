/* Matching the globs that users write. */
#ifndef PERFVET_BASE_GLOB_H
#define PERFVET_BASE_GLOB_H

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

/*
 * A glob also matches its own text, since CPU models and images such as [kernel.kallsyms] are
 * pasted as they are, brackets and all. Nothing matches NULL.
 */
static inline bool glob_matches(const char *glob, const char *text)
{
	return text && (strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0);
}

/* The same, but a relative glob matches the path's last components. */
static inline bool glob_matches_path(const char *glob, const char *path)
{
	while (path && !glob_matches(glob, path)) {
		path = strchr(path, '/');
		if (path)
			path++;
	}
	return path != NULL;
}

#endif
