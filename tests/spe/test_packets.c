/* SPE's packets, written out by hand. */
#include "builder/blob.h"
#include "spe/packets.h"
#include "support/test.h"

#define PC "b0 54 0a 40 00 00 00 00 80 "
#define BRANCH "4a 01 52 42 00 "
#define TIMESTAMP "71 01 02 00 00 00 00 00 00 "

/* Offers the bytes `step` more at a time, as chunks of a buffer would arrive. */
static GArray *parse(const char *digits, size_t step)
{
	GArray *records = g_array_new(false, false, sizeof(struct spe_record));
	AUTO(blob) bytes = blob_new(false);
	struct spe_parser parser = { 0 };

	blob_hex(bytes, digits);
	for (size_t end = 0; end < bytes->size;) {
		end = MIN(end + step, bytes->size);

		struct cursor chunk = { .at = bytes->data + parser.offset,
					.left = end - parser.offset };

		while (spe_parse(&parser, &chunk))
			g_array_append_val(records, parser.record);
	}
	return records;
}

TEST(order_padding_and_unknown_indexes_do_not_matter)
{
	static const char *const spellings[] = {
		PC BRANCH TIMESTAMP,
		"00 00 00 98 05 00 62 42 00 00 00 " PC
		"00 00 00 00 00 00 00 00 00 00 4a 01 " TIMESTAMP,
		PC "b7 71 01 71 01 71 01 71 01 9f 01 71 " BRANCH "53 01 71 " TIMESTAMP,
		PC "21 b0 01 01 01 01 01 01 01 01 22 98 71 71 " BRANCH TIMESTAMP,
		"20 b0 54 0a 40 00 00 00 00 80 " BRANCH TIMESTAMP,
		PC "23 00 ff ff ff ff ff " BRANCH TIMESTAMP, /* aligns to 16 */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		for (size_t step = 1; step <= 64; step++) {
			g_autoptr(GArray) records = parse(spellings[i], step);
			const struct spe_record *record = (const void *)records->data;

			assert_int_equal(records->len, 1);
			assert_int_equal(record->damage, SPE_SOUND);
			assert_int_equal(spe_address(spe_value(record, SPE_PC)), 0x400a54);
			assert_int_equal(spe_value(record, SPE_OPERATION), 0x201);
			assert_int_equal(spe_value(record, SPE_EVENTS), 0x42);
			assert_int_equal(spe_value(record, SPE_TIMESTAMP), 0x201);
			assert_false(spe_has(record, SPE_TARGET));
		}
	}
}

TEST(damage_costs_one_record_and_not_the_next)
{
	static const struct {
		const char *digits;
		enum spe_damage damage;
	} cases[] = {
		{ PC "ff ff " BRANCH "01 " PC "01", SPE_UNDEFINED_HEADER },
		{ PC "20 4a 01 01 " PC "01", SPE_UNDEFINED_HEADER },
		{ PC BRANCH PC BRANCH TIMESTAMP PC "01", SPE_REPEATED_PACKET },
		{ BRANCH TIMESTAMP PC "01", SPE_NO_PC },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GArray) records = parse(cases[i].digits, 1000);

		assert_int_equal(records->len, 2);
		assert_int_equal(g_array_index(records, struct spe_record, 0).damage,
				 cases[i].damage);
		assert_int_equal(g_array_index(records, struct spe_record, 1).damage, SPE_SOUND);
	}
}

TEST(a_kernel_address_gets_its_top_byte_back)
{
	assert_int_equal(spe_address(UINT64_C(0xc0ff800008001000)), UINT64_C(0xffff800008001000));
	assert_int_equal(spe_exception_level(UINT64_C(0xc0ff800008001000)), 2);
	assert_int_equal(spe_address(UINT64_C(0x8000ffff90001000)), UINT64_C(0xffff90001000));
}
