/* The words by which users and outputs name enumerated values. */
#ifndef PERFVET_CONFIG_NAMES_H
#define PERFVET_CONFIG_NAMES_H

#include <perfvet/check.h>

/* A table ends with a NULL name. */
struct name {
	const char *name;
	int value;
};

extern const struct name severity_names[]; /* enum pv_severity */
extern const struct name consumer_names[]; /* enum pv_consumer */
extern const struct name option_type_names[]; /* enum pv_option_type */

/* NULL if the table lacks the value. */
const char *name_of(const struct name *table, int value);

/* The value of exactly that name, which may be NULL; or else `otherwise`. */
int name_value(const struct name *table, const char *name, int otherwise);

/* Ignores case. The error calls the word a `what` and gives the nearest name, or all of them. */
int name_parse(const struct name *table, const char *what, const char *text, int *ret,
	       char **ret_error);

/* "unknown WHAT 'TEXT'; did you mean ...?" over candidates that end with NULL. Free it. */
char *name_unknown(const char *what, const char *text, const char *const *candidates);

#endif
