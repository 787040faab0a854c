#include <time.h>

#include "support/vet.h"

#define CHECK "unnamed-samples"
#define JIT UINT64_C(0x7f0000000000)
#define MAP "tmp/perf-4242.map"
#define WHOLE_MAP "7f0000000000 100 Spin\n"
#define LIBJVM "/usr/lib/jvm/lib/server/libjvm.so"

static void save_text(const char *root, const char *path, const char *text)
{
	AUTO(blob) blob = blob_new(false);

	blob_bytes(blob, text, strlen(text));
	blob_save(blob, root, path);
}

static void add_samples(struct vet *vet, uint64_t ip, int count)
{
	for (int i = 0; i < count; i++)
		rec_sample(vet->rec, .ip = ip);
}

static void run_for(struct vet *vet, enum pv_consumer consumer)
{
	vet->job.consumer = consumer;
	vet_allow(vet, "callchain-missing");
	vet_run(vet);
}

static struct vet *program_new_vet(bool stripped)
{
	struct vet *vet = vet_new();

	vet_assemble(vet, "main: nop; nop; b main");
	vet->file.stripped = stripped;
	rec_map(vet->rec, &vet->file);
	return vet;
}

/* A process that maps `file`, with 100 samples in code that it made in `memory`. */
static void add_jit(struct vet *vet, const char *file, const char *memory)
{
	rec_mmap(vet->rec, .path = file, .start = 0x1000, .size = 0x1000);
	rec_mmap(vet->rec, .path = file, .start = 0x2000, .size = 0x1000, .data = true);
	rec_mmap(vet->rec, .path = memory, .start = JIT, .size = 0x1000);
	add_samples(vet, JIT + 0x10, 100);
}

static const struct finding *assert_cause(const struct vet *vet, const char *cause,
					  const char *remedy)
{
	const struct finding *finding = assert_only(vet, CHECK, PV_WARNING, ANY_COUNT);

	assert_string_equal(finding->cause, cause);
	expect(vet, strstr(finding->remedy, remedy));
	assert_silent(vet, "anonymous-hot-code");
	return finding;
}

static void assert_all_named(const struct vet *vet)
{
	assert_silent(vet, CHECK);
	assert_silent(vet, "anonymous-hot-code");
	assert_outcome(vet, CHECK, OUTCOME_PASSED);
	expect(vet, vet->result->named_percent == 100);
	expect(vet, vet_outcome(vet, "wrong-image")->outcome != OUTCOME_SKIPPED);
}

TEST(a_stripped_binary_is_a_note_and_for_a_flame_graph_a_warning)
{
	AUTO(vet) vet = program_new_vet(true);

	add_samples(vet, 0x401004, 100);
	vet_supply(vet);
	run_for(vet, PV_FOR_NONE);
	assert_string_equal(assert_finding(vet, CHECK, PV_NOTE, 100)->image, VET_APP);
	expect(vet, vet->result->named_percent == 0);
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_cause(vet, "stripped", "debug file");
	run_for(vet, PV_FOR_BOLT);
	assert_silent(vet, CHECK);
}

TEST(a_debug_file_names_it_only_if_it_is_of_the_same_build)
{
	AUTO(vet) vet = program_new_vet(true);
	struct objfile debug = vet->file;

	add_samples(vet, 0x401004, 100);
	vet_supply(vet);
	debug.path = "/usr/lib/debug" VET_APP ".debug";
	debug.stripped = false;
	debug.debug_only = true;
	objfile_save(&debug, vet->symfs);
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_all_named(vet);

	debug.build_id[0] = debug.build_id[0] == '0' ? '1' : '0';
	objfile_save(&debug, vet->symfs);
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_cause(vet, "stripped", "debug file");
}

TEST(a_missing_binary_is_not_called_stripped)
{
	AUTO(vet) vet = program_new_vet(false);

	add_samples(vet, 0x401004, 100);
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_silent(vet, CHECK);
	assert_outcome(vet, CHECK, OUTCOME_SKIPPED);
	expect(vet, vet->result->named_percent == RESULT_NO_PERCENT);
}

TEST(a_name_goes_with_the_place_in_the_file_and_not_with_the_address)
{
	AUTO(vet) vet = program_new_vet(false);
	struct rec_mmap moved = objfile_mapping(&vet->file);

	add_samples(vet, 0x401004, 50);
	/* The same address now lies past the file's code. */
	moved.start -= 0x100;
	moved.size += 0x100;
	rec_add_mmap(vet->rec, &moved);
	add_samples(vet, 0x401004 - 0x100, 45);
	add_samples(vet, 0x401004, 5);
	vet_supply(vet);
	run_for(vet, PV_FOR_NONE);
	assert_int_equal((int)vet->result->looked_up_percent, 95);
}

