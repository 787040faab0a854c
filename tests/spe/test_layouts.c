#include "builder/blob.h"
#include "builder/dice.h"
#include "spe/layouts.h"
#include "support/test.h"

/* The last two loads have one layout each, under the same operation. */
static const char *const records[] = {
	("b0 54 0a 40 00 00 00 00 80 64 92 10 00 00 4a 01 52 42 00 b1 70 0b 41 00 00 00 00 80 "
	 "71 01 02 00 00 00 00 00 00"),
	"b0 58 0a 40 00 00 00 00 80 48 00 52 02 00 99 11 00 00 00 00 01 00 00",
	"b0 5c 0a 40 00 00 00 00 80 23 00 00 00 00 00 00 4a 00 42 02 01",
	"b0 60 0a 40 00 00 00 00 80 49 00 52 16 00 43 00 71 05 02 00 00 00 00 00 00",
	"b0 60 0a 40 00 00 00 00 80 49 00 62 16 00 00 00 b4 00 0a 40 00 00 00 00 80 01",
};

static void assert_same(const struct spe_record *a, const struct spe_record *b)
{
	assert_int_equal(a->offset, b->offset);
	assert_int_equal(a->damage, b->damage);
	assert_int_equal(a->present, b->present);
	for (enum spe_field field = SPE_PC; field < SPE_FIELDS; field++)
		assert_int_equal(spe_value(a, field), spe_value(b, field));
}

TEST(layouts_give_what_the_parser_gives_also_of_damaged_records)
{
	AUTO(blob) stream = blob_new(false);
	struct spe_layouts layouts = { 0 };
	struct spe_parser plain = { 0 };
	struct spe_parser quick = { 0 };
	struct dice dice = { 1 };
	size_t sound = 0;

	for (int i = 0; i < 20000; i++)
		blob_hex(stream, records[dice_below(&dice, G_N_ELEMENTS(records))]);
	for (int i = 0; i < 5000; i++)
		stream->data[dice_below(&dice, (uint32_t)stream->size)] ^=
			(uint8_t)(1 << dice_below(&dice, 8));

	struct cursor for_plain = { .at = stream->data, .left = stream->size };
	struct cursor for_quick = for_plain;

	while (spe_parse(&plain, &for_plain)) {
		assert_true(spe_layouts_parse(&layouts, &quick, &for_quick));
		assert_same(&quick.record, &plain.record);
		sound += plain.record.damage == SPE_SOUND;
	}
	assert_false(spe_layouts_parse(&layouts, &quick, &for_quick));
	assert_in_range(sound, 10000, 19999);
}
