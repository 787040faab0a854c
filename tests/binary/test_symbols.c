#include <fcntl.h>
#include <link.h>

#include "binary/demangle.h"
#include "binary/symbol_file.h"
#include "support/test.h"

static struct symbol_file *parse_map(const char *text)
{
	return symbol_file_parse(g_strdup(text), strlen(text), SYMBOLS_PERF_MAP);
}

static const char *name_at(const struct symbol_file *file, uint64_t address)
{
	const struct symbol *symbol = symbols_find(file->symbols, address);

	return symbol ? symbol->name : "none";
}

TEST(a_map_reads_the_same_however_it_was_saved)
{
	static const char *const texts[] = {
		"1000 10 void a()\n2000 20 b\n",
		"0x0000000000002000 0x0000000000000020 b\n0X1000 0x10 void a()",
		"\357\273\2771000 10 void a()\r\n\r\n2000 20 b\r\n",
		" 1000\t10\tvoid a()\n2000  20 b\n2020 0 empty\n20",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		AUTO(symbol_file) file = parse_map(texts[i]);

		assert_int_equal(file->first_bad_line, 0);
		assert_string_equal(name_at(file, 0xfff), "none");
		assert_string_equal(name_at(file, 0x100f), "void a()");
		assert_string_equal(name_at(file, 0x1010), "none");
		assert_string_equal(name_at(file, 0x2000), "b");
		assert_string_equal(name_at(file, 0x2020), "none");
	}
}

TEST(a_reused_address_has_the_later_name_and_leaves_no_hole)
{
	AUTO(symbol_file) file = parse_map("1000 100 old\n1040 10 inner\n1000 10 new\n");

	assert_string_equal(name_at(file, 0x1000), "new");
	assert_string_equal(name_at(file, 0x1010), "old");
	assert_string_equal(name_at(file, 0x1040), "inner");
	assert_string_equal(name_at(file, 0x10ff), "old");
	assert_string_equal(name_at(file, 0x1100), "none");
}

TEST(a_number_that_overflows_is_damage)
{
	AUTO(symbol_file) wide = parse_map("1 1 a\n10000000000000000 1 b\n");
	AUTO(symbol_file) wrapping = parse_map("ffffffffffffffff 2 b\n");

	assert_int_equal(wide->first_bad_line, 2);
	assert_int_equal(wrapping->first_bad_line, 1);
}

TEST(cpp_and_both_rust_schemes_are_demangled)
{
	static const char *const rows[][2] = {
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi",
		  "std::vector<int, std::allocator<int> >::push_back" },
		{ "_ZdlPv@plt", "operator delete@plt" },
		{ "_ZN4demo4spin17h0123456789abcdefE", "demo::spin" },
		{ "_RNvCs1234_4demo4spin", "demo::spin" },
		{ "main", NULL },
		{ "_Z", NULL },
		{ "_ZN4demo", NULL },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autofree char *name = demangle(rows[i][0]);

		assert_string_equal(name ?: "none", rows[i][1] ?: "none");
	}
}

/* Each argument is a pair of the one before, so the whole name would have megabytes. */
TEST(a_name_that_doubles_at_each_step_is_cut_short)
{
	g_autoptr(GString) symbol = g_string_new("_Z1fI1pIiiE");

	for (const char *digit = "123456789ABCDEFGHIJK"; *digit; digit++)
		g_string_append_printf(symbol, "S0_IS%c_S%c_E", *digit, *digit);

	g_autofree char *name = demangle(g_string_append(symbol, "Evv")->str);

	assert_true(name && g_str_has_prefix(name, "f<p<int, int>, p<p<int, int>"));
	assert_true(strlen(name) < 500 && g_str_has_suffix(name, "..."));
}

static size_t count_stubs_named_as_by_objdump(const char *path)
{
	const char *const command[] = { "objdump",    "-d", "-j.plt", "-j.plt.sec",
					"-j.plt.got", path, NULL };
	g_autoptr(GRegex) label = g_regex_new("^(\\w+) <(\\w+@plt)>:$", G_REGEX_MULTILINE, 0, NULL);
	AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *listing = NULL;
	AUTO(elf_file) file = NULL;
	struct extent extent;
	size_t count = 0;
	uint64_t plt;

	require(extent_of_file(fd, &extent) == 0 && elf_file_open(&extent, &file) == 0);
	require(g_spawn_sync(NULL, (char **)command, NULL,
			     G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing,
			     NULL, NULL, NULL));
	if (elf_file_section_address(file, ".plt", &plt))
		assert_non_null(strstr(symbol_at(file, plt)->name, "plt"));

	for (g_regex_match(label, listing, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL), count++) {
		g_autofree char *address = g_match_info_fetch(match, 1);
		g_autofree char *name = g_match_info_fetch(match, 2);

		assert_string_equal(symbol_at(file, g_ascii_strtoull(address, NULL, 16) + 4)->name,
				    name);
	}
	return count;
}

static int check_library(struct dl_phdr_info *library, G_GNUC_UNUSED size_t size, void *count)
{
	if (strstr(library->dlpi_name, "/libglib-") || strstr(library->dlpi_name, "/libc.so") ||
	    strstr(library->dlpi_name, "/libelf"))
		*(size_t *)count += count_stubs_named_as_by_objdump(library->dlpi_name);
	return 0;
}

TEST(plt_stubs_have_the_names_that_objdump_gives_them)
{
	size_t count = 0;

#if !defined(__x86_64__) && !defined(__aarch64__)
	skip();
#endif
	dl_iterate_phdr(check_library, &count);
	assert_true(count > 100);
}
