#include "support/vet.h"

#define CHECK "too-few-samples"

TEST(what_is_enough_depends_on_the_consumer_and_the_target)
{
	AUTO(vet) vet = vet_new();

	rec_mmap(vet->rec, .path = VET_APP, .start = 0x1000, .size = 0x1000);
	rec_mmap(vet->rec, .path = "/lib/other.so", .start = 0x2000, .size = 0x1000);
	for (int i = 0; i < 1000; i++)
		rec_sample(vet->rec, .ip = i < 250 ? 0x1000 : 0x2000);
	vet_run(vet);
	assert_outcome(vet, CHECK, OUTCOME_NOT_APPLICABLE);

	vet->job.consumer = PV_FOR_AUTOFDO;
	vet_run(vet);
	assert_finding(vet, CHECK, PV_NOTE, 1000);

	vet->job.consumer = PV_FOR_FLAMEGRAPH;
	vet_run(vet);
	assert_silent(vet, CHECK);

	vet->job.targets = (const char *const[]){ "app", NULL };
	vet_run(vet);
	assert_non_null(strstr(assert_finding(vet, CHECK, PV_NOTE, 250)->message, "4.0 times"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_enough_depends_on_the_consumer_and_the_target),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
