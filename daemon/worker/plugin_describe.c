#include "worker/plugin.h"

#include <fcntl.h>

#include "base/format.h"
#include "base/json_file.h"
#include "input/reopen.h"
#include "worker/wire.h"
#include "worker/worker.h"

#define MOST_CHECKS 64
#define MOST_OPTIONS 64
#define LINE_BYTES 1024
#define PAGE_BYTES 16384

static const struct worker_limits describing_limits = {
	.time_usec = 10 * G_TIME_SPAN_SECOND,
	.memory_bytes = UINT64_C(1) << 30,
	.scratch_bytes = UINT64_C(1) << 20,
};

static const struct member option_members[] = {
	MEMBER(pv_option, name, NEEDED_TEXT, .most = LINE_BYTES),
	MEMBER(pv_option, type, U32, .most = PV_OPTION_TEXT),
	MEMBER(pv_option, default_value, NEEDED_TEXT, .most = LINE_BYTES),
	MEMBER(pv_option, help, NEEDED_TEXT, .most = LINE_BYTES),
	{ 0 },
};

static const struct member check_members[] = {
	MEMBER(pv_check, id, NEEDED_TEXT, .most = LINE_BYTES),
	MEMBER(pv_check, message_id, NEEDED_TEXT, .most = LINE_BYTES),
	MEMBER(pv_check, severity, U32, .most = PV_ERROR),
	MEMBER(pv_check, summary, NEEDED_TEXT, .most = LINE_BYTES),
	MEMBER(pv_check, explanation, NEEDED_TEXT, .most = PAGE_BYTES),
	MEMBER(pv_check, remedy, NEEDED_TEXT, .most = PAGE_BYTES),
	MEMBER(pv_check, consumers, U32, .most = UINT32_MAX),
	{ 0 },
};

struct plugin_file {
	const char *path;
	int fd;
};

static json_object *encode_check(const struct pv_check *check)
{
	json_object *object = wire_encode(check_members, check);
	json_object *options = json_object_new_array();

	for (const struct pv_option *option = check->options; option && option->name; option++)
		json_object_array_add(options, wire_encode(option_members, option));
	json_object_object_add(object, "options", options);
	return object;
}

static json_object *describe_in_worker(const void *argument, const struct worker_services *services)
{
	const struct plugin_file *file = argument;
	g_autoptr(GPtrArray) checks = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *error = NULL;
	json_object *answer = json_object_new_object();

	(void)services;
	if (plugin_load(file->path, file->fd, checks, &error) < 0) {
		json_object_object_add(answer, "error", json_object_new_string(error));
		return answer;
	}

	json_object *described = json_object_new_array();

	for (size_t i = 0; i < checks->len; i++)
		json_object_array_add(described, encode_check(checks->pdata[i]));
	json_object_object_add(answer, "checks", described);
	return answer;
}

static int register_check(json_object *object, const char *path, struct registry *registry,
			  char **ret_error)
{
	json_object *listed = wire_array(object, "options", MOST_OPTIONS);
	const size_t count = listed ? json_object_array_length(listed) : 0;
	struct pv_option options[MOST_OPTIONS + 1] = { 0 };
	struct pv_check check = { .options = options };
	const char *invalid =
		listed ? wire_decode(check_members, object, &check) : "list of options";
	int r = -EBADMSG;

	for (size_t i = 0; !invalid && i < count; i++)
		invalid = wire_decode(option_members, json_object_array_get_idx(listed, i),
				      &options[i]);
	if (invalid)
		*ret_error = g_strdup_printf("one of its checks has an invalid %s", invalid);
	else
		r = registry_add(registry, &check, path, ret_error);

	for (size_t i = 0; i < count; i++)
		members_done(option_members, &options[i]);
	members_done(check_members, &check);
	return r;
}

int plugin_register(json_object *answer, const char *path, struct registry *registry,
		    char **ret_error)
{
	json_object *error = json_object_object_get(answer, "error");
	json_object *checks = wire_array(answer, "checks", MOST_CHECKS);
	int r = 0;

	if (error) {
		*ret_error = g_strndup(json_object_get_string(error), LINE_BYTES);
		return -ENOEXEC;
	}
	if (!checks || json_object_array_length(checks) == 0)
		return FAIL(ret_error, -EBADMSG, "a plug-in must have from 1 to %d checks",
			    MOST_CHECKS);
	for (size_t i = 0; r == 0 && i < json_object_array_length(checks); i++)
		r = register_check(json_object_array_get_idx(checks, i), path, registry, ret_error);
	return r;
}

int plugin_describe(const char *path, struct registry *registry, char **ret_error)
{
	AUTO_FD fd = open_regular(AT_FDCWD, path, 0);

	if (fd < 0)
		return FAIL(ret_error, fd, "cannot open: %s", open_regular_error(fd));

	const struct worker_task task = {
		.limits = describing_limits,
		.fds = &fd,
		.fd_count = 1,
		.run = describe_in_worker,
		.argument = &(struct plugin_file){ path, fd },
	};
	g_autoptr(json_object) answer = worker_call(task, ret_error);
	const int r = answer ? plugin_register(answer, path, registry, ret_error) : -ECHILD;

	if (r == 0)
		registry_hold_plugin(registry, path, fd_move(&fd));
	return r;
}
