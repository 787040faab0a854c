/* Numbers, switches, durations and sizes as people type them. Errors start with the quoted text. */
#ifndef PERFVET_CONFIG_VALUE_H
#define PERFVET_CONFIG_VALUE_H

#include <perfvet/check.h>

/* yes, on and true, or their opposites, in any case. */
int value_flag(const char *text, bool *ret, char **ret_error);

int value_count(const char *text, uint64_t least, uint64_t most, uint64_t *ret, char **ret_error);

/* What duration_parse() reads. */
int value_duration(const char *text, uint64_t *ret_usec, char **ret_error);

/* 512M, 2GiB; units are powers of 1024, and a bare number is bytes. */
int value_size(const char *text, uint64_t *ret_bytes, char **ret_error);

/* The shortest exact spelling that value_size() reads back. Free it. */
char *value_format_size(uint64_t bytes);

/* Validates a check's option, and gives it in the form that struct engine_check asks for. */
int value_option(enum pv_option_type type, const char *text, char **ret, char **ret_error);

#endif
