#include "config/settings.h"

#include "base/each.h"
#include "base/file.h"
#include "base/format.h"
#include "base/path.h"
#include "config/flags.h"
#include "config/labels.h"
#include "config/policy_keys.h"
#include "config/value.h"
#include "config/yaml_file.h"

#define MOST_DEFAULT_JOBS 8
#define MOST_JOBS 256
#define MOST_ATTEMPTS 100
#define MOST_JOURNAL_RATE 1000000
#define MOST_SPOOLS 1000
#define LEAST_LIMIT_BYTES (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

const struct name sink_names[] = {
	{ "auto", SINK_AUTO }, { "journal", SINK_JOURNAL },
	{ "text", SINK_TEXT }, { "json", SINK_JSON },
	{ NULL, 0 },
};

static int read_unsigned(const struct node *value, unsigned least, unsigned most, unsigned *ret,
			 char **ret_error)
{
	uint64_t count;

	if (node_expect(value, NODE_SCALAR, ret_error) < 0 ||
	    node_blame(value, value_count(value->text, least, most, &count, ret_error), ret_error) <
		    0)
		return -EINVAL;
	*ret = (unsigned)count;
	return 0;
}

static int read_jobs(const struct node *value, void *jobs, char **ret_error)
{
	return read_unsigned(value, 1, MOST_JOBS, jobs, ret_error);
}

static int read_attempts(const struct node *value, void *attempts, char **ret_error)
{
	return read_unsigned(value, 1, MOST_ATTEMPTS, attempts, ret_error);
}

static int read_rate(const struct node *value, void *rate, char **ret_error)
{
	return read_unsigned(value, 0, MOST_JOURNAL_RATE, rate, ret_error);
}

static int read_interval(const struct node *value, void *usec, char **ret_error)
{
	if (key_duration(value, usec, ret_error) < 0)
		return -EINVAL;
	return *(uint64_t *)usec ? 0 : node_fail(value, ret_error, "it must be above 0");
}

static int read_limit(const struct node *value, void *bytes, char **ret_error)
{
	if (node_expect(value, NODE_SCALAR, ret_error) < 0 ||
	    node_blame(value, value_size(value->text, bytes, ret_error), ret_error) < 0)
		return -EINVAL;
	if (*(uint64_t *)bytes < LEAST_LIMIT_BYTES)
		return node_fail(value, ret_error,
				 "'%s' is under 1M; give a unit, as in 512M or 2G", value->text);
	return 0;
}

static int read_sink(const struct node *value, void *sink, char **ret_error)
{
	return key_choice(value, sink_names, "sink", sink, ret_error);
}

static int read_label_pattern(const struct node *value, void *pattern, char **ret_error)
{
	if (value->kind == NODE_MAP)
		return node_fail(value, ret_error, "put quotes around a value that starts with {");
	if (key_text(value, pattern, ret_error) < 0)
		return -EINVAL;
	return node_blame(value, label_pattern_verify(value->text, ret_error), ret_error);
}

static const struct key settings_keys[] = {
	{ "spools", NULL, 0 },
	{ "plugins", NULL, 0 },
	{ "jobs", read_jobs, offsetof(struct settings, jobs) },
	{ "time_limit", read_interval, offsetof(struct settings, limits.time_usec) },
	{ "memory_limit", read_limit, offsetof(struct settings, limits.memory_bytes) },
	{ "scratch_limit", read_limit, offsetof(struct settings, limits.scratch_bytes) },
	{ "state_dir", key_path, offsetof(struct settings, state_dir) },
	{ "sink", read_sink, offsetof(struct settings, sink) },
	{ "metrics_file", key_path, offsetof(struct settings, metrics_file) },
	{ "settle_time", key_duration, offsetof(struct settings, settle_usec) },
	{ "rescan_interval", read_interval, offsetof(struct settings, rescan_usec) },
	{ "max_attempts", read_attempts, offsetof(struct settings, max_attempts) },
	{ "journal_rate", read_rate, offsetof(struct settings, journal_rate) },
	{ NULL, NULL, 0 },
};

