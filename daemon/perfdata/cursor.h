/* The one way to read untrusted bytes: bounded, unaligned, in the writer's byte order. */
#ifndef PERFVET_PERFDATA_CURSOR_H
#define PERFVET_PERFDATA_CURSOR_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Reading past the end gives zeros and sets `overrun`, so a parser checks once, at its end. */
struct cursor {
	const uint8_t *at;
	size_t left;
	bool big_endian;
	bool overrun;
};

static inline uint64_t load_u64(const uint8_t *bytes, bool big_endian)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return big_endian ? be64toh(value) : le64toh(value);
}

static inline uint32_t load_u32(const uint8_t *bytes, bool big_endian)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return big_endian ? be32toh(value) : le32toh(value);
}

static inline uint16_t load_u16(const uint8_t *bytes, bool big_endian)
{
	uint16_t value;

	memcpy(&value, bytes, sizeof(value));
	return big_endian ? be16toh(value) : le16toh(value);
}

static inline void store_u64(uint8_t *bytes, uint64_t value, bool big_endian)
{
	value = big_endian ? htobe64(value) : htole64(value);
	memcpy(bytes, &value, sizeof(value));
}

static inline void store_u32(uint8_t *bytes, uint32_t value, bool big_endian)
{
	value = big_endian ? htobe32(value) : htole32(value);
	memcpy(bytes, &value, sizeof(value));
}

static inline void store_u16(uint8_t *bytes, uint16_t value, bool big_endian)
{
	value = big_endian ? htobe16(value) : htole16(value);
	memcpy(bytes, &value, sizeof(value));
}

/* Steps over `count` items of `size` bytes and returns the first, or NULL if they are not there. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t count, size_t size)
{
	const uint8_t *first = cursor->at;
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > cursor->left) {
		cursor->overrun = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->at += bytes;
	cursor->left -= bytes;
	return first;
}

static inline void cursor_skip(struct cursor *cursor, uint64_t bytes)
{
	cursor_take(cursor, bytes, 1);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	const uint8_t *bytes = cursor_take(cursor, 1, 8);

	return bytes ? load_u64(bytes, cursor->big_endian) : 0;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	const uint8_t *bytes = cursor_take(cursor, 1, 4);

	return bytes ? load_u32(bytes, cursor->big_endian) : 0;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	const uint8_t *bytes = cursor_take(cursor, 1, 2);

	return bytes ? load_u16(bytes, cursor->big_endian) : 0;
}

/* The next `size` bytes as a cursor of their own; an empty, overrun one if they are not there. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size, 1);

	return (struct cursor){ bytes, bytes ? size : 0, cursor->big_endian, !bytes };
}

/* The length of the text at the cursor, which ends at a NUL or with the bytes. */
static inline size_t cursor_text_length(const struct cursor *cursor)
{
	return cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
}

#endif
