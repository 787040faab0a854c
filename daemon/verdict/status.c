#include "verdict/status.h"

#include "verdict/entry.h"

const struct name status_names[] = {
	{ "clean", STATUS_CLEAN },     { "unverified", STATUS_UNVERIFIED },
	{ "suspect", STATUS_SUSPECT }, { "bad", STATUS_BAD },
	{ "failed", STATUS_FAILED },   { NULL, 0 },
};

enum verdict_kind verdict_of_severity(enum pv_severity worst)
{
	return worst == PV_ERROR     ? VERDICT_BAD
	       : worst == PV_WARNING ? VERDICT_SUSPECT
				     : VERDICT_CLEAN;
}

enum status status_of(enum verdict_kind verdict, bool complete)
{
	static const enum status statuses[] = {
		[VERDICT_CLEAN] = STATUS_CLEAN,
		[VERDICT_SUSPECT] = STATUS_SUSPECT,
		[VERDICT_BAD] = STATUS_BAD,
		[VERDICT_FAILED] = STATUS_FAILED,
	};

	return verdict == VERDICT_CLEAN && !complete ? STATUS_UNVERIFIED : statuses[verdict];
}

enum verdict_kind status_verdict(enum status status)
{
	static const enum verdict_kind verdicts[STATUS_COUNT] = {
		[STATUS_CLEAN] = VERDICT_CLEAN,	    [STATUS_UNVERIFIED] = VERDICT_CLEAN,
		[STATUS_SUSPECT] = VERDICT_SUSPECT, [STATUS_BAD] = VERDICT_BAD,
		[STATUS_FAILED] = VERDICT_FAILED,
	};

	return verdicts[status];
}

const char *status_of_summary(json_object *summary)
{
	enum verdict_kind verdict = VERDICT_FAILED;

	for (const struct name *kind = verdict_names; kind->name; kind++)
		if (g_strcmp0(entry_text(summary, "verdict"), kind->name) == 0)
			verdict = (enum verdict_kind)kind->value;
	return name_of(status_names, (int)status_of(verdict, entry_flag(summary, "complete")));
}
