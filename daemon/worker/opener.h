/*
 * Opens images for workers. An image root may be a network mount that hangs, so the daemon keeps
 * its event loop free and leaves this to helper processes. Each is used again unless it is stuck.
 */
#ifndef PERFVET_WORKER_OPENER_H
#define PERFVET_WORKER_OPENER_H

#include <stdbool.h>

#include "binary/image_roots.h"
#include "input/reader_rights.h"

/*
 * Opens the file in this process, and sends the reply to MESSAGE_OPEN through `worker_fd`. Only the
 * daemon uses the rights of others, so this has the caller's own.
 */
int open_for_worker(const struct image_root *image_root, const char *path, int worker_fd);

struct opener_pool;
struct opener;

struct opener_pool *opener_pool_new(void);

/* All openers must have been released. */
void opener_pool_free(struct opener_pool *pool);

/* Takes an idle helper, or starts one. It opens only what `rights` allow, and logs a refusal. */
int opener_acquire(struct opener_pool *pool, const struct reader_rights *rights,
		   struct opener **ret);

/* Gives it back to its pool, or kills it if it is still busy. Accepts NULL. */
void opener_release(struct opener *opener);

/* Has the helper do open_for_worker(). It takes one request at a time, and is -EBUSY until then. */
int opener_request(struct opener *opener, const struct image_root *image_root, const char *path,
		   int worker_fd);
bool opener_is_busy(struct opener *opener);

#endif
