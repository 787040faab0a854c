#include <inttypes.h>
#include <sys/mman.h>

#include "base/file.h"
#include "binary/kallsyms_text.h"
#include "support/test.h"

#define KERNEL UINT64_C(0xffffffff81000000)
#define MODULES UINT64_C(0xffffffffc0000000)
#define LINES 3000
#define STEP UINT64_C(0x2000)

static bool is_function(unsigned line)
{
	return line % 500 < 400;
}

/* With long runs of data, and a few names that fill blocks by themselves. */
static GString *generate(void)
{
	GString *text = g_string_new("0000000000000000 A fixed_percpu_data\n");

	for (unsigned i = 0; i < LINES; i++)
		g_string_append_printf(text, "%" PRIx64 " %c f%0*u\n", KERNEL + i * STEP,
				       is_function(i) ? 't' : 'd', i % 77 ? 1 : 2500, i);
	for (unsigned i = 100; i-- > 0;)
		g_string_append_printf(text, "%" PRIx64 " t m\t[xfs]\n", MODULES + i * STEP);
	return text;
}

static struct kallsyms_text *open_text(const GString *bytes)
{
	AUTO_FD fd = memfd_create("kallsyms", MFD_CLOEXEC);
	const struct extent extent = extent_to_end_of(fd);
	struct kallsyms_text *text = NULL;

	require(write_fully_at(fd, 0, bytes->str, bytes->len) == 0 &&
		kallsyms_text_open(&extent, &text) == 0);
	return text;
}

static uint64_t start_at(struct kallsyms_text *text, uint64_t address)
{
	const struct symbol *symbol = kallsyms_text_find(text, address);

	return symbol ? symbol->start : 0;
}

TEST(each_address_gets_the_function_before_it_until_the_functions_end)
{
	g_autoptr(GString) bytes = generate();
	AUTO(kallsyms_text) text = open_text(bytes);
	uint64_t latest = 0;

	assert_int_equal(start_at(text, KERNEL - 1), 0);
	for (unsigned i = 0; i < LINES; i++) {
		const uint64_t address = KERNEL + i * STEP;

		latest = is_function(i) ? address : latest;
		assert_int_equal(start_at(text, address), i < LINES - 100 ? latest : 0);
		assert_int_equal(start_at(text, address + STEP - 1), i < LINES - 101 ? latest : 0);
	}
	for (unsigned i = 0; i < 100; i++)
		assert_int_equal(start_at(text, MODULES + i * STEP + 1), MODULES + i * STEP);
	assert_int_equal(start_at(text, MODULES + 100 * STEP), 0);
	assert_null(kallsyms_text_fault(text));
}

TEST(damage_is_found_by_the_look_up_that_it_would_mislead)
{
	for (unsigned line = 1200; line < 1260; line++) {
		g_autoptr(GString) bytes = generate();
		g_autofree char *address = g_strdup_printf("%" PRIx64, KERNEL + line * STEP);
		g_autofree char *fault = g_strdup_printf("line %u is damaged", line + 2);

		strstr(bytes->str, address)[9] = '#';

		AUTO(kallsyms_text) text = open_text(bytes);

		assert_null(kallsyms_text_fault(text));
		assert_int_equal(start_at(text, KERNEL + line * STEP), 0);
		assert_string_equal(kallsyms_text_fault(text) ?: "none", fault);
	}
}
