/* Everything that the YAML file and the command line set. */
#ifndef PERFVET_CONFIG_SETTINGS_H
#define PERFVET_CONFIG_SETTINGS_H

#include "config/policy.h"

#define SETTINGS_DEFAULT_FILE "/etc/perfvet/perfvet.yaml"
#define SETTINGS_DEFAULT_SPOOL "/var/spool/perfvet"
#define SETTINGS_DEFAULT_STATE_DIR "/var/lib/perfvet"
/* The build-id cache that perfvet-record.timer fills. Only root can read it. */
#define SETTINGS_HOST_CACHE "/var/cache/perfvet"

enum sink {
	SINK_AUTO,
	SINK_JOURNAL,
	SINK_TEXT,
	SINK_JSON,
};

extern const struct name sink_names[]; /* enum sink */

struct worker_limits {
	uint64_t time_usec;
	uint64_t memory_bytes; /* of data; mapped images do not count */
	uint64_t scratch_bytes; /* of any one file that the worker writes */
};

struct spool_settings {
	char *path; /* absolute, with no slash at the end; it need not exist */
	bool sort; /* move judged recordings into clean/, bad/ and so on */
	bool uploads; /* its recordings come from other hosts */
	char *label_pattern; /* or NULL; see spool_settings_labels() */
	struct policy *policy; /* the top-level policy, then the spool's own keys, then flags */
};

/* Paths are absolute. Nothing changes after settings_load(). */
struct settings {
	char *file; /* the YAML file that was read, or NULL */
	GPtrArray *warnings; /* strings, for the caller to show: what was ignored, and why */
	struct registry *registry;
	GPtrArray *plugins; /* strings */
	struct policy *policy; /* for recordings outside any spool */
	unsigned jobs; /* from 1 */
	struct worker_limits limits;

	GPtrArray *spools; /* struct spool_settings; at least one, and none inside another */
	char *state_dir;
	enum sink sink;
	char *metrics_file; /* NULL: none is written */
	uint64_t settle_usec;
	uint64_t rescan_usec; /* above 0 */
	unsigned max_attempts; /* from 1 */
	unsigned journal_rate; /* entries a second; 0: unpaced */
};

/* A command-line option that overrides the YAML, such as { "symfs", "/srv/root" }. */
struct setting_flag {
	const char *name;
	const char *value;
};

struct settings_source {
	const char *file; /* NULL: SETTINGS_DEFAULT_FILE, if it exists */
	const struct setting_flag *flags; /* in the order given */
	size_t flag_count;
	/* Adds the checks of one plug-in. Only a worker may load it, hence the indirection. */
	int (*describe_plugin)(const char *path, struct registry *registry, char **ret_error);
};

/* The error is one line, and starts with FILE:LINE or the flag that is at fault. */
int settings_load(const struct settings_source *source, struct settings **ret, char **ret_error);

/* Settings are counted, so that work in flight can outlive a reload. _free drops one reference. */
struct settings *settings_ref(struct settings *settings);
void settings_free(struct settings *settings);
DEFINE_AUTO(settings)

/*
 * The labels, name to value, that the spool's pattern finds in a path relative to the spool; empty
 * if it does not match. Names are lower-case letters, digits and underscores. The caller unrefs it.
 */
GHashTable *spool_settings_labels(const struct spool_settings *spool, const char *relative_path);

#endif
