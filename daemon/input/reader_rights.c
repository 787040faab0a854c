#include "input/reader_rights.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/limits.h>
#include <pwd.h>

#include "base/cleanup.h"
#include "base/each.h"
#include "input/grants.h"
#include "input/path_lookup.h"
#include "input/reopen.h"

struct reader_rights reader_rights_of_owner(const struct stat *recording)
{
	/* Its group says nothing, since a folder can give its own to every new file. */
	return (struct reader_rights){ recording->st_uid };
}

bool reader_rights_are_unlimited(const struct reader_rights *rights)
{
	return rights->uid == 0;
}

/* Returns how many there are, or -1 if that is not known. */
static int list_groups(uid_t uid, gid_t ret[static NGROUPS_MAX + 1])
{
	int count = NGROUPS_MAX;

	if (uid == geteuid()) {
		ret[0] = getegid();
		return 1 + MAX(getgroups(count, ret + 1), 0);
	}

	const struct passwd *user = getpwuid(uid);
	g_autofree char *name = user ? g_strdup(user->pw_name) : NULL;

	return user ? getgrouplist(name, user->pw_gid, ret, &count) : -1;
}

/* A member of any of the groups gets what one of those allows, and not what others get. */
static bool groups_allow(uid_t uid, const GArray *grants, unsigned wanted)
{
	const bool others_allowed = grant_at(grants, OTHERS)->rights & wanted;
	g_autofree gid_t *groups = NULL;
	bool all_alike = true;
	bool member = false;

	for (size_t i = 0; i < grants->len; i++)
		if (grant_at(grants, i)->tag == ACL_GROUP)
			all_alike &= !!(grant_at(grants, i)->rights & wanted) == others_allowed;
	if (all_alike)
		return others_allowed;

	groups = g_new(gid_t, NGROUPS_MAX + 1);
	const int count = list_groups(uid, groups);

	FOR_EACH_IN_ARRAY (const struct grant, grant, grants) {
		for (int j = 0; grant->tag == ACL_GROUP && j < count; j++) {
			if (groups[j] == grant->id && grant->rights & wanted)
				return true;
			member |= groups[j] == grant->id;
		}
	}
	return count >= 0 && !member && others_allowed;
}

bool reader_rights_allow(const struct reader_rights *rights, int fd)
{
	struct stat status;

	if (reader_rights_are_unlimited(rights))
		return true;
	if (fstat(fd, &status) < 0)
		return false;
	/* An owner can give the file any mode. */
	if (status.st_uid == rights->uid)
		return true;

	const unsigned wanted = S_ISDIR(status.st_mode) ? ACL_EXECUTE : ACL_READ;
	g_autoptr(GArray) grants = grants_read(fd);

	for (size_t i = FIRST_NAMED; i < grants->len; i++)
		if (grant_at(grants, i)->tag == ACL_USER && grant_at(grants, i)->id == rights->uid)
			return grant_at(grants, i)->rights & wanted;
	return groups_allow(rights->uid, grants, wanted);
}

int reader_rights_open(const struct reader_rights *rights, int dir_fd, const char *path, int flags)
{
	if (!reader_rights_are_unlimited(rights))
		return path_lookup_open(rights, dir_fd, path, flags);
	if (!(flags & O_DIRECTORY))
		return open_regular(dir_fd, path, flags);

	const int fd = openat(dir_fd, path, O_PATH | O_CLOEXEC | flags);

	return fd < 0 ? -errno : fd;
}
