/* Rewrites command-line options as the YAML that they stand for, so that one reader serves both. */
#ifndef PERFVET_CONFIG_FLAGS_H
#define PERFVET_CONFIG_FLAGS_H

#include "config/document.h"
#include "config/settings.h"

struct document *flags_to_document(const struct setting_flag *flags, size_t count,
				   const char *base_dir);

#endif
