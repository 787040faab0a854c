#include "binary/symbols.h"
#include "builder/dice.h"
#include "support/test.h"

TEST(the_index_of_a_large_table_finds_what_a_plain_search_finds)
{
	struct elf_file file = { .symbols = g_array_new(false, false, sizeof(struct symbol)) };
	struct dice dice = { 1 };
	uint64_t end = 0x1000;

	/* With aliases, gaps, and now and then a huge function. */
	for (int i = 0; i < 10000; i++) {
		const struct symbol symbol = { end, dice_below(&dice, 40), "f" };

		g_array_append_val(file.symbols, symbol);
		end += dice_below(&dice, dice_below(&dice, 500) ? 48 : 20000);
	}
	for (uint64_t address = 0; address < end + 0x1000; address++)
		assert_ptr_equal(symbol_at(&file, address), symbols_find(file.symbols, address));
	assert_non_null(file.symbol_index);
	g_free(file.symbol_index);
	g_array_unref(file.symbols);
}
