#ifndef PERFVET_BASE_TRANSIENT_H
#define PERFVET_BASE_TRANSIENT_H

#include <errno.h>
#include <stdbool.h>

/* Whether a negative errno describes this machine at this moment, so that another try may work. */
static inline bool error_is_transient(int r)
{
	return r == -ENOSPC || r == -EDQUOT || r == -EMFILE || r == -ENFILE || r == -ENOMEM ||
	       r == -EAGAIN || r == -ESTALE || r == -ETIMEDOUT || r == -ENOTCONN || r == -EHOSTDOWN;
}

#endif
