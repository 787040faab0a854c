/* seed_ledger STATE_DIR: notes the files that standard input names, one a line, as judged. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spool/fingerprint.h"
#include "spool/ledger.h"

static int note_judged(struct ledger *ledger, char *path)
{
	struct fingerprint file = { 0 };
	const int r = fingerprint_take(AT_FDCWD, path, &file);

	if (r < 0)
		return r;
	return ledger_put(ledger, NULL,
			  &(struct row){ .stamp = file.stamp,
					 .path = path,
					 .origin = path,
					 .state = ROW_JUDGED,
					 .complete = true,
					 .arrived_usec = (uint64_t)g_get_real_time() });
}

int main(int argc, char **argv)
{
	AUTO(ledger) ledger = NULL;
	g_autofree char *error = NULL;
	char path[PATH_MAX];

	if (argc != 2 || ledger_open(argv[1], &ledger, &error) < 0) {
		g_printerr("%s\n", error ?: "usage: seed_ledger STATE_DIR <PATHS");
		return EXIT_FAILURE;
	}
	while (fgets(path, sizeof(path), stdin)) {
		const int r = note_judged(ledger, g_strchomp(path));

		if (r < 0) {
			g_printerr("%s: %s\n", path, g_strerror(-r));
			return EXIT_FAILURE;
		}
	}
	return EXIT_SUCCESS;
}
