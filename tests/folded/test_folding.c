#include <sys/mman.h>

#include "support/stacks.h"

#define BODY AT("framed", 4)
#define GARBAGE 0x1234
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define KERNEL UINT64_C(0xffffffff81000000)

/* Samples have a period of 1 unless they say otherwise. */
#define folded_new(family, ...) \
	stacks_new(family, .period = 1, .without = PERF_SAMPLE_PERIOD, __VA_ARGS__)

static void expect_folded(struct stacks *stacks, const char *event, const char *wanted)
{
	AUTO_FD fd = memfd_create("folded", MFD_CLOEXEC);
	char text[4096] = "";

	stacks->vet->job.fold = &(struct fold_request){ event, fd };
	stacks_run(stacks);
	stacks->vet->job.fold = NULL;
	assert_true(pread(fd, text, sizeof(text) - 1, 0) >= 0);
	assert_string_equal(stacks->vet->result->error ?: text, wanted);
}

static void expect_chain(const struct rec_sample *sample, const char *wanted)
{
	AUTO(stacks) stacks = folded_new(CPU_X86_64);
	g_autofree char *line = g_strdup_printf("app;%s 2\n", wanted);

	stacks_add_chain(stacks, 2, sample);
	expect_folded(stacks, NULL, line);
}

#define CHAIN(...) (&(struct rec_sample){ FRAMES(PERF_CONTEXT_USER, __VA_ARGS__) })

TEST(a_chain_shows_only_the_frames_that_are_believed)
{
	AUTO(stacks) stacks = folded_new(CPU_X86_64);

	expect_chain(CHAIN(BODY, AFTER("framed", 1), ROOT, GARBAGE), "main;framed;framed");
	expect_chain(CHAIN(AT("main", 2), AFTER("libc_start", 0)), "main");
	expect_chain(CHAIN(BODY, AFTER("reuser", 0), GARBAGE, AFTER("framed", 1)),
		     "[cut in app];reuser;framed");
	expect_chain(CHAIN(AT("reuser", 2), AFTER("framed", 0)), "[cut in app];reuser");
	expect_chain(CHAIN(BODY, STACKS_LIBRARY + 8, GARBAGE),
		     "[cut in libother.so];[libother.so];framed");
	expect_chain(CHAIN(BODY, STACKS_LIBC + 8), "[unverified];[libc.so.6];framed");
	expect_chain(CHAIN(STACKS_JIT, GARBAGE, ROOT),
		     "main;framed;[missing caller];[anonymous memory]");
	expect_chain(CHAIN(BODY, AFTER("reuser", 0) - 1, AFTER("main", 1) - 1),
		     "main;reuser;framed");
}

TEST(a_hidden_caller_is_put_back_only_where_the_code_proves_it)
{
	AUTO(stacks) stacks = folded_new(CPU_X86_64);

	expect_chain(CHAIN(AT("leaf", 1), ROOT), "main;framed;leaf");
	expect_chain(CHAIN(AT("framed", 0), ROOT), "main;framed;framed");
	expect_chain(CHAIN(BODY, AFTER("frameless", 0), ROOT),
		     "main;framed;[missing caller];frameless;framed");
	expect_chain(CHAIN(AT("leaf", 1), AFTER("main", 4)),
		     "main;tableless;[missing caller];leaf");
	expect_chain(CHAIN(AT("frameless", 1), AFTER("main", 2)),
		     "main;[missing caller];frameless");
	expect_chain(CHAIN(AT("frameless", 1), AFTER("libc_start", 0)), "main;frameless");
	expect_chain(CHAIN(AT("leaf", 1), AFTER("libc_start", 0)), "[cut in app];leaf");
}

TEST(a_thread_starts_at_its_start_function)
{
	AUTO(stacks) stacks = folded_new(CPU_X86_64);

	stacks->vet->rec->tid = STACKS_THREAD;
	stacks_chain(stacks, 1, BODY, AFTER("libc_start", 0));
	stacks_chain(stacks, 2, BODY, AFTER("worker", 0), GARBAGE);
	stacks_chain(stacks, 4, AT("frameless", 1), AFTER("libc_start", 0));
	expect_folded(stacks, NULL,
		      "app;[cut in app];frameless 4\napp;framed 1\napp;worker;framed 2\n");
}

TEST(a_signed_link_register_gives_the_caller_of_a_leaf)
{
	AUTO(stacks)
	stacks = folded_new(CPU_A64, .with = PERF_SAMPLE_REGS_USER,
			    .user_registers = UINT64_C(1) << 30);
	const uint64_t registers[31] = { [30] = AFTER("framed", 0) | UINT64_C(0x2b) << 48 };

	rec_sample(stacks->vet->rec, .ip = AT("leaf", 1), .user_registers = registers,
		   FRAMES(PERF_CONTEXT_USER, AT("leaf", 1), ROOT));
	expect_folded(stacks, NULL, "app;main;framed;leaf 1\n");
}

