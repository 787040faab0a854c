#include "verdict/status.h"

#include "verdict/entry.h"

const struct name status_names[] = {
	{ "clean", STATUS_CLEAN },     { "unverified", STATUS_UNVERIFIED },
	{ "suspect", STATUS_SUSPECT }, { "bad", STATUS_BAD },
	{ "failed", STATUS_FAILED },   { NULL, 0 },
};

const struct name verdict_names[] = {
	{ "clean", STATUS_CLEAN },
	{ "suspect", STATUS_SUSPECT },
	{ "bad", STATUS_BAD },
	{ "failed", STATUS_FAILED },
	{ NULL, 0 },
};

const char *status_of_summary(json_object *summary)
{
	const enum status verdict = (enum status)name_value(
		verdict_names, entry_text(summary, "verdict"), STATUS_FAILED);

	return name_of(status_names, (int)status_of(verdict, entry_flag(summary, "complete")));
}
