#include "builder/host.h"
#include "support/vet.h"

#define SERVICE(name) "/system.slice/" name ".service"
#define CONTAINER(digit) \
	"/docker/" digit "123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

struct host {
	struct vet *vet;
	struct rec *rec;
	struct framed *shop;
	struct framed *billing;
};

static struct host *host_new(bool cgroups)
{
	struct host *host = g_new(struct host, 1);

	host->vet = vet_new(.arch = "x86_64");
	host->rec = host->vet->rec;
	host->shop = framed_new(CPU_X86_64, "/opt/shop", 0);
	host->billing = framed_new(CPU_X86_64, "/opt/billing", 16);
	objfile_save_in_cache(&host->shop->file, host->vet->cache);
	objfile_save_in_cache(&host->billing->file, host->vet->cache);
	host_begin(host->rec, cgroups);
	return host;
}

static void host_free(struct host *host)
{
	vet_free(host->vet);
	framed_free(host->shop);
	framed_free(host->billing);
	g_free(host);
}
DEFINE_AUTO(host)

static void run(struct host *host, const char *cgroup, const struct framed *app, unsigned sound,
		unsigned cut)
{
	static uint32_t pid = REC_PID;

	host_enter_cgroup(host->rec, cgroup);
	host_exec(host->rec, ++pid, &app->file);
	host_sound_stacks(host->rec, app, sound);
	host_cut_stacks(host->rec, app, cut);
}

/* "NAME SAMPLES, ..." */
static void expect_workloads(const struct vet *vet, const char *wanted)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (size_t i = 0; i < vet->result->workloads->len; i++) {
		const struct result_workload *workload = vet->result->workloads->pdata[i];

		g_string_append_printf(list, "%s%s %" PRIu64, i ? ", " : "", workload->name,
				       workload->samples);
	}
	assert_string_equal(list->str, wanted);
}

static const struct result_workload *workload_at(const struct vet *vet, size_t index)
{
	return vet->result->workloads->pdata[index];
}

X86_TEST(a_small_broken_service_is_named_beside_a_large_sound_one)
{
	AUTO(host) host = host_new(true);

	run(host, SERVICE("shop"), host->shop, 1900, 0);
	run(host, SERVICE("billing") "/workers", host->billing, 0, 100);
	host_kernel_samples(host->rec, 0, 6000);
	vet_run(host->vet);

	const struct finding *finding = assert_only(host->vet, "callchain-broken", PV_WARNING, 100);

	assert_string_equal(finding->workload, "billing.service");
	assert_int_equal(finding->total, 100);
	expect_workloads(host->vet, "shop.service 1900, billing.service 100");
	assert_string_equal(workload_at(host->vet, 1)->program, "/opt/billing");
	assert_string_equal(workload_at(host->vet, 1)->cgroup, SERVICE("billing") "/workers");
	expect(host->vet, workload_at(host->vet, 0)->rooted_percent == 100);
	expect(host->vet, workload_at(host->vet, 1)->rooted_percent == 0);
	expect(host->vet, workload_at(host->vet, 1)->percent == 5);
	expect(host->vet, host->vet->result->idle_percent == 75);
	expect(host->vet, host->vet->result->rooted_percent == 95);
	/* The kernel is not at hand, but only the idle task ran there. */
	expect(host->vet, host->vet->result->verified_percent == 100);
	assert_int_equal(host->vet->result->samples, 8000);
}

X86_TEST(a_check_that_does_not_ask_sees_every_sample_of_the_file)
{
	AUTO(host) host = host_new(true);

	run(host, SERVICE("shop"), host->shop, 60, 0);
	run(host, SERVICE("billing"), host->billing, 0, 60);
	host_kernel_samples(host->rec, 0, 10);
	host->vet->job.workloads = (const char *[]){ "shop*", NULL };
	vet_run(host->vet);
	assert_sound(host->vet);
	expect_workloads(host->vet, "shop.service 60");
	assert_int_equal(spy_sample(host->vet->seen, 60)->sample.stack_state, PV_STACK_CUT);
	assert_int_equal(spy_sample(host->vet->seen, 129)->sample.pid, 0);
}

X86_TEST(a_task_is_charged_where_it_was_at_each_sample)
{
	AUTO(host) host = host_new(true);

	run(host, "/user.slice/session-1.scope", host->shop, 90, 0);
	host_exec(host->rec, host->rec->pid, &host->billing->file);
	host_sound_stacks(host->rec, host->billing, 80);
	host_enter_cgroup(host->rec, SERVICE("moved"));
	host_sound_stacks(host->rec, host->billing, 70);
	host_kernel_samples(host->rec, 2, 60);
	vet_run(host->vet);
	expect_workloads(host->vet, "/opt/shop 90, /opt/billing 80, moved.service 70, (kernel) 60");
}

