/*
 * serial_share RECORDING ROOT: what share of the work on a split recording stays on one core. It is
 * linked with --wrap, and adds up the processor time of the callbacks that threads run side by
 * side.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#include "engine/engine.h"

void __real_thread_pool_start(struct thread_pool *pool, const struct ordered_work *work);
void __wrap_thread_pool_start(struct thread_pool *pool, const struct ordered_work *work);
void __real_thread_pool_run_ordered(struct thread_pool *pool, const struct ordered_work *work);
void __wrap_thread_pool_run_ordered(struct thread_pool *pool, const struct ordered_work *work);

/* A pool does one job at a time. */
static void (*timed_work)(void *context, unsigned thread, size_t slot);
static uint64_t parallel_nsec;

static uint64_t nsec_of(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void time_work(void *context, unsigned thread, size_t slot)
{
	const uint64_t start = nsec_of(CLOCK_THREAD_CPUTIME_ID);

	timed_work(context, thread, slot);
	__atomic_fetch_add(&parallel_nsec, nsec_of(CLOCK_THREAD_CPUTIME_ID) - start,
			   __ATOMIC_RELAXED);
}

static struct ordered_work timed(struct ordered_work work)
{
	timed_work = work.work;
	work.work = time_work;
	return work;
}

void __wrap_thread_pool_start(struct thread_pool *pool, const struct ordered_work *work)
{
	const struct ordered_work wrapped = timed(*work);

	__real_thread_pool_start(pool, &wrapped);
}

void __wrap_thread_pool_run_ordered(struct thread_pool *pool, const struct ordered_work *work)
{
	const struct ordered_work wrapped = timed(*work);

	__real_thread_pool_run_ordered(pool, &wrapped);
}

static int open_image(void *root, G_GNUC_UNUSED size_t index, const char *path)
{
	g_autofree char *under_root = g_build_filename(root, path, NULL);
	const int fd = open(under_root, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: serial_share RECORDING ROOT");

	const struct image_root symfs = { IMAGE_ROOT_SYMFS, argv[2] };
	g_autoptr(GArray) checks = g_array_new(false, false, sizeof(struct engine_check));
	AUTO(thread_pool) threads = thread_pool_new(2, NULL, NULL);

	for (const struct pv_check *const *check = builtin_checks; *check; check++)
		g_array_append_vals(checks, &(struct engine_check){ *check, NULL }, 1);

	const uint64_t start = nsec_of(CLOCK_PROCESS_CPUTIME_ID);
	AUTO(result)
	result = engine_run(&(struct engine_job){
		.files = { .data_fd = open(argv[1], O_RDONLY | O_CLOEXEC),
			   .scratch_fd = memfd_create("scratch", MFD_CLOEXEC),
			   .scratch_limit_bytes = UINT64_MAX,
			   .kcore_fd = -1,
			   .kallsyms_fd = -1,
			   .archive_fd = -1 },
		.image_roots = { .list = &symfs,
				 .count = 1,
				 .open = open_image,
				 .context = argv[2] },
		.checks = (const void *)checks->data,
		.check_count = checks->len,
		.threads = threads,
	});
	const double serial_percent =
		100 - pv_percent(parallel_nsec, nsec_of(CLOCK_PROCESS_CPUTIME_ID) - start);

	if (result->error)
		errx(1, "%s: %s", argv[1], result->error);
	printf("%.0f%% stays on one core, so many cores give at most %.1f times\n", serial_percent,
	       100 / serial_percent);
	return 0;
}
