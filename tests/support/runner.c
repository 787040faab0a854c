/* The main() of every unit test. An argument is a glob that picks tests by name. */
#include <glib.h>

#include "support/test.h"

#define MOST_TESTS 256

static struct CMUnitTest tests[MOST_TESTS];
static int lines[MOST_TESTS];
static size_t count;

void test_register(const struct CMUnitTest *test, int line)
{
	size_t at = count++;

	g_assert(count <= MOST_TESTS);
	for (; at > 0 && lines[at - 1] > line; at--) {
		tests[at] = tests[at - 1];
		lines[at] = lines[at - 1];
	}
	tests[at] = *test;
	lines[at] = line;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return count == 0 || _cmocka_run_group_tests("tests", tests, count, NULL, NULL) != 0;
}
