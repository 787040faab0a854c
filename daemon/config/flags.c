#include "config/flags.h"

enum flag_shape {
	FLAG_SCALAR, /* the last one wins */
	FLAG_LIST,
	FLAG_COMMA_LIST,
	FLAG_SWITCH_ON, /* globs of checks, with commas between */
	FLAG_SWITCH_OFF,
	FLAG_PAIR, /* NAME=VALUE */
};

static const struct flag_key {
	const char *flag;
	const char *key;
	enum flag_shape shape;
} flag_keys[] = {
	{ "binary", "binaries", FLAG_LIST },
	{ "buildid-dir", "buildid_dirs", FLAG_LIST },
	{ "disable", "checks", FLAG_SWITCH_OFF },
	{ "enable", "checks", FLAG_SWITCH_ON },
	{ "for", "for", FLAG_SCALAR },
	{ "jobs", "jobs", FLAG_SCALAR },
	{ "label", "labels", FLAG_PAIR },
	{ "memory-limit", "memory_limit", FLAG_SCALAR },
	{ "metrics-file", "metrics_file", FLAG_SCALAR },
	{ "plugin", "plugins", FLAG_LIST },
	{ "require", "require", FLAG_COMMA_LIST },
	{ "rescan", "rescan_interval", FLAG_SCALAR },
	{ "scratch-limit", "scratch_limit", FLAG_SCALAR },
	{ "settle", "settle_time", FLAG_SCALAR },
	{ "sink", "sink", FLAG_SCALAR },
	{ "spool", "spools", FLAG_LIST },
	{ "state-dir", "state_dir", FLAG_SCALAR },
	{ "symfs", "symfs", FLAG_LIST },
	{ "target", "targets", FLAG_LIST },
	{ "workload", "workloads", FLAG_LIST },
	{ "time-limit", "time_limit", FLAG_SCALAR },
	{ "vmlinux", "vmlinux", FLAG_SCALAR },
};

static struct node *scalar(struct document *document, const char *origin, const char *text)
{
	return document_add(document, NODE_SCALAR, origin, text);
}

static struct node *member_for(struct document *document, const struct flag_key *key,
			       const char *origin)
{
	struct node *member = node_member(document->top, key->key);
	enum node_kind kind = NODE_MAP;

	if (member)
		return member;

	if (key->shape == FLAG_SCALAR)
		kind = NODE_SCALAR;
	else if (key->shape == FLAG_LIST || key->shape == FLAG_COMMA_LIST)
		kind = NODE_LIST;
	member = document_add(document, kind, origin, NULL);
	node_append(document->top, scalar(document, origin, key->key), member);
	return member;
}

static void add_flag(struct document *document, const struct flag_key *key, const char *value)
{
	g_autofree char *origin = g_strconcat("--", key->flag, NULL);
	struct node *member = member_for(document, key, origin);

	if (key->shape == FLAG_SCALAR) {
		g_free(member->text);
		member->text = g_strdup(value);
	} else if (key->shape == FLAG_LIST || !*value) {
		node_append(member, member->kind == NODE_MAP ? scalar(document, origin, "") : NULL,
			    scalar(document, origin, value));
	} else if (key->shape == FLAG_PAIR) {
		g_auto(GStrv) pair = g_strsplit(value, "=", 2);

		node_append(member, scalar(document, origin, pair[0]),
			    scalar(document, origin, pair[1] ?: ""));
	} else {
		g_auto(GStrv) globs = g_strsplit(value, ",", -1);
		const char *state = key->shape == FLAG_SWITCH_ON ? "on" : "off";

		for (size_t i = 0; globs[i]; i++) {
			struct node *glob = scalar(document, origin, g_strstrip(globs[i]));

			if (key->shape == FLAG_COMMA_LIST)
				node_append(member, NULL, glob);
			else
				node_append(member, glob, scalar(document, origin, state));
		}
	}
}

struct document *flags_to_document(const struct setting_flag *flags, size_t count,
				   const char *base_dir)
{
	struct document *document = document_new(base_dir);

	document->from_flags = true;
	document->top = document_add(document, NODE_MAP, "the command line", NULL);
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < G_N_ELEMENTS(flag_keys); j++)
			if (g_str_equal(flags[i].name, flag_keys[j].flag))
				add_flag(document, &flag_keys[j], flags[i].value);
	return document;
}
