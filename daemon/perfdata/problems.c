#include "perfdata/problems.h"

#include <errno.h>

#include "perfdata/quota.h"

void problems_init(struct problems *problems)
{
	*problems = (struct problems){ .texts = g_string_chunk_new(256) };
}

void problems_done(struct problems *problems)
{
	g_string_chunk_free(problems->texts);
	g_free(problems->error);
}

void problems_damage(struct problems *problems, enum pv_damage_kind kind, uint32_t part,
		     uint64_t offset, const char *format, ...)
{
	const struct pv_location where = { .known = PV_AT_OFFSET, .part = part, .offset = offset };
	struct pv_location *example = pv_tally_add(&problems->damage[kind], 1, &where);
	g_autofree char *detail = NULL;
	va_list arguments;

	if (!example)
		return;

	va_start(arguments, format);
	detail = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	example->detail = g_string_chunk_insert(problems->texts, detail);
}

int problems_fail(struct problems *problems, int r, const char *format, ...)
{
	va_list arguments;

	if (problems->error)
		return r;

	va_start(arguments, format);
	problems->error = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return r;
}

int problems_check_unpacked(struct problems *problems, uint64_t packed_bytes,
			    uint64_t unpacked_bytes)
{
	if (unpacked_bytes > (uint64_t)LIMIT_UNPACKED_GIB << 30)
		return problems_fail(problems, -E2BIG,
				     "past the limit on decompressed size (%u GiB)",
				     LIMIT_UNPACKED_GIB);
	if (unpacked_bytes > LIMIT_RATIO_GRACE_BYTES &&
	    unpacked_bytes / LIMIT_UNPACKED_RATIO > packed_bytes)
		return problems_fail(problems, -E2BIG,
				     "past the limit on compression ratio (%u to 1)",
				     LIMIT_UNPACKED_RATIO);
	return 0;
}
