/* damage SEED COUNT FOLDER RECORDING...: writes damaged copies, named NUMBER-HARM-RECORDING. */
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "builder/dice.h"

/* The header and the feature sections are small, but hold most of the sizes and offsets. */
#define END_BYTES 1024

struct copy {
	char *bytes;
	size_t size;
};

static size_t pick_place(const struct copy *copy, struct dice *dice)
{
	const uint32_t size = (uint32_t)copy->size;
	const uint32_t near_end = dice_below(dice, MIN(size, END_BYTES));

	if (dice_percent(dice, 50))
		return dice_below(dice, size);
	return dice_percent(dice, 50) ? near_end : size - 1 - near_end;
}

static size_t pick_length(const struct copy *copy, size_t place, struct dice *dice)
{
	const size_t length = 1 + dice_below(dice, 1U << dice_below(dice, 13));

	return MIN(length, copy->size - place);
}

static void cut(struct copy *copy, struct dice *dice)
{
	copy->size = pick_place(copy, dice);
}

static void flip(struct copy *copy, struct dice *dice)
{
	for (uint32_t left = 1 + dice_below(dice, 16); left > 0; left--) {
		char *byte = copy->bytes + pick_place(copy, dice);

		*byte = (char)(*byte ^ 1 << dice_below(dice, 8));
	}
}

static void fill(struct copy *copy, struct dice *dice)
{
	const size_t place = pick_place(copy, dice);
	const size_t length = pick_length(copy, place, dice);

	memset(copy->bytes + place, dice_percent(dice, 50) ? 0 : 0xff, length);
}

static void garble(struct copy *copy, struct dice *dice)
{
	const size_t place = pick_place(copy, dice);
	const size_t length = pick_length(copy, place, dice);

	for (size_t i = 0; i < length; i++)
		copy->bytes[place + i] = (char)dice_below(dice, 256);
}

static void skip(struct copy *copy, struct dice *dice)
{
	const size_t place = pick_place(copy, dice);
	const size_t length = pick_length(copy, place, dice);

	copy->size -= length;
	memmove(copy->bytes + place, copy->bytes + place + length, copy->size - place);
}

static const struct harm {
	const char *name;
	void (*apply)(struct copy *copy, struct dice *dice);
} harms[] = {
	{ "cut", cut }, { "flip", flip }, { "fill", fill }, { "garble", garble }, { "skip", skip },
};

static bool write_copy(const char *source, const char *folder, int number, struct dice *dice,
		       GError **ret_error)
{
	const struct harm *harm = &harms[dice_below(dice, G_N_ELEMENTS(harms))];
	g_autofree char *name = g_path_get_basename(source);
	g_autofree char *path = g_strdup_printf("%s/%d-%s-%s", folder, number, harm->name, name);
	g_autofree char *bytes = NULL;
	size_t size = 0;

	if (!g_file_get_contents(source, &bytes, &size, ret_error))
		return false;

	struct copy copy = { bytes, size };
	harm->apply(&copy, dice);
	return g_file_set_contents_full(path, bytes, (gssize)copy.size, G_FILE_SET_CONTENTS_NONE,
					0644, ret_error);
}

int main(int argc, char **argv)
{
	if (argc < 5) {
		g_printerr("usage: damage SEED COUNT FOLDER RECORDING...\n");
		return EXIT_FAILURE;
	}

	struct dice dice = { g_ascii_strtoull(argv[1], NULL, 10) };
	const int count = (int)g_ascii_strtoll(argv[2], NULL, 10);
	g_autoptr(GError) error = NULL;

	for (int i = 0; i < count; i++) {
		if (!write_copy(argv[4 + i % (argc - 4)], argv[3], i, &dice, &error)) {
			g_printerr("damage: %s\n", error->message);
			return EXIT_FAILURE;
		}
	}
	return EXIT_SUCCESS;
}
