/* Who wrote each event's branch records, and what that lets a check assume. */
#ifndef PERFVET_PERFDATA_PRODUCER_H
#define PERFVET_PERFDATA_PRODUCER_H

#include "perfdata/perfdata.h"

enum machine {
	MACHINE_X86 = 1 << 0,
	MACHINE_ARM = 1 << 1, /* AArch32 and AArch64 */
	MACHINE_POWER = 1 << 2,
	MACHINE_S390 = 1 << 3,
	MACHINE_OTHER = 1 << 4,
	MACHINE_ANY = (1 << 5) - 1,
};

/*
 * Fills in the derived members of every struct pv_event, once all of the header is known and the
 * tracing events are marked. `trace_format` is that of the file's raw trace. Returns the enum
 * machine bits of the machines that the recorded code can be for.
 */
unsigned producers_classify(struct perfdata *perfdata, enum pv_trace_format trace_format);

#endif
