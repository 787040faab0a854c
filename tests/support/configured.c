#include "support/configured.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "config/dump.h"

static const struct pv_option range_options[] = {
	{ "least", PV_OPTION_COUNT, "10", "A count." },
	{ "share", PV_OPTION_PERCENT, "1", "A percentage." },
	{ "strict", PV_OPTION_FLAG, "false", "A flag." },
	{ "motto", PV_OPTION_TEXT, "none", "A text." },
	{ 0 },
};

static const struct pv_check toys[] = {
	{ .id = "toy-range",
	  .message_id = "00000000000000000000000000000001",
	  .severity = PV_WARNING,
	  .summary = "a range is odd",
	  .explanation = "It is odd.",
	  .remedy = "Make it even.",
	  .options = range_options },
	{ .id = "toy-shape",
	  .message_id = "00000000000000000000000000000002",
	  .severity = PV_ERROR,
	  .summary = "a shape is wrong",
	  .explanation = "It is wrong.",
	  .remedy = "Make it right." },
};

int describe_toys(const char *path, struct registry *registry, char **ret_error)
{
	return registry_add(registry, &toys[0], path, ret_error)
		       ?: registry_add(registry, &toys[1], path, ret_error);
}

struct settings *configured_bytes(const void *yaml, size_t size, const struct setting_flag *flags,
				  char **ret_error)
{
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct setting_flag));
	AUTO_FD fd = memfd_create("yaml", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autofree char *error = NULL;
	struct settings *settings = NULL;

	if (write(fd, yaml, size) != (ssize_t)size)
		g_error("cannot write the YAML: %s", g_strerror(errno));

	g_array_append_vals(all, &(struct setting_flag){ "plugin", "/toys.so" }, 1);
	for (; flags->name; flags++)
		g_array_append_vals(all, flags, 1);

	const struct settings_source source = { path, (const void *)all->data, all->len,
						describe_toys };

	if (settings_load(&source, &settings, &error) < 0)
		*ret_error = g_str_has_prefix(error, path)
				     ? g_strconcat("FILE", error + strlen(path), NULL)
				     : g_strdup(error);
	return settings;
}

struct settings *configured_with(const char *yaml, const struct setting_flag *flags)
{
	char *error = NULL;
	struct settings *settings = configured_bytes(yaml, strlen(yaml), flags, &error);

	if (!settings)
		g_error("%s, in:\n%s", error, yaml);
	return settings;
}

char *configured_dump(const struct settings *settings)
{
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	settings_dump(stream, settings);
	fclose(stream);
	return text;
}
