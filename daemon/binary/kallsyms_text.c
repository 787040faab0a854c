/*
 * The kernel lists its own symbols in the order of their addresses, so their text can be searched
 * as it is. Those of modules follow in no order, each with a tab, and are parsed together.
 */
#include "binary/kallsyms_text.h"

#include "base/search.h"

#define BLOCK_BYTES 1024
/* Nothing says where the last of the symbols ends. perf gives it a page too. */
#define LAST_SYMBOL_BYTES 4096

/* The lines that start in so many bytes of the text. */
struct text_block {
	uint64_t address; /* of the first; 0 until it is known */
	struct symbol_file *parsed; /* or NULL */
};

struct kallsyms_text {
	const char *bytes;
	size_t size;
	bool mapped;
	size_t modules_start;
	size_t own_count; /* of blocks; one more holds the modules */
	struct text_block *blocks;
	char *fault;
};

/* The first that starts at `from` or later. */
static size_t next_line(const struct kallsyms_text *text, size_t from)
{
	if (from == 0)
		return 0;

	const char *newline = memchr(text->bytes + from - 1, '\n', text->size - from + 1);

	return newline ? (size_t)(newline + 1 - text->bytes) : text->size;
}

static bool next_line_is_own(const struct kallsyms_text *text, size_t from)
{
	const size_t start = next_line(text, from);

	return start < text->size &&
	       !memchr(text->bytes + start, '\t', next_line(text, start + 1) - start);
}

static size_t block_start(const struct kallsyms_text *text, size_t block)
{
	if (block > text->own_count)
		return text->size;
	return next_line(text, MIN(block * BLOCK_BYTES, text->modules_start));
}

static const GArray *block_symbols(struct kallsyms_text *text, size_t block)
{
	struct symbol_file **parsed = &text->blocks[block].parsed;

	if (*parsed)
		return (*parsed)->symbols;

	const size_t start = block_start(text, block);
	const size_t size = block_start(text, block + 1) - start;

	*parsed = symbol_file_parse(memcpy(g_malloc(size + 1), text->bytes + start, size), size,
				    SYMBOLS_KALLSYMS);
	if ((*parsed)->first_bad_line && !text->fault) {
		size_t line = (*parsed)->first_bad_line;

		for (size_t i = 0; i < start; i++)
			line += text->bytes[i] == '\n';
		text->fault = g_strdup_printf("line %zu is damaged", line);
	}
	return (*parsed)->symbols;
}

/* A block in which no line starts goes by the next line. */
static uint64_t block_address(struct kallsyms_text *text, size_t block)
{
	uint64_t *address = &text->blocks[block].address;

	if (*address)
		return *address;

	const size_t start = block_start(text, block);
	char digits[sizeof("0x0123456789abcdef ")] = "";
	char *end;

	memcpy(digits, text->bytes + start, MIN(sizeof(digits) - 1, text->modules_start - start));
	*address = g_ascii_strtoull(digits, &end, 16);
	if (*end != ' ') {
		*address = UINT64_MAX;
		block_symbols(text, start / BLOCK_BYTES); /* which finds any damage */
	}
	return *address;
}

static const char *fault_at_start(struct kallsyms_text *text)
{
	for (size_t block = 0; block <= text->own_count; block++) {
		const GArray *symbols = block_symbols(text, block);

		if (symbols->len > 0)
			return g_array_index(symbols, struct symbol, symbols->len - 1).start
				       ? NULL
				       : "kernel.kptr_restrict hid its addresses";
	}
	return "it lists no functions";
}

/* A file in /proc has no size, and cannot be mapped. */
static int load(const struct extent *extent, struct kallsyms_text *text)
{
	struct extent file;
	int r = extent_of_file(extent->fd, &file);

	if (r < 0 || file.size <= extent->start)
		return symbol_text_read(extent, (char **)&text->bytes, &text->size);

	file = (struct extent){ file.fd, extent->start,
				MIN(extent->size, file.size - extent->start) };
	r = file.size > (size_t)SYMBOL_FILE_LIMIT_MIB << 20
		    ? -EFBIG
		    : extent_map(&file, (const uint8_t **)&text->bytes);
	text->size = file.size;
	text->mapped = r == 0;
	return r;
}

int kallsyms_text_open(const struct extent *extent, struct kallsyms_text **ret)
{
	AUTO(kallsyms_text) text = g_new0(struct kallsyms_text, 1);
	const int r = load(extent, text);

	if (r < 0)
		return r;

	text->modules_start =
		next_line(text, PARTITION_POINT(at, text->size, next_line_is_own(text, at)));
	text->own_count = (text->modules_start + BLOCK_BYTES - 1) / BLOCK_BYTES;
	text->blocks = g_new0(struct text_block, text->own_count + 1);

	const char *fault = fault_at_start(text);

	text->fault = text->fault ?: g_strdup(fault);
	*ret = g_steal_pointer(&text);
	return 0;
}

void kallsyms_text_free(struct kallsyms_text *text)
{
	if (!text)
		return;

	for (size_t block = 0; text->blocks && block <= text->own_count; block++)
		symbol_file_free(text->blocks[block].parsed);
	if (text->mapped)
		extent_unmap((const uint8_t *)text->bytes, text->size);
	else
		g_free((char *)text->bytes);
	g_free(text->blocks);
	g_free(text->fault);
	g_free(text);
}

const char *kallsyms_text_fault(const struct kallsyms_text *text)
{
	return text->fault;
}

/* Whether a block from `block` to just before `end` has a function after this one. */
static bool is_followed(struct kallsyms_text *text, const struct symbol *symbol, size_t block,
			size_t end)
{
	for (; block < end; block++) {
		const GArray *symbols = block_symbols(text, block);

		if (symbols->len &&
		    g_array_index(symbols, struct symbol, symbols->len - 1).start > symbol->start)
			return true;
	}
	return false;
}

/* Among the blocks from `first` to just before `end`. Those from `from` on start too late. */
static const struct symbol *find_in(struct kallsyms_text *text, uint64_t address, size_t first,
				    size_t from, size_t end)
{
	while (from-- > first) {
		const struct symbol *symbol = symbols_find(block_symbols(text, from), address);

		if (symbol)
			return address - symbol->start < LAST_SYMBOL_BYTES ||
					       is_followed(text, symbol, from, end)
				       ? symbol
				       : NULL;
	}
	return NULL;
}

const struct symbol *kallsyms_text_find(struct kallsyms_text *text, uint64_t address)
{
	const size_t own = text->own_count;
	const size_t begun = PARTITION_POINT(block, own, block_address(text, block) <= address);
	const struct symbol *symbol = find_in(text, address, 0, begun, own)
					      ?: find_in(text, address, own, own + 1, own + 1);

	return text->fault ? NULL : symbol;
}

const struct symbol *kallsyms_text_find_name(struct kallsyms_text *text, const char *name)
{
	for (size_t block = 0; block < text->own_count && !text->fault; block++) {
		const GArray *symbols = block_symbols(text, block);

		for (size_t i = 0; i < symbols->len; i++)
			if (strcmp(g_array_index(symbols, struct symbol, i).name, name) == 0)
				return &g_array_index(symbols, struct symbol, i);
	}
	return NULL;
}
