/* Counts and percentages as every text for people shows them, whatever the locale. */
#ifndef PERFVET_BASE_NUMBER_H
#define PERFVET_BASE_NUMBER_H

#include <stdint.h>

/* Returned by value, so that number_format(n).text can be an argument of printf(). */
struct number_text {
	char text[sizeof("18,446,744,073,709,551,615")];
};

/* "20,556" */
struct number_text number_format(uint64_t number);

/* "74%" or "2.5%". Rounding never gives 0% or 100%: those become "<0.1%" and ">99.9%". */
struct number_text percent_format(double percent);

#endif
