#include "spool/reruns.h"

#include "spool/perf_maps.h"

#define MOST_RERUNS 6

void reruns_init(struct reruns *reruns)
{
	*reruns =
		(struct reruns){ .foreign_map_pids = g_array_new(false, false, sizeof(uint32_t)) };
	archive_loans_init(&reruns->loans);
}

void reruns_done(struct reruns *reruns)
{
	archive_loans_done(&reruns->loans);
	g_array_unref(reruns->foreign_map_pids);
}

bool reruns_prepare(struct reruns *reruns, struct context *context,
		    const struct spool_settings *spool, const struct row *recording,
		    const struct result *result, bool complete, struct input *input)
{
	const bool maps_stand =
		perf_maps_claim(context, recording, result, reruns->count >= MOST_RERUNS / 2,
				reruns->foreign_map_pids);

	if (reruns->count++ == MOST_RERUNS)
		return false;

	const bool lent_more =
		!complete && archive_loans_extend(&reruns->loans, context, spool, input, result);

	input->files.other_archive_fds = (const void *)reruns->loans.fds->data;
	input->files.other_archive_count = reruns->loans.fds->len;
	input->files.foreign_map_pids = (const void *)reruns->foreign_map_pids->data;
	input->files.foreign_map_count = reruns->foreign_map_pids->len;
	return lent_more || !maps_stand;
}
