/* Symbols in text: a copy of /proc/kallsyms, or the perf-PID.map that a JIT compiler writes. */
#ifndef PERFVET_BINARY_SYMBOL_FILE_H
#define PERFVET_BINARY_SYMBOL_FILE_H

#include "binary/symbols.h"

#define SYMBOL_FILE_LIMIT_MIB 256

enum symbol_format {
	SYMBOLS_KALLSYMS, /* "ADDRESS TYPE NAME", and for a module's a tab and the module */
	SYMBOLS_PERF_MAP, /* "START SIZE NAME" */
};

struct symbol_file {
	GArray *symbols; /* for symbols_find(), by run-time address */
	GArray *as_listed; /* of a map; holds the rivals */
	char *text; /* holds the names */
	/* From 1; 0 if there is none. An unfinished last line may still be being written. */
	size_t first_bad_line;
};

/* Takes `text`, which has `size` bytes and room for one more. */
struct symbol_file *symbol_file_parse(char *text, size_t size, enum symbol_format format);

/*
 * Reads until the extent or its file ends, since a file in /proc has no size to go by. -EFBIG
 * past the limit.
 */
int symbol_text_read(const struct extent *extent, char **ret_text, size_t *ret_size);
int symbol_file_read(const struct extent *extent, enum symbol_format format,
		     struct symbol_file **ret);

static inline struct extent extent_to_end_of(int fd)
{
	return (struct extent){ .fd = fd, .size = UINT64_MAX };
}

/* Why a file could not be opened or read, in words that follow its name. */
const char *symbol_file_error(int negative_errno);

void symbol_file_free(struct symbol_file *file);
DEFINE_AUTO(symbol_file)

#endif
