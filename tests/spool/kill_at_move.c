/* For LD_PRELOAD: kills the process just before it moves the file named $KILL_BEFORE_MOVING. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int renameat2(int old_dir_fd, const char *old_name, int new_dir_fd, const char *new_name,
	      unsigned flags)
{
	if (strcmp(old_name, getenv("KILL_BEFORE_MOVING") ?: "") == 0)
		raise(SIGKILL);
	return (int)syscall(SYS_renameat2, old_dir_fd, old_name, new_dir_fd, new_name, flags);
}
