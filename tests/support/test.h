/* cmocka, and tests that register themselves with the main() in runner.c. */
#ifndef PERFVET_SUPPORT_TEST_H
#define PERFVET_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "isa/instruction.h"

/* Tests run in the order of their lines. */
void test_register(const struct CMUnitTest *test, int line);

#define TEST_WITH(name, setup, teardown)                                                  \
	static void name(void **state);                                                   \
	__attribute__((constructor)) static void register_##name(void)                    \
	{                                                                                 \
		test_register(&(struct CMUnitTest){ #name, name, setup, teardown, NULL }, \
			      __LINE__);                                                  \
	}                                                                                 \
	static void name(__attribute__((unused)) void **state)

#define TEST(name) TEST_WITH(name, NULL, NULL)

/* For a test that needs the x86 decoder, which big-endian hosts lack. */
#define X86_TEST(name)                \
	static void x86_##name(void); \
	TEST(name)                    \
	{                             \
		if (!x86_supported)   \
			skip();       \
		x86_##name();         \
	}                             \
	static void x86_##name(void)

/* A failed cmocka assertion never returns, which static analysis cannot tell. */
#define require(condition)                                  \
	do {                                                \
		if (!(condition)) {                         \
			fail_msg("not so: %s", #condition); \
			abort();                            \
		}                                           \
	} while (0)

#endif
