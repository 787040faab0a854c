#include "process/threads.h"

#include <perfvet/recording.h>

#include "base/search.h"

/* From this time on, the number belonged to a thread of this process. */
struct thread_owner {
	uint64_t from_time;
	uint32_t tid;
	uint32_t pid;
};

void threads_init(struct threads *threads)
{
	*threads = (struct threads){ g_array_new(false, false, sizeof(struct thread_owner)),
				     g_hash_table_new(NULL, NULL) };
}

void threads_done(struct threads *threads)
{
	g_array_unref(threads->owners);
	g_hash_table_unref(threads->latest_by_tid);
}

static struct thread_owner *owner_at(const struct threads *threads, size_t index)
{
	return &g_array_index(threads->owners, struct thread_owner, index);
}

void threads_note(struct threads *threads, uint32_t pid, uint32_t tid, uint64_t time)
{
	const size_t position = GPOINTER_TO_SIZE(
		g_hash_table_lookup(threads->latest_by_tid, GUINT_TO_POINTER(tid)));
	struct thread_owner *latest = position ? owner_at(threads, position - 1) : NULL;

	/* The kernel's own mappings have no process, and nor has a task that is being reaped. */
	if (pid == PV_UNKNOWN_ID || tid == PV_UNKNOWN_ID)
		return;

	if (latest && latest->pid == pid) {
		latest->from_time = MIN(latest->from_time, time);
		return;
	}
	g_array_append_vals(threads->owners, &(struct thread_owner){ time, tid, pid }, 1);
	g_hash_table_insert(threads->latest_by_tid, GUINT_TO_POINTER(tid),
			    GUINT_TO_POINTER(threads->owners->len));
}

static int compare_owners(const void *left, const void *right)
{
	const struct thread_owner *a = left;
	const struct thread_owner *b = right;

	return COMPARE(a->tid, b->tid) ?: COMPARE(a->from_time, b->from_time);
}

void threads_sort(struct threads *threads)
{
	g_hash_table_remove_all(threads->latest_by_tid);
	g_array_sort(threads->owners, compare_owners);
}

/* Before a number's first record, its first process is the best guess. NULL if it has none. */
static const struct thread_owner *find_owner(const struct threads *threads, uint32_t tid,
					     uint64_t time)
{
	const struct thread_owner wanted = { .from_time = time, .tid = tid };
	const size_t low = PARTITION_POINT(i, threads->owners->len,
					   compare_owners(owner_at(threads, i), &wanted) <= 0);

	if (low > 0 && owner_at(threads, low - 1)->tid == tid)
		return owner_at(threads, low - 1);
	if (low < threads->owners->len && owner_at(threads, low)->tid == tid)
		return owner_at(threads, low);
	return NULL;
}

uint32_t threads_pid_at(const struct threads *threads, uint32_t tid, uint64_t time)
{
	const struct thread_owner *owner = find_owner(threads, tid, time);

	return owner ? owner->pid : tid;
}

bool threads_number_reused(const struct threads *threads, uint32_t tid, struct time_span span)
{
	return find_owner(threads, tid, span.from_time) != find_owner(threads, tid, span.to_time);
}
