/* The members of a result, for code that walks them. result.c has the tables. */
#ifndef PERFVET_RESULT_TABLES_H
#define PERFVET_RESULT_TABLES_H

#include "result/members.h"
#include "result/result.h"

#define RECORDING_ID_DIGITS 32

extern const struct member result_members[];
extern const struct member finding_members[];

#endif
