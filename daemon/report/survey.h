/*
 * Measures how surely each trait goes with failing one check.
 *
 * Recordings of one host are not independent, so hosts are what is counted. Each has a score for
 * its recordings with the trait and one for those without: the chance of a failure among a few of
 * them picked at random. If the trait makes no difference, that has the same mean on both sides,
 * however unequal the hosts are in health and in how much they record. Fisher's exact test then
 * takes the sums of the scores as counts of failing hosts. That errs on the safe side, since a
 * score between 0 and 1 varies less than one that is either. Picking one recording shows a defect
 * that is common, and picking many shows one that is rare, so several sizes are tried.
 *
 * A handful of hosts can prove nothing that way. There, recordings are also compared with others
 * of the same host.
 */
#ifndef PERFVET_REPORT_SURVEY_H
#define PERFVET_REPORT_SURVEY_H

#include <stdbool.h>

#include "report/fisher.h"
#include "report/pairs.h"

#define SELECTION_MOST 5

/* Recordings that have the same host and traits. Those of one host are next to each other. */
struct cohort {
	const char *host;
	const struct list *traits;
	struct rate rate;
};

struct selection {
	size_t count;
	uint32_t traits[SELECTION_MOST];
};

struct lead {
	uint32_t trait;
	double log_p; /* corrected for all the tests that were made */
	double draws; /* how many recordings of a host the best test let count */
};

/* Borrows `cohorts` and `traits`. `check_count` is how many such surveys the report makes. */
struct survey *survey_new(const GArray *cohorts, const struct pairs *traits, size_t check_count);
void survey_free(struct survey *survey);
DEFINE_AUTO(survey)

/* How many traits there were to choose from. */
size_t survey_candidates(const struct survey *survey);

/* The significant traits, surest first, among the recordings that have none of `left_out`. */
GArray *survey_leads(struct survey *survey, const struct selection *left_out);

/* Bit i is set if the cohort has the selection's trait i. */
unsigned selection_mask(const struct selection *selection, const struct cohort *cohort);

/* The index after the last cohort of the host whose cohorts start at `start`. */
size_t cohorts_host_end(const GArray *cohorts, size_t start);

#endif
