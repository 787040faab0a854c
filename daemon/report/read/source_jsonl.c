#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "report/read/source.h"

#define LONGEST_LINE_MIB 4
#define BUFFER_BYTES (((size_t)LONGEST_LINE_MIB << 20) + 1) /* with its newline */
#define READ_BYTES ((size_t)256 << 10)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct lines {
	struct fleet *fleet;
	const char *name;
	struct fields fields;
	uint64_t number; /* of the line that is being read */
	uint64_t faults;
	bool any_object;
	bool in_long_line; /* the start of this line was too long, and was dropped */
};

static void complain(struct lines *lines, const char *message)
{
	lines->fleet->entries.unreadable++;
	if (lines->faults++ < SOURCE_FAULTS_SHOWN)
		log_line("%s:%" PRIu64 ": %s", lines->name, lines->number, message);
}

static int give_up(struct lines *lines, const char *message)
{
	lines->fleet->entries.unreadable++;
	log_line("%s:%" PRIu64 ": %s", lines->name, lines->number, message);
	return -EBADMSG;
}

static void take_entry(struct lines *lines)
{
	g_autofree char *error = NULL;

	lines->any_object = true;
	if (fleet_add(lines->fleet, &lines->fields, &error) < 0)
		complain(lines, error);
	else if (!lines->fields.values[FIELD_TYPE] && !lines->fields.from_journal)
		complain(lines, "it has no \"type\", so it is neither a finding nor a summary");
}

/* `cat` leaves byte order marks in the middle, and `journalctl -o json-seq` writes separators. */
static const char *skip_padding(const char *text)
{
	for (;;) {
		text += strspn(text, " \t\r\x1e");
		if (*text != BYTE_ORDER_MARK[0] || !g_str_has_prefix(text, BYTE_ORDER_MARK))
			return text;
		text += strlen(BYTE_ORDER_MARK);
	}
}

static int refuse_array(struct lines *lines, const char *start)
{
	if (lines->any_object || *start != '[' || !strchr("{", *skip_padding(start + 1)))
		return 0;
	return give_up(lines, "this is a JSON array; `jq -c '.[]'` makes JSON Lines of it");
}

static int take_broken(struct lines *lines, const char *line, const char *start, const char *fault,
		       bool is_ended)
{
	if (refuse_array(lines, start) < 0)
		return -EBADMSG;
	if (!lines->any_object && is_ended && *start == '{' && !*skip_padding(start + 1))
		return give_up(lines,
			       "this JSON is spread over lines; `jq -c .` makes JSON Lines of it");
	if (*start != '{') {
		complain(lines, "it is not a JSON object; `perfvet check --format json` writes one "
				"on each line");
	} else if (is_ended) {
		g_autofree char *message = g_strdup_printf(
			"the JSON is cut short or broken at column %td", fault - line + 1);

		complain(lines, message);
	} else {
		/* Its writer is still at work, or was killed. The rest is sound. */
		lines->fleet->entries.unreadable++;
		log_line("%s:%" PRIu64 ": the last line is cut short, and is left out", lines->name,
			 lines->number);
	}
	return 0;
}

/* Fails only if the rest of the file is not worth reading. */
static int take_line(struct lines *lines, char *line, size_t length, bool is_ended)
{
	g_autofree char *spelt = fields_spell_nuls(line);

	if (spelt) {
		line = spelt;
		length = strlen(spelt);
	}

	/* A file that lacked its last newline puts two objects on a line when it is joined. */
	for (const char *start = skip_padding(line), *end; *start; start = skip_padding(end)) {
		const char *fault = start;

		fields_clear(&lines->fields);
		end = fields_take_json(&lines->fields, start, line + length, &fault);
		if (!end)
			return take_broken(lines, line, start, fault, is_ended);
		take_entry(lines);
	}
	return 0;
}

/* Takes the text from `start` up to `end`, which is a newline or a NUL. */
static int take_until(struct lines *lines, char *start, char *end)
{
	const bool is_newline = *end == '\n';
	int r = 0;

	*end = '\0';
	if (lines->in_long_line)
		lines->in_long_line = false;
	else if (!is_newline && !lines->any_object && *skip_padding(start) &&
		 !g_str_has_prefix(skip_padding(start), "{\""))
		r = give_up(lines, "this is not UTF-8 text; --input takes what `perfvet check "
				   "--format json` writes, uncompressed");
	else
		r = take_line(lines, start, (size_t)(end - start), true);
	lines->number += is_newline;
	return r;
}

/*
 * Takes the lines that are complete, and returns where the rest starts, or NULL to give up. NULs
 * end a line and are otherwise ignored: logrotate's copytruncate leaves a run of them at the start
 * of a file, and a crash can leave one anywhere.
 */
static char *take_buffer(struct lines *lines, char *start, char *limit)
{
	*limit = '\0';
	for (;;) {
		if (start < limit && !*start)
			lines->in_long_line = false;
		while (start < limit && !*start)
			start++;

		char *end = strchrnul(start, '\n');

		if (end == limit)
			return start;
		if (take_until(lines, start, end) < 0)
			return NULL;
		start = end + 1;
	}
}

static int drop_long_line(struct lines *lines, const char *start)
{
	if (lines->in_long_line)
		return 0;
	if (refuse_array(lines, skip_padding(start)) < 0)
		return -EBADMSG;
	complain(lines, "the line is longer than " G_STRINGIFY(LONGEST_LINE_MIB) " MiB");
	lines->in_long_line = true;
	return 0;
}

static int take_lines(struct lines *lines, int fd)
{
	g_autofree char *buffer = g_malloc(BUFFER_BYTES + 1);

	for (size_t held = 0;;) {
		const ssize_t got = read(fd, buffer + held, MIN(READ_BYTES, BUFFER_BYTES - held));

		if (got < 0) {
			log_line("cannot read %s: %s", lines->name, g_strerror(errno));
			return -EIO;
		}
		if (got == 0) {
			buffer[held] = '\0';
			return lines->in_long_line ? 0 : take_line(lines, buffer, held, false);
		}

		const char *rest = take_buffer(lines, buffer, buffer + held + got);

		if (!rest)
			return -EBADMSG;
		held = (size_t)(buffer + held + got - rest);
		if (held == BUFFER_BYTES) {
			if (drop_long_line(lines, rest) < 0)
				return -EBADMSG;
			held = 0;
		}
		memmove(buffer, rest, held);
	}
}

int source_read_jsonl(struct fleet *fleet, const char *path)
{
	const bool is_stdin = g_str_equal(path, "-");
	struct lines lines = { .fleet = fleet,
			       .name = is_stdin ? "standard input" : path,
			       .number = 1 };
	AUTO_FD fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0) {
		log_line("cannot open %s: %s", lines.name, g_strerror(errno));
		return -EIO;
	}
	if (!is_stdin && g_file_test(path, G_FILE_TEST_IS_DIR)) {
		log_line("%s is a folder; name the files in it, or give --directory for journals",
			 path);
		return -EISDIR;
	}

	fields_init(&lines.fields);

	const int r = take_lines(&lines, fd);

	fields_done(&lines.fields);
	if (lines.faults > SOURCE_FAULTS_SHOWN)
		log_line("%s: %" PRIu64 " lines in all cannot be read", lines.name, lines.faults);
	return lines.faults > 0 ? -EBADMSG : r;
}
