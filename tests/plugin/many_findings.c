/* Forty checks. Each has a note for thirty causes, and then an error for one called "last". */
#include <perfvet/check.h>

#define NOTES 30

static void finish(struct pv_run *run, void *state)
{
	(void)state;
	for (int i = 0; i < NOTES; i++)
		pv_report(run,
			  PV_FINDING(.cause = pv_text(run, "cause-%d", i), .tally = PV_COUNT(1),
				     .total = 1),
			  "a note");
	pv_report(
		run,
		PV_FINDING(.cause = "last", .severity = PV_ERROR, .tally = PV_COUNT(1), .total = 1),
		"an error");
}

#define CHECK(number)                                                                        \
	&(const struct pv_check)                                                             \
	{                                                                                    \
		.size = sizeof(struct pv_check), .id = "many-" #number,                      \
		.message_id = "0123456789abcdef0123456789abcd" #number, .severity = PV_NOTE, \
		.summary = "has many findings", .explanation = "A test.", .remedy = "None.", \
		.finish = finish                                                             \
	}
#define TEN_CHECKS(tens)                                                                \
	CHECK(tens##0), CHECK(tens##1), CHECK(tens##2), CHECK(tens##3), CHECK(tens##4), \
		CHECK(tens##5), CHECK(tens##6), CHECK(tens##7), CHECK(tens##8), CHECK(tens##9)

PV_PLUGIN(TEN_CHECKS(1), TEN_CHECKS(2), TEN_CHECKS(3), TEN_CHECKS(4));
