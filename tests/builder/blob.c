#include "builder/blob.h"

#include <string.h>

struct blob *blob_new(bool big_endian)
{
	struct blob *blob = g_new0(struct blob, 1);

	blob->capacity = 256;
	blob->data = g_malloc(blob->capacity);
	blob->big_endian = big_endian;
	return blob;
}

void blob_free(struct blob *blob)
{
	if (blob)
		g_free(blob->data);
	g_free(blob);
}

static uint8_t *extend(struct blob *blob, size_t count)
{
	blob->size += count;
	if (blob->size > blob->capacity) {
		blob->capacity = 2 * blob->size;
		blob->data = g_realloc(blob->data, blob->capacity);
	}
	return blob->data + blob->size - count;
}

void blob_set(struct blob *blob, size_t offset, uint64_t value, size_t size_bytes)
{
	g_assert(size_bytes <= 8 && offset + size_bytes <= blob->size);
	for (size_t i = 0; i < size_bytes; i++, value >>= 8)
		blob->data[offset + (blob->big_endian ? size_bytes - 1 - i : i)] = (uint8_t)value;
}

void blob_uint(struct blob *blob, uint64_t value, size_t size_bytes)
{
	extend(blob, size_bytes);
	blob_set(blob, blob->size - size_bytes, value, size_bytes);
}

void blob_bytes(struct blob *blob, const void *bytes, size_t size)
{
	if (size > 0)
		memcpy(extend(blob, size), bytes, size);
}

void blob_fill(struct blob *blob, uint8_t byte, size_t count)
{
	memset(extend(blob, count), byte, count);
}

void blob_align(struct blob *blob, size_t multiple)
{
	blob_fill(blob, 0, (multiple - blob->size % multiple) % multiple);
}

void blob_text(struct blob *blob, const char *text, size_t multiple)
{
	const size_t length = strlen(text);

	blob_bytes(blob, text, length);
	blob_fill(blob, 0, multiple - length % multiple);
}

size_t blob_hex(struct blob *blob, const char *digits)
{
	const size_t start = blob->size;

	for (const char *at = digits; *at; at++) {
		if (*at == ' ')
			continue;
		g_assert(g_ascii_isxdigit(at[0]) && g_ascii_isxdigit(at[1]));
		blob_u8(blob,
			(uint8_t)(g_ascii_xdigit_value(at[0]) * 16 + g_ascii_xdigit_value(at[1])));
		at++;
	}
	return blob->size - start;
}

void blob_drop_front(struct blob *blob, size_t count)
{
	g_assert(count <= blob->size);
	blob->size -= count;
	memmove(blob->data, blob->data + count, blob->size);
}

void blob_save(const struct blob *blob, const char *root, const char *path)
{
	g_autofree char *file = g_build_filename(root, path, NULL);
	g_autofree char *folder = g_path_get_dirname(file);
	g_autoptr(GError) error = NULL;

	if (g_mkdir_with_parents(folder, 0755) < 0)
		g_error("cannot make %s: %s", folder, g_strerror(errno));
	if (!g_file_set_contents_full(file, (const char *)blob->data, (gssize)blob->size,
				      G_FILE_SET_CONTENTS_CONSISTENT |
					      G_FILE_SET_CONTENTS_ONLY_EXISTING,
				      0644, &error))
		g_error("%s", error->message);
}
