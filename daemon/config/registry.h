/* The checks that this run knows: the built-in ones, and those that plug-ins describe. */
#ifndef PERFVET_CONFIG_REGISTRY_H
#define PERFVET_CONFIG_REGISTRY_H

#include <glib.h>
#include <perfvet/check.h>

#include "base/cleanup.h"

struct registry_entry {
	/* For a plug-in's check this is a copy of the descriptor's texts, with no callbacks. */
	const struct pv_check *check;
	const char *plugin; /* the shared object's path; NULL for a built-in check */
};

// NOLINTBEGIN(bugprone-macro-parentheses): `option` is the name that it declares.
#define FOR_EACH_OPTION(option, check) \
	for (const struct pv_option *option = (check)->options; option && option->name; option++)
// NOLINTEND(bugprone-macro-parentheses)

struct registry;

/* Holds the built-in checks. */
struct registry *registry_new(void);
void registry_free(struct registry *registry);
DEFINE_AUTO(registry)

/* Copies the texts and options. -EINVAL for an invalid descriptor, -EEXIST for a taken id. */
int registry_add(struct registry *registry, const struct pv_check *check, const char *plugin,
		 char **ret_error);

/* Takes over `fd`, so that replacing a plug-in's file changes nothing until the next reload. */
void registry_hold_plugin(struct registry *registry, const char *plugin, int fd);

/* Borrowed; -1 if it is not held. */
int registry_plugin_fd(const struct registry *registry, const char *plugin);

/* Entries are sorted by id, so an index holds only until the next registry_add(). */
size_t registry_count(const struct registry *registry);
const struct registry_entry *registry_at(const struct registry *registry, size_t index);

/* NULL if there is no such check. */
const struct registry_entry *registry_find(const struct registry *registry, const char *id);

/* The error for an id that registry_find() does not know, naming the nearest. Free it. */
char *registry_unknown(const struct registry *registry, const char *id);

/* -EINVAL if a text is missing or malformed, or an option is. */
int registry_verify_descriptor(const struct pv_check *check, char **ret_error);

/* Whether `text` has the form of a check's id or of a cause. */
bool registry_id_valid(const char *text);

#endif
