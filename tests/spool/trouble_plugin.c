/* Makes a worker hang or die on demand, going by the host that a recording names. */
#include <perfvet/check.h>
#include <stdbool.h>
#include <string.h>

static void start(struct pv_run *run, void *state)
{
	const char *host = pv_recording(run)->host;

	(void)state;
	if (host && strcmp(host, "crash") == 0)
		__builtin_trap();
	for (volatile bool stall = host && strcmp(host, "stall") == 0; stall;)
		continue;
}

static const struct pv_check trouble = {
	.size = sizeof(struct pv_check),
	.id = "trouble",
	.message_id = "5f0c1d1e6b0a4c0f9a57d3b2e8c4a716",
	.severity = PV_NOTE,
	.summary = "hangs or crashes for a test",
	.explanation = "It finds nothing.",
	.remedy = "Do not load it.",
	.start = start,
};

PV_PLUGIN(&trouble);
