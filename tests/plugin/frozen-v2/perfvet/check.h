/*
 * The check API. A check is a constant descriptor and callbacks that see one recording each time;
 * it does no I/O. Built-in checks and plug-ins use this same interface.
 */
#ifndef PERFVET_CHECK_H
#define PERFVET_CHECK_H

#include <inttypes.h>
#include <perfvet/evidence.h>
#include <perfvet/record.h>
#include <perfvet/recording.h>
#include <perfvet/sample.h>
#include <perfvet/spe.h>
#include <perfvet/trace.h>
#include <perfvet/weight.h>

#define PV_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* One check's run over one recording. */
struct pv_run;

enum pv_severity {
	PV_NOTE = 1,
	PV_WARNING,
	PV_ERROR,
};

enum pv_option_type {
	PV_OPTION_COUNT = 1, /* a whole number from 0 */
	PV_OPTION_PERCENT, /* 0 to 100, fractions allowed */
	PV_OPTION_FLAG,
	PV_OPTION_TEXT,
};

/* A setting under the check's name in the YAML. This structure never grows. */
struct pv_option {
	const char *name; /* lower case with underscores; NULL ends the list */
	enum pv_option_type type;
	const char *default_value; /* as it would be written in the YAML */
	const char *help; /* what it sets, and where the default comes from */
};

/*
 * Callbacks are optional. start() runs first and finish() last. All get the same zeroed `state`,
 * and borrow their last argument until they return.
 */
struct pv_check {
	size_t size; /* sizeof(struct pv_check) */
	const char *id; /* lower case with hyphens; says what is wrong */
	const char *message_id; /* 32 hexadecimal digits, from `systemd-id128 new` */
	enum pv_severity severity; /* of a typical finding */
	const char *summary; /* one line */
	const char *explanation; /* unwrapped paragraphs, with an empty line between two */
	const char *remedy;
	const struct pv_option *options;
	uint32_t consumers; /* enum pv_consumer bits: run only with one of these --for; 0: always */
	uint32_t sample_traits; /* enum pv_trait bits: see only samples with one of these; 0: all */
	size_t state_size;
	size_t image_state_size; /* see pv_image_state() */

	void (*start)(struct pv_run *run, void *state);
	/*
	 * Mappings and AUX records come before all samples. Samples are in file order, not in time
	 * order.
	 */
	void (*record)(struct pv_run *run, void *state, const struct pv_record *record);
	void (*sample)(struct pv_run *run, void *state, const struct pv_sample *sample);
	void (*trace)(struct pv_run *run, void *state, const struct pv_trace_event *event);
	void (*contradiction)(struct pv_run *run, void *state,
			      const struct pv_contradiction *found);
	void (*damage)(struct pv_run *run, void *state, const struct pv_damage *damage);
	void (*finish)(struct pv_run *run, void *state);
};

struct pv_finding {
	size_t size; /* sizeof(struct pv_finding) */
	const char *cause; /* lower case with hyphens; one finding per cause and image */
	enum pv_severity severity; /* 0: the check's */
	const struct pv_tally *tally; /* the count and its examples; never NULL */
	uint64_t total; /* what the count is out of */
	const struct pv_image *image; /* or NULL */
	const char *remedy; /* NULL: the check's */
};

#define PV_FINDING(...) \
	(&(const struct pv_finding){ .size = sizeof(struct pv_finding), __VA_ARGS__ })

/*
 * Copies the finding. Its message should read well alone. Does nothing if the tally is 0. Of
 * several with one cause and one image path, the most severe and then the largest stands.
 */
PV_EXPORT void pv_report(struct pv_run *run, const struct pv_finding *finding, const char *format,
			 ...) PV_PRINTF(3);

/* The check had something to look at. One that never says so is "not-applicable". */
PV_EXPORT void pv_examined(struct pv_run *run);

/*
 * The check applies but lacked something. Say what, and how to supply it. The first reason stays.
 */
PV_EXPORT void pv_skip(struct pv_run *run, const char *format, ...) PV_PRINTF(2);

PV_EXPORT const struct pv_recording *pv_recording(const struct pv_run *run);

/* Naming an option that the check does not declare aborts the worker. Flags read as 0 or 1. */
PV_EXPORT double pv_option_number(const struct pv_run *run, const char *name);
PV_EXPORT const char *pv_option_text(const struct pv_run *run, const char *name);

/* This check's image_state_size bytes for `image`, zeroed at first. */
PV_EXPORT void *pv_image_state(struct pv_run *run, const struct pv_image *image);

/*
 * This check's `size` bytes for any key, such as a CPU or a process; zeroed at first. The first
 * call for a key fixes its size.
 */
PV_EXPORT void *pv_keyed_state(struct pv_run *run, uint64_t key, size_t size);

/*
 * The executable mapping that held `address` when the sample was taken, or NULL. Like
 * pv_tally_sample(), it is only for the sample that sample() is being shown.
 */
PV_EXPORT const struct pv_mapping *pv_mapping_at(struct pv_run *run, const struct pv_sample *sample,
						 uint64_t address);

PV_EXPORT bool pv_is_kernel_address(const struct pv_run *run, uint64_t address);

/* Counts one occurrence in the sample, and keeps it as an example while there is room. */
PV_EXPORT struct pv_location *pv_tally_sample(struct pv_run *run, struct pv_tally *tally,
					      const struct pv_sample *sample, uint64_t address);

/* Formats a string that lives as long as the run. */
PV_EXPORT const char *pv_text(struct pv_run *run, const char *format, ...) PV_PRINTF(2);

/*
 * "20,556", and "2.5%" for 2.54, as all of perfvet's text has them. They live as long as the run.
 */
PV_EXPORT const char *pv_number(struct pv_run *run, uint64_t number);
PV_EXPORT const char *pv_percentage(struct pv_run *run, double percent);

static inline const char *pv_plural(uint64_t count, const char *one, const char *many)
{
	return count == 1 ? one : many;
}

/* "1,319 samples", or "1 sample". It lives as long as the run. */
static inline const char *pv_quantity(struct pv_run *run, uint64_t count, const char *one,
				      const char *many)
{
	return pv_text(run, "%s %s", pv_number(run, count), pv_plural(count, one, many));
}

/* "8 of 1,319 samples", or "1 of 1 sample". It lives as long as the run. */
static inline const char *pv_ratio(struct pv_run *run, uint64_t count, uint64_t total,
				   const char *one, const char *many)
{
	return pv_text(run, "%s of %s", pv_number(run, count), pv_quantity(run, total, one, many));
}

/* What a plug-in exports under the name pv_plugin_v1; PV_PLUGIN() defines it. */
struct pv_plugin {
	size_t size; /* sizeof(struct pv_plugin) */
	const struct pv_check *const *checks; /* ends with NULL */
};

#define PV_PLUGIN(...)                                                                  \
	static const struct pv_check *const pv_plugin_checks[] = { __VA_ARGS__, NULL }; \
	extern PV_EXPORT const struct pv_plugin pv_plugin_v1;                           \
	const struct pv_plugin pv_plugin_v1 = { sizeof(struct pv_plugin), pv_plugin_checks }

#endif
