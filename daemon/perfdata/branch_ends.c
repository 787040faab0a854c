/* Which zeros in a branch entry are a defect. */
#include <perfvet/sample.h>

/* PERF_BR_SYSCALL, SYSRET, ERET, IRQ, SERROR, and EXTEND_ABI, under which come the faults. */
#define EXCEPTION_TYPES (1U << 7 | 1U << 8 | 1U << 11 | 1U << 12 | 1U << 13 | 1U << 15)

bool pv_branch_lacks_an_end(const struct pv_event *event, const struct pv_branch *branch)
{
	/* A killed or cut recording no longer names its architecture. */
	const bool may_be_brbe = event->producer == PV_PRODUCER_BRBE ||
				 event->producer == PV_PRODUCER_OTHER_HARDWARE;

	if (!branch->from == !branch->to || event->decoded || event->branch_stream)
		return false;

	/* BRBE blanks the side of an exception that lies at a level which the event may not see. */
	return !may_be_brbe || !(EXCEPTION_TYPES >> pv_branch_type(branch->flags) & 1);
}
