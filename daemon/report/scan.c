#include "report/scan.h"

#include <errno.h>
#include <string.h>

#define DEEPEST_NESTING 32

static int next_item(struct scan *scan, unsigned depth, struct token *key, struct token *value);

static void skip_space(struct scan *scan)
{
	while (*scan->at == ' ' || *scan->at == '\t' || *scan->at == '\r' || *scan->at == '\n')
		scan->at++;
}

/* The value of a \uXXXX at `text`, or -1. */
static int code_unit(const char *text)
{
	int unit = 0;

	if (text[0] != '\\' || text[1] != 'u')
		return -1;
	for (size_t i = 2; i < 6; i++) {
		if (!g_ascii_isxdigit(text[i]))
			return -1;
		unit = unit * 16 + g_ascii_xdigit_value(text[i]);
	}
	return unit;
}

static bool take_string(struct scan *scan, struct token *ret)
{
	const char *const start = scan->at + 1;

	for (scan->at = start;; scan->at += 2) {
		scan->at += strcspn(scan->at, "\"\\");
		if (*scan->at == '"')
			break;
		if (!*scan->at || !scan->at[1] ||
		    (!strchr("\"\\/bfnrt", scan->at[1]) && code_unit(scan->at) < 0))
			return false;
	}
	*ret = (struct token){ TOKEN_STRING, start, (size_t)(scan->at++ - start) };
	return true;
}

static bool take_word(struct scan *scan, const char *word)
{
	if (*scan->at != *word || strncmp(scan->at, word, strlen(word)) != 0)
		return false;
	scan->at += strlen(word);
	return true;
}

static bool take_digits(struct scan *scan)
{
	const char *const start = scan->at;

	while (g_ascii_isdigit(*scan->at))
		scan->at++;
	return scan->at > start;
}

static bool take_number(struct scan *scan)
{
	take_word(scan, "-");
	if (!take_digits(scan) || (take_word(scan, ".") && !take_digits(scan)))
		return false;
	if (!take_word(scan, "e") && !take_word(scan, "E"))
		return true;
	if (!take_word(scan, "+"))
		take_word(scan, "-");
	return take_digits(scan);
}

static bool take_container(struct scan *scan, unsigned depth)
{
	struct token key, value;
	struct scan inner;
	int r;

	if (depth == DEEPEST_NESTING)
		return false;

	scan_open(&inner, scan->at, *scan->at);
	do
		r = next_item(&inner, depth + 1, inner.closer == '}' ? &key : NULL, &value);
	while (r > 0);
	scan->at = inner.at;
	return r == 0;
}

static bool take_value(struct scan *scan, unsigned depth, struct token *ret)
{
	const char *const start = scan->at;
	enum token_kind kind = TOKEN_LITERAL;

	if (*start == '"')
		return take_string(scan, ret);
	if (*start == '{' || *start == '[') {
		kind = *start == '{' ? TOKEN_OBJECT : TOKEN_ARRAY;
		if (!take_container(scan, depth))
			return false;
	} else if (take_word(scan, "null")) {
		kind = TOKEN_NULL;
	} else if (!take_word(scan, "true") && !take_word(scan, "false") && !take_number(scan)) {
		return false;
	}
	*ret = (struct token){ kind, start, (size_t)(scan->at - start) };
	return true;
}

static int next_item(struct scan *scan, unsigned depth, struct token *key, struct token *value)
{
	skip_space(scan);
	if (*scan->at == scan->closer) {
		scan->at++;
		skip_space(scan);
		return 0;
	}
	if (scan->started && !take_word(scan, ","))
		return -EBADMSG;
	scan->started = true;
	skip_space(scan);
	if (key) {
		if (*scan->at != '"' || !take_string(scan, key))
			return -EBADMSG;
		skip_space(scan);
		if (!take_word(scan, ":"))
			return -EBADMSG;
		skip_space(scan);
	}
	return take_value(scan, depth, value) ? 1 : -EBADMSG;
}

bool scan_open(struct scan *scan, const char *text, char opener)
{
	*scan = (struct scan){ .at = text, .closer = opener == '{' ? '}' : ']' };
	skip_space(scan);
	return take_word(scan, opener == '{' ? "{" : "[");
}

int scan_member(struct scan *scan, struct token *ret_key, struct token *ret_value)
{
	return next_item(scan, 0, ret_key, ret_value);
}

int scan_element(struct scan *scan, struct token *ret)
{
	return next_item(scan, 0, NULL, ret);
}

bool token_is(const struct token *token, const char *text)
{
	return token->length == strlen(text) && memcmp(token->text, text, token->length) == 0;
}

/* Writes what the \u escape at `*from` stands for, which is never longer than the escape. */
static char *put_character(const char **from, char *to)
{
	gunichar character = (gunichar)code_unit(*from);
	const int low = code_unit(*from + 6);

	*from += 6;
	if (character == 0)
		return g_stpcpy(to, "\\x00");
	if ((character & 0xfc00) == 0xd800 && low >= 0xdc00 && low <= 0xdfff) {
		character = 0x10000 + ((character & 0x3ff) << 10) + ((gunichar)low & 0x3ff);
		*from += 6;
	}
	return to + g_unichar_to_utf8(g_unichar_validate(character) ? character : 0xfffd, to);
}

static void unescape(char *to)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";

	for (const char *from = to; *from;) {
		if (*from != '\\') {
			*to++ = *from++;
		} else if (from[1] == 'u') {
			to = put_character(&from, to);
		} else {
			*to++ = meanings[strchr(letters, from[1]) - letters];
			from += 2;
		}
	}
	*to = '\0';
}

const char *token_text(const struct token *token, GStringChunk *arena)
{
	if (token->kind == TOKEN_NULL)
		return NULL;

	char *text = g_string_chunk_insert_len(arena, token->text, (gssize)token->length);
	char *escape = token->kind == TOKEN_STRING ? strchr(text, '\\') : NULL;

	if (escape)
		unescape(escape);
	return text;
}
