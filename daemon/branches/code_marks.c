#include "branches/code_marks.h"

#include <glib.h>

#define WORDS_PER_CHUNK (MARKED_CHUNK_BYTES / 64)

struct code_marks *code_marks_new(size_t file_bytes)
{
	const size_t count = file_bytes / MARKED_CHUNK_BYTES + 1;
	struct code_marks *marks = g_malloc0(sizeof(*marks) + count * sizeof(*marks->chunks));

	marks->chunk_count = count;
	return marks;
}

void code_marks_free(struct code_marks *marks)
{
	for (size_t i = 0; marks && i < marks->chunk_count; i++)
		g_free(marks->chunks[i]);
	g_free(marks);
}

struct mark_words *code_marks_add_chunk(struct code_marks *marks, uint64_t offset)
{
	struct mark_words *chunk = g_new0(struct mark_words, WORDS_PER_CHUNK);

	if (!g_atomic_pointer_compare_and_exchange(&marks->chunks[offset / MARKED_CHUNK_BYTES],
						   NULL, chunk))
		g_free(chunk);
	return code_marks_find(marks, offset);
}

uint64_t code_marks_count_taken(const struct code_marks *marks)
{
	uint64_t count = 0;

	for (size_t i = 0; i < marks->chunk_count; i++)
		for (size_t word = 0; marks->chunks[i] && word < WORDS_PER_CHUNK; word++)
			count += (uint64_t)__builtin_popcountll(marks->chunks[i][word].taken);
	return count;
}
