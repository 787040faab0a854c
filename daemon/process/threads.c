#include "process/threads.h"

#include <perfvet/recording.h>

/* From this time on, the number belonged to a thread of this process. */
struct tenure {
	uint64_t from_time;
	uint32_t tid;
	uint32_t pid;
};

void threads_init(struct threads *threads)
{
	*threads = (struct threads){ g_array_new(false, false, sizeof(struct tenure)),
				     g_hash_table_new(NULL, NULL) };
}

void threads_done(struct threads *threads)
{
	g_array_unref(threads->tenures);
	g_hash_table_unref(threads->latest_by_tid);
}

static struct tenure *tenure_at(const struct threads *threads, size_t index)
{
	return &g_array_index(threads->tenures, struct tenure, index);
}

void threads_note(struct threads *threads, uint32_t pid, uint32_t tid, uint64_t time)
{
	const size_t position = GPOINTER_TO_SIZE(
		g_hash_table_lookup(threads->latest_by_tid, GUINT_TO_POINTER(tid)));
	struct tenure *latest = position ? tenure_at(threads, position - 1) : NULL;

	/* The kernel's own mappings have no process, and nor has a task that is being reaped. */
	if (pid == PV_UNKNOWN_ID || tid == PV_UNKNOWN_ID)
		return;

	if (latest && latest->pid == pid) {
		latest->from_time = MIN(latest->from_time, time);
		return;
	}
	g_array_append_vals(threads->tenures, &(struct tenure){ time, tid, pid }, 1);
	g_hash_table_insert(threads->latest_by_tid, GUINT_TO_POINTER(tid),
			    GUINT_TO_POINTER(threads->tenures->len));
}

static int compare_tenures(const void *left, const void *right)
{
	const struct tenure *a = left;
	const struct tenure *b = right;

	if (a->tid != b->tid)
		return a->tid < b->tid ? -1 : 1;
	return (a->from_time > b->from_time) - (a->from_time < b->from_time);
}

void threads_sort(struct threads *threads)
{
	g_hash_table_remove_all(threads->latest_by_tid);
	g_array_sort(threads->tenures, compare_tenures);
}

/* Before a number's first record, its first process is the best guess. NULL if it has none. */
static const struct tenure *find_tenure(const struct threads *threads, uint32_t tid, uint64_t time)
{
	const struct tenure wanted = { .from_time = time, .tid = tid };
	size_t low = 0;

	for (size_t high = threads->tenures->len; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (compare_tenures(tenure_at(threads, middle), &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low > 0 && tenure_at(threads, low - 1)->tid == tid)
		return tenure_at(threads, low - 1);
	if (low < threads->tenures->len && tenure_at(threads, low)->tid == tid)
		return tenure_at(threads, low);
	return NULL;
}

uint32_t threads_pid_at(const struct threads *threads, uint32_t tid, uint64_t time)
{
	const struct tenure *tenure = find_tenure(threads, tid, time);

	return tenure ? tenure->pid : tid;
}

bool threads_number_reused(const struct threads *threads, uint32_t tid, struct time_span span)
{
	return find_tenure(threads, tid, span.from_time) != find_tenure(threads, tid, span.to_time);
}
