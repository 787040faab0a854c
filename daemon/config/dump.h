/* Prints the settings in force as YAML that reads back the same. */
#ifndef PERFVET_CONFIG_DUMP_H
#define PERFVET_CONFIG_DUMP_H

#include <stdio.h>

#include "config/settings.h"

void settings_dump(FILE *stream, const struct settings *settings);

#endif
