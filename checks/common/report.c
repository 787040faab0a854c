#include <stdarg.h>
#include <stdio.h>

#include "common/check.h"

static const char *with_counts(struct pv_run *run, const char *format, uint64_t count,
			       uint64_t total)
{
	const char *open = strpbrk(format, "<[{");

	if (!open)
		return format;

	const char *bar = strchr(open, '|');
	const char *close = strpbrk(bar, ">]}");
	const char *one = pv_text(run, "%.*s", (int)(bar - open - 1), open + 1);
	const char *many = pv_text(run, "%.*s", (int)(close - bar - 1), bar + 1);

	return pv_text(run, "%.*s%s%s", (int)(open - format), format,
		       *open == '<'   ? pv_ratio(run, count, total, one, many)
		       : *open == '[' ? pv_quantity(run, count, one, many)
				      : pv_plural(count, one, many),
		       with_counts(run, close + 1, count, total));
}

void report(const struct finding_draft *draft, const char *format, ...)
{
	const struct pv_tally *tally = draft->tally ? draft->tally : PV_COUNT(1);
	const uint64_t total = draft->tally ? draft->total : 1;
	char message[4096]; /* more than a result keeps */
	va_list arguments;

	if (tally->count == 0)
		return;

	/* The arguments may quote the recording, so they go in last. */
	format = with_counts(draft->run, format, tally->count, total);
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	pv_report(draft->run,
		  PV_FINDING(.cause = draft->cause, .severity = draft->severity, .tally = tally,
			     .total = total, .image = draft->image, .remedy = draft->remedy.text),
		  "%s", message);
	keep_remedy(draft->run, &draft->remedy);
}
