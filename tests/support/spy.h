/* A check that reports nothing, and keeps a copy of what the engine shows it. */
#ifndef PERFVET_SUPPORT_SPY_H
#define PERFVET_SUPPORT_SPY_H

#include <glib.h>
#include <perfvet/check.h>

#define SPY_KEEPS 4 /* frames and branches of a sample */

/* Pointers inside the copied structures dangle. Texts are interned, and "" where there is none. */
struct seen_sample {
	struct pv_sample sample;
	struct pv_event event;
	const char *event_name;
	const char *path; /* of the image at ip */
	const char *build_id;
	enum pv_image_kind image_kind;
	uint64_t file_offset; /* of ip */
	uint64_t frames[SPY_KEEPS];
	struct pv_branch branches[SPY_KEEPS];
};

struct spy {
	GArray *samples; /* struct seen_sample */
	GArray *trace_events; /* struct pv_trace_event */
	struct pv_recording recording;
};

/* The check writes to the spy that was made last. */
extern const struct pv_check spy_check;
struct spy *spy_new(void);
void spy_free(struct spy *spy);

/* Fails the test if there are not so many. */
const struct seen_sample *spy_sample(const struct spy *spy, size_t index);

size_t spy_count_trace_events(const struct spy *spy, enum pv_trace_event_kind kind);

#endif
