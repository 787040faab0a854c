/* The most that one recording may hold. docs/limits.md lists them for users. */
#ifndef PERFVET_PERFDATA_QUOTA_H
#define PERFVET_PERFDATA_QUOTA_H

#include <stdint.h>

#define LIMIT_EVENTS 65536U
#define LIMIT_EVENT_IDS 4000000U
/* Mappings, forks and execs together. */
#define LIMIT_PROCESS_RECORDS 4000000U
/* Context switches, which are kept only to tell whose trace is whose. */
#define LIMIT_TASK_SWITCHES 32000000U
/* AUX and AUXTRACE records, each. */
#define LIMIT_TRACE_RECORDS 4000000U
/* A record that simpleperf split, or a header section that has to be read. */
#define LIMIT_RECORD_MIB 64U
#define LIMIT_DEFAULT_SCRATCH_BYTES (UINT64_C(64) << 30)
/*
 * For what is unpacked to disk. DWARF stack dumps of a tight loop pack about 5,000 to 1, and zeros
 * about 32,000 to 1. The ratio applies only beyond this fraction of scratch_limit.
 */
#define LIMIT_UNPACKED_RATIO 20000U
#define LIMIT_RATIO_GRACE_DIVISOR 256U

#endif
