#include "process/lifetimes.h"

#include "base/search.h"

static int compare_by_thread(const void *left, const void *right)
{
	const struct task *a = left;
	const struct task *b = right;

	return COMPARE(a->tid, b->tid)
		       ?: COMPARE(a->start_time ?: a->end_time, b->start_time ?: b->end_time);
}

static int compare_by_start(const void *left, const void *right)
{
	return COMPARE(((const struct task *)left)->start_time,
		       ((const struct task *)right)->start_time);
}

void lifetimes_pair(GArray *tasks)
{
	struct task *list = (void *)tasks->data;
	unsigned kept = 0;

	g_array_sort(tasks, compare_by_thread);
	for (size_t i = 0; i < tasks->len; i++) {
		struct task *last = kept ? &list[kept - 1] : NULL;

		if (last && last->tid == list[i].tid && !list[i].start_time)
			last->end_time = last->end_time ?: list[i].end_time;
		else
			list[kept++] = list[i];
	}
	g_array_set_size(tasks, kept);
	g_array_sort(tasks, compare_by_start);
}