X86_TEST(a_program_needs_a_share_to_be_judged_alone_and_a_service_does_not)
{
	AUTO(host) host = host_new(true);

	run(host, SERVICE("shop"), host->shop, 3000, 0);
	run(host, SERVICE("fifty"), host->shop, 50, 0);
	run(host, SERVICE("fewer"), host->shop, 49, 0);
	run(host, NULL, host->billing, 0, 55);
	vet_run(host->vet);
	expect_workloads(host->vet, "shop.service 3000, (others) 104, fifty.service 50");
	assert_string_equal(assert_only(host->vet, "callchain-broken", PV_WARNING, 55)->workload,
			    "(others)");
}

X86_TEST(on_an_idle_host_the_others_get_only_notes)
{
	AUTO(host) host = host_new(true);

	run(host, SERVICE("a"), host->shop, 0, 40);
	run(host, SERVICE("b"), host->shop, 0, 40);
	host_kernel_samples(host->rec, 0, 1000);
	vet_run(host->vet);
	assert_sound(host->vet);
	assert_finding(host->vet, "callchain-broken", PV_NOTE, 80);
	expect(host->vet, vet_finding(host->vet, "no-samples", "idle"));
}

X86_TEST(a_busy_service_on_an_idle_host_is_judged_as_usual)
{
	AUTO(host) host = host_new(true);

	run(host, SERVICE("a"), host->shop, 0, 60);
	host_kernel_samples(host->rec, 0, 1000);
	vet_run(host->vet);
	assert_null(assert_only(host->vet, "callchain-broken", PV_WARNING, 60)->workload);
}

X86_TEST(a_wrapper_is_no_second_workload)
{
	AUTO(host) host = host_new(false);

	run(host, NULL, host->shop, 10, 0);
	run(host, NULL, host->billing, 0, 200);
	vet_run(host->vet);
	expect_workloads(host->vet, "/opt/billing 210");
	assert_null(assert_only(host->vet, "callchain-broken", PV_WARNING, 200)->workload);
}

X86_TEST(a_missing_binary_leaves_only_its_workload_unverified)
{
	AUTO(host) host = host_new(true);
	AUTO(framed) absent = framed_new(CPU_X86_64, "/opt/absent", 32);

	run(host, SERVICE("shop"), host->shop, 1000, 0);
	run(host, SERVICE("absent"), absent, 60, 0);
	vet_run(host->vet);
	assert_outcome(host->vet, "wrong-image", OUTCOME_SKIPPED);
	expect(host->vet, g_str_has_prefix(vet_outcome(host->vet, "wrong-image")->skip_reason,
					   "in absent.service, "));
	expect(host->vet, workload_at(host->vet, 0)->verified_percent == 100);
	expect(host->vet, workload_at(host->vet, 1)->verified_percent == 0);
}

X86_TEST(a_wrong_binary_is_charged_to_those_that_ran_it)
{
	AUTO(host) host = host_new(true);
	AUTO(framed) rebuilt = framed_new(CPU_X86_64, "/opt/billing", 0);
	AUTO(framed) ran = framed_new(CPU_X86_64, "/opt/billing", 2);

	memcpy(rebuilt->file.build_id, ran->file.build_id, sizeof(rebuilt->file.build_id));
	objfile_save(&rebuilt->file, host->vet->symfs);
	run(host, SERVICE("shop"), host->shop, 200, 0);
	run(host, SERVICE("billing"), ran, 100, 0);
	vet_run(host->vet);
	assert_string_equal(assert_only(host->vet, "wrong-image", PV_ERROR, ANY_COUNT)->workload,
			    "billing.service");
}

X86_TEST(two_containers_with_different_files_at_one_path_have_changed_nothing)
{
	for (int by_namespace = false; by_namespace <= true; by_namespace++) {
		AUTO(host) host = host_new(!by_namespace);

		host->billing->file.path = host->shop->file.path;
		run(host, by_namespace ? NULL : CONTAINER("a"), host->shop, 100, 0);
		if (by_namespace)
			rec_mount_namespace(host->rec, 4026532001);
		run(host, by_namespace ? NULL : CONTAINER("b"), host->billing, 100, 0);
		if (by_namespace)
			rec_mount_namespace(host->rec, 4026532002);
		vet_run(host->vet);
		expect_workloads(host->vet, "/opt/shop 200");
		assert_silent(host->vet, "image-changed-during-recording");
	}
}

X86_TEST(two_files_at_one_path_in_one_container_are_still_reported)
{
	AUTO(host) host = host_new(true);

	host->billing->file.path = host->shop->file.path;
	run(host, CONTAINER("a"), host->shop, 100, 0);
	run(host, CONTAINER("a"), host->billing, 100, 0);
	vet_run(host->vet);
	expect(host->vet, vet_finding(host->vet, "image-changed-during-recording", "two-files"));
}

