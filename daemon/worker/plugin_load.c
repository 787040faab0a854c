#include "worker/plugin.h"

#include <dlfcn.h>
#include <string.h>

#include "base/format.h"
#include "worker/crash.h"
#include "worker/openat_trap.h"

#define ENTRY_PREFIX "pv_plugin_v"
#define LAST_VERSION_TRIED 9
#define LARGEST_STRUCTURE_BYTES 4096

/* Where the structures ended in the first release. A later one may have more members. */
#define FIRST_PLUGIN_BYTES (offsetof(struct pv_plugin, checks) + sizeof(void *))
#define FIRST_CHECK_BYTES (offsetof(struct pv_check, finish) + sizeof(void *))

/* Members that the plug-in's headers lacked stay 0. Those that ours lack have to be 0. */
static int copy_sized(const void *theirs, const char *name, size_t least, void *ours,
		      size_t our_size, char **ret_error)
{
	const size_t size = *(const size_t *)theirs;

	if (size < least || size > LARGEST_STRUCTURE_BYTES)
		return FAIL(ret_error, -EINVAL,
			    "a %s has .size = %zu, where this perfvet expects "
			    "%zu; set it to sizeof(%s)",
			    name, size, our_size, name);
	for (size_t i = our_size; i < size; i++) {
		if (((const uint8_t *)theirs)[i])
			return FAIL(
				ret_error, -EOPNOTSUPP,
				"a %s of %zu bytes uses members that perfvet " PERFVET_VERSION
				" lacks; upgrade perfvet, or rebuild the plug-in with its headers",
				name, size);
	}
	memcpy(ours, theirs, MIN(size, our_size));
	memcpy(ours, &our_size, sizeof(our_size));
	return 0;
}

static char *no_entry_point(void *library)
{
	for (int version = 0; version <= LAST_VERSION_TRIED; version++) {
		g_autofree char *symbol = g_strdup_printf(ENTRY_PREFIX "%d", version);

		if (dlsym(library, symbol))
			return g_strdup_printf("it is built for version %d of the plug-in "
					       "interface, and this perfvet has version 1",
					       version);
	}
	return g_strdup("it does not export " ENTRY_PREFIX "1; list its checks in PV_PLUGIN()");
}

static char *cannot_load(const char *path, const char *reason)
{
	if (g_str_has_prefix(reason, path))
		return g_strconcat("cannot load it", reason + strlen(path), NULL);
	return g_strdup_printf("cannot load it: %s (a plug-in must link statically any library "
			       "that perfvet does not use)",
			       reason);
}

static int add_check(const struct pv_check *theirs, GPtrArray *checks, char **ret_error)
{
	g_autofree struct pv_check *check = g_new0(struct pv_check, 1);
	const int r = copy_sized(theirs, "struct pv_check", FIRST_CHECK_BYTES, check,
				 sizeof(*check), ret_error);

	if (r < 0)
		return r;
	if (registry_verify_descriptor(check, ret_error) < 0)
		return -EINVAL;

	g_ptr_array_add(checks, g_steal_pointer(&check));
	return 0;
}

int plugin_load(const char *path, int fd, GPtrArray *checks, char **ret_error)
{
	struct pv_plugin plugin = { 0 };

	if (!openat_trap_supported)
		return FAIL(ret_error, -EOPNOTSUPP,
			    "plug-ins work only on x86-64, arm64 and s390x");

	crash_suspect_plugin(path);
	openat_trap_answer_with(fd);
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	openat_trap_answer_with(-1);

	const void *entry = library ? dlsym(library, ENTRY_PREFIX "1") : NULL;

	if (!entry) {
		*ret_error = library ? no_entry_point(library) : cannot_load(path, dlerror());
		return -ENOEXEC;
	}

	int r = copy_sized(entry, "struct pv_plugin", FIRST_PLUGIN_BYTES, &plugin, sizeof(plugin),
			   ret_error);

	for (size_t i = 0; r == 0 && plugin.checks && plugin.checks[i]; i++)
		r = add_check(plugin.checks[i], checks, ret_error);
	return r;
}
