#include "output/repairs.h"

#include "base/escape.h"
#include "base/json_file.h"
#include "output/jsonl.h"
#include "verdict/encode.h"
#include "verdict/verdict.h"

static void print_notes(FILE *stream, const struct repair_log *log, bool fixed)
{
	for (size_t i = 0; i < log->note_count; i++) {
		g_autofree char *message = escape_text(log->notes[i].message);

		if (log->notes[i].fixed == fixed)
			fprintf(stream, "  %s: %s\n", fixed ? "changed" : "cannot repair", message);
	}
}

static bool changed_anything(const struct repair_log *log)
{
	for (size_t i = 0; i < log->note_count; i++)
		if (log->notes[i].fixed)
			return true;
	return false;
}

int repairs_write_text(FILE *stream, const struct repair_log *log, const char *in, const char *out)
{
	g_autofree char *shown_in = escape_text(in);
	g_autofree char *shown_out = escape_text(out);

	fprintf(stream, "%s: %s %s\n", shown_in,
		changed_anything(log) ? "repaired as"
				      : "nothing that repair can fix; copied unchanged to",
		shown_out);
	print_notes(stream, log, true);
	print_notes(stream, log, false);
	return fflush(stream) == 0 && !ferror(stream) ? 0 : -errno;
}

int repairs_write_json(FILE *stream, const struct repair_log *log, const char *in, const char *out)
{
	g_autoptr(json_object) entries = json_object_new_array();

	for (size_t i = 0; i < log->note_count; i++) {
		const struct repair_note *note = &log->notes[i];
		json_object *entry = encode_append_object(entries);

		encode_count(entry, "schema", VERDICT_SCHEMA);
		encode_text(entry, "type", note->fixed ? "change" : "loss");
		encode_text(entry, "file", out);
		encode_text(entry, "input", in);
		encode_text(entry, "cause", note->cause);
		encode_count(entry, "count", note->count);
		encode_text(entry, "message", note->message);
	}
	return jsonl_write(stream, entries);
}