TEST(under_a_tenth_is_no_finding)
{
	for (int unnamed = 19; unnamed <= 20; unnamed++) {
		AUTO(vet) vet = program_new_vet(false);

		rec_mmap(vet->rec, .path = "//anon", .start = JIT, .size = 0x1000);
		add_samples(vet, 0x401004, 200 - unnamed);
		add_samples(vet, JIT, unnamed);
		vet_supply(vet);
		run_for(vet, PV_FOR_FLAMEGRAPH);
		expect(vet, !!vet_finding(vet, CHECK, "anonymous") == (unnamed == 20));
		expect(vet, vet->result->named_percent == 100 - unnamed / 2.0);
	}
}

TEST(each_runtime_gets_its_own_remedy_and_a_map_cures_it)
{
	static const char *const rows[][2] = {
		{ LIBJVM, "Compiler.perfmap" },
		{ "/usr/bin/node", "--perf-basic-prof" },
		{ "/usr/lib/libnode.so.108", "--perf-basic-prof" },
		{ "/usr/bin/python3.12", "-X perf" },
		{ "/usr/share/dotnet/libcoreclr.so", "DOTNET_PerfMapEnabled=1" },
		{ "/usr/lib/erlang/bin/beam.smp", "+JPperf map" },
		{ "/usr/lib/postgresql/15/lib/llvmjit.so", "jit_profiling_support=on" },
		{ "/usr/sbin/php-fpm8.2", "opcache.jit_debug=0x10" },
		{ "/usr/lib/libluajit-5.1.so.2", "LUAJIT_USE_PERFTOOLS" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		AUTO(vet) vet = vet_new();

		vet->label = rows[i][0];
		add_jit(vet, rows[i][0], "//anon");
		run_for(vet, PV_FOR_FLAMEGRAPH);
		assert_cause(vet, "no-map", rows[i][1]);
		save_text(vet->symfs, MAP, WHOLE_MAP);
		run_for(vet, PV_FOR_FLAMEGRAPH);
		assert_all_named(vet);
	}
}

TEST(a_runtime_is_inherited_by_a_fork_and_lost_at_an_exec)
{
	for (int child = 0; child < 2; child++) {
		AUTO(vet) vet = vet_new();

		rec_mmap(vet->rec, .path = LIBJVM, .start = 0x3000, .size = 0x1000);
		rec_fork(vet->rec, 5000, 5000);
		rec_exec(vet->rec, "node");
		if (child)
			vet->rec->pid = 5000;
		add_jit(vet, child ? "/usr/lib/libz.so" : "/usr/bin/node", "//anon");
		run_for(vet, PV_FOR_FLAMEGRAPH);
		assert_cause(vet, "no-map", child ? "Compiler.perfmap" : "--perf-basic-prof");
	}
}

TEST(a_map_in_tmp_counts_only_on_the_host_that_recorded)
{
	AUTO(vet) vet = vet_new();

	add_jit(vet, LIBJVM, "//anon");
	save_text(vet->host, MAP, WHOLE_MAP);
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_cause(vet, "no-map", "beside the recording");
	vet->job.this_host = REC_HOST;
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_all_named(vet);
}

TEST(a_stale_map_is_a_finding_and_a_damaged_one_a_skip)
{
	AUTO(vet) vet = vet_new();

	add_jit(vet, LIBJVM, "//anon");
	save_text(vet->symfs, MAP, "7f0000000000 10 Other\n");
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_cause(vet, "not-in-map", "another run");

	save_text(vet->symfs, MAP, "7f0000000000 10 Other\n7f00#0000010 10 Spin\n");
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_silent(vet, CHECK);
	expect(vet, g_str_has_suffix(vet_outcome(vet, CHECK)->skip_reason ?: "",
				     "perf-4242.map is damaged at line 2"));

	save_text(vet->symfs, MAP, "a line that names nothing\n" WHOLE_MAP);
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_all_named(vet);
}

TEST(a_map_does_not_name_code_in_a_memfd)
{
	AUTO(vet) vet = vet_new();

	add_jit(vet, "/usr/share/dotnet/libcoreclr.so", "/memfd:doublemapper (deleted)");
	save_text(vet->symfs, MAP, WHOLE_MAP);
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_cause(vet, "memfd", "DOTNET_EnableWriteXorExecute=0");
}

TEST(a_jitdump_needs_the_monotonic_clock_and_then_an_injection)
{
	static const uint8_t clocks[] = { CLOCK_MONOTONIC_RAW, CLOCK_MONOTONIC };

	for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++) {
		AUTO(vet) vet = vet_new();
		const bool monotonic = clocks[i] == CLOCK_MONOTONIC;

		rec_event(vet->rec, .use_clockid = true, .clockid = clocks[i]);
		add_jit(vet, "/srv/jit-4242.dump", "//anon");
		run_for(vet, PV_FOR_FLAMEGRAPH);
		expect(vet,
		       !strstr(assert_cause(vet,
					    monotonic ? "jitdump-not-injected" : "jitdump-clock",
					    "inject --jit")
				       ->remedy,
			       "-k ") == monotonic);
	}
}

