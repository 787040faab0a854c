/* Texts made by a printf() format. The caller frees them. */
#ifndef PERFVET_BASE_FORMAT_H
#define PERFVET_BASE_FORMAT_H

#include <glib.h>

/* In a function whose parameters end with `format, ...`: the text that they make. */
#define FORMAT_ARGUMENTS(format)                                    \
	({                                                          \
		va_list arguments_;                                 \
		va_start(arguments_, format);                       \
		char *text_ = g_strdup_vprintf(format, arguments_); \
		va_end(arguments_);                                 \
		text_;                                              \
	})

/* Sets the error that a function gives its caller, and has the value `r`, which it reads last. */
#define FAIL(ret_error, r, ...) (*(ret_error) = g_strdup_printf(__VA_ARGS__), (r))

#endif
