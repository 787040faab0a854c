/* names.bats has the cases that need a real linker. */
#include "support/vet.h"

#define CHECK "names-ambiguous"
#define JIT UINT64_C(0x7f0000000000)

TEST(a_map_is_doubted_only_where_samples_have_two_names)
{
	static const struct {
		const char *map;
		bool doubted;
	} rows[] = {
		{ "7f0000000000 40 first\n7f0000000000 40 second\n", true },
		{ "7f0000000010 40 first\n7f0000000000 100 second\n", true },
		{ "7f0000000000 40 first\n7f0000000000 40 first\n", false },
		{ "7f0000000000 20 first\n7f0000000010 40 second\n", false },
		{ "7f0000000000 40 first\n7f0000000000 10 second\n", false },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		AUTO(vet) vet = vet_new();
		AUTO(blob) map = blob_new(false);

		vet->label = rows[i].map;
		rec_mmap(vet->rec, .path = "//anon", .start = JIT, .size = 0x1000);
		for (int sample = 0; sample < 100; sample++)
			rec_sample(vet->rec, .ip = JIT + 0x20);
		blob_bytes(map, rows[i].map, strlen(rows[i].map));
		blob_save(map, vet->symfs, "tmp/perf-4242.map");
		vet_run(vet);
		if (rows[i].doubted)
			expect(vet, strstr(assert_only(vet, CHECK, PV_WARNING, 100)->message,
					   "perf-4242.map"));
		else
			assert_silent(vet, CHECK);
		assert_outcome(vet, CHECK, OUTCOME_PASSED);
	}
}
