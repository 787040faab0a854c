/* inotify, as a source of hints. Whatever it misses, a scan finds. */
#ifndef PERFVET_SPOOL_WATCHER_H
#define PERFVET_SPOOL_WATCHER_H

#include <systemd/sd-event.h>

#include "spool/queue.h"

/* `path` is NULL if hints have been lost, so that anything may have changed. */
typedef void watcher_hint_fn(void *context, const char *path, enum hint hint);

struct watcher;

/* Where inotify cannot be had, says so and returns a watcher that gives no hints. */
struct watcher *watcher_new(sd_event *event, watcher_hint_fn *hint, void *context);
void watcher_free(struct watcher *watcher);

/* Watches one folder, not those in it. True if that very folder was not being watched before. */
bool watcher_add(struct watcher *watcher, const char *folder, bool follow_symlink);

/* Stops watching the folder and all below it. */
void watcher_remove(struct watcher *watcher, const char *folder);

#endif
