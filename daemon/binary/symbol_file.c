#include "binary/symbol_file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define READ_BYTES ((size_t)256 * 1024)

static char *skip_blanks(char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

/* Takes a hexadecimal number and the blanks after it, of which there must be one. */
static bool take_number(char **text, uint64_t *ret)
{
	char *digits = *text + (**text == '0' && ((*text)[1] | ' ') == 'x' ? 2 : 0);
	char *end = digits;
	uint64_t number = 0;

	/* A digit's low four bits are its value, and a letter's are 9 less. Only letters have
	 * bit 6. */
	for (; g_ascii_isxdigit(*end) && number >> 60 == 0; end++)
		number = number << 4 | (uint64_t)((*end & 0xf) + (*end >> 6) * 9);
	if (end == digits || (*end != ' ' && *end != '\t'))
		return false;
	*text = skip_blanks(end);
	*ret = number;
	return true;
}

static bool add_kallsyms_line(GArray *symbols, char *line)
{
	struct symbol symbol = { 0 };

	if (!take_number(&line, &symbol.start) || !line[0] || line[1] != ' ' || !line[2])
		return false;

	*strchrnul(line + 2, '\t') = '\0';
	if ((line[0] | ' ') == 't' || (line[0] | ' ') == 'w') {
		symbol.name = line + 2;
		g_array_append_val(symbols, symbol);
	}
	return true;
}

static bool add_perf_map_line(GArray *symbols, char *line)
{
	struct symbol symbol = { 0 };

	if (!take_number(&line, &symbol.start) || !take_number(&line, &symbol.size) ||
	    symbol.size > ~symbol.start)
		return false;

	symbol.name = line;
	if (symbol.size > 0 && *line)
		g_array_append_val(symbols, symbol);
	return true;
}

/*
 * A runtime reuses addresses, so a small function may lie where a large one was. A look-up finds
 * only the nearest start, so the rest of the large one gets an entry of its own.
 */
static GArray *resolve_overlaps(const GArray *sorted)
{
	GArray *symbols = g_array_sized_new(false, false, sizeof(struct symbol), sorted->len);
	const struct symbol *list = (const void *)sorted->data;
	const struct symbol *furthest = NULL;

	for (size_t i = 0; i < sorted->len; i++) {
		struct symbol symbol = list[i];
		const uint64_t end = symbol.start + symbol.size;
		const uint64_t reach = furthest ? furthest->start + furthest->size : 0;

		if (reach > symbol.start && strcmp(furthest->name, symbol.name) != 0)
			symbol.rival = furthest;
		g_array_append_val(symbols, symbol);
		if (end >= reach)
			furthest = &list[i];
		else if (i + 1 == sorted->len || list[i + 1].start > end)
			g_array_append_vals(
				symbols, &(struct symbol){ end, reach - end, furthest->name, NULL },
				1);
	}
	return symbols;
}

struct symbol_file *symbol_file_parse(char *text, size_t size, enum symbol_format format)
{
	struct symbol_file *file = g_new0(struct symbol_file, 1);
	char *const text_end = text + size;
	char *line = text;

	*text_end = '\0';
	file->text = text;
	file->symbols = g_array_new(false, false, sizeof(struct symbol));
	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		line += strlen(BYTE_ORDER_MARK);

	for (size_t number = 1; line < text_end; number++) {
		char *const newline = memchr(line, '\n', (size_t)(text_end - line)) ?: text_end;
		char *const end = newline - (newline > line && newline[-1] == '\r');
		const bool may_be_unfinished = newline == text_end && g_ascii_isxdigit(*line);

		*end = '\0';
		line = skip_blanks(line);
		if (line != end &&
		    !(format == SYMBOLS_KALLSYMS ? add_kallsyms_line(file->symbols, line)
						 : add_perf_map_line(file->symbols, line)) &&
		    !may_be_unfinished && !file->first_bad_line)
			file->first_bad_line = number;
		line = newline + 1;
	}
	symbols_sort(file->symbols);
	if (format == SYMBOLS_PERF_MAP) {
		file->as_listed = file->symbols;
		file->symbols = resolve_overlaps(file->as_listed);
	}
	return file;
}

int symbol_text_read(const struct extent *extent, char **ret_text, size_t *ret_size)
{
	g_autoptr(GString) text = g_string_new(NULL);
	size_t size = 0;

	while (size < extent->size) {
		const size_t wanted = MIN(READ_BYTES, extent->size - size);
		const ssize_t got =
			pread(extent->fd, g_string_set_size(text, size + wanted)->str + size,
			      wanted, (off_t)(extent->start + size));

		if (got < 0)
			return -errno;
		if (got == 0)
			break;
		size += (size_t)got;
		if (size > (size_t)SYMBOL_FILE_LIMIT_MIB << 20)
			return -EFBIG;
	}
	*ret_text = g_string_free(g_steal_pointer(&text), false);
	*ret_size = size;
	return 0;
}

int symbol_file_read(const struct extent *extent, enum symbol_format format,
		     struct symbol_file **ret)
{
	char *text = NULL;
	size_t size = 0;
	const int r = symbol_text_read(extent, &text, &size);

	if (text)
		*ret = symbol_file_parse(text, size, format);
	return r;
}

const char *symbol_file_error(int negative_errno)
{
	if (negative_errno == -EFBIG)
		return "it is past the limit on size (" G_STRINGIFY(SYMBOL_FILE_LIMIT_MIB) " MiB)";
	if (negative_errno == -EBADFD || negative_errno == -ELOOP)
		return "it is a symbolic link, or not a regular file";
	return g_strerror(-negative_errno);
}

void symbol_file_free(struct symbol_file *file)
{
	if (!file)
		return;

	g_array_unref(file->symbols);
	g_clear_pointer(&file->as_listed, g_array_unref);
	g_free(file->text);
	g_free(file);
}
