/* Scope-bound ownership for our own structures and for descriptors. */
#ifndef PERFVET_BASE_CLEANUP_H
#define PERFVET_BASE_CLEANUP_H

#include <errno.h>
#include <unistd.h>

/* After DEFINE_AUTO(foo), `AUTO(foo) x` calls foo_free(x) at the end of the scope, unless NULL. */
#define DEFINE_AUTO(name)                                                              \
	__attribute__((unused)) static inline void name##_cleanup(struct name **owner) \
	{                                                                              \
		if (*owner)                                                            \
			name##_free(*owner);                                           \
	}
#define AUTO(name) __attribute__((cleanup(name##_cleanup))) struct name *

static inline void fd_close(int *fd)
{
	const int saved_errno = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved_errno;
}

static inline int fd_move(int *fd)
{
	const int moved = *fd;

	*fd = -1;
	return moved;
}

#define AUTO_FD __attribute__((cleanup(fd_close))) int

#endif
