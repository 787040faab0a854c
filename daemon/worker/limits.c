#include "worker/limits.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "base/duration.h"
#include "config/value.h"

#define STATM_DATA_FIELD 5
#define MOST_THREADS 64
/* A thread takes about a quarter of this for its own tables and its share of the work. */
#define MEMORY_BYTES_PER_THREAD (32 << 20)

/* What a worker inherits and cannot raise. limits_apply() sets all soft limits but RLIMIT_AS. */
static uint64_t outside_limit(__rlimit_resource_t resource)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		return RLIM_INFINITY;
	return resource == RLIMIT_AS ? limit.rlim_cur : limit.rlim_max;
}

/* Memory that came from the parent, such as a sanitizer's shadow, does not count as used. */
static uint64_t inherited_data_bytes(void)
{
	AUTO_FD fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	char text[256] = "";
	char *cursor = text;
	uint64_t pages = 0;

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return 0;
	for (int field = 0; field <= STATM_DATA_FIELD; field++)
		pages = g_ascii_strtoull(cursor, &cursor, 10);
	return pages * (uint64_t)getpagesize();
}

static int lower_limit(__rlimit_resource_t resource, uint64_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		return -errno;
	/* The filter keeps the worker from raising it again. */
	limit.rlim_cur = MIN(value, limit.rlim_max);
	return setrlimit(resource, &limit) < 0 ? -errno : 0;
}

/*
 * The kernel sums the time of all threads. Only the soft limit sends SIGXCPU: at the hard one, it
 * kills without saying why.
 */
static uint64_t cpu_seconds(const struct worker_limits *limits, unsigned threads)
{
	return MIN(threads * (limits->time_usec / G_USEC_PER_SEC + 1),
		   MAX(outside_limit(RLIMIT_CPU), 2) - 1);
}

unsigned limits_most_threads(const struct worker_limits *limits)
{
	/* Threads take somewhat more CPU time, and glibc reserves 64 MiB of addresses for each. */
	if (outside_limit(RLIMIT_CPU) != RLIM_INFINITY || outside_limit(RLIMIT_AS) != RLIM_INFINITY)
		return 1;
	return (unsigned)CLAMP(MIN(limits->memory_bytes, outside_limit(RLIMIT_DATA)) /
				       MEMORY_BYTES_PER_THREAD,
			       1, MOST_THREADS);
}

int limits_apply(const struct worker_limits *limits, unsigned threads)
{
	/* A core limit of 1, unlike 0, also keeps the kernel from piping the core to a program. */
	return lower_limit(RLIMIT_CORE, 1)
		?: lower_limit(RLIMIT_DATA, inherited_data_bytes() + limits->memory_bytes)
		?: lower_limit(RLIMIT_FSIZE, limits->scratch_bytes)
		?: lower_limit(RLIMIT_CPU, cpu_seconds(limits, threads));
}

static char *describe_size(uint64_t bytes, const char *name)
{
	g_autofree char *size = value_format_size(bytes);

	return g_strdup_printf("%s (%s)", size, name);
}

char *describe_time_limit(const struct worker_limits *limits, bool of_cpu_time)
{
	const uint64_t cpu_usec = cpu_seconds(limits, 1) * G_USEC_PER_SEC;
	const bool outside = of_cpu_time && cpu_usec <= limits->time_usec;
	g_autofree char *time = duration_format(outside ? cpu_usec : limits->time_usec);

	return g_strdup_printf("%s (%s)", time, outside ? "ulimit -t" : "time_limit");
}

char *describe_scratch_limit(const struct worker_limits *limits)
{
	if (outside_limit(RLIMIT_FSIZE) < limits->scratch_bytes)
		return describe_size(outside_limit(RLIMIT_FSIZE), "ulimit -f");
	return describe_size(limits->scratch_bytes, "scratch_limit");
}

char *describe_memory_limit(const struct worker_limits *limits)
{
	const uint64_t wanted_bytes = inherited_data_bytes() + limits->memory_bytes;
	const uint64_t address_bytes = outside_limit(RLIMIT_AS);
	const uint64_t data_bytes = outside_limit(RLIMIT_DATA);

	if (address_bytes < MIN(wanted_bytes, data_bytes))
		return describe_size(address_bytes, "ulimit -v");

	g_autofree char *data = data_bytes < wanted_bytes
					? describe_size(data_bytes, "ulimit -d")
					: describe_size(limits->memory_bytes, "memory_limit");

	if (address_bytes == RLIM_INFINITY)
		return g_steal_pointer(&data);

	/* Mapped images count against this one too, so it may have been reached first. */
	g_autofree char *address = describe_size(address_bytes, "ulimit -v");

	return g_strdup_printf("%s or %s", data, address);
}

char *describe_mapping_limit(void)
{
	const char *count = "the kernel's limit on mappings (vm.max_map_count)";

	if (outside_limit(RLIMIT_AS) == RLIM_INFINITY)
		return g_strdup(count);

	g_autofree char *address = describe_size(outside_limit(RLIMIT_AS), "ulimit -v");

	return g_strdup_printf("%s or %s", address, count);
}
