/* What a file's mode and POSIX ACL give to whom. */
#ifndef PERFVET_INPUT_GRANTS_H
#define PERFVET_INPUT_GRANTS_H

#include <glib.h>
#include <linux/posix_acl.h>
#include <stdint.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"
#define ALL_RIGHTS (ACL_READ | ACL_WRITE | ACL_EXECUTE)

struct grant {
	unsigned tag; /* ACL_USER, ACL_GROUP or ACL_OTHER */
	uint32_t id;
	unsigned rights;
};

/* The first of a file's grants. The named users and groups of its ACL follow. */
enum {
	OWNER,
	OWNING_GROUP,
	OTHERS,
	FIRST_NAMED
};

/* O_PATH will do. If the file cannot be examined, everybody but its owner is given nothing. */
GArray *grants_read(int fd);

void grants_add(GArray *grants, unsigned tag, uint32_t id, unsigned rights);

#define grant_at(grants, i) (&g_array_index(grants, struct grant, i))

#endif
