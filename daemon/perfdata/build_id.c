#include "perfdata/build_id.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

static bool zero_from(const uint8_t bytes[BUILD_ID_MAX_BYTES], size_t first)
{
	static const uint8_t zeros[BUILD_ID_MAX_BYTES];

	return memcmp(bytes + first, zeros, BUILD_ID_MAX_BYTES - first) == 0;
}

struct build_id build_id_from_bytes(const uint8_t *bytes, size_t size)
{
	struct build_id id = { .size = (uint8_t)MIN(size, BUILD_ID_MAX_BYTES) };

	memcpy(id.bytes, bytes, id.size);
	if (zero_from(id.bytes, 0))
		id.size = 0;
	return id;
}

struct build_id build_id_from_padded(const uint8_t bytes[BUILD_ID_MAX_BYTES])
{
	/* The lengths that linkers write: lld's fast hash, MD5 or UUID, and SHA-1. */
	const size_t size = zero_from(bytes, 8)	   ? 8
			    : zero_from(bytes, 16) ? 16
						   : BUILD_ID_MAX_BYTES;

	return build_id_from_bytes(bytes, size);
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && memcmp(a->bytes, b->bytes, BUILD_ID_MAX_BYTES) == 0;
}

struct build_id_text build_id_format(const struct build_id *id)
{
	struct build_id_text text = { "" };

	for (size_t i = 0; i < id->size; i++)
		(void)snprintf(&text.hex[2 * i], 3, "%02x", id->bytes[i]);
	return text;
}

char *build_id_link(const char *cache, const struct build_id *id, const char *ending)
{
	const struct build_id_text text = build_id_format(id);

	return g_strdup_printf("%s/.build-id/%.2s/%s%s", cache, text.hex, text.hex + 2, ending);
}

char *build_id_folder(const char *cache, const struct build_id *id, const char *ending)
{
	return g_strconcat(cache, "/", build_id_format(id).hex, ending, NULL);
}
