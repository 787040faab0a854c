/*
 * The input is read as a perf map, as kallsyms and as one mangled name. Every address that a map
 * lists must get a name, however its entries overlap.
 */
#include "binary/demangle.h"
#include "binary/kallsyms_text.h"
#include "fuzz/fuzz.h"

void fuzz_write_seeds(void)
{
	static const char *const seeds[] = {
		"1000 100 JS:*main /a.js:1\n0x1040 0x10 void a.b()\r\n1000 10 new\n20",
		"81000000 T _text\n82000000 D data\nc0000000 t read\t[xfs]\n",
		"_ZNSt6vectorIiSaIiEE9push_backERKi@plt",
		"_ZN4demo4spin17h0123456789abcdefE",
		"_RINvCs1234_4demo4spinNtB2_5StateEB2_",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));
}

static void read_as(const uint8_t *data, size_t size, enum symbol_format format)
{
	AUTO_FD fd = fuzz_memory_file(data, size);
	const struct extent extent = extent_to_end_of(fd);
	AUTO(symbol_file) file = NULL;

	if (symbol_file_read(&extent, format, &file) < 0)
		g_error("a file in memory could not be read");

	for (size_t i = 0; i < file->symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(file->symbols, struct symbol, i);
		const struct symbol *first = symbols_find(file->symbols, symbol->start);

		if (!first || strlen(first->name) > size ||
		    (i > 0 && symbol[-1].start > symbol->start))
			g_error("entry %zu is out of order or has no name", i);
		if (format == SYMBOLS_PERF_MAP &&
		    !symbols_find(file->symbols, symbol->start + symbol->size - 1))
			g_error("the end of entry %zu has no name", i);
	}
}

/* Whatever the order of the lines, a look-up never gives a function that starts too late. */
static void search_as_kallsyms(const uint8_t *data, size_t size)
{
	AUTO_FD fd = fuzz_memory_file(data, size);
	const struct extent extent = extent_to_end_of(fd);
	AUTO(kallsyms_text) text = NULL;

	if (kallsyms_text_open(&extent, &text) < 0)
		g_error("a file in memory could not be read");
	for (uint64_t address = 0x81; address; address <<= 4) {
		const struct symbol *symbol = kallsyms_text_find(text, address);

		if (symbol && symbol->start > address)
			g_error("%s starts after the address that it names", symbol->name);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *symbol = g_strndup((const char *)data, size);

	read_as(data, size, SYMBOLS_PERF_MAP);
	read_as(data, size, SYMBOLS_KALLSYMS);
	search_as_kallsyms(data, size);
	g_free(demangle(symbol));
	return 0;
}
