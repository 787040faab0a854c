/* cmocka, with the headers that it needs before it. */
#ifndef PERFVET_SUPPORT_TEST_H
#define PERFVET_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* A failed cmocka assertion never returns, which static analysis cannot tell. */
#define require(condition)                                  \
	do {                                                \
		if (!(condition)) {                         \
			fail_msg("not so: %s", #condition); \
			abort();                            \
		}                                           \
	} while (0)

#endif