static const struct key spool_keys[] = {
	{ "path", key_path, offsetof(struct spool_settings, path) },
	{ "sort", key_flag, offsetof(struct spool_settings, sort) },
	{ "uploads", key_flag, offsetof(struct spool_settings, uploads) },
	{ "label_pattern", read_label_pattern, offsetof(struct spool_settings, label_pattern) },
	{ NULL, NULL, 0 },
};

static void spool_settings_free(void *data)
{
	struct spool_settings *spool = data;

	if (!spool)
		return;

	g_free(spool->path);
	g_free(spool->label_pattern);
	policy_free(spool->policy);
	g_free(spool);
}
DEFINE_AUTO(spool_settings)

static struct settings *settings_new(void)
{
	struct settings *settings = g_rc_box_new(struct settings);

	*settings = (struct settings){
		.warnings = g_ptr_array_new_with_free_func(g_free),
		.registry = registry_new(),
		.plugins = g_ptr_array_new_with_free_func(g_free),
		.jobs = MIN(g_get_num_processors(), MOST_DEFAULT_JOBS),
		.limits = { .time_usec = 10 * G_TIME_SPAN_MINUTE,
			    .memory_bytes = 2 * GIB,
			    .scratch_bytes = 64 * GIB },
		.spools = g_ptr_array_new_with_free_func(spool_settings_free),
		.state_dir = g_strdup(SETTINGS_DEFAULT_STATE_DIR),
		.settle_usec = 30 * G_TIME_SPAN_SECOND,
		.rescan_usec = G_TIME_SPAN_MINUTE,
		.max_attempts = 3,
		.journal_rate = 300,
	};
	return settings;
}

static void settings_clear(void *data)
{
	struct settings *settings = data;

	g_ptr_array_unref(settings->spools);
	policy_free(settings->policy);
	registry_free(settings->registry);
	g_ptr_array_unref(settings->plugins);
	g_ptr_array_unref(settings->warnings);
	g_free(settings->file);
	g_free(settings->state_dir);
	g_free(settings->metrics_file);
}

struct settings *settings_ref(struct settings *settings)
{
	return g_rc_box_acquire(settings);
}

void settings_free(struct settings *settings)
{
	if (settings)
		g_rc_box_release_full(settings, settings_clear);
}

static int add_plugins(struct settings *settings, const struct node *map,
		       const struct settings_source *source, char **ret_error)
{
	FOR_EACH_ITEM (item, node_member(map, "plugins")) {
		g_autofree char *error = NULL;
		g_autofree char *path = NULL;

		if (key_path(item, &path, ret_error) < 0)
			return -EINVAL;
		if (g_ptr_array_find_with_equal_func(settings->plugins, path, g_str_equal, NULL))
			continue;
		if (source->describe_plugin(path, settings->registry, &error) < 0)
			return node_fail(item, ret_error, "%s: %s", item->text, error);
		g_ptr_array_add(settings->plugins, g_steal_pointer(&path));
	}
	return 0;
}

/* An entry is a path, or a map that has one. */
static int read_spool(const struct node *entry, const struct policy *inherited,
		      struct spool_settings **ret, char **ret_error)
{
	AUTO(spool_settings) spool = g_new0(struct spool_settings, 1);

	spool->policy = policy_copy(inherited);
	if (entry->kind != NODE_MAP) {
		if (key_path(entry, &spool->path, ret_error) < 0)
			return -EINVAL;
	} else if (keys_verify(entry, spool_keys, policy_keys, ret_error) < 0 ||
		   keys_apply(entry, spool_keys, spool, ret_error) < 0 ||
		   keys_apply(entry, policy_keys, spool->policy, ret_error) < 0) {
		return -EINVAL;
	}
	if (!spool->path)
		return FAIL(ret_error, -EINVAL, "%s: a spool needs a 'path'", entry->origin);

	*ret = g_steal_pointer(&spool);
	return 0;
}

