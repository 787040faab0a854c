#include "trace/clock.h"

/* perf 5.10 added the fields of a narrow counter: two words, and two flags padded to a third. */
#define NARROW_COUNTER_BYTES 24

void trace_clock_absorb(struct trace_clock *clock, struct perfdata *perfdata,
			const struct record *record)
{
	struct cursor body = record->body;
	struct trace_clock read = { 0 };

	if (record->type != RECORD_TIME_CONV)
		return;

	read.shift = cursor_u64(&body);
	read.mult = cursor_u64(&body);
	read.zero = cursor_u64(&body);
	if (body.left >= NARROW_COUNTER_BYTES) {
		const bool narrow = body.at[17]; /* cap_user_time_short */

		read.cycles = cursor_u64(&body);
		read.mask = narrow ? cursor_u64(&body) : 0;
	}
	if (body.overrun)
		record_too_short(perfdata, record);
	else
		*clock = read;
}
