#include <stdio.h>
#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "output/journal.h"
#include "output/jsonl.h"
#include "output/text.h"
#include "verdict/verdict.h"

/* Returns the number of lines. */
static size_t insist_on_text(const char *text)
{
	size_t lines = 0;

	if (!g_utf8_validate(text, -1, NULL))
		g_error("the output is not UTF-8");
	for (; *text; text = g_utf8_next_char(text)) {
		lines += *text == '\n';
		if (*text != '\n' && g_unichar_iscntrl(g_utf8_get_char(text)))
			g_error("the output has a control character");
	}
	return lines;
}

static size_t lines_written(json_object *entries, bool json)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (json)
		jsonl_write(stream, entries);
	else
		text_write(stream, entries, (struct text_style){ .verbose = true });
	fclose(stream);
	return insist_on_text(text);
}

void fuzz_render(const struct result *result, const struct policy *policy)
{
	AUTO(verdict)
	verdict = verdict_new(&(struct verdict_request){
		.result = result, .policy = policy, .file = "/a.data", .now_usec = 1 });
	const size_t count = json_object_array_length(verdict->entries);

	if (lines_written(verdict->entries, true) != count ||
	    lines_written(verdict->entries, false) < count)
		g_error("the entries are not each on a line");

	for (size_t i = 0; i < count; i++) {
		g_autoptr(GPtrArray) fields = journal_fields(
			json_object_array_get_idx(verdict->entries, i), policy->registry);

		for (size_t j = 0; j < fields->len; j++)
			insist_on_text(fields->pdata[j]);
	}
}
