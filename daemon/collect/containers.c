/* A cgroup's path has only a container's id. Its name is in files that the runtimes keep. */
#include "base/json_file.h"
#include "binary/manifest.h"
#include "collect/survey_private.h"
#include "process/cgroup_owner.h"

/* The kubelet cuts a long link's name, and with it the id. It accepts this much itself. */
#define SHORTEST_ID 6

#define USER_SLICE "/user.slice/user-"

/* POD_NAMESPACE_CONTAINER-ID.log. Kubernetes allows no underscore in a name. */
static char *name_in_log_link(const char *link, const char *id)
{
	g_auto(GStrv) parts = g_strsplit(link, "_", -1);
	char *dash = g_strv_length(parts) == 3 ? strrchr(parts[2], '-') : NULL;
	const size_t length = dash ? strcspn(dash + 1, ".") : 0;

	if (length < SHORTEST_ID || strncmp(dash + 1, id, length) != 0)
		return NULL;
	*dash = '\0';
	return g_strconcat(parts[1], "/", parts[2], NULL);
}

static char *name_in_kubernetes(char **links, const char *id)
{
	char *name = NULL;

	for (size_t i = 0; links[i] && !name; i++)
		name = name_in_log_link(links[i], id);
	return name;
}

static char *name_in_docker(const struct survey *survey, const char *id)
{
	g_autofree char *source = g_strconcat("docker/", id, NULL);
	AUTO_FD fd = survey_open(survey, source);
	g_autoptr(json_object) state = json_file_read(fd);
	const char *name = json_text(json_object_object_get(state, "Name"));

	return name ? g_strdup(name + (name[0] == '/')) : NULL;
}

static char *name_in_podman_list(json_object *list, const char *id)
{
	json_object *entry;

	for (size_t i = 0; (entry = json_element(list, i)); i++)
		if (g_strcmp0(json_text(json_object_object_get(entry, "id")), id) == 0)
			return g_strdup(
				json_text(json_element(json_object_object_get(entry, "names"), 0)));
	return NULL;
}

/* A user's list may name only the containers in her own slice. */
static char *name_in_podman(const struct survey *survey, const char *id, uid_t uid)
{
	char *name = NULL;

	for (unsigned i = 0; !name; i++) {
		g_autofree char *source = g_strdup_printf("podman/%u/%u", uid, i);
		AUTO_FD fd = survey_open(survey, source);
		g_autoptr(json_object) list = json_file_read(fd);

		if (fd == -ERANGE)
			break;
		name = name_in_podman_list(list, id);
	}
	return name;
}

static char *find_name(const struct survey *survey, char **links, const char *cgroup,
		       const char *id)
{
	const char *slice = strstr(cgroup, USER_SLICE);
	const uid_t uid = slice ? (uid_t)g_ascii_strtoull(slice + strlen(USER_SLICE), NULL, 10) : 0;

	return name_in_kubernetes(links, id)
		?: name_in_docker(survey, id)
		?: name_in_podman(survey, id, 0)
		?: uid ? name_in_podman(survey, id, uid) : NULL;
}

void survey_containers(struct survey *survey)
{
	g_autofree char *listing = survey_read(survey, "kubelet", NULL);
	g_auto(GStrv) links = g_strsplit(listing ?: "", "\n", -1);
	void *cgroup;

	FOR_EACH_IN_TABLE (survey->cgroups, &cgroup, NULL) {
		const struct cgroup_owner owner = cgroup_owner_of(cgroup);
		g_autofree char *id = owner.name;

		if (owner.kind != CGROUP_CONTAINER ||
		    !g_hash_table_add(survey->planned, g_strdup(id)))
			continue;

		g_autofree char *name = find_name(survey, links, cgroup, id);
		g_autofree char *what = g_strdup_printf("the name of the container %.12s", id);

		if (name)
			manifest_set_container_name(survey->images, id, name);
		if (manifest_container_name(survey->images, id))
			survey->plan->container_names++;
		else
			plan_add_gap(survey->plan, what,
				     "no kubelet, Docker or Podman here lists it");
	}
}
