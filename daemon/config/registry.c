#include "config/registry.h"

#include <string.h>

#include "base/format.h"
#include "config/names.h"
#include "config/value.h"
#include "engine/engine.h"

#define LONGEST_NAME 64
#define MESSAGE_ID_DIGITS 32

struct registry {
	GArray *entries; /* struct registry_entry */
	GPtrArray *copies; /* the memory of plug-ins' descriptors */
	GHashTable *plugin_fds; /* path to int */
};

static void release_fd(void *fd)
{
	fd_close(fd);
	g_free(fd);
}

struct registry *registry_new(void)
{
	struct registry *registry = g_new(struct registry, 1);

	registry->entries = g_array_new(false, false, sizeof(struct registry_entry));
	registry->copies = g_ptr_array_new_with_free_func(g_free);
	registry->plugin_fds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release_fd);
	for (size_t i = 0; builtin_checks[i]; i++)
		g_array_append_vals(registry->entries,
				    &(struct registry_entry){ .check = builtin_checks[i] }, 1);
	return registry;
}

void registry_free(struct registry *registry)
{
	if (!registry)
		return;

	g_array_unref(registry->entries);
	g_ptr_array_unref(registry->copies);
	g_hash_table_unref(registry->plugin_fds);
	g_free(registry);
}

static bool is_word(const char *text, char separator)
{
	if (!text || !g_ascii_isalnum(text[0]) || strlen(text) > LONGEST_NAME)
		return false;

	while (g_ascii_islower(*text) || g_ascii_isdigit(*text) || *text == separator)
		text++;
	return !*text;
}

bool registry_id_valid(const char *text)
{
	return is_word(text, '-');
}

/* These texts go as they are to terminals and into the journal's catalog. */
static bool is_prose(const char *text, bool many_lines)
{
	if (!text || !*text || !g_utf8_validate(text, -1, NULL))
		return false;

	for (; *text; text = g_utf8_next_char(text))
		if (g_unichar_iscntrl(g_utf8_get_char(text)) && !(many_lines && *text == '\n'))
			return false;
	return true;
}

static char *option_fault(const struct pv_option *options, const struct pv_option *option)
{
	g_autofree char *error = NULL;
	g_autofree char *value = NULL;

	if (!is_word(option->name, '_'))
		return g_strdup("its name must be lower case with underscores");
	if (g_str_equal(option->name, "enabled") || g_str_equal(option->name, "severity"))
		return g_strdup("every check has a key of that name already");
	for (const struct pv_option *earlier = options; earlier < option; earlier++)
		if (g_str_equal(earlier->name, option->name))
			return g_strdup("it is declared twice");
	if (!name_of(option_type_names, (int)option->type))
		return g_strdup("its type must be one of PV_OPTION_*");
	if (!option->default_value || !is_prose(option->help, false))
		return g_strdup("it needs a default_value and a line of help");
	if (value_option(option->type, option->default_value, &value, &error) < 0)
		return g_strdup_printf("its default %s", error);
	if (option->type == PV_OPTION_FLAG && !g_str_equal(value, option->default_value))
		return g_strdup("its default must be \"true\" or \"false\"");
	return NULL;
}

static char *descriptor_fault(const struct pv_check *check)
{
	if (!registry_id_valid(check->id))
		return g_strdup("its id must be lower case with hyphens");
	if (!check->message_id || strlen(check->message_id) != MESSAGE_ID_DIGITS ||
	    strspn(check->message_id, "0123456789abcdef") != MESSAGE_ID_DIGITS)
		return g_strdup("its message_id must be 32 digits from `systemd-id128 new`");
	if (!name_of(severity_names, (int)check->severity))
		return g_strdup("its severity must be PV_NOTE, PV_WARNING or PV_ERROR");
	if (!is_prose(check->summary, false))
		return g_strdup("its summary must be one line of text");
	if (!is_prose(check->explanation, true))
		return g_strdup("its explanation must be text");
	if (!is_prose(check->remedy, true))
		return g_strdup("its remedy must be text");

	FOR_EACH_OPTION (option, check) {
		g_autofree char *fault = option_fault(check->options, option);

		if (fault)
			return g_strdup_printf("option '%s': %s", option->name, fault);
	}
	return NULL;
}