X86_TEST(a_choice_of_workloads_that_matches_none_is_no_pass)
{
	AUTO(host) host = host_new(true);

	run(host, SERVICE("shop"), host->shop, 100, 0);
	host->vet->job.workloads = (const char *[]){ "billing*", NULL };
	vet_run(host->vet);
	assert_only(host->vet, "no-samples", PV_WARNING, 100);
}

X86_TEST(a_converter_gets_the_host_as_one_whole)
{
	AUTO(host) host = host_new(true);

	run(host, SERVICE("shop"), host->shop, 100, 0);
	run(host, SERVICE("billing"), host->billing, 100, 0);
	host->vet->job.consumer = PV_FOR_BOLT;
	vet_run(host->vet);
	expect_workloads(host->vet, "");
}

X86_TEST(on_an_idle_host_one_small_service_alone_gets_only_notes)
{
	AUTO(host) host = host_new(true);

	run(host, SERVICE("a"), host->shop, 0, 40);
	host_kernel_samples(host->rec, 0, 1000);
	vet_run(host->vet);
	assert_finding(host->vet, "callchain-broken", PV_NOTE, 40);
}

X86_TEST(a_target_that_the_chosen_workloads_never_ran_is_no_pass)
{
	AUTO(host) host = host_new(true);

	run(host, SERVICE("shop"), host->shop, 100, 0);
	run(host, SERVICE("billing"), host->billing, 0, 70);
	host->vet->job.workloads = (const char *[]){ "shop*", NULL };
	host->vet->job.targets = (const char *[]){ "billing", NULL };
	vet_run(host->vet);
	assert_string_equal(assert_only(host->vet, "no-samples", PV_WARNING, 100)->cause, "target");
}

X86_TEST(a_workload_that_never_ran_the_target_is_not_called_clean)
{
	AUTO(host) host = host_new(true);

	run(host, SERVICE("shop"), host->shop, 100, 0);
	run(host, SERVICE("billing"), host->billing, 0, 70);
	host->vet->job.targets = (const char *[]){ "shop", NULL };
	vet_run(host->vet);
	expect_workloads(host->vet, "shop.service 100");
}

X86_TEST(idle_samples_do_not_make_a_thin_profile_large_enough)
{
	AUTO(host) host = host_new(true);

	run(host, SERVICE("shop"), host->shop, 100, 0);
	host_kernel_samples(host->rec, 0, 5000);
	host->vet->job.consumer = PV_FOR_FLAMEGRAPH;
	vet_run(host->vet);
	assert_finding(host->vet, "too-few-samples", PV_NOTE, 100);
}

/* perf gives the pid 0 to what is outside its namespace. */
static void run_hidden(struct host *host, const char *cgroup, unsigned count)
{
	host_enter_cgroup(host->rec, cgroup);
	host->rec->pid = 0;
	host_sound_stacks(host->rec, host->billing, count);
}

X86_TEST(idle_samples_do_not_thin_out_a_fault_of_the_file)
{
	AUTO(host) host = host_new(true);

	run(host, SERVICE("shop"), host->shop, 100, 0);
	run_hidden(host, SERVICE("billing"), 60);
	host_kernel_samples(host->rec, 0, 7000);
	vet_run(host->vet);
	assert_int_equal(assert_only(host->vet, "pid-namespace-hidden", PV_WARNING, 60)->total,
			 160);
}

X86_TEST(a_small_workload_that_was_hidden_from_perf_is_not_clean)
{
	AUTO(host) host = host_new(true);

	run(host, SERVICE("shop"), host->shop, 7000, 0);
	run_hidden(host, SERVICE("billing"), 60);
	vet_run(host->vet);
	assert_outcome(host->vet, "unmapped-samples", OUTCOME_SKIPPED);
	expect(host->vet, g_str_has_prefix(vet_outcome(host->vet, "unmapped-samples")->skip_reason,
					   "in billing.service, 100%"));
}

TEST(a_hidden_kernel_in_which_only_the_idle_task_ran_is_no_fault)
{
	AUTO(vet) vet = vet_new(.arch = "x86_64");
	AUTO(framed) shop = framed_new(CPU_X86_64, "/opt/shop", 0);

	rec_event(vet->rec, .with = PERF_SAMPLE_CALLCHAIN);
	host_exec(vet->rec, REC_PID, &shop->file);
	host_sound_stacks(vet->rec, shop, 100);
	host_exec(vet->rec, REC_PID + 1, &shop->file);
	host_kernel_samples(vet->rec, 0, 100);
	vet->job.workloads = (const char *[]){ "shop", NULL };
	vet_run(vet);
	assert_silent(vet, "kernel-map-hidden");
}
