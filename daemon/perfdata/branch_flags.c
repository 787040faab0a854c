/* The flags word of a branch entry, in the bit-field layouts of the two byte orders. */
#include <glib.h>
#include <perfvet/sample.h>

/* mispred, predicted, in_tx, abort, cycles, type, spec, new_type, priv, not_taken, reserved */
static const unsigned field_widths[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3, 1, 30 };

#define TYPE_EXTENDED 15
#define HIGHEST_PRIVILEGE 3

static uint64_t mirror_fields(uint64_t word, bool to_big_endian)
{
	uint64_t mirrored = 0;
	unsigned little = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(field_widths); little += field_widths[i++]) {
		const unsigned big = 64 - little - field_widths[i];
		const uint64_t mask = (UINT64_C(1) << field_widths[i]) - 1;

		mirrored |= ((word >> (to_big_endian ? little : big)) & mask)
			    << (to_big_endian ? big : little);
	}
	return mirrored;
}

uint64_t pv_branch_flags_from_big_endian(uint64_t word)
{
	return mirror_fields(word, false);
}

uint64_t pv_branch_flags_to_big_endian(uint64_t flags)
{
	return mirror_fields(flags, true);
}

uint64_t pv_branch_flags_reordered(uint64_t flags, enum pv_flag_order order, bool big_endian)
{
	const uint64_t word = big_endian ? pv_branch_flags_to_big_endian(flags) : flags;
	const uint64_t swapped = __builtin_bswap64(word);

	if (order == PV_FLAGS_MIRRORED)
		return big_endian ? word : pv_branch_flags_from_big_endian(word);
	if (order == PV_FLAGS_BYTE_SWAPPED)
		return big_endian ? pv_branch_flags_from_big_endian(swapped) : swapped;
	return flags;
}

bool pv_branch_flags_valid(uint64_t flags)
{
	const uint64_t both_predictions = PV_BRANCH_MISPREDICTED | PV_BRANCH_PREDICTED;
	const unsigned new_type = (flags >> 26) & 0xf;
	const unsigned privilege = (flags >> 30) & 0x7;

	return !(flags & PV_BRANCH_RESERVED) && (flags & both_predictions) != both_predictions &&
	       (new_type == 0 || pv_branch_type(flags) == TYPE_EXTENDED) &&
	       privilege <= HIGHEST_PRIVILEGE;
}
