/*
 * Two bits for each byte of a file: whether a branch was seen to be taken from it, and whether
 * execution was seen to run through it. Any thread may set them.
 */
#ifndef PERFVET_BRANCHES_CODE_MARKS_H
#define PERFVET_BRANCHES_CODE_MARKS_H

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/single_threaded.h>

/* Memory is taken for this much of the file at a time, since most of a large one never runs. */
#define MARKED_CHUNK_BYTES 16384

struct mark_words {
	uint64_t taken;
	uint64_t passed;
};

struct code_marks {
	GMutex mutex; /* of adding a chunk */
	GPtrArray *slabs;
	size_t chunks_in_use;
	size_t chunks_left; /* in the last slab */
	size_t chunk_count;
	struct mark_words *chunks[];
};

struct code_marks *code_marks_new(size_t file_bytes);
void code_marks_free(struct code_marks *marks);
struct mark_words *code_marks_add_chunk(struct code_marks *marks, uint64_t offset);
uint64_t code_marks_count_taken(const struct code_marks *marks);

/* NULL if nothing near the offset is marked. */
static inline struct mark_words *code_marks_find(const struct code_marks *marks, uint64_t offset)
{
	struct mark_words *chunk =
		__atomic_load_n(&marks->chunks[offset / MARKED_CHUNK_BYTES], __ATOMIC_ACQUIRE);

	return chunk ? &chunk[offset % MARKED_CHUNK_BYTES / 64] : NULL;
}

static inline struct mark_words *code_marks_at(struct code_marks *marks, uint64_t offset)
{
	return code_marks_find(marks, offset) ?: code_marks_add_chunk(marks, offset);
}

static inline void code_marks_prefetch(const struct code_marks *marks, uint64_t offset)
{
	__builtin_prefetch(code_marks_find(marks, offset));
}

/* Writing only what is new keeps threads from taking a cache line from each other. */
static inline void mark_bits(uint64_t *word, uint64_t bits)
{
	if (bits & ~__atomic_load_n(word, __ATOMIC_RELAXED))
		__atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
}

static inline void code_marks_take(struct code_marks *marks, uint64_t offset)
{
	mark_bits(&code_marks_at(marks, offset)->taken, UINT64_C(1) << offset % 64);
}

/* `end` is exclusive. */
static inline void code_marks_pass(struct code_marks *marks, uint64_t start, uint64_t end)
{
	for (; start < end; start = (start | 63) + 1) {
		const uint64_t bits =
			end - start < 64 ? (UINT64_C(1) << (end - start)) - 1 : UINT64_MAX;

		mark_bits(&code_marks_at(marks, start)->passed, bits << start % 64);
	}
}

/* Execution ran from `start` up to a branch that was taken. */
static inline void code_marks_add_block(struct code_marks *marks, uint64_t start, uint64_t branch)
{
	if (!__libc_single_threaded || branch / 64 - start / 64 > 1) {
		code_marks_pass(marks, start, branch);
		code_marks_take(marks, branch);
		return;
	}

	/* Plain writes are much quicker than atomic ones, and need no guess at what is new. */
	struct mark_words *first = code_marks_at(marks, start);
	struct mark_words *last = code_marks_at(marks, branch);
	const uint64_t branch_bit = UINT64_C(1) << branch % 64;
	const uint64_t from_start = UINT64_MAX << start % 64;
	const uint64_t if_apart = -(uint64_t)(first != last);

	last->taken |= branch_bit;
	first->passed |= from_start & ((branch_bit - 1) | if_apart);
	last->passed |= (branch_bit - 1) & if_apart;
}

/* These two are for when no other thread is at work. */
static inline bool code_marks_is_taken(const struct code_marks *marks, uint64_t offset)
{
	const struct mark_words *words = code_marks_find(marks, offset);

	return words && (words->taken >> offset % 64 & 1);
}

static inline bool code_marks_is_passed(const struct code_marks *marks, uint64_t offset)
{
	const struct mark_words *words = code_marks_find(marks, offset);

	return words && (words->passed >> offset % 64 & 1);
}

#endif