TEST(python_without_named_trampolines_gets_a_note)
{
	AUTO(vet) vet = vet_new();

	vet_assemble(vet, "main: nop; nop; b main");
	vet->file.path = "/usr/bin/python3.12";
	rec_map(vet->rec, &vet->file);
	rec_mmap(vet->rec, .path = "//anon", .start = JIT, .size = 0x1000);
	add_samples(vet, 0x401004, 100);
	vet_supply(vet);
	run_for(vet, PV_FOR_FLAMEGRAPH);
	expect(vet, strstr(assert_finding(vet, CHECK, PV_NOTE, 100)->remedy, "-X perf"));
	save_text(vet->symfs, MAP, WHOLE_MAP);
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_all_named(vet);
}

TEST(text_can_show_a_demangled_name_while_the_symbol_stays)
{
	AUTO(vet) vet = vet_new();
	const struct example *example;

	add_jit(vet, LIBJVM, "//anon");
	save_text(vet->symfs, MAP, "7f0000000000 100 _ZN4demo4spinEi\n");
	vet_allow(vet, "branch-stack-missing");
	run_for(vet, PV_FOR_BOLT);
	example = assert_finding(vet, "anonymous-hot-code", PV_WARNING, 100)->examples;
	assert_string_equal(example->symbol, "_ZN4demo4spinEi");
	assert_string_equal(example->demangled, "demo::spin");
}

TEST(a_map_does_not_name_code_in_memory_that_has_a_name)
{
	AUTO(vet) vet = vet_new();

	add_jit(vet, LIBJVM, "[anon:code cache]");
	save_text(vet->symfs, MAP, WHOLE_MAP);
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_cause(vet, "named-memory", "under perf record");
	expect(vet, vet->result->named_percent == 0);
}

TEST(a_runtime_that_moved_its_own_code_is_not_told_that_its_map_is_wrong)
{
	for (int attached = 0; attached < 2; attached++) {
		AUTO(vet) vet = vet_new();

		rec_mmap(vet->rec, .path = "/bin/node", .start = 0x1000,
			 .size = attached ? 0x1000 : 0x3000);
		rec_mmap(vet->rec, .path = "//anon", .start = 0x2000, .size = 0x1000);
		if (attached)
			rec_mmap(vet->rec, .path = "/bin/node", .start = 0x3000, .size = 0x1000,
				 .file_offset = 0x2000);
		add_samples(vet, 0x2010, 100);
		save_text(vet->symfs, MAP, WHOLE_MAP);
		run_for(vet, PV_FOR_FLAMEGRAPH);
		assert_cause(vet, "anonymous", "huge pages");
	}
}

TEST(over_half_with_no_name_is_a_skip_if_a_file_would_cure_it_and_else_a_warning)
{
	for (int named = 99; named <= 100; named++) {
		for (int memfd = 0; memfd < 2; memfd++) {
			AUTO(vet) vet = program_new_vet(false);
			const bool over_half = named < 100;

			add_samples(vet, 0x401004, named);
			rec_mmap(vet->rec, .path = LIBJVM, .start = 0x1000, .size = 0x1000);
			rec_mmap(vet->rec, .path = memfd ? "/memfd:code" : "//anon", .start = JIT,
				 .size = 0x1000);
			add_samples(vet, JIT, 100);
			vet_supply(vet);
			run_for(vet, PV_FOR_NONE);
			assert_finding(vet, CHECK, over_half && memfd ? PV_WARNING : PV_NOTE, 100);
			expect(vet,
			       !!vet_outcome(vet, CHECK)->skip_reason == (over_half && !memfd));
		}
	}
}

TEST(a_later_image_root_has_the_symbols_that_the_first_lacks)
{
	AUTO(vet) vet = program_new_vet(true);

	add_samples(vet, 0x401004, 100);
	vet_supply(vet);
	vet->file.stripped = false;
	objfile_save(&vet->file, vet->second_symfs);
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_all_named(vet);
}

TEST(a_deleted_file_has_names_only_under_the_name_that_perf_seeks)
{
	AUTO(vet) vet = vet_new();

	vet_assemble(vet, "main: nop; nop; b main");

	struct rec_mmap mapping = objfile_mapping(&vet->file);

	mapping.path = VET_APP " (deleted)";
	rec_add_mmap(vet->rec, &mapping);
	add_samples(vet, 0x401004, 100);
	vet_supply(vet);
	vet_allow(vet, "build-id-missing");
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_cause(vet, "deleted", "DIR" VET_APP " (deleted)");
	vet->file.path = mapping.path;
	vet_supply(vet);
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_silent(vet, CHECK);
	expect(vet, vet->result->named_percent == 100);
}

TEST(a_map_under_a_containers_process_id_is_recognised_by_its_addresses)
{
	AUTO(vet) vet = vet_new();

	add_jit(vet, LIBJVM, "//anon");
	save_text(vet->symfs, "tmp/perf-1.map", "7e0000000000 100 Another\n");
	run_for(vet, PV_FOR_FLAMEGRAPH);
	assert_cause(vet, "no-map", "Compiler.perfmap");
	save_text(vet->symfs, "tmp/perf-7.map", WHOLE_MAP);
	run_for(vet, PV_FOR_FLAMEGRAPH);
	expect(vet,
	       strstr(assert_cause(vet, "container-map", "perf-4242.map")->message, "perf-7.map"));
}
