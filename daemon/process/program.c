#include "process/program.h"

#include <string.h>

/* exec maps the program first, and perf lists it first for a process that was already running. */
#define MOST_EARLIER_MAPPINGS 16
#define MOST_ANCESTORS 64

bool image_is_shared_library(const struct pv_image *image)
{
	const char *name = strrchr(image->path, '/') ?: image->path;

	/* A version, a temporary name's suffix or " (deleted)" may follow. */
	for (const char *at = name; (at = strstr(at, ".so")); at++)
		if (!g_ascii_isalpha(at[strlen(".so")]))
			return true;
	return false;
}

const struct pv_mapping *program_mapping_of(const struct space *space)
{
	for (int i = 0; space && i < MOST_ANCESTORS; i++, space = space->parent) {
		const size_t count = space->mappings ? space->mappings->len : 0;

		for (size_t at = 0; at < MIN(count, MOST_EARLIER_MAPPINGS); at++) {
			const struct pv_mapping *mapping = g_ptr_array_index(space->mappings, at);

			if (mapping->image && mapping->image->kind == PV_IMAGE_FILE &&
			    !image_is_shared_library(mapping->image))
				return mapping;
		}
	}
	return NULL;
}
