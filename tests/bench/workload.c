/* An ordinary program for the patch trial: it sorts, parses, matches and formats text. */
#include <math.h>
#include <regex.h>
#include <search.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORDS 120
#define WORD_BYTES 32

static uint32_t roll(void)
{
	static uint32_t state = 1;

	state = state * 1664525 + 1013904223;
	return state >> 8;
}

static void invent(char *word)
{
	switch (roll() % 4) {
	case 0:
		snprintf(word, WORD_BYTES, "%u", roll() % 1000);
		break;
	case 1:
		snprintf(word, WORD_BYTES, "%.3f", roll() / 977.0);
		break;
	case 2:
		snprintf(word, WORD_BYTES, "key_%x", roll() % 64);
		break;
	default:
		snprintf(word, WORD_BYTES, "%c%5s", 'a' + roll() % 26, "ing");
	}
}

static int compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

static size_t edit_distance(const char *a, const char *b)
{
	const size_t length = strlen(b);
	size_t row[WORD_BYTES] = { 0 };

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < length; j++) {
			const size_t replaced = diagonal + (*a != b[j]);
			const size_t shifted = 1 + (row[j] < row[j + 1] ? row[j] : row[j + 1]);

			diagonal = row[j + 1];
			row[j + 1] = replaced < shifted ? replaced : shifted;
		}
	}
	return row[length];
}

int main(void)
{
	static char words[WORDS][WORD_BYTES];
	void *tree = NULL;
	regex_t number;

	if (regcomp(&number, "^[0-9]+(\\.[0-9]*)?$", REG_EXTENDED | REG_NOSUB) != 0)
		return 1;
	for (size_t i = 0; i < WORDS; i++)
		invent(words[i]);
	qsort(words, WORDS, WORD_BYTES, compare);

	for (size_t i = 1; i < WORDS; i++) {
		if (regexec(&number, words[i], 0, NULL, 0) == 0)
			printf("%-12s %g\n", words[i], log(1 + strtod(words[i], NULL)));
		else if (!tfind(words[i], &tree, compare) && tsearch(words[i], &tree, compare))
			printf("%-12s %zu\n", words[i], edit_distance(words[i - 1], words[i]));
	}
	regfree(&number);
	return 0;
}
