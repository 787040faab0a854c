/*
 * Growing bytes in a chosen byte order.
 *
 * The builder is the oracle for perfvet's reader, so it shares nothing with daemon/ but the cleanup
 * macros. It serves tests, and aborts on any failure.
 */
#ifndef PERFVET_BUILDER_BLOB_H
#define PERFVET_BUILDER_BLOB_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct blob {
	uint8_t *data;
	size_t size;
	size_t capacity;
	bool big_endian;
};

struct blob *blob_new(bool big_endian);
void blob_free(struct blob *blob);
DEFINE_AUTO(blob)

void blob_uint(struct blob *blob, uint64_t value, size_t size_bytes);
void blob_bytes(struct blob *blob, const void *bytes, size_t size);
void blob_fill(struct blob *blob, uint8_t byte, size_t count);
void blob_align(struct blob *blob, size_t multiple);

/* The text and a NUL, then zeros until those make a multiple of `multiple` bytes. */
void blob_text(struct blob *blob, const char *text, size_t multiple);

/* Pairs of hexadecimal digits, with any spaces between pairs. Returns the number of bytes. */
size_t blob_hex(struct blob *blob, const char *digits);

/* Overwrites what is already there. */
void blob_set(struct blob *blob, size_t offset, uint64_t value, size_t size_bytes);
void blob_drop_front(struct blob *blob, size_t count);

/* Writes the file `path` under `root`, making the folders that lead to it. */
void blob_save(const struct blob *blob, const char *root, const char *path);

#define blob_u8(blob, value) blob_uint(blob, value, 1)
#define blob_u16(blob, value) blob_uint(blob, value, 2)
#define blob_u32(blob, value) blob_uint(blob, value, 4)
#define blob_u64(blob, value) blob_uint(blob, value, 8)

#endif
