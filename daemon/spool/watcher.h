/* inotify, as a source of hints. Whatever it misses, a scan finds. */
#ifndef PERFVET_SPOOL_WATCHER_H
#define PERFVET_SPOOL_WATCHER_H

#include <systemd/sd-event.h>

#include "spool/queue.h"

struct watcher_listener {
	void (*hint)(void *context, const char *path, enum hint hint);
	/* What is at and below `folder` is unknown. If that is NULL, everything is. */
	void (*lost)(void *context, const char *folder);
	void *context;
};

struct watcher;

/* Where inotify cannot be had, says so and returns a watcher that gives no hints. */
struct watcher *watcher_new(sd_event *event, const struct watcher_listener *listener);
void watcher_free(struct watcher *watcher);

/* Watches one folder, not those in it. True if that very folder was not being watched before. */
bool watcher_add(struct watcher *watcher, const char *folder, bool follow_symlink);

/* Stops watching the folder and all below it. */
void watcher_remove(struct watcher *watcher, const char *folder);

#endif
