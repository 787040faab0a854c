#include <signal.h>
#include <stdlib.h>

#include "fuzz/fuzz.h"

/* g_error() traps, and libFuzzer would not save the input for that signal. */
static void on_trap(G_GNUC_UNUSED int number)
{
	abort();
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
	signal(SIGTRAP, on_trap);
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	if (g_getenv("FUZZ_SEEDS"))
		fuzz_write_seeds();
	return 0;
}

void fuzz_seed(const void *bytes, size_t size)
{
	g_autofree char *name = g_compute_checksum_for_data(G_CHECKSUM_SHA1, bytes, size);

	blob_save(&(struct blob){ .data = (uint8_t *)bytes, .size = size }, g_getenv("FUZZ_SEEDS"),
		  name);
}
