/* Reads YAML into a document. */
#ifndef PERFVET_CONFIG_YAML_FILE_H
#define PERFVET_CONFIG_YAML_FILE_H

#include "config/document.h"

/* Relative paths in the file start at `base_dir`, which is absolute. */
int yaml_file_read(const char *name, const char *base_dir, struct document **ret, char **ret_error);

#endif
