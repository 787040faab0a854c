#include "worker/crash.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "worker/message.h"

#define MOST_FRAMES 64
#define MOST_PLUGINS 64
#define HANDLER_STACK_BYTES (256 << 10)

/* A signal handler has nowhere else to look. */
static struct {
	int socket_fd;
	struct sigaction previous[NSIG];
	const char *plugins[MOST_PLUGINS];
	size_t plugin_count;
	char stack[HANDLER_STACK_BYTES];
} watch; // NOLINT(*-non-const-global-variables)

void crash_suspect_plugin(const char *path)
{
	if (watch.plugin_count < MOST_PLUGINS)
		watch.plugins[watch.plugin_count++] = path;
}

static void send_crash_message(enum message_type type, const char *prefix, const char *name)
{
	char message[300] = { (char)type };

	g_strlcat(message, prefix, sizeof(message));
	g_strlcat(message, name, sizeof(message));
	if (write(watch.socket_fd, message, strlen(message)) < 0)
		_exit(1);
}

static bool is_plugin(const char *path)
{
	for (size_t i = 0; i < watch.plugin_count; i++)
		if (strcmp(watch.plugins[i], path) == 0)
			return true;
	return false;
}

/*
 * The path of the plug-in or of OpenCSD's library; else NULL. OpenCSD calls back into perfvet, so
 * it is to blame only if no frame of ours lies inside it.
 */
static const char *find_crash_site(void)
{
	void *frames[MOST_FRAMES];
	const int count = backtrace(frames, MOST_FRAMES);
	bool past_handler = false;
	bool in_our_code = false;
	Dl_info ours;
	Dl_info frame;

	if (!dladdr(&watch, &ours))
		return NULL;

	for (int i = 0; i < count; i++) {
		if (!dladdr(frames[i], &frame))
			continue;
		if (is_plugin(frame.dli_fname) ||
		    (!in_our_code && strstr(frame.dli_fname, "libopencsd")))
			return frame.dli_fname;
		if (frame.dli_fbase == ours.dli_fbase)
			in_our_code |= past_handler;
		else if (i > 0)
			past_handler = true;
	}
	return NULL;
}

bool crash_is_in_opencsd(void)
{
	const char *crash_site = find_crash_site();

	return crash_site && !is_plugin(crash_site);
}

static void on_crash(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (errno == ENOMEM)
		send_crash_message(MESSAGE_NO_MEMORY, "", "");
	/* A page that cannot be written does not count against memory_limit. */
	if (mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
		send_crash_message(MESSAGE_NO_MAPPINGS, "", "");

	const char *crash_site = find_crash_site();

	if (crash_site && is_plugin(crash_site))
		send_crash_message(MESSAGE_CRASH_SITE, "the plug-in ", crash_site);
	else if (crash_site)
		send_crash_message(MESSAGE_CRASH_SITE, MESSAGE_SITE_OPENCSD, "");

	/* A fault comes back by itself, to a sanitizer's handler if there is one. */
	sigaction(number, &watch.previous[number], NULL);
	if (info->si_code <= 0 || number == SIGTRAP)
		raise(number);
}

void crash_watch(int socket_fd)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP };
	const struct sigaction action = { .sa_sigaction = on_crash,
					  .sa_flags = SA_SIGINFO | SA_ONSTACK };

	watch.socket_fd = socket_fd;
	sigaltstack(&(stack_t){ .ss_sp = watch.stack, .ss_size = sizeof(watch.stack) }, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
		sigaction(fatal[i], &action, &watch.previous[fatal[i]]);
}
