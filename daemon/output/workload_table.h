/* The table of a summary's workloads, for the text output. */
#ifndef PERFVET_OUTPUT_WORKLOAD_TABLE_H
#define PERFVET_OUTPUT_WORKLOAD_TABLE_H

#include <glib.h>
#include <json.h>
#include <stdbool.h>

/* Appends nothing unless there are several. Unless `all`, small clean ones are only counted. */
void workload_table_append(GString *text, json_object *summary, bool all);

#endif