/* `known` holds spools of the YAML, whose settings a --spool of the same path takes over. */
static int add_spools(struct settings *settings, const struct node *list, GPtrArray *known,
		      char **ret_error)
{
	if (node_item_count(list) > MOST_SPOOLS)
		return node_fail(list, ret_error, "there are over %d spools", MOST_SPOOLS);

	FOR_EACH_ITEM (item, list) {
		AUTO(spool_settings) spool = NULL;

		if (read_spool(item, settings->policy, &spool, ret_error) < 0)
			return -EINVAL;
		FOR_EACH_POINTER (const struct spool_settings, other, settings->spools)
			if (path_within(spool->path, other->path) ||
			    path_within(other->path, spool->path))
				return node_fail(item, ret_error, "%s overlaps the spool %s",
						 spool->path, other->path);
		for (unsigned j = 0; known && j < known->len; j++) {
			const struct spool_settings *same = known->pdata[j];

			if (g_str_equal(same->path, spool->path)) {
				spool_settings_free(spool);
				spool = g_ptr_array_steal_index(known, j);
				break;
			}
		}
		g_ptr_array_add(settings->spools, g_steal_pointer(&spool));
	}
	return 0;
}

static int choose_spools(struct settings *settings, const struct node *yaml,
			 const struct node *flags, char **ret_error)
{
	const struct node *from_flags = node_member(flags, "spools");

	if (add_spools(settings, node_member(yaml, "spools"), NULL, ret_error) < 0)
		return -EINVAL;
	if (from_flags) {
		g_autoptr(GPtrArray) known = settings->spools;

		settings->spools = g_ptr_array_new_with_free_func(spool_settings_free);
		return add_spools(settings, from_flags, known, ret_error);
	}
	if (settings->spools->len > 0)
		return 0;

	AUTO(document) defaults = document_new("/");

	return add_spools(settings, document_add(defaults, NODE_SCALAR, "", SETTINGS_DEFAULT_SPOOL),
			  NULL, ret_error);
}

static int apply(struct settings *settings, const struct node *yaml, const struct node *flags,
		 char **ret_error)
{
	settings->policy = policy_new(settings->registry);
	if (keys_apply(yaml, settings_keys, settings, ret_error) < 0 ||
	    keys_apply(flags, settings_keys, settings, ret_error) < 0 ||
	    keys_apply(yaml, policy_keys, settings->policy, ret_error) < 0 ||
	    choose_spools(settings, yaml, flags, ret_error) < 0)
		return -EINVAL;

	FOR_EACH_POINTER (const struct spool_settings, spool, settings->spools)
		if (keys_apply(flags, policy_keys, spool->policy, ret_error) < 0)
			return -EINVAL;
	return keys_apply(flags, policy_keys, settings->policy, ret_error);
}

static int read_yaml(struct settings *settings, const char *file, const char *working_dir,
		     struct document **ret, char **ret_error)
{
	if (!file && !file_exists(SETTINGS_DEFAULT_FILE) && errno == ENOENT) {
		*ret = document_new(working_dir);
		return 0;
	}

	file = file ?: SETTINGS_DEFAULT_FILE;
	settings->file = g_canonicalize_filename(file, working_dir);

	g_autofree char *base_dir = g_path_get_dirname(settings->file);

	return yaml_file_read(file, base_dir, ret, ret_error);
}

int settings_load(const struct settings_source *source, struct settings **ret, char **ret_error)
{
	/* Not $PWD, under which ".." could mean another folder than it does to the kernel. */
	g_autofree char *working_dir = getcwd(NULL, 0) ?: g_strdup("/");
	AUTO(document) flags = flags_to_document(source->flags, source->flag_count, working_dir);
	AUTO(document) yaml = NULL;
	AUTO(settings) settings = settings_new();
	const int r = read_yaml(settings, source->file, working_dir, &yaml, ret_error);

	if (r < 0)
		return r;
	if (keys_verify(yaml->top, settings_keys, policy_keys, ret_error) < 0 ||
	    add_plugins(settings, yaml->top, source, ret_error) < 0 ||
	    add_plugins(settings, flags->top, source, ret_error) < 0 ||
	    apply(settings, yaml->top, flags->top, ret_error) < 0)
		return -EINVAL;

	document_list_warnings(yaml, settings->warnings);
	document_list_warnings(flags, settings->warnings);
	*ret = g_steal_pointer(&settings);
	return 0;
}

GHashTable *spool_settings_labels(const struct spool_settings *spool, const char *relative_path)
{
	GHashTable *labels = labels_new();

	if (spool->label_pattern)
		label_pattern_match(spool->label_pattern, relative_path, labels);
	return labels;
}
