#include "worker/lend.h"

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
static volatile sig_atomic_t lent_fd = -1; // NOLINT(*-non-const-global-variables)

void lend_next_open(int fd)
{
	lent_fd = fd;
}

#ifdef SYSCALL_RESULT

const bool lend_supported = true;

static void answer_open(int number, siginfo_t *info, void *context)
{
	ucontext_t *caller = context;
	const long result = lent_fd >= 0 ? lent_fd : -EACCES;

	(void)number;
	(void)info;
	SYSCALL_RESULT(caller->uc_mcontext) = (typeof(SYSCALL_RESULT(caller->uc_mcontext)))result;
	lent_fd = -1;
}

void lend_install(void)
{
	sigaction(SIGSYS,
		  &(struct sigaction){ .sa_sigaction = answer_open, .sa_flags = SA_SIGINFO }, NULL);
}

#else

const bool lend_supported = false;

void lend_install(void)
{
}

#endif
