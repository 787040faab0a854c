/* Files that the real assembler and linker made, held against what readelf says of them. */
#include <fcntl.h>
#include <link.h>

#include "binary/aliases.h"
#include "support/test.h"

static struct elf_file *open_file(const char *path)
{
	AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
	struct elf_file *file = NULL;

	require(elf_file_open_fd(fd, &file) == 0);
	return file;
}

/* The table is in no order, so neither are the look-ups. */
static int check_functions(struct dl_phdr_info *library, G_GNUC_UNUSED size_t size, void *count)
{
	const char *const command[] = { "readelf", "-W", "--dyn-syms", library->dlpi_name, NULL };
	g_autoptr(GRegex) row = g_regex_new("^ *\\d+: (\\w+) +(\\w+) FUNC +\\w+ +\\w+ +\\d",
					    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *listing = NULL;

	if (!strstr(library->dlpi_name, "/libglib-") && !strstr(library->dlpi_name, "/libelf"))
		return 0;

	AUTO(elf_file) file = open_file(library->dlpi_name);

	require(g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
			     &listing, NULL, NULL, NULL));
	for (g_regex_match(row, listing, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL), ++*(size_t *)count) {
		g_autofree char *value = g_match_info_fetch(match, 1);
		g_autofree char *bytes = g_match_info_fetch(match, 2);
		const uint64_t start = g_ascii_strtoull(value, NULL, 16);
		const uint64_t end = start + g_ascii_strtoull(bytes, NULL, 0);
		const struct symbol *symbol = symbol_at(file, end - 1);

		require(symbol);
		assert_int_equal(symbol->start, start);
		assert_ptr_equal(symbol_at(file, start), symbol);
		assert_ptr_not_equal(symbol_at(file, start - 1), symbol);
		assert_ptr_not_equal(symbol_at(file, end), symbol);
	}
	return 0;
}

TEST(each_function_of_a_real_library_has_the_bounds_that_readelf_gives)
{
	size_t count = 0;

	dl_iterate_phdr(check_functions, &count);
	assert_true(count > 1000);
}

TEST(a_label_names_only_what_no_function_does_and_ends_with_its_section)
{
	static const char script[] =
		"printf '%s\\n' .text '.type f, %function' 'f: .zero 16' "
		"$(seq -f 'inner%g:nop' 400) '.zero 4096 - (. - f)' "
		"'.size f, 4096' '.zero 16' 'outer: .zero 16' '.section .more,\"ax\"' '.zero 16' | "
		"cc -x assembler - -nostdlib -shared -o \"$0\"";
	static const struct {
		uint64_t offset;
		const char *name;
	} rows[] = { { 4095, "f" },    { 16, "f" },	  { 0, "f" },	     { 4096, "none" },
		     { 4128, "none" }, { 4127, "outer" }, { 4112, "outer" }, { 4111, "none" } };
	g_autofree char *path = NULL;
	AUTO_FD fd = g_file_open_tmp(NULL, &path, NULL);
	uint64_t text;

	require(fd >= 0 &&
		g_spawn_sync(NULL, (char **)(const char *[]){ "sh", "-c", script, path, NULL },
			     NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL));

	AUTO(elf_file) file = open_file(path);

	unlink(path);
	require(elf_file_section_address(file, ".text", &text));
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		const struct symbol *symbol = symbol_at(file, text + rows[i].offset);

		assert_string_equal(symbol ? symbol->name : "none", rows[i].name);
	}
}

TEST(only_names_of_different_functions_are_rivals)
{
	static const struct {
		const char *first, *second;
		bool weak, rivals;
	} rows[] = {
		{ "hash_key", "hash_value", false, true },
		{ "_ZN5Cache4sizeEv", "_ZN5Queue5countEv", true, true },
		{ "_RNvCs1234_4demo4spin", "_RNvCs1234_4demo4wait", false, true },
		{ "strchr", "index", true, false },
		{ "fopen", "fopen64", false, false },
		{ "parse.constprop.0", "parse.localalias", false, false },
		{ "__memmove_avx", "__memcpy_avx", false, false },
		{ "tc_free", "_ZdlPv", false, false },
		{ "_ZN5CacheC1Ev", "_ZN5CacheC2Ev", false, false },
		{ "_ZN3VecIiE4pushEv", "_ZN3VecIjE4pushEv", true, false },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		const struct alias aliases[] = {
			{ .name = rows[i].first, .size = 8 },
			{ .name = rows[i].second, .size = 8, .weak = rows[i].weak },
		};
		g_autofree struct symbol *rival = (struct symbol *)aliases_settle(aliases, 2).rival;

		assert_string_equal(rival ? rival->name : "none",
				    rows[i].rivals ? rows[i].second : "none");
	}
}
