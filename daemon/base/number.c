#include "base/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct number_text number_format(uint64_t number)
{
	struct number_text formatted = { "" };
	char digits[sizeof(formatted.text)];
	const int count = snprintf(digits, sizeof(digits), "%" PRIu64, number);
	char *next = formatted.text;

	for (int i = 0; i < count; i++) {
		if (i > 0 && (count - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return formatted;
}

struct number_text percent_format(double percent)
{
	const long tenths = percent > 0 ? lround(fmin(percent, 100) * 10) : 0;
	struct number_text formatted;

	if (tenths == 0 && percent > 0)
		return (struct number_text){ "<0.1%" };
	if (tenths == 1000 && percent < 100)
		return (struct number_text){ ">99.9%" };

	if (tenths % 10)
		snprintf(formatted.text, sizeof(formatted.text), "%ld.%ld%%", tenths / 10,
			 tenths % 10);
	else
		snprintf(formatted.text, sizeof(formatted.text), "%ld%%", tenths / 10);
	return formatted;
}
