#include "spool/archive_listing.h"

#include <fcntl.h>

#include "input/reopen.h"
#include "spool/archives.h"
#include "spool/settling.h"
#include "spool/timer.h"
#include "worker/archive_task.h"

struct archive_listing {
	struct context *context;
	struct queued_file *waiting;
	uint64_t version; /* the one that is being listed */
	struct row *archive;
	struct worker *worker;
	void (*ended)(void *owner);
	void *owner;
};

void archive_listing_free(struct archive_listing *listing)
{
	if (!listing)
		return;
	worker_free(listing->worker);
	row_free(listing->archive);
	g_free(listing);
}

static void on_listed(void *data, const struct worker_report *report)
{
	const struct archive_listing *listing = data;
	struct context *context = listing->context;
	g_autofree char *builds = archive_task_builds(report);

	if (builds)
		archives_note_builds(context, listing->archive, builds);
	if (listing->waiting->version == listing->version)
		queue_remove(context->queue, listing->waiting);
	else
		queue_hold(context->queue, listing->waiting, timer_now());
	listing->ended(listing->owner);
}

struct archive_listing *archive_listing_start(struct context *context,
					      const struct taken_file *file,
					      void (*ended)(void *owner), void *owner)
{
	AUTO_FD fd = open_regular(file->item->folder_fd, file->item->name, O_NOFOLLOW);
	const uint64_t stamp = fingerprint_stamp_of(fd);

	if (fd >= 0 && file_has_writer(fd)) {
		queue_hold(context->queue, file->waiting,
			   settling_next_look(context->settings, file->waiting, timer_now()));
		return NULL;
	}

	g_autofree struct archive_listing *listing = g_new(struct archive_listing, 1);
	struct worker_task task = archive_task(&fd);
	g_autofree char *error = NULL;

	*listing = (struct archive_listing){ context, file->waiting, file->fingerprint.version,
					     .ended = ended, .owner = owner };
	task.sandbox = context->sandbox;
	task.limits = context->settings->limits;
	task.done = on_listed;
	task.context = listing;
	if (fd < 0 || archives_is_listed(context, file->item, stamp) ||
	    worker_start(context->event, &task, &listing->worker, &error) < 0) {
		queue_remove(context->queue, file->waiting);
		return NULL;
	}
	listing->archive = intake_new_row(file->item, stamp, ROW_STRAY);
	return g_steal_pointer(&listing);
}
