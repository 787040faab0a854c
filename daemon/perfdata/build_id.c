#include "perfdata/build_id.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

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

struct build_id build_id_parse(const char *hex)
{
	const size_t digits = strspn(hex, "0123456789abcdef");
	struct build_id id = { 0 };

	if (hex[digits] || digits % 2 || digits / 2 > BUILD_ID_MAX_BYTES)
		return id;
	for (; *hex; hex += 2)
		id.bytes[id.size++] =
			(uint8_t)(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1]));
	return id;
}

struct build_id build_id_of_content(const void *bytes, size_t size)
{
	XXH128_canonical_t hash;

	XXH128_canonicalFromHash(&hash, XXH3_128bits(bytes, size));
	return build_id_from_bytes(hash.digest, sizeof(hash.digest));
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
