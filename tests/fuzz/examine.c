#include <execinfo.h>
#include <sanitizer/lsan_interface.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "engine/engine.h"
#include "fuzz/fuzz.h"
#include "repair/repair.h"
#include "result/shortlist.h"
#include "worker/crash.h"
#include "worker/message.h"
#include "worker/result_codec.h"

#define FAMILIES 3
#define FUNCTIONS 6

static const enum cpu_family families[FAMILIES] = { CPU_A64, CPU_X86_64, CPU_POWER_LE };
static const char *const paths[FAMILIES] = { "/a", "/x", "/p" };

/* Made once, since libFuzzer passes no context. */
static struct {
	struct objfile images[FAMILIES];
	struct blob *contents[FAMILIES];
	struct policy *policy;
	GArray *checks;
	struct sigaction sanitizer_action;
	sigjmp_buf after_opencsd_crash;
	bool opencsd_crashed;

	/* During fuzz_examine_with(). */
	const char *extra_path;
	const struct blob *extra_file;
	const char *silent_check;
} fixture;

/*
 * OpenCSD follows null pointers on some bad trace, which in the product costs one worker. Those
 * crashes abandon the input, and any other goes on to the sanitizer.
 */
static void on_fault(int number)
{
	if (crash_is_in_opencsd()) {
		fixture.opencsd_crashed = true;
		siglongjmp(fixture.after_opencsd_crash, 1);
	}
	sigaction(number, &fixture.sanitizer_action, NULL);
}

/* An abandoned run leaks. */
int __lsan_is_turned_off(void)
{
	return fixture.opencsd_crashed;
}

static void prepare(void)
{
	void *frame;

	if (fixture.policy)
		return;

	for (size_t i = 0; i < FAMILIES; i++) {
		fixture.images[i] =
			OBJFILE(program_generate(.family = families[i], .functions = FUNCTIONS),
				.path = paths[i]);
		fixture.contents[i] = objfile_build(&fixture.images[i]);
	}
	fixture.policy = policy_new(registry_new());
	fixture.checks = g_array_new(false, false, sizeof(struct engine_check));
	for (const struct pv_check *const *check = builtin_checks; *check; check++)
		g_array_append_vals(fixture.checks, &(struct engine_check){ *check, NULL }, 1);
	backtrace(&frame, 1);
}

const struct objfile *fuzz_image(enum cpu_family family)
{
	size_t i = 0;

	prepare();
	while (i < FAMILIES - 1 && families[i] != family)
		i++;
	return &fixture.images[i];
}

int fuzz_memory_file(const void *bytes, size_t size)
{
	const int fd = memfd_create("input", MFD_CLOEXEC);

	if (fd < 0 || pwrite(fd, bytes, size, 0) != (ssize_t)size)
		g_error("cannot make a file in memory: %s", g_strerror(errno));
	return fd;
}

static int open_image(G_GNUC_UNUSED void *context, G_GNUC_UNUSED size_t root, const char *path)
{
	if (g_strcmp0(path, fixture.extra_path) == 0)
		return fuzz_memory_file(fixture.extra_file->data, fixture.extra_file->size);
	for (size_t i = 0; i < FAMILIES; i++)
		if (g_str_equal(path, paths[i]))
			return fuzz_memory_file(fixture.contents[i]->data,
						fixture.contents[i]->size);
	return -ENOENT;
}

static bool suppresses_nothing(G_GNUC_UNUSED const void *context,
			       G_GNUC_UNUSED const struct result *result,
			       G_GNUC_UNUSED const struct finding *finding)
{
	return false;
}

/* What the engine gives, the supervisor must accept. */
static void deliver(struct result *result)
{
	for (size_t i = 0; i < result->findings->len; i++) {
		const struct finding *finding = g_ptr_array_index(result->findings, i);

		if (g_strcmp0(finding->check, fixture.silent_check) == 0)
			g_error("a false finding: %s", finding->message);
	}
	result_shortlist(result, suppresses_nothing, NULL);

	json_object *sent = result_encode(result);
	const char *text = json_object_to_json_string_ext(sent, JSON_C_TO_STRING_PLAIN);
	json_object *answer = NULL;
	AUTO(result) received = NULL;
	char *error = NULL;

	if (message_parse_answer(text, strlen(text), &answer) < 0 ||
	    result_decode(answer, fixture.policy->registry, &received, &error) < 0)
		g_error("the engine's result was refused: %s", error ?: "it is too large");

	fuzz_render(received, fixture.policy);
	json_object_put(answer);
	json_object_put(sent);
}

void fuzz_examine(int fd, enum pv_consumer consumer)
{
	static const struct image_root root = { IMAGE_ROOT_SYMFS, "/root" };

	prepare();

	const struct engine_job job = {
		.files = { .data_fd = fd,
			   .scratch_fd = fuzz_memory_file("", 0),
			   .scratch_limit_bytes = 256 << 20,
			   .kcore_fd = -1,
			   .kallsyms_fd = -1,
			   .archive_fd = -1 },
		.image_roots = { &root, 1, open_image, NULL },
		.checks = (const void *)fixture.checks->data,
		.check_count = fixture.checks->len,
		.consumer = consumer,
		.this_host = "collector",
	};

	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault },
		  &fixture.sanitizer_action);
	if (sigsetjmp(fixture.after_opencsd_crash, true) == 0) {
		AUTO(result) result = engine_run(&job);

		deliver(result);
		close(job.files.scratch_fd);
	} else {
		/*
		 * With it go the images that the abandoned run had open. So does the pipe to the
		 * symbolizer, which leaks.supp needs, but leaks are not looked for from now on.
		 */
		closefrom(job.files.scratch_fd);
	}
	sigaction(SIGSEGV, &fixture.sanitizer_action, NULL);
}

void fuzz_repair(int fd, enum pv_consumer consumer)
{
	static const struct image_root root = { IMAGE_ROOT_SYMFS, "/root" };
	AUTO_FD scratch = fuzz_memory_file("", 0);
	AUTO_FD output = fuzz_memory_file("", 0);
	const struct repair_job job = {
		.files = { .data_fd = fd,
			   .scratch_fd = scratch,
			   .scratch_limit_bytes = 256 << 20,
			   .kcore_fd = -1,
			   .kallsyms_fd = -1,
			   .archive_fd = -1 },
		.output_fds = &output,
		.consumer = consumer,
		.image_roots = { &root, 1, open_image, NULL },
	};

	prepare();
	repair_log_free(repair_run(&job));
}

void fuzz_examine_with(int fd, const char *path, const struct blob *file, const char *silent)
{
	fixture.extra_path = path;
	fixture.extra_file = file;
	fixture.silent_check = silent;
	fuzz_examine(fd, PV_FOR_FLAMEGRAPH);
	fixture.extra_path = fixture.silent_check = NULL;
}
