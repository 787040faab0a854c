#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "report/read/source.h"

#define LONGEST_LINE_MIB 4
#define BUFFER_BYTES ((size_t)LONGEST_LINE_MIB << 20)
#define READ_BYTES ((size_t)256 << 10)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct lines {
	struct fleet *fleet;
	const char *name;
	struct fields fields;
	uint64_t number;
	uint64_t faults;
	bool any_object;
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

static int take_broken(struct lines *lines, const char *line, const char *start, const char *fault,
		       bool is_ended)
{
	if (!lines->any_object && *start == '[' && strchr("{", *skip_padding(start + 1)))
		return give_up(lines, "this is a JSON array; `jq -c '.[]'` makes JSON Lines of it");
	if (!lines->any_object && is_ended && *start == '{' && !*skip_padding(start + 1))
		return give_up(lines, "this JSON is spread over lines; `jq -c .` makes JSON Lines "
				      "of it");
	if (*start != '{') {
		complain(lines, "it is not a JSON object; `perfvet check --format json` writes "
				"one on each line");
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
	line[length] = '\0';
	lines->number++;
	if (strlen(line) < length) {
		if (!lines->any_object)
			return give_up(lines, "this is not UTF-8 text; --input takes what `perfvet "
					      "check --format json` writes, uncompressed");
		complain(lines, "it holds NUL bytes");
		return 0;
	}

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

static int take_lines(struct lines *lines, int fd)
{
	g_autofree char *buffer = g_malloc(BUFFER_BYTES + 1);

	for (size_t held = 0; held < BUFFER_BYTES;) {
		const ssize_t got = read(fd, buffer + held, MIN(READ_BYTES, BUFFER_BYTES - held));
		char *line = buffer, *newline;

		if (got < 0) {
			log_line("cannot read %s: %s", lines->name, g_strerror(errno));
			return -EIO;
		}
		if (got == 0)
			return take_line(lines, buffer, held, false);

		char *const end = buffer + held + got;

		for (char *from = buffer + held;
		     (newline = memchr(from, '\n', (size_t)(end - from)));
		     from = line = newline + 1)
			if (take_line(lines, line, (size_t)(newline - line), true) < 0)
				return -EBADMSG;
		held = (size_t)(end - line);
		memmove(buffer, line, held);
	}
	lines->number++;
	return give_up(lines, "the line is longer than " G_STRINGIFY(LONGEST_LINE_MIB) " MiB");
}

int source_read_jsonl(struct fleet *fleet, const char *path)
{
	const bool is_stdin = g_str_equal(path, "-");
	struct lines lines = { .fleet = fleet, .name = is_stdin ? "standard input" : path };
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