int registry_verify_descriptor(const struct pv_check *check, char **ret_error)
{
	g_autofree char *fault = descriptor_fault(check);

	if (!fault)
		return 0;

	return FAIL(ret_error, -EINVAL, "check '%s' is invalid: %s", check->id ?: "", fault);
}

static void *keep(struct registry *registry, void *memory)
{
	g_ptr_array_add(registry->copies, memory);
	return memory;
}

static const struct pv_check *copy_descriptor(struct registry *registry,
					      const struct pv_check *check)
{
	size_t count = 0;

	while (check->options && check->options[count].name)
		count++;

	struct pv_option *options = keep(registry, g_new0(struct pv_option, count + 1));
	struct pv_check *copy = keep(registry, g_new(struct pv_check, 1));

	for (size_t i = 0; i < count; i++)
		options[i] = (struct pv_option){
			.name = keep(registry, g_strdup(check->options[i].name)),
			.type = check->options[i].type,
			.default_value = keep(registry, g_strdup(check->options[i].default_value)),
			.help = keep(registry, g_strdup(check->options[i].help)),
		};
	*copy = (struct pv_check){
		.size = sizeof(*copy),
		.id = keep(registry, g_strdup(check->id)),
		.message_id = keep(registry, g_strdup(check->message_id)),
		.severity = check->severity,
		.summary = keep(registry, g_strdup(check->summary)),
		.explanation = keep(registry, g_strdup(check->explanation)),
		.remedy = keep(registry, g_strdup(check->remedy)),
		.options = options,
		.consumers = check->consumers,
	};
	return copy;
}

int registry_add(struct registry *registry, const struct pv_check *check, const char *plugin,
		 char **ret_error)
{
	unsigned position = 0;

	if (registry_verify_descriptor(check, ret_error) < 0)
		return -EINVAL;

	for (size_t i = 0; i < registry_count(registry); i++) {
		const struct registry_entry *entry = registry_at(registry, i);

		if (g_str_equal(entry->check->id, check->id))
			return FAIL(ret_error, -EEXIST, "the id '%s' is already taken by %s",
				    check->id, entry->plugin ?: "a built-in check");
		if (g_str_equal(entry->check->message_id, check->message_id))
			return FAIL(ret_error, -EEXIST,
				    "check '%s' has the message_id of '%s'; make a new one with "
				    "`systemd-id128 new`",
				    check->id, entry->check->id);
		position += strcmp(entry->check->id, check->id) < 0;
	}

	const struct registry_entry entry = { copy_descriptor(registry, check),
					      keep(registry, g_strdup(plugin)) };

	g_array_insert_vals(registry->entries, position, &entry, 1);
	return 0;
}

void registry_hold_plugin(struct registry *registry, const char *plugin, int fd)
{
	g_hash_table_insert(registry->plugin_fds, g_strdup(plugin), g_memdup2(&fd, sizeof(fd)));
}

int registry_plugin_fd(const struct registry *registry, const char *plugin)
{
	const int *fd = g_hash_table_lookup(registry->plugin_fds, plugin);

	return fd ? *fd : -1;
}

size_t registry_count(const struct registry *registry)
{
	return registry->entries->len;
}

const struct registry_entry *registry_at(const struct registry *registry, size_t index)
{
	return &g_array_index(registry->entries, struct registry_entry, index);
}

const struct registry_entry *registry_find(const struct registry *registry, const char *id)
{
	for (size_t i = 0; i < registry_count(registry); i++)
		if (g_str_equal(registry_at(registry, i)->check->id, id))
			return registry_at(registry, i);
	return NULL;
}

char *registry_unknown(const struct registry *registry, const char *id)
{
	g_autofree const char **ids = g_new0(const char *, registry_count(registry) + 1);

	for (size_t i = 0; i < registry_count(registry); i++)
		ids[i] = registry_at(registry, i)->check->id;
	return name_unknown("check", id, ids);
}
