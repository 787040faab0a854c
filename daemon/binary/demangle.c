#include "binary/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#define LONGEST_NAME_BYTES 400

struct output {
	GString *text;
	jmp_buf full;
};

/* Back-references let a short symbol stand for gigabytes, and the library has no way to stop. */
static void append(const char *text, size_t size, void *context)
{
	struct output *output = context;

	g_string_append_len(output->text, text, (gssize)size);
	if (output->text->len > LONGEST_NAME_BYTES)
		longjmp(output->full, 1); // NOLINT(cert-err52-cpp)
}

static bool demangle_into(struct output *output, const char *mangled)
{
	if (setjmp(output->full)) { // NOLINT(cert-err52-cpp)
		g_string_append(g_string_truncate(output->text, LONGEST_NAME_BYTES), "...");
		return true;
	}
	/* Rust's older scheme is also valid C++, so Rust comes first. */
	if (rust_demangle_callback(mangled, DMGL_NO_OPTS, append, output))
		return true;
	g_string_truncate(output->text, 0);
	return cplus_demangle_v3_callback(mangled, DMGL_NO_OPTS, append, output);
}

char *demangle(const char *symbol)
{
	/* A version or "@plt" is no part of the mangled name. */
	const size_t length = strcspn(symbol, "@");
	g_autofree char *mangled = g_strndup(symbol, length);
	struct output output = { .text = g_string_new(NULL) };
	const bool demangled = demangle_into(&output, mangled);

	return g_string_free(g_string_append(output.text, symbol + length), !demangled);
}
