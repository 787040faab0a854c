#include "process/cgroup_owner.h"

#include <fnmatch.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"
#define RANDOM_ID_LENGTH 32

static bool matches(const char *glob, const char *name)
{
	return fnmatch(glob, name, FNM_EXTMATCH) == 0;
}

static const char *find_hex(const char *name, size_t length)
{
	for (name += strcspn(name, HEX_DIGITS); *name; name += strcspn(name, HEX_DIGITS)) {
		if (strspn(name, HEX_DIGITS) == length)
			return name;
		name += strspn(name, HEX_DIGITS);
	}
	return NULL;
}

/* ID, docker-ID.scope, SLICE:cri-containerd:ID and so on. conmon only watches a container. */
static char *container_id_in(const char *name)
{
	const char *id = strstr(name, "conmon-") ? NULL : find_hex(name, CONTAINER_ID_LENGTH);

	return g_strndup(id, CONTAINER_ID_LENGTH);
}

/* A user's manager holds services of its own, and systemd-run makes up a name for each run. */
static bool is_lasting_service(const char *name)
{
	return g_str_has_suffix(name, ".service") && !matches("user@+([0-9]).service", name) &&
	       !matches("run-@(u+([0-9])|r+([0-9a-f])|p+([0-9])-i+([0-9])).service", name);
}

/* A socket unit with Accept=yes names each instance after its number and its peer. */
static bool is_passing_instance(const char *instance)
{
	return matches("+([0-9])-@(unknown.service|+([0-9])-[0-9]*|*:[0-9]*-*:[0-9]*)", instance) ||
	       find_hex(instance, RANDOM_ID_LENGTH);
}

static char *service_name(const char *name)
{
	const char *at = strchr(name, '@');

	/* systemd adds an underscore to a name that could clash with the kernel's own files. */
	name += name[0] == '_';
	if (at && is_passing_instance(at + 1))
		return g_strdup_printf("%.*s@.service", (int)(at - name), name);
	return g_strdup(name);
}

/* libvirt puts a number into the name, which changes at each start. */
static char *machine_name(const char *scope)
{
	g_autoptr(GString) name = g_string_new(scope);

	g_string_truncate(name, name->len - strlen(".scope"));
	if (g_str_has_prefix(name->str, "machine-"))
		g_string_erase(name, 0, strlen("machine-"));
	g_string_replace(name, "\\x2d", "-", 0);
	if (matches("@(qemu|lxc)-+([0-9])-?*", name->str))
		return g_strdup(strchr(strchr(name->str, '-') + 1, '-') + 1);
	return g_strdup(name->str);
}

/* NULL unless this step of a path, after `parent`, names a service or a machine. */
static char *lasting_name(const char *parent, const char *name)
{
	if (is_lasting_service(name))
		return service_name(name);
	if (g_str_equal(parent, "machine.slice") && matches("?*.scope", name) &&
	    !find_hex(name, CONTAINER_ID_LENGTH))
		return machine_name(name);
	if (matches("lxc.payload.?*", name))
		return g_strdup(name + strlen("lxc.payload."));
	return g_str_equal(parent, "lxc") || g_str_equal(parent, "lxc.payload") ? g_strdup(name)
										: NULL;
}

/*
 * The outermost name stands, since a container may run a systemd of its own. An id below it stands
 * instead, because containerd and k3s keep others' containers in their own service. Only Podman's
 * payload belongs to the service that runs it.
 */
struct cgroup_owner cgroup_owner_of(const char *path)
{
	g_auto(GStrv) steps = g_strsplit(path, "/", -1);
	struct cgroup_owner owner = { CGROUP_ANONYMOUS, NULL };

	for (size_t i = 0; steps[i]; i++) {
		const bool is_payload = owner.name && g_str_has_prefix(steps[i], "libpod-payload-");
		char *id = is_payload ? NULL : container_id_in(steps[i]);

		if (id) {
			g_free(owner.name);
			owner = (struct cgroup_owner){ CGROUP_CONTAINER, id };
		} else if (!owner.name && *steps[i] &&
			   (owner.name = lasting_name(i ? steps[i - 1] : "", steps[i]))) {
			owner.kind = CGROUP_NAMED;
		}
	}
	return owner;
}
