#include "support/vet.h"

#define CHECK "throttled"
#define MS UINT64_C(1000000)

/* A run of one second. */
static struct vet *run_pauses(int count, uint64_t pause_ns, bool paired)
{
	struct vet *vet = vet_new();
	const uint64_t start = vet->rec->time;

	rec_sample(vet->rec, .ip = 0x1000);
	for (int i = 0; i < count; i++) {
		rec_throttle(vet->rec, 7);
		vet->rec->time += pause_ns;
		rec_unthrottle(vet->rec, paired ? 7 : 8);
	}
	vet->rec->time = start + 1000 * MS;
	rec_sample(vet->rec, .ip = 0x1000);
	vet_allow(vet, "unmapped-samples");
	vet_run(vet);
	return vet;
}

TEST(pauses_are_judged_by_their_share_of_the_run)
{
	AUTO(vet) brief = run_pauses(12, 4 * MS, true);
	AUTO(vet) lasting = run_pauses(13, 4 * MS, true);

	assert_only(brief, CHECK, PV_NOTE, 12);
	assert_only(lasting, CHECK, PV_WARNING, 13);
}

TEST(a_few_pauses_are_fine_and_unpaired_ones_take_no_time)
{
	AUTO(vet) few = run_pauses(4, 200 * MS, true);
	AUTO(vet) unpaired = run_pauses(50, 10 * MS, false);

	assert_silent(few, CHECK);
	assert_only(unpaired, CHECK, PV_NOTE, 50);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pauses_are_judged_by_their_share_of_the_run),
		cmocka_unit_test(a_few_pauses_are_fine_and_unpaired_ones_take_no_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
