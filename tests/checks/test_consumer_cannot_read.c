#include "support/vet.h"

#define CHECK "consumer-cannot-read"

static const struct {
	const char *name;
	struct rec_options container;
	uint64_t fields;
	const char *for_autofdo;
	const char *for_bolt;
} cases[] = {
	{ "plain", .fields = PERF_SAMPLE_BRANCH_STACK },
	{ "a pipe", .container.pipe = true },
	{ "a stack dump", .fields = PERF_SAMPLE_STACK_USER, .for_autofdo = "registers" },
	{ "registers", .fields = PERF_SAMPLE_REGS_INTR, .for_autofdo = "registers" },
	{ "-z", .container.compression = REC_COMPRESSED, .for_autofdo = "compressed" },
	{ "big-endian", .container.big_endian = true, .for_bolt = "byte-order" },
	{ "big-endian stacks", .container.big_endian = true, .fields = PERF_SAMPLE_BRANCH_STACK,
	  .for_autofdo = "byte-order", .for_bolt = "byte-order" },
};

static void assert_refused_for(struct vet *vet, enum pv_consumer consumer, const char *cause)
{
	const struct finding *finding;

	vet->job.consumer = consumer;
	vet_run(vet);
	finding = vet_finding(vet, CHECK, NULL);
	expect(vet, g_strcmp0(finding ? finding->cause : NULL, cause) == 0);
}

TEST(each_consumer_has_its_own_limits)
{
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		AUTO(vet) vet = vet_open(&cases[i].container);

		vet->label = cases[i].name;
		rec_event(vet->rec, .with = cases[i].fields);
		rec_sample(vet->rec, .ip = 0x1000, BRANCHES(BR(0x1010, 0x1000)));
		assert_refused_for(vet, PV_FOR_AUTOFDO, cases[i].for_autofdo);
		assert_refused_for(vet, PV_FOR_BOLT, cases[i].for_bolt);
		assert_refused_for(vet, PV_FOR_FLAMEGRAPH, NULL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_consumer_has_its_own_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