TEST(dumps_are_unwound_and_one_that_is_too_small_is_marked)
{
	AUTO(stacks) stacks = folded_new(CPU_X86_64, DUMPS(64));

	stacks_dump(stacks, 3,
		    &(struct stacks_dump){
			    .ip = AT("frameless", 1),
			    .depth_bytes = 0x100,
			    .words = { { 8, AFTER("reuser", 0) }, { 24, AFTER("main", 1) } } });
	stacks_dump(stacks, 1,
		    &(struct stacks_dump){ .ip = AT("large", 1), .depth_bytes = 0x5800 });
	stacks_dump(stacks, 2, &(struct stacks_dump){ .ip = STACKS_LIBRARY, .depth_bytes = 0x100 });
	expect_folded(stacks, NULL,
		      "app;[cut in app];large 1\n"
		      "app;[cut in libother.so];[libother.so] 2\n"
		      "app;main;reuser;frameless 3\n");
}

TEST(the_samples_of_a_nameless_function_stay_together)
{
	AUTO(stacks) stacks = folded_new(CPU_X86_64);
	g_autofree char *wanted = g_strdup_printf("app;app+%#" PRIx64 ";app+%#" PRIx64 " 2\n",
						  AT("main", 0), AT("framed", 0));

	stacks->app->file.stripped = true;
	stacks_chain(stacks, 1, BODY, ROOT);
	stacks_chain(stacks, 1, AT("framed", 2), ROOT);
	expect_folded(stacks, NULL, wanted);
}

TEST(deferred_user_frames_go_below_the_kernel_frames_in_either_order)
{
	for (int order = 0; order < 3; order++) {
		AUTO(stacks) stacks = folded_new(CPU_X86_64, .defer_callchain = true);
		const uint64_t chain[] = { BODY, ROOT };
		struct rec *rec = stacks->vet->rec;

		if (order == 0)
			rec_deferred_chain(rec, chain, G_N_ELEMENTS(chain));
		for (int i = 0; i < 2; i++)
			rec_sample(rec, .ip = KERNEL,
				   FRAMES(PERF_CONTEXT_KERNEL, KERNEL, CONTEXT_USER_DEFERRED,
					  REC_COOKIE));
		if (order == 1)
			rec_deferred_chain(rec, chain, G_N_ELEMENTS(chain));
		expect_folded(stacks, NULL,
			      order == 2 ? "app;[cut in unknown];[unknown] 2\n"
					 : "app;main;framed;[unknown] 2\n");
	}
}

TEST(one_event_is_shown_and_its_samples_weigh_their_periods)
{
	AUTO(stacks) stacks = folded_new(CPU_X86_64);

	vet_free(stacks->vet);
	stacks->vet = vet_new(.arch = "x86_64");

	struct rec *rec = stacks->vet->rec;

	rec_event(rec, .name = "cycles:P", .with = PERF_SAMPLE_CALLCHAIN);
	rec_event(rec, .name = "faults", .type = PERF_TYPE_SOFTWARE, .config = 2);
	rec->event = 0;
	rec_exec(rec, "app");
	rec_map(rec, &stacks->app->file);
	rec_sample(rec, .ip = BODY, .period = 1000, FRAMES(PERF_CONTEXT_USER, BODY, ROOT));
	rec->event = 1;
	rec_sample(rec, .ip = BODY, .period = 3);
	rec_sample(rec, .ip = BODY, .period = 4);
	expect_folded(stacks, NULL, "app;[cut in app];framed 7\n");
	expect_folded(stacks, "cycles", "app;main;framed 1000\n");
	expect_folded(stacks, "cyc", "it has no samples of cyc, only of cycles:P, faults");
}

TEST(a_target_keeps_only_the_stacks_with_a_frame_in_it)
{
	AUTO(stacks) stacks = folded_new(CPU_X86_64);

	stacks->vet->job.targets = (const char *const[]){ "libother.so", NULL };
	stacks_chain(stacks, 1, BODY, ROOT);
	stacks_chain(stacks, 1, BODY, STACKS_LIBRARY + 8, ROOT);
	expect_folded(stacks, NULL, "app;main;[libother.so];framed 1\n");
}

TEST(a_file_that_the_samples_contradict_names_nothing)
{
	AUTO(stacks) stacks = folded_new(CPU_X86_64);

	for (unsigned i = 0; i < 6; i++)
		stacks_chain(stacks, 2, AT("leaf", i) + 1);
	expect_folded(stacks, NULL, "app;[cut in app];[wrong build of app] 12\n");
}

TEST(names_cannot_break_the_format)
{
	AUTO(stacks) stacks = folded_new(CPU_X86_64);
	g_autofree char *folder = g_build_filename(stacks->vet->symfs, "tmp", NULL);
	g_autofree char *path = g_build_filename(folder, "perf-4242.map", NULL);

	g_mkdir_with_parents(folder, 0700);
	g_file_set_contents(path,
			    "7f2000000000 10 Ljava/Map;::put\n"
			    "7f2000000010 10 line \033[2J 12\n"
			    "7f2000000020 10 _ZN4shop5parseEv\n",
			    -1, NULL);
	stacks_chain(stacks, 1, STACKS_JIT + 0x10, STACKS_JIT + 0x10, STACKS_JIT + 0x28, ROOT);
	expect_folded(stacks, NULL, "app;main;shop::parse;Ljava/Map:::put;line \\x1b[2J_12 1\n");
}
