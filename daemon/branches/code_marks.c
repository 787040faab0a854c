#include "branches/code_marks.h"

#include "base/table_memory.h"

#define WORDS_PER_CHUNK (MARKED_CHUNK_BYTES / 64)
#define CHUNK_BYTES (WORDS_PER_CHUNK * sizeof(struct mark_words))

struct code_marks *code_marks_new(size_t file_bytes)
{
	const size_t count = file_bytes / MARKED_CHUNK_BYTES + 1;
	struct code_marks *marks = g_malloc0(sizeof(*marks) + count * sizeof(*marks->chunks));

	g_mutex_init(&marks->mutex);
	marks->slabs = g_ptr_array_new_with_free_func(g_aligned_free);
	marks->chunk_count = count;
	return marks;
}

void code_marks_free(struct code_marks *marks)
{
	if (!marks)
		return;

	g_ptr_array_unref(marks->slabs);
	g_mutex_clear(&marks->mutex);
	g_free(marks);
}

/* Once there are many chunks, each mark would cost a miss in the TLB without huge pages. */
static void add_slab(struct code_marks *marks)
{
	const bool huge = marks->chunks_in_use * CHUNK_BYTES >= HUGE_PAGE_BYTES / 2;
	const size_t size = huge ? HUGE_PAGE_BYTES : CHUNK_BYTES;

	g_ptr_array_add(marks->slabs, table_alloc0(size));
	marks->chunks_left = size / CHUNK_BYTES;
}

struct mark_words *code_marks_add_chunk(struct code_marks *marks, uint64_t offset)
{
	g_mutex_lock(&marks->mutex);
	if (!code_marks_find(marks, offset)) {
		struct mark_words *slab;

		if (marks->chunks_left == 0)
			add_slab(marks);
		slab = g_ptr_array_index(marks->slabs, marks->slabs->len - 1);
		marks->chunks_in_use++;
		__atomic_store_n(&marks->chunks[offset / MARKED_CHUNK_BYTES],
				 slab + --marks->chunks_left * WORDS_PER_CHUNK, __ATOMIC_RELEASE);
	}
	g_mutex_unlock(&marks->mutex);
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
