/* Loops over containers. `break` and `continue` work as usual, and an array may grow meanwhile. */
#ifndef PERFVET_BASE_EACH_H
#define PERFVET_BASE_EACH_H

#include <glib.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` make a declaration. */

/* The inner loop runs once, to declare `item`. A `break` leaves item_done unset, ending both. */
#define FOR_EACH_UNDER(count, type, item, value)                                        \
	for (size_t item##_at = 0, item##_done = 1; item##_done && item##_at < (count); \
	     item##_at++)                                                               \
		for (type *item = (item##_done = 0, value); !item##_done; item##_done = 1)

/* `item` is each pointer of a GPtrArray, or points to each element of a GArray. */
#define FOR_EACH_POINTER(type, item, array) \
	FOR_EACH_UNDER((array)->len, type, item, (array)->pdata[item##_at])
#define FOR_EACH_IN_ARRAY(type, item, array) \
	FOR_EACH_UNDER((array)->len, type, item, &g_array_index(array, type, item##_at))

/* NOLINTEND(bugprone-macro-parentheses) */

/* The outputs are those of g_hash_table_iter_next(). */
#define FOR_EACH_IN_TABLE(table, ret_key, ret_value)                         \
	for (GHashTableIter iterator_,                                       \
	     *at_ = (g_hash_table_iter_init(&iterator_, table), &iterator_); \
	     g_hash_table_iter_next(at_, ret_key, ret_value);)

#endif
