#include "worker/openat_trap.h"

#include <errno.h>
#include <signal.h>
#include <ucontext.h>

#if defined(__x86_64__)
#define SYSCALL_RESULT(machine) (machine).gregs[REG_RAX]
#elif defined(__aarch64__)
#define SYSCALL_RESULT(machine) (machine).regs[0]
#elif defined(__s390x__)
#define SYSCALL_RESULT(machine) (machine).gregs[2]
#endif

/* A signal handler has nowhere else to look. */
static volatile sig_atomic_t next_fd = -1; // NOLINT(*-non-const-global-variables)

void openat_trap_answer_with(int fd)
{
	next_fd = fd;
}

#ifdef SYSCALL_RESULT

const bool openat_trap_supported = true;

static void answer_open(int number, siginfo_t *info, void *context)
{
	ucontext_t *caller = context;
	const long result = next_fd >= 0 ? next_fd : -EACCES;

	(void)number;
	(void)info;
	SYSCALL_RESULT(caller->uc_mcontext) = (typeof(SYSCALL_RESULT(caller->uc_mcontext)))result;
	next_fd = -1;
}

void openat_trap_install(void)
{
	sigaction(SIGSYS,
		  &(struct sigaction){ .sa_sigaction = answer_open, .sa_flags = SA_SIGINFO }, NULL);
}

#else

const bool openat_trap_supported = false;

void openat_trap_install(void)
{
}

#endif
