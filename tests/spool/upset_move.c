/*
 * For LD_PRELOAD. Just before the process moves a file named $UPSET_NAME for the $UPSET_MOVE'th
 * time, it renames the file $UPSET_WITH onto that one, as an uploader might, or without that
 * variable is killed.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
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
	static long moves;
	const char *other = getenv("UPSET_WITH");

	if (strcmp(old_name, getenv("UPSET_NAME") ?: "") == 0 &&
	    ++moves == strtol(getenv("UPSET_MOVE") ?: "1", NULL, 10)) {
		if (other)
			syscall(SYS_renameat2, AT_FDCWD, other, old_dir_fd, old_name, 0);
		else
			raise(SIGKILL);
	}
	return (int)syscall(SYS_renameat2, old_dir_fd, old_name, new_dir_fd, new_name, flags);
}
