#include "perfdata/problems.h"

#include "base/format.h"

void problems_init(struct problems *problems)
{
	*problems = (struct problems){ .texts = g_string_chunk_new(256) };
	g_mutex_init(&problems->error_lock);
}

void problems_done(struct problems *problems)
{
	g_string_chunk_free(problems->texts);
	g_mutex_clear(&problems->error_lock);
	g_free(problems->error);
}

void problems_damage(struct problems *problems, enum pv_damage_kind kind, uint32_t part,
		     uint64_t offset, const char *format, ...)
{
	const struct pv_location where = { .known = PV_AT_OFFSET, .part = part, .offset = offset };
	struct pv_location *example = pv_tally_add(&problems->damage[kind], 1, &where);
	g_autofree char *detail = NULL;

	if (!example)
		return;

	detail = FORMAT_ARGUMENTS(format);
	example->detail = g_string_chunk_insert(problems->texts, detail);
}

int problems_fail(struct problems *problems, int r, const char *format, ...)
{
	g_mutex_lock(&problems->error_lock);
	if (!problems->error) {
		problems->error_code = r;
		problems->error = FORMAT_ARGUMENTS(format);
	}
	g_mutex_unlock(&problems->error_lock);
	return r;
}
