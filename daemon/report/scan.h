/*
 * Walks JSON text in place. A report reads gigabytes of it and wants a few members of each line, so
 * building a tree of every line would take most of its time.
 */
#ifndef PERFVET_REPORT_SCAN_H
#define PERFVET_REPORT_SCAN_H

#include <glib.h>
#include <stdbool.h>

enum token_kind {
	TOKEN_STRING,
	TOKEN_LITERAL, /* a number, true or false */
	TOKEN_NULL,
	TOKEN_OBJECT,
	TOKEN_ARRAY,
};

/* A whole, valid value. A string's text is what stands between its quotes. */
struct token {
	enum token_kind kind;
	const char *text;
	size_t length;
};

struct scan {
	const char *at; /* after an error, about where it is */
	char closer;
	bool started;
};

/* `text` ends with a NUL. Returns false unless it opens with `opener`, which is { or [. */
bool scan_open(struct scan *scan, const char *text, char opener);

/* These return 1, 0 once the object or array is closed, or -EBADMSG. */
int scan_member(struct scan *scan, struct token *ret_key, struct token *ret_value);
int scan_element(struct scan *scan, struct token *ret);

bool token_is(const struct token *token, const char *text);

/* A string without its escapes, NULL for null, and anything else as it was written. */
const char *token_text(const struct token *token, GStringChunk *arena);

#endif
