/* Questions about where a recording came from, for choosing a remedy that fits it. */
#ifndef PERFVET_ORIGIN_H
#define PERFVET_ORIGIN_H

#include <perfvet/recording.h>
#include <stdlib.h>

/* Whether a kernel's or perf's release, such as "6.1.0-13-amd64", is known and is older. */
static inline bool pv_release_before(const char *release, long major, long minor)
{
	char *rest = NULL;
	const long its_major = release ? strtol(release, &rest, 10) : 0;

	if (!rest || *rest != '.')
		return false;
	return its_major != major ? its_major < major : strtol(rest + 1, NULL, 10) < minor;
}

/* The format of the raw trace, or of the trace that the samples were decoded from, if known. */
static inline enum pv_trace_format pv_tracer(const struct pv_recording *recording)
{
	for (size_t i = 0; !recording->trace_format && i < recording->event_count; i++)
		if (recording->events[i]->decoded_from)
			return recording->events[i]->decoded_from;
	return recording->trace_format;
}

#endif
