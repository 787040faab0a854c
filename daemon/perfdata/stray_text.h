/* What a program printed, when its standard output was the file that perf recorded into. */
#ifndef PERFVET_PERFDATA_STRAY_TEXT_H
#define PERFVET_PERFDATA_STRAY_TEXT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* How far to look for the end of a line. */
#define STRAY_TEXT_BYTES 4096

/* Paths and names in records are text too, but they end with a NUL and not with a newline. */
static inline bool starts_with_line_of_text(const uint8_t *bytes, size_t size)
{
	const uint8_t *end = memchr(bytes + 1, '\n', size - 1);

	for (const uint8_t *at = bytes; end && at < end; at++)
		if (*at < ' ' && !g_ascii_isspace(*at) && *at != '\033')
			return false;
	return end && g_utf8_validate_len((const char *)bytes, (size_t)(end - bytes), NULL);
}

#endif
