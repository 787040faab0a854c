/* Loads settings from YAML text, with two checks whose descriptors no release will change. */
#ifndef PERFVET_SUPPORT_CONFIGURED_H
#define PERFVET_SUPPORT_CONFIGURED_H

#include "config/settings.h"

/*
 * toy-range is a warning, with the options `least` (a count, 10), `share` (a percentage, 1),
 * `strict` (a flag, false) and `motto` (a text, "none"). toy-shape is an error, with no options.
 */
int describe_toys(const char *path, struct registry *registry, char **ret_error);

/* `flags` ends with a NULL name. An error calls the file FILE. Returns NULL after setting it. */
struct settings *configured_bytes(const void *yaml, size_t size, const struct setting_flag *flags,
				  char **ret_error);

/* The same, for settings that have to be valid. */
struct settings *configured_with(const char *yaml, const struct setting_flag *flags);
#define configured(yaml, ...) configured_with(yaml, FLAGS(__VA_ARGS__))
#define FLAGS(...) ((const struct setting_flag[]){ __VA_ARGS__ __VA_OPT__(, ){ NULL, NULL } })

/* What `perfvet config` prints. Free it. */
char *configured_dump(const struct settings *settings);

#endif
