/* What built-in checks share, beyond the public API. None of this is installed. */
#ifndef PERFVET_COMMON_CHECK_H
#define PERFVET_COMMON_CHECK_H

#include <linux/perf_event.h>
#include <perfvet/binary.h>
#include <perfvet/command.h>
#include <perfvet/origin.h>
#include <perfvet/workload.h>
#include <string.h>
#include <sys/param.h>

#include "../../daemon/base/search.h"
#include "common/host.h"
#include "common/remedy.h"
#include "common/tasks.h"
#include "common/tools.h"

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

/* A share of fewer samples than this is chance. */
#define FEWEST_SAMPLES 10
/* Without --target, an image with less of the code addresses is not worth converting. */
#define CONVERTIBLE_PERCENT 10

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is the name that it declares. */
#define FOR_EACH(type, item, array, count)                         \
	for (const type *const *item##_at = (array), *item = NULL; \
	     (size_t)(item##_at - (array)) < (count) && ((item) = *item##_at); item##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */
#define FOR_EACH_EVENT(event, recording) \
	FOR_EACH (struct pv_event, event, (recording)->events, (recording)->event_count)
#define FOR_EACH_IMAGE(image, recording) \
	FOR_EACH (struct pv_image, image, (recording)->images, (recording)->image_count)

/* As struct pv_finding, but its remedy also says what it does. */
struct finding_draft {
	struct pv_run *run;
	const char *cause;
	enum pv_severity severity;
	const struct pv_tally *tally; /* NULL: there is nothing to count, so it is 1 of 1 */
	uint64_t total;
	const struct pv_image *image;
	struct remedy remedy;
};

#define FINDING(...) (&(const struct finding_draft){ __VA_ARGS__ })

/*
 * As pv_report(), and the format can speak of the finding's count. "<stack|stacks>" becomes "8 of
 * 1,319 stacks", "[gap|gaps]" becomes "8 gaps", and "{is|are}" becomes "are".
 */
void report(const struct finding_draft *draft, const char *format, ...) PV_PRINTF(2);

static inline enum pv_severity warning_if(bool harmful)
{
	return harmful ? PV_WARNING : PV_NOTE;
}

static inline enum pv_severity error_if(bool harmful)
{
	return harmful ? PV_ERROR : PV_NOTE;
}

static inline bool is_for(const struct pv_run *run, enum pv_consumer consumer)
{
	return pv_recording(run)->consumer == consumer;
}

static inline bool reaches(const struct pv_run *run, double value, const char *option)
{
	return value >= pv_option_number(run, option);
}

/* For a check with the options min_count and warning_percent. */
static inline bool are_many(const struct pv_run *run, uint64_t count, uint64_t total)
{
	return reaches(run, (double)count, "min_count") &&
	       reaches(run, pv_percent(count, total), "warning_percent");
}

/* Samples that a check has picked out, with their share of the profile. */
struct picked_samples {
	struct pv_tally tally;
	struct pv_weights weights;
};

static inline void pick_sample(struct pv_run *run, struct picked_samples *picked,
			       const struct pv_sample *sample)
{
	pv_tally_sample(run, &picked->tally, sample, sample->ip);
	pv_weigh(run, &picked->weights, sample);
}

/* Counts the sample's joins of one kind, and says whether it has any. */
bool tally_joins(struct pv_run *run, struct pv_tally *tally, const struct pv_sample *sample,
		 enum pv_join_kind kind);

/* Sums over the tracers that have ended. */
struct tracers {
	uint64_t count;
	uint64_t in_kernel; /* those that reached it */
	uint64_t syncs;
};

/* Also serves as the `trace` callback of a check whose state starts with that structure. */
void count_tracers(struct pv_run *run, void *tracers, const struct pv_trace_event *event);

/* For a check with several kinds of keyed state, numbered from 0 to 3. Keys keep 62 bits. */
static inline void *state_of_kind(struct pv_run *run, unsigned kind, uint64_t key, size_t size)
{
	return pv_keyed_state(run, (uint64_t)kind << 62 | (key & (UINT64_MAX >> 2)), size);
}

/* A flag in the keyed state. */
static inline bool *keyed_flag(struct pv_run *run, uint64_t key)
{
	return pv_keyed_state(run, key, sizeof(bool));
}

/* Counts the place only if it is the first with this key, and sets the key's flag. */
void tally_once(struct pv_run *run, struct pv_tally *tally, uint64_t key,
		const struct pv_location *where);

/* The samples of the events that have one of these PERF_SAMPLE_* fields. */
uint64_t samples_with(const struct pv_run *run, uint64_t fields);

/* A key for pv_keyed_state(), by FNV-1a. */
static inline uint64_t path_key(uint64_t seed, const char *path)
{
	while (*path)
		seed = (seed ^ (uint8_t)*path++) * UINT64_C(0x100000001b3);
	return seed;
}

static inline bool is_timer(const struct pv_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* perf adds it by itself, to carry the side-band records. */
static inline bool is_dummy(const struct pv_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_DUMMY;
}

static inline bool is_off_cpu(const struct pv_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_BPF_OUTPUT;
}

/* Arm SPE's records count as samples, and an idle CPU's buffer is nothing but padding. */
static inline bool has_flow_trace(const struct pv_recording *recording)
{
	return recording->trace_bytes && recording->trace_format != PV_FORMAT_ARM_SPE;
}

/* perf record --buildid-mmap, which sets the flag on only one of the events. */
static inline bool asked_for_build_ids(const struct pv_run *run)
{
	FOR_EACH_EVENT (event, pv_recording(run))
		if (event->build_id)
			return true;
	return false;
}

/* With -p or -t. */
static inline bool is_attached(const struct pv_run *run)
{
	return !perf_starts_workload(run) && !pv_recording(run)->system_wide &&
	       recorder_of(run)->takes_perf_options && !pv_idle_samples(run);
}

#define OLDER_CHILDREN                                                         \
	"perf record -p follows no child that was forked before it attached, " \
	"so name a server's workers too: -p $(pgrep -d, NAME)."

/* perf was to start a program, and got no further than trying. */
static inline bool workload_never_started(const struct pv_run *run)
{
	FOR_EACH_IMAGE (image, pv_recording(run))
		if (image->kind == PV_IMAGE_FILE)
			return false;
	return perf_starts_workload(run) && started_pid(run) == PV_UNKNOWN_ID &&
	       !pv_recording(run)->totals.samples;
}

#define NEVER_STARTED                                        \
	"The workload never started: no exec was recorded. " \
	"Check the command, and read what perf record printed."

static inline bool is_kernel_code(const struct pv_image *image)
{
	return image->kind == PV_IMAGE_KERNEL || image->kind == PV_IMAGE_MODULE;
}

/* Of two images, either of which may be NULL, the one with more code addresses, if it has any. */
static inline const struct pv_image *busier(const struct pv_image *one,
					    const struct pv_image *other)
{
	return other && other->addresses > (one ? one->addresses : 0) ? other : one;
}

#endif
