#include "spool/settling.h"

#include <string.h>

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

/* Quiet is what we saw ourselves: a file's own times may come from another machine's clock. */
enum arrival settling_arrival(const struct settings *settings, const struct waiting *waiting,
			      const struct input *input, uint64_t now_usec)
{
	const uint64_t quiet_usec = now_usec - waiting->changed_usec;

	if (quiet_usec / OPEN_WRITER_PATIENCE < settings->settle_usec && has_writer(input))
		return ARRIVAL_FRESH;
	if (quiet_usec >= settings->settle_usec)
		return ARRIVAL_SETTLED;
	return waiting->renamed ? ARRIVAL_RENAMED : ARRIVAL_FRESH;
}

uint64_t settling_next_look(const struct settings *settings, const struct waiting *waiting,
			    uint64_t now_usec)
{
	const uint64_t quiet_at_usec = waiting->changed_usec + settings->settle_usec;

	if (now_usec < quiet_at_usec)
		return quiet_at_usec;
	return now_usec + MAX(settings->settle_usec, SHORTEST_WAIT_USEC);
}

bool settling_is_draft(const char *name)
{
	static const char *const suffixes[] = { ".tmp", ".part", ".partial", ".filepart" };

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		if (g_str_has_suffix(name, suffixes[i]))
			return true;
	}
	return false;
}

static bool has_finding(const struct result *result, const char *check)
{
	for (unsigned i = 0; i < result->findings->len; i++) {
		if (strcmp(((struct finding *)result->findings->pdata[i])->check, check) == 0)
			return true;
	}
	return false;
}

bool settling_trusts(enum arrival arrival, const struct result *result,
		     const struct verdict *verdict, const struct sighting *sighting)
{
	if (arrival == ARRIVAL_SETTLED)
		return true;
	if (result->state != RESULT_JUDGED || has_finding(result, "truncated-file"))
		return false;
	if (arrival == ARRIVAL_RENAMED)
		return true;

	/* A copy that sets the size first is whole at a glance, with zeros where data will come. */
	if (has_finding(result, "malformed-file"))
		return false;

	/* The missing binaries may be in the part of the archive that has yet to come. */
	return verdict->complete || !sighting->archive.exists;
}
