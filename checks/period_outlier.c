#include "common/check.h"

/* Periods are grouped into classes by their highest set bit. */
#define CLASSES 64
/* An outlier's period is at least 32 times any other's. */
#define GAP_CLASSES 6
/* With a frequency, each counter starts at a period of 1 and passes this within a few samples. */
#define FIRST_STEADY_CLASS 10
/* "A few" is at most one for every so many others. */
#define OTHERS_PER_OUTLIER 20

struct period_class {
	uint64_t samples;
	double weight;
	uint64_t first_period;
	struct pv_location first;
};

/* Spares nearly every sample the look-up of its event's histogram. */
struct latest_event {
	const struct pv_event *event;
	struct period_class *histogram;
};

/* A tracepoint's or an off-CPU sample's period is a measurement, such as how long a task slept. */
static bool has_sampling_periods(const struct pv_event *event)
{
	return event->sample_type & PERF_SAMPLE_PERIOD && !event->decoded &&
	       event->trace_format == PV_FORMAT_NONE && event->type != PERF_TYPE_TRACEPOINT &&
	       !is_off_cpu(event);
}

/* It has CLASSES entries. */
static struct period_class *histogram_of(struct pv_run *run, const struct pv_event *event)
{
	return pv_keyed_state(run, event->index, CLASSES * sizeof(struct period_class));
}

static void on_sample(struct pv_run *run, void *state, const struct pv_sample *sample)
{
	struct latest_event *latest = state;

	if (sample->event != latest->event) {
		latest->event = sample->event;
		latest->histogram = has_sampling_periods(sample->event)
					    ? histogram_of(run, sample->event)
					    : NULL;
	}
	if (!latest->histogram)
		return;

	struct period_class *class =
		&latest->histogram[CLASSES - 1 - __builtin_clzll(sample->period | 1)];

	class->weight += pv_sample_weight(sample);
	if (class->samples++ == 0) {
		class->first_period = sample->period;
		class->first = pv_sample_location(sample, sample->ip);
		class->first.mapping = sample->mapping;
	}
}

/* The lowest class of a few samples that stand far above all others, or CLASSES. */
static int first_outlier_class(const struct period_class *histogram)
{
	uint64_t steady = 0;
	uint64_t above = 0;
	int lowest_above = CLASSES;
	int found = CLASSES;

	for (int i = FIRST_STEADY_CLASS; i < CLASSES; i++)
		steady += histogram[i].samples;
	for (int i = CLASSES - 1; i >= FIRST_STEADY_CLASS; i--) {
		if (!histogram[i].samples)
			continue;
		if (above * OTHERS_PER_OUTLIER > steady - above)
			break;
		if (lowest_above - i >= GAP_CLASSES)
			found = lowest_above;
		above += histogram[i].samples;
		lowest_above = i;
	}
	return found;
}

static void judge_event(struct pv_run *run, const struct pv_event *event)
{
	const struct period_class *histogram = histogram_of(run, event);
	const int first = first_outlier_class(histogram);
	struct pv_tally outliers = { 0 };
	double weight = 0;

	for (int i = CLASSES - 1; i >= first; i--) {
		const struct period_class *class = &histogram[i];
		struct pv_location *example =
			class->samples ? pv_tally_add(&outliers, class->samples, &class->first)
				       : NULL;

		weight += class->weight;
		if (example)
			example->detail = pv_text(run, "its period is %s",
						  pv_number(run, class->first_period));
	}

	const double percent = 100 * weight / event->weight;

	pv_examined(run);
	if (reaches(run, percent, "min_percent"))
		report(FINDING(run, "weight", .tally = &outliers, .total = event->totals.samples,
			       .remedy.change.period = 1000003),
		       "<sample|samples> {carries|carry} %s of the weight of %s",
		       pv_percentage(run, percent), event->name);
}

static void finish(struct pv_run *run, void *state)
{
	FOR_EACH_EVENT (event, pv_recording(run))
		if (event->totals.samples && has_sampling_periods(event))
			judge_event(run, event);
}

static const struct pv_option options[] = {
	{ "min_percent", PV_OPTION_PERCENT, "50",
	  "The share of an event's weight that the outliers must carry." },
	{ 0 },
};

const struct pv_check pv_check_period_outlier = {
	.size = sizeof(struct pv_check),
	.id = "period-outlier",
	.message_id = "1fe0cde1ebfa485e8ba3260db2bea472",
	.severity = PV_WARNING,
	.summary = "a few samples carry most of the profile's weight",
	.explanation =
		"perf report and flame graphs weigh each sample by its period. When the kernel "
		"adjusts the period to keep a frequency, one wrong reading of the counter can give "
		"a sample a period so large that its function fills the profile. Outliers are at "
		"most one sample in twenty, with periods over 32 times those of all others.\n\n"
		"The tiny periods with which each counter starts are normal. So are the periods of "
		"tracepoints and off-CPU samples, which are measurements.",
	.remedy = "Record with a fixed period (perf record -c 1000003), so that all samples weigh "
		  "the same. For a flame graph of this file, leave the periods out: perf script -F "
		  "-period.",
	.options = options,
	.state_size = sizeof(struct latest_event),
	.sample = on_sample,
	.finish = finish,
};
