#include "spool/watcher.h"

#include <sys/epoll.h>
#include <sys/inotify.h>

#include "base/log.h"
#include "base/path.h"

#define WATCHED_EVENTS \
	(IN_CREATE | IN_CLOSE_WRITE | IN_MOVED_TO | IN_ATTRIB | IN_MOVE_SELF | IN_ONLYDIR)

struct watcher {
	watcher_hint_fn *hint;
	void *context;
	int fd;
	sd_event_source *source;
	GHashTable *folders; /* watch descriptor to path */
	bool told_of_limit;
};

static enum hint hint_of(uint32_t mask)
{
	if (mask & IN_MOVED_TO)
		return HINT_RENAMED;
	return mask & IN_CREATE ? HINT_CREATED : HINT_WRITTEN;
}

static void handle(struct watcher *watcher, const struct inotify_event *event)
{
	void *key = GINT_TO_POINTER(event->wd);
	g_autofree char *folder = g_strdup(g_hash_table_lookup(watcher->folders, key));

	if (event->mask & IN_Q_OVERFLOW) {
		log_news("files arrived faster than inotify could tell; scanning for them");
		watcher->hint(watcher->context, NULL, HINT_SEEN);
	} else if (!folder) {
		return;
	} else if (event->mask & IN_IGNORED) {
		g_hash_table_remove(watcher->folders, key);
	} else if (event->mask & IN_MOVE_SELF) {
		/* If it moved within a spool, a scan of its new name sets the watches again. */
		watcher_remove(watcher, folder);
		watcher->hint(watcher->context, folder, HINT_SEEN);
	} else if (event->len > 0) {
		g_autofree char *path = g_strconcat(folder, "/", event->name, NULL);

		watcher->hint(watcher->context, path, hint_of(event->mask));
	}
}

static int on_readable(G_GNUC_UNUSED sd_event_source *source, int fd, G_GNUC_UNUSED uint32_t events,
		       void *data)
{
	_Alignas(struct inotify_event) char buffer[8192];
	const ssize_t size = read(fd, buffer, sizeof(buffer));

	for (ssize_t at = 0; at < size;) {
		const struct inotify_event *event = (const void *)(buffer + at);

		handle(data, event);
		at += (ssize_t)(sizeof(*event) + event->len);
	}
	return 0;
}

struct watcher *watcher_new(sd_event *event, watcher_hint_fn *hint, void *context)
{
	struct watcher *watcher = g_new0(struct watcher, 1);

	watcher->hint = hint;
	watcher->context = context;
	watcher->folders = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	watcher->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	const int r = watcher->fd < 0 ? -errno
				      : sd_event_add_io(event, &watcher->source, watcher->fd,
							EPOLLIN, on_readable, watcher);
	if (r < 0) {
		log_line("cannot use inotify: %s; new files will wait for the next scan",
			 g_strerror(-r));
		fd_close(&watcher->fd);
	}
	return watcher;
}

void watcher_free(struct watcher *watcher)
{
	if (!watcher)
		return;
	sd_event_source_disable_unref(watcher->source);
	fd_close(&watcher->fd);
	g_hash_table_unref(watcher->folders);
	g_free(watcher);
}

bool watcher_add(struct watcher *watcher, const char *folder, bool follow_symlink)
{
	const int wd = inotify_add_watch(watcher->fd, folder,
					 WATCHED_EVENTS | (follow_symlink ? 0 : IN_DONT_FOLLOW));

	if (wd >= 0)
		return g_hash_table_insert(watcher->folders, GINT_TO_POINTER(wd), g_strdup(folder));

	if (errno == ENOSPC && !watcher->told_of_limit) {
		log_line("%s: cannot watch it, so its files will wait for the next scan; raise "
			 "fs.inotify.max_user_watches",
			 folder);
		watcher->told_of_limit = true;
	}
	return false;
}

void watcher_remove(struct watcher *watcher, const char *folder)
{
	GHashTableIter iter;
	void *key, *value;

	g_hash_table_iter_init(&iter, watcher->folders);
	while (g_hash_table_iter_next(&iter, &key, &value)) {
		if (!path_within(value, folder))
			continue;
		(void)inotify_rm_watch(watcher->fd, GPOINTER_TO_INT(key));
		g_hash_table_iter_remove(&iter);
	}
}
