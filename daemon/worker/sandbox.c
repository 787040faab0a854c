#include "worker/sandbox.h"

#include <execinfo.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/format.h"
#include "worker/limits.h"
#include "worker/openat_trap.h"

/* Stands in the filter for the worker's own id. No process or system call has this number. */
#define OWN_PID_MARK 0x2f5e1f01U

struct sandbox {
	unsigned short length;
	struct sock_filter program[BPF_MAXINSNS];
};

/* They act on the worker's own memory and descriptors. All others fail with EPERM. */
// clang-format off
static const char *const allowed_calls[] = {
	"read", "readv", "pread64", "preadv", "write", "writev", "pwrite64", "pwritev",
	"lseek", "_llseek", "fstat", "fstat64", "ftruncate", "ftruncate64", "fadvise64",
	"fadvise64_64", "fsync", "fdatasync", "close", "dup", "recvmsg",
	"brk", "mremap", "munmap", "mprotect", "madvise", "futex", "sched_yield",
	"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigreturn", "sigaltstack",
	"restart_syscall", "clock_gettime", "clock_gettime64", "gettimeofday", "time",
	"getpid", "gettid", "getrandom", "sysinfo", "exit", "exit_group",
};
// clang-format on

/* Allowed if the argument's bits under the mask have that value. */
static const struct conditional_call {
	const char *name;
	unsigned argument;
	uint32_t mask;
	uint32_t value;
} conditional_calls[] = {
	{ "fcntl", 1, UINT32_MAX, F_GETFD },
	{ "fcntl", 1, UINT32_MAX, F_SETFD },
	{ "fcntl", 1, UINT32_MAX, F_GETFL },
	{ "fcntl", 1, UINT32_MAX, F_DUPFD_CLOEXEC },
	/* glibc's fstat(). */
	{ "newfstatat", 3, AT_EMPTY_PATH, AT_EMPTY_PATH },
	{ "statx", 2, AT_EMPTY_PATH, AT_EMPTY_PATH },
	/* abort(). */
	{ "tgkill", 0, UINT32_MAX, OWN_PID_MARK },
	/* Shared or stack-like anonymous memory would escape RLIMIT_DATA. */
	{ "mmap", 3, MAP_SHARED | MAP_GROWSDOWN, 0 },
	{ "mmap", 3, MAP_ANONYMOUS, 0 },
	{ "mmap2", 3, MAP_SHARED | MAP_GROWSDOWN, 0 },
	{ "mmap2", 3, MAP_ANONYMOUS, 0 },
};

static struct scmp_arg_cmp argument_rule(const struct conditional_call *call)
{
	return (struct scmp_arg_cmp){ call->argument, SCMP_CMP_MASKED_EQ, call->mask, call->value };
}

static int add_rules(scmp_filter_ctx filter)
{
	int r = openat_trap_supported ? seccomp_rule_add(filter, SCMP_ACT_TRAP, SCMP_SYS(openat), 0)
				      : 0;

	/* A call that this architecture lacks has a negative number. */
	for (size_t i = 0; r == 0 && i < G_N_ELEMENTS(allowed_calls); i++) {
		const int number = seccomp_syscall_resolve_name(allowed_calls[i]);

		if (number >= 0)
			r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, number, 0);
	}
	for (size_t i = 0; r == 0 && i < G_N_ELEMENTS(conditional_calls); i++) {
		const struct conditional_call *call = &conditional_calls[i];
		const int number = seccomp_syscall_resolve_name(call->name);

		if (number >= 0)
			r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, number, 1,
					     argument_rule(call));
	}
	return r;
}

static int compile_filter(struct sandbox *sandbox)
{
	AUTO_FD exported = memfd_create("filter", MFD_CLOEXEC);

	if (exported < 0)
		return -errno;

	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));

	if (!filter)
		return -ENOMEM;

	/* The kernel runs a new filter for every call number, so a binary search loads faster. */
	(void)seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2);

	const int r = add_rules(filter) ?: seccomp_export_bpf(filter, exported);

	seccomp_release(filter);
	if (r < 0)
		return r;

	const ssize_t size = pread(exported, sandbox->program, sizeof(sandbox->program), 0);

	if (size < 0)
		return -errno;
	sandbox->length = (unsigned short)((size_t)size / sizeof(struct sock_filter));
	return 0;
}

int sandbox_new(struct sandbox **ret, char **ret_error)
{
	AUTO(sandbox) sandbox = g_new(struct sandbox, 1);
	const int r = compile_filter(sandbox);
	sigset_t child_signal;
	void *frame;

	if (r < 0)
		return FAIL(ret_error, r, "cannot build the seccomp filter: %s", g_strerror(-r));

	/* The first call loads the unwinder, which a crashing worker could not. */
	backtrace(&frame, 1);

	/* If whoever started us ignored SIGCHLD, the kernel would discard exit statuses. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, NULL);

	*ret = g_steal_pointer(&sandbox);
	return 0;
}

void sandbox_free(struct sandbox *sandbox)
{
	g_free(sandbox);
}

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = { 0 };
	const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	/* A service that holds none may well be forbidden to call capset(). */
	if (syscall(SYS_capget, &header, held) == 0 && memcmp(held, none, sizeof(none)) == 0)
		return 0;
	return syscall(SYS_capset, &header, none) < 0 ? -errno : 0;
}

static int load_filter(const struct sandbox *sandbox)
{
	g_autofree struct sock_filter *program =
		g_memdup2(sandbox->program, sandbox->length * sizeof(struct sock_filter));

	for (size_t i = 0; i < sandbox->length; i++)
		if (program[i].k == OWN_PID_MARK)
			program[i].k = (uint32_t)getpid();

	openat_trap_install();
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ sandbox->length, program }) < 0)
		return -errno;
	return 0;
}

static int describe_failure(int r, const char *step, char **ret_error)
{
	return r < 0 ? FAIL(ret_error, r, "cannot %s: %s", step, g_strerror(-r)) : r;
}

int sandbox_confine_thread(const struct sandbox *sandbox, char **ret_error)
{
	return describe_failure(drop_capabilities(), "drop its capabilities", ret_error)
		       ?: describe_failure(load_filter(sandbox), "load its seccomp filter",
					   ret_error);
}

int sandbox_enter(const struct sandbox *sandbox, const struct worker_limits *limits,
		  unsigned threads, char **ret_error)
{
	return describe_failure(limits_apply(limits, threads), "set its limits", ret_error)
		       ?: sandbox_confine_thread(sandbox, ret_error);
}
