#include "spool/settling.h"

#include "spool/fingerprint.h"

/*
 * perf writes only when its buffers fill, which at a low frequency takes minutes. So a file that is
 * open for writing gets this many settling times: an hour by default, after which the writer is
 * taken to be stuck.
 */
#define OPEN_WRITER_PATIENCE 120
#define SHORTEST_WAIT_USEC ((uint64_t)50 * G_TIME_SPAN_MILLISECOND)

static bool has_writer(const struct input *input)
{
	return input &&
	       (file_has_writer(input->files.data_fd) ||
		(input->files.archive_fd >= 0 && file_has_writer(input->files.archive_fd)));
}

/* This goes by the daemon's own clock, since a file's times may come from another machine. */
enum arrival settling_arrival(const struct settings *settings, const struct queued_file *waiting,
			      const struct input *input, uint64_t now_usec)
{
	const uint64_t quiet_usec = now_usec - waiting->changed_usec;

	if (quiet_usec / OPEN_WRITER_PATIENCE < settings->settle_usec && has_writer(input))
		return ARRIVAL_FRESH;
	if (quiet_usec >= settings->settle_usec)
		return ARRIVAL_SETTLED;
	return waiting->renamed ? ARRIVAL_RENAMED : ARRIVAL_FRESH;
}

uint64_t settling_next_look(const struct settings *settings, const struct queued_file *waiting,
			    uint64_t now_usec)
{
	const uint64_t quiet_at_usec = waiting->changed_usec + settings->settle_usec;

	if (now_usec < quiet_at_usec)
		return quiet_at_usec;
	return now_usec + MAX(settings->settle_usec, SHORTEST_WAIT_USEC);
}
