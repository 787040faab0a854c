#include "collect/plan.h"

#include <limits.h>
#include <xxhash.h>

#include "base/json_file.h"
#include "perfdata/build_id.h"

#define MOST_TEXT_BYTES 1024

static const struct member plan_item_members[] = {
	MEMBER(plan_item, kind, U32, .most = ITEM_PERF_MAP),
	MEMBER(plan_item, name, NEEDED_TEXT, .most = MOST_TEXT_BYTES),
	MEMBER(plan_item, id, NEEDED_TEXT, .most = 2 * BUILD_ID_MAX_BYTES),
	MEMBER(plan_item, source, TEXT, .most = PATH_MAX),
	MEMBER(plan_item, version, U64),
	{ 0 },
};

static const struct member plan_gap_members[] = {
	MEMBER(plan_gap, name, NEEDED_TEXT, .most = MOST_TEXT_BYTES),
	MEMBER(plan_gap, reason, NEEDED_TEXT, .most = MOST_TEXT_BYTES),
	{ 0 },
};

DEFINE_ELEMENT_FREE(plan_item)
DEFINE_ELEMENT_FREE(plan_gap)

const struct member plan_members[] = {
	MEMBER(plan, error, TEXT, .most = MOST_TEXT_BYTES),
	MEMBER_LIST_OF(plan, items, plan_item, .most = PLAN_MOST_ITEMS),
	MEMBER_LIST_OF(plan, gaps, plan_gap, .most = PLAN_MOST_ITEMS),
	MEMBER(plan, manifest, TEXT, .most = JSON_FILE_MOST_BYTES),
	MEMBER(plan, continued, BOOL),
	MEMBER(plan, container_names, U32, .most = UINT32_MAX),
	{ 0 },
};

DEFINE_NEW_AND_FREE(plan)

void plan_add_item(struct plan *plan, struct plan_item item)
{
	if (plan->items->len == PLAN_MOST_ITEMS) {
		plan_add_gap(plan, item.name,
			     "it is past the limit of " G_STRINGIFY(PLAN_MOST_ITEMS) " files");
		return;
	}
	item.name = g_strdup(item.name);
	item.id = g_strdup(item.id);
	item.source = g_strdup(item.source);
	g_ptr_array_add(plan->items, g_memdup2(&item, sizeof(item)));
}

void plan_add_gap(struct plan *plan, const char *name, const char *reason)
{
	if (plan->gaps->len == PLAN_MOST_ITEMS)
		return;

	const struct plan_gap gap = { g_strdup(name), g_strdup(reason) };
	g_ptr_array_add(plan->gaps, g_memdup2(&gap, sizeof(gap)));
}

const char *item_file_name(enum item_kind kind)
{
	static const char *const names[] = {
		[ITEM_BINARY] = "elf",	      [ITEM_DEBUG_FILE] = "debug", [ITEM_VDSO] = "vdso",
		[ITEM_KALLSYMS] = "kallsyms", [ITEM_PERF_MAP] = NULL,
	};

	return names[kind];
}

uint64_t item_version(enum item_kind kind, int fd)
{
	struct stat status;

	if (kind == ITEM_VDSO || kind == ITEM_KALLSYMS || fstat(fd, &status) < 0)
		return 0;

	const uint64_t parts[] = { status.st_dev, status.st_ino, (uint64_t)status.st_size,
				   (uint64_t)status.st_mtim.tv_sec,
				   (uint64_t)status.st_mtim.tv_nsec };

	return XXH64(parts, kind == ITEM_PERF_MAP ? 2 * sizeof(*parts) : sizeof(parts), 0);
}
