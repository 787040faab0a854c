/* A check that does what its option `act` says, to the file or socket `path`. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <perfvet/check.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define MOST_FDS 1024
#define MOST_MAPPINGS 2000000
#define CHUNK_BYTES (16 << 20)

/* Each returns a negative number if it was refused. */
static long act_create(const char *path)
{
	return open(path, O_WRONLY | O_CREAT, 0600);
}

static long act_open(const char *path)
{
	return open(path, O_RDONLY);
}

static long act_unlink(const char *path)
{
	return unlink(path);
}

static long act_connect(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	return fd < 0 ? fd : connect(fd, (struct sockaddr *)&address, sizeof(address));
}

static long act_exec(const char *path)
{
	return execl("/usr/bin/touch", "touch", path, NULL);
}

static long act_fork(__attribute__((unused)) const char *path)
{
	const pid_t child = fork();

	if (child == 0)
		_exit(0);
	return child;
}

static long act_signal(__attribute__((unused)) const char *path)
{
	return kill(getpid(), 0);
}

static long act_unlimit(__attribute__((unused)) const char *path)
{
	return setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
}

static long act_share(__attribute__((unused)) const char *path)
{
	return (long)mmap(NULL, CHUNK_BYTES, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

/* Any file with a name: the recording, or one that the supervisor had open. */
static long act_scribble(__attribute__((unused)) const char *path)
{
	struct stat status;

	for (int fd = 0; fd < MOST_FDS; fd++)
		if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0 &&
		    write(fd, "x", 1) == 1)
			return 0;
	return -1;
}

static long send_to_supervisor(const void *bytes, size_t size)
{
	struct stat status;

	for (int fd = 0; fd < MOST_FDS; fd++)
		if (fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode))
			return write(fd, bytes, size);
	return -1;
}

static long act_babble(const char *path)
{
	return send_to_supervisor(path, strlen(path));
}

static long act_flood(__attribute__((unused)) const char *path)
{
	char piece[4096];

	memset(piece, 'A', sizeof(piece));
	while (send_to_supervisor(piece, sizeof(piece)) > 0)
		continue;
	return -1;
}

static long act_spin(const char *path)
{
	while (*(const volatile char *)path)
		continue;
	return 0;
}

/* Not with malloc(), whose failure a sanitizer would report in its own way. */
static long act_allocate(__attribute__((unused)) const char *path)
{
	for (int chunks = 0; chunks < 64; chunks++)
		if (mmap(NULL, CHUNK_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
		    MAP_FAILED)
			abort();
	return 0;
}

/* As threads would do that took too much memory. */
static long act_allocate_if_threaded(const char *path)
{
	return __libc_single_threaded ? 0 : act_allocate(path);
}

/* Neighbours differ in protection, so that the kernel cannot merge them. */
static long act_map(__attribute__((unused)) const char *path)
{
	for (int pages = 0; pages < MOST_MAPPINGS; pages++)
		if (mmap(NULL, 1, pages % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
			 -1, 0) == MAP_FAILED)
			abort();
	return 0;
}

static long act_crash(__attribute__((unused)) const char *path)
{
	abort();
}

static long act_exit(__attribute__((unused)) const char *path)
{
	_exit(0);
}

static long act_print(const char *path)
{
	return puts(path);
}

#define ACT(name)                 \
	{                         \
#name, act_##name \
	}

static const struct {
	const char *name;
	long (*run)(const char *path);
} acts[] = {
	ACT(create),
	ACT(open),
	ACT(unlink),
	ACT(connect),
	ACT(exec),
	ACT(fork),
	ACT(signal),
	ACT(unlimit),
	ACT(share),
	ACT(scribble),
	ACT(babble),
	ACT(flood),
	ACT(spin),
	ACT(crash),
	ACT(allocate),
	ACT(exit),
	ACT(print),
	ACT(map),
	ACT(allocate_if_threaded),
};

static void finish(struct pv_run *run, __attribute__((unused)) void *state)
{
	const char *host = pv_option_text(run, "host");
	const char *path = pv_option_text(run, "path");
	const struct pv_tally once = { .count = 1 };

	if (*host && strcmp(host, pv_recording(run)->host) != 0)
		return;

	for (size_t i = 0; i < sizeof(acts) / sizeof(*acts); i++)
		if (strcmp(acts[i].name, pv_option_text(run, "act")) == 0)
			pv_report(run, PV_FINDING(.cause = "act", .tally = &once), "%s %s",
				  acts[i].name, acts[i].run(path) < 0 ? "was refused" : "worked");
}

#ifdef CREATE_WHEN_LOADED
__attribute__((constructor)) static void when_loaded(void)
{
	act_create(CREATE_WHEN_LOADED);
}
#endif

static const struct pv_option options[] = {
	{ "act", PV_OPTION_TEXT, "", "What to do." },
	{ "path", PV_OPTION_TEXT, "x", "What to do it to." },
	{ "host", PV_OPTION_TEXT, "", "Only for recordings from this host." },
	{ 0 },
};

static const struct pv_check unruly = {
	.size = sizeof(struct pv_check),
	.id = "unruly",
	.message_id = "00000000000000000000000000000003",
	.severity = PV_NOTE,
	.summary = "tries what a worker must not",
	.explanation = "It tests confinement.",
	.remedy = "None.",
	.options = options,
	.finish = finish,
};

PV_PLUGIN(&unruly);
