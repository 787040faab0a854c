#include "output/catalog.h"

#include <string.h>

#include "base/escape.h"
#include "base/wrap.h"
#include "output/journal.h"

#define CATALOG_COLUMNS 76

static const struct {
	const char *message_id;
	const char *subject;
	const char *text;
} own_messages[] = {
	{ JOURNAL_ID_SUMMARY, "A recording was judged",
	  "perfvet has checked @PERFVET_FILE@.\n\n"
	  "A bad recording has an error and should not be used. A suspect one has a warning. A "
	  "clean one has neither. Nor has an unverified one, but a check lacked something, usually "
	  "a binary: PERFVET_SKIPPED says what. Supply it and run `perfvet recheck --incomplete`."
	  "\n\nThe findings are shown by:\n\n"
	  "journalctl -x PERFVET_RECORDING_ID=@PERFVET_RECORDING_ID@" },
	{ JOURNAL_ID_FAILURE, "A recording could not be checked",
	  "perfvet could not check @PERFVET_FILE@: @PERFVET_ERROR@\n\n"
	  "Nothing is known of its quality. It is tried again when it changes or becomes readable. "
	  "After raising a limit or upgrading perfvet, run `perfvet recheck --incomplete`." },
	{ JOURNAL_ID_RELOAD_REJECTED, "The new configuration was rejected",
	  "perfvet was asked to reload its configuration, but: @PERFVET_ERROR@\n\n"
	  "It carries on with the old one. Correct the file, test it with `perfvet config "
	  "--verify`, and reload again." },
};

static void write_wrapped(FILE *stream, const char *line)
{
	g_autofree char *escaped = escape_text(line);
	g_autoptr(GString) page = g_string_new(NULL);

	wrap_line(page, escaped, 0, CATALOG_COLUMNS);
	for (const char *next = page->str, *end; (end = strchr(next, '\n')); next = end + 1) {
		/* In the first column, these would start a comment or another message. */
		const bool markup = *next == '#' || *next == ';' || g_str_has_prefix(next, "-- ");

		fprintf(stream, "%s%.*s\n", markup ? " " : "", (int)(end - next), next);
	}
}

static void write_message(FILE *stream, const char *message_id, const char *subject,
			  const char *text)
{
	g_autofree char *escaped = escape_text(subject);
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	fprintf(stream, "\n-- %s\nSubject: %s\nDefined-By: perfvet\n\n", message_id, escaped);
	for (char **line = lines; *line; line++)
		write_wrapped(stream, *line);
}

void catalog_write(FILE *stream, const struct registry *registry)
{
	fputs("# Written by `perfvet list --format catalog`.\n", stream);
	for (size_t i = 0; i < G_N_ELEMENTS(own_messages); i++)
		write_message(stream, own_messages[i].message_id, own_messages[i].subject,
			      own_messages[i].text);

	for (size_t i = 0; i < registry_count(registry); i++) {
		const struct pv_check *check = registry_at(registry, i)->check;
		g_autofree char *subject = g_strdup_printf("%s: %s", check->id, check->summary);
		/* The entry's remedy is the one for its cause, and otherwise the check's. */
		g_autofree char *text = g_strdup_printf(
			"%s\n\nWhat to do: @PERFVET_REMEDY@\n\nSee also `perfvet explain %s`.",
			check->explanation, check->id);

		write_message(stream, check->message_id, subject, text);
	}
}
