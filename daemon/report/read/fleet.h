/* The latest verdict on each recording that a report covers, in as little memory as will do. */
#ifndef PERFVET_REPORT_READ_FLEET_H
#define PERFVET_REPORT_READ_FLEET_H

#include "report/read/fields.h"
#include "report/read/pairs.h"
#include "verdict/verdict.h"

#define FLEET_MOST_CHECKS 1024

/* A host that stopped this long before a report's period is still reported as silent. */
#define FLEET_LOOKBACK_USEC (7 * (uint64_t)G_TIME_SPAN_DAY)

struct period {
	uint64_t since_usec; /* 0 for no limit */
	uint64_t until_usec; /* inclusive; UINT64_MAX for no limit */
};

/* The shares of a profile that a report follows over time. */
enum share {
	SHARE_ROOTED, /* of the user stacks */
	SHARE_NAMED, /* of the samples */
	SHARE_COUNT,
};

#define SHARE_UNKNOWN UINT16_MAX

/* Sums are whole numbers, so that a report does not depend on the order of its input. */
struct mean {
	uint64_t hundredths; /* of a percent */
	uint64_t count;
};

static inline void mean_add(struct mean *sum, struct mean more)
{
	sum->hundredths += more.hundredths;
	sum->count += more.count;
}

static inline void mean_add_share(struct mean *sum, uint16_t hundredths)
{
	if (hundredths != SHARE_UNKNOWN)
		mean_add(sum, (struct mean){ hundredths, 1 });
}

/* 0 if there are no values. */
static inline double mean_percent(struct mean mean)
{
	return mean.count ? (double)mean.hundredths / 100 / (double)mean.count : 0;
}

/* Every text in these structures is pooled, and NULL if it is not known. */

/* One workload of a recording, or all of the recording. */
struct profile {
	const char *workload;
	const char *program;
	const struct list *facets; /* in fleet.facets */
	const struct list *examined; /* in fleet.checks: those that passed or failed */
	const struct list *failed;
	const struct list *noted; /* those with a note */
	uint16_t shares[SHARE_COUNT]; /* in hundredths of a percent, or SHARE_UNKNOWN */
	uint16_t verified; /* likewise */
	uint8_t status; /* enum status */
	bool is_at_fault; /* it has a warning or an error that no other workload shares */
};

/* What a recording adds to a build's total. */
struct build_amount {
	uint32_t image : 31; /* in fleet.images */
	uint32_t is_density : 1; /* in thousandths; else the share of a missing file, as above */
	uint32_t amount;
};

struct recording {
	uint64_t key;
	uint64_t file_key; /* a hash of the file's name and of the machine that judged it */
	uint64_t copy_key; /* 0 unless it is empty; see copy_key() */
	uint64_t first_usec; /* when it was first judged */
	uint64_t judged_usec;
	const char *host;
	const char *file; /* kept only if it could not be judged */
	const struct list *reasons; /* in fleet.reasons */
	struct fleet_finding *findings; /* and notes; see fleet_finish() */
	struct profile whole;
	struct profile *profiles; /* one for each workload if it has several; else `whole` */
	uint32_t profile_count;
	uint32_t awaited_findings; /* counted by the summary, but not read yet */
	uint16_t suppressed;
	bool lists_workloads; /* releases before 0.3.0 did not */
	bool host_assumed; /* it names none, so `host` is the one that judged it */
	bool identified; /* by its content, and not just by its file name */
	bool for_bolt;
	uint8_t build_count;
	struct build_amount builds[];
};

struct fleet_finding {
	uint64_t key;
	uint64_t recording_key;
	uint64_t copy_key; /* 0 if its recording cannot be empty */
	uint64_t judged_usec;
	struct fleet_finding *next; /* of the same recording */
	const char *workload;
	const char *image;
	/* These three are kept only for some findings of each cause. */
	const char *file;
	const char *message;
	const char *remedy;
	uint32_t check; /* in fleet.checks */
	uint32_t cause; /* in fleet.causes */
	enum pv_severity severity;
};

struct entry_counts {
	uint64_t read; /* in the period */
	uint64_t repeated; /* sent twice, or replaced by a later verdict */
	uint64_t unreadable;
	uint64_t orphaned; /* findings whose summary was not read */
	uint64_t lost; /* findings that a summary counts and that were not read */
};

struct fleet {
	struct period period;
	struct entry_counts entries;
	struct pool *pool;
	const char *workload_attribute; /* pooled, as is the next */
	const char *image_attribute;
	struct pairs facets; /* an attribute and its value, such as kernel and 6.1.0 */
	struct pairs checks; /* an id and NULL */
	struct pairs causes; /* a check and a cause */
	struct pairs images; /* a build-id and a path */
	struct pairs reasons; /* a check, or NULL for all, and the shape of why it did not run */
	GPtrArray *reason_texts; /* for each of those, the words that all its cases share */

	/* fleet_finish() fills these. */
	GPtrArray *recordings; /* in the period, with those of one host together */
	GPtrArray *left_out; /* earlier or filtered out; they only show that a host is alive */
	uint64_t last_usec; /* of the newest recording, whatever a filter leaves; 0 if none */

	GHashTable *recording_set;
	GHashTable *finding_set;
	GHashTable *outcome_cache;
	GArray *cause_counts; /* uint32_t for each cause's faults, then for its notes */
	GArray *items; /* scratch for pool_list() */
};

struct fleet *fleet_new(struct period period);
void fleet_free(struct fleet *fleet);
DEFINE_AUTO(fleet)

/* Entries from before this time are of no use. */
uint64_t fleet_horizon_usec(const struct fleet *fleet);

/*
 * Entries may come in any order. Returns 1 for a finding or a summary, 0 for an entry of another
 * kind, or -EBADMSG and an error.
 */
int fleet_add(struct fleet *fleet, const struct fields *fields, char **ret_error);

/* Drops superseded entries and fills the lists. Call it once, after the last entry. */
void fleet_finish(struct fleet *fleet);

/* Whether `name` is built in, or is a label of some recording. If not, sets an error. */
bool fleet_has_attribute(const struct fleet *fleet, const char *name, char **ret_error);

/* A list is made by adding its items, in any order, and then ending it. */
static inline void fleet_add_item(struct fleet *fleet, uint32_t item)
{
	g_array_append_val(fleet->items, item);
}

static inline const struct list *fleet_end_list(struct fleet *fleet)
{
	return pool_list(fleet->pool, fleet->items);
}

static inline bool recording_is_split(const struct recording *recording)
{
	return recording->profiles != &recording->whole;
}

/*
 * The recording's time in the report. A recheck does not change it, unless the recording was first
 * judged before the period.
 */
static inline uint64_t recording_usec(const struct fleet *fleet, const struct recording *recording)
{
	return recording->first_usec >= fleet->period.since_usec ? recording->first_usec
								 : recording->judged_usec;
}

#endif
