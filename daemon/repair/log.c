#include "repair/log.h"

#include "base/format.h"
#include "base/number.h"

#define MOST_TEXT_BYTES 1024

static const struct member repair_note_members[] = {
	MEMBER(repair_note, fixed, BOOL),
	MEMBER(repair_note, cause, NEEDED_TEXT, .most = MOST_TEXT_BYTES),
	MEMBER(repair_note, message, NEEDED_TEXT, .most = MOST_TEXT_BYTES),
	MEMBER(repair_note, count, U64),
	{ 0 },
};

const struct member repair_log_members[] = {
	MEMBER(repair_log, error, TEXT, .most = MOST_TEXT_BYTES),
	MEMBER_ARRAY_OF(repair_log, notes, repair_note, note_count, .most = REPAIR_MAX_NOTES),
	{ 0 },
};

DEFINE_NEW_AND_FREE(repair_log)

/* Takes over the message. */
static void add_note(struct repair_log *log, bool fixed, const char *cause, uint64_t count,
		     char *message)
{
	/* Each cause is noted once, whatever the recording holds. */
	g_assert(log->note_count < REPAIR_MAX_NOTES);
	log->notes[log->note_count++] =
		(struct repair_note){ fixed, g_strdup(cause), message, count };
}

void repair_log_change(struct repair_log *log, const char *cause, uint64_t count,
		       const char *format, ...)
{
	if (count > 0)
		add_note(log, true, cause, count, FORMAT_ARGUMENTS(format));
}

void repair_log_loss(struct repair_log *log, const char *cause, uint64_t count, const char *format,
		     ...)
{
	if (count > 0)
		add_note(log, false, cause, count, FORMAT_ARGUMENTS(format));
}

void repair_log_count(struct repair_log *log, const char *cause, uint64_t count, const char *what)
{
	repair_log_change(log, cause, count, "%s: %s", what, number_format(count).text);
}
