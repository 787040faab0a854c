/* What the path of a cgroup says about whose it is. */
#ifndef PERFVET_PROCESS_CGROUP_OWNER_H
#define PERFVET_PROCESS_CGROUP_OWNER_H

#define CONTAINER_ID_LENGTH 64

enum cgroup_owner_kind {
	CGROUP_ANONYMOUS, /* the root, a login session, or anything else with no lasting name */
	CGROUP_NAMED, /* a systemd service or a machine */
	CGROUP_CONTAINER, /* its path has only an id, and the runtime knows its name */
};

struct cgroup_owner {
	enum cgroup_owner_kind kind;
	char *name; /* or the container's id; NULL if it is anonymous. The caller frees it */
};

struct cgroup_owner cgroup_owner_of(const char *path);

#endif
