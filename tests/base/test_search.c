#include <glib.h>

#include "base/search.h"
#include "support/test.h"

TEST(the_partition_point_is_found_wherever_it_lies)
{
	for (size_t count = 0; count < 10; count++)
		for (size_t point = 0; point <= count; point++)
			assert_int_equal(PARTITION_POINT(i, count, i < point), point);
}

TEST(a_run_of_equal_keys_is_not_split)
{
	static const int keys[] = { 1, 3, 3, 3, 8 };

	assert_int_equal(PARTITION_POINT(i, G_N_ELEMENTS(keys), keys[i] < 3), 1);
	assert_int_equal(PARTITION_POINT(i, G_N_ELEMENTS(keys), keys[i] <= 3), 4);
}
