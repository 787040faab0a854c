#include <perfvet/check.h>

static void on_damage(struct pv_run *run, void *state, const struct pv_damage *damage)
{
	const struct pv_tally *tally = damage->tally;

	(void)state;
	if (damage->kind != PV_DAMAGE_CUT && damage->kind != PV_DAMAGE_UNFINISHED)
		return;

	pv_report(run,
		  PV_FINDING(.cause = damage->kind == PV_DAMAGE_CUT ? "cut" : "unfinished",
			     .tally = tally, .total = tally->count),
		  "the recording is incomplete: %s", tally->examples[0].detail);
}

static void finish(struct pv_run *run, void *state)
{
	(void)state;
	pv_examined(run);
}

const struct pv_check pv_check_truncated_file = {
	.size = sizeof(struct pv_check),
	.id = "truncated-file",
	.message_id = "e5b3243087f1499697ab3a1774d25532",
	.severity = PV_ERROR,
	.summary = "the recording is cut short, or its recorder never finished it",
	.explanation =
		"perf writes the header's sizes and the build-ids only when it exits. If perf is "
		"killed, the disk fills up or a copy is interrupted, perf report refuses the file "
		"or reads only part of it. perfvet still checks every complete record.\n\n"
		"A pipe-mode recording has no end mark. If it is cut exactly between two records, "
		"it looks complete.",
	.remedy = "Stop perf with SIGINT, wait for it to exit, and publish the file by renaming it."
		  " perfvet repair makes what is left readable.",
	.damage = on_damage,
	.finish = finish,
};
