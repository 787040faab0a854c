#include <fnmatch.h>

#include "common/check.h"

#define IN(kind) (1U << PV_RUNTIME_##kind)
#define IN_ANY (~0U)
#define IN_JIT (1U << 31) /* a runtime that makes code */
#define IN_C_FAMILY (IN(NATIVE) | IN(RUST) | IN(CPYTHON))

/* In a row's text, these stand for the runtime's own sentence, and for the recorder's. */
#define FRAME_POINTERS "{frame pointers}"
#define SYMBOLS "{symbols}"
#define OR_DWARF "{or DWARF}"
#define USE_DWARF "{use DWARF}"
#define BUILD_ID "{build-id}"

#define PACKAGED "That file is the distribution's."
#define OR_SUPPRESS " To accept the loss, suppress the finding for that image."
#define LEAVES "Even a build with frame pointers may leave them out of small leaf functions."
#define JIT_NEEDS_FP                                                                        \
	"Code made at run time has no unwind tables, so record with perf record -g, which " \
	"follows frame pointers."

#define FIBER_STUB                                                            \
	"A stub that starts fibers should zero the frame pointer before its " \
	"call, and mark the return address with .cfi_undefined."
#define CGO_FLAGS "CGO_CFLAGS=\"-O2 -fno-omit-frame-pointer\""
#define NO_TRAMPOLINES "If it runs with -X perf, leave that out: stack dumps end at its code."
#define LIBDW "a perf that unwinds with libdw, as 6.13 and later do by default"

#define DWARF .change.call_graph = CALL_GRAPH_DWARF
#define FP .change.call_graph = CALL_GRAPH_FP
#define AGAIN .change.again = true
#define INCURABLE .change.incurable = true

struct remedy_row {
	enum code_flaw flaw;
	uint32_t runtimes;
	/* As in struct remedy. */
	const char *text;
	struct record_change change;
	const char *by_hand;
};

/* For the distribution's files, these come before the other rows. */
static const struct remedy_row packaged_rows[] = {
	{ FLAW_NO_FRAME_POINTERS, IN_C_FAMILY, PACKAGED USE_DWARF OR_SUPPRESS, DWARF },
	{ FLAW_SOME_FRAME_POINTERS, IN_C_FAMILY, PACKAGED USE_DWARF OR_SUPPRESS, DWARF },
	{ FLAW_C_LIBRARY_FRAME_POINTERS, IN_ANY, PACKAGED USE_DWARF OR_SUPPRESS, DWARF },
	{ FLAW_C_LIBRARY_AND_CALLER, IN_ANY, PACKAGED USE_DWARF OR_SUPPRESS, DWARF },
	{ FLAW_FRAMELESS_CALLEE, IN_C_FAMILY, PACKAGED USE_DWARF OR_SUPPRESS, DWARF },
	{ FLAW_FRAMELESS_LEAF, IN_C_FAMILY, LEAVES OR_DWARF, DWARF },
	{ FLAW_NO_UNWIND_TABLE, IN_ANY,
	  PACKAGED " Its debug package may have the tables." OR_SUPPRESS, INCURABLE },
	{ FLAW_STALE_EPILOGUE_RULE, IN_ANY,
	  "This code has frame pointers, so record with perf record -g.", FP },
	{ FLAW_NO_TABLE_INDEX, IN_C_FAMILY, .text = "Read the recording with " LIBDW "." },
	{ FLAW_SIGNED_WITHOUT_FRAME_POINTERS, IN_ANY,
	  PACKAGED
	  " It has no frame pointers either, so neither way of recording works." OR_SUPPRESS,
	  INCURABLE },
	{ FLAW_TOO_DEEP_FOR_DUMPS, IN_C_FAMILY,
	  PACKAGED " If it has frame pointers, record with perf record -g." OR_SUPPRESS,
	  INCURABLE },
	{ FLAW_NO_SYMBOLS, IN_ANY,
	  .text = "Install its debug package, or run `debuginfod-find debuginfo " BUILD_ID
		  "` and add --buildid-dir ~/.cache/debuginfod_client." OR_SUPPRESS },
};

/* The first row that fits is taken. Each flaw ends with a row for any runtime. */
static const struct remedy_row rows[] = {
	{ FLAW_NO_FRAME_POINTERS, IN(NATIVE) | IN(RUST), FRAME_POINTERS OR_DWARF, DWARF },
	{ FLAW_NO_FRAME_POINTERS, IN(CPYTHON),
	  FRAME_POINTERS OR_DWARF
	  " With it, use -X perf_jit (3.13 or later), -k 1 and perf inject --jit in place of -X "
	  "perf.",
	  DWARF, .by_hand = NO_TRAMPOLINES },
	{ FLAW_NO_FRAME_POINTERS, IN_ANY, FRAME_POINTERS, AGAIN },
	{ FLAW_SOME_FRAME_POINTERS, IN_ANY,
	  "Only part of that file has frame pointers. Build the rest with them too, "
	  "such as its assembly and the libraries linked into it." OR_DWARF,
	  DWARF },
	{ FLAW_GO_ASSEMBLY, IN_ANY,
	  "Some of Go's assembly uses that register, and no flag changes that. Go's "
	  "own profiler, runtime/pprof, finds its callers.",
	  INCURABLE },
	{ FLAW_CGO_FRAME_POINTERS, IN_ANY,
	  "That function is not Go. Make sure that C code is built with " CGO_FLAGS
	  ". Small leaf functions may get no frame even then." OR_DWARF,
	  AGAIN },
	{ FLAW_ENTRY_STUB, IN_ANY,
	  "That code has neither a frame pointer nor an unwind table, so no way of "
	  "recording gets past it. " FIBER_STUB " Other assembly needs a frame or .cfi directives.",
	  AGAIN },
	{ FLAW_C_LIBRARY_FRAME_POINTERS, IN_ANY,
	  "The C library has no frame pointers." USE_DWARF OR_SUPPRESS, DWARF },
	{ FLAW_C_LIBRARY_AND_CALLER, IN_ANY,
	  "Build the program with -fno-omit-frame-pointer, though its C library will still hide "
	  "one caller." OR_DWARF,
	  DWARF },
	{ FLAW_JIT_FRAME_POINTERS, IN_ANY,
	  "Have the code that the program makes keep a frame pointer in each function.", AGAIN },

	{ FLAW_FRAMELESS_CALLEE, IN_ANY, FRAME_POINTERS OR_DWARF, DWARF },
	{ FLAW_FRAMELESS_LEAF, IN(GO),
	  "Go gives small leaf functions and some assembly no frame, and has no "
	  "option to change that. Their time appears under their caller's caller.",
	  INCURABLE },
	{ FLAW_FRAMELESS_LEAF, IN(NATIVE),
	  "Make sure that every part of that file is compiled with -fno-omit-frame-pointer. Small "
	  "leaf functions may get no frame even then." OR_DWARF,
	  DWARF },
	{ FLAW_FRAMELESS_LEAF, IN_ANY, LEAVES OR_DWARF, DWARF },
	{ FLAW_FRAMELESS_C_LIBRARY_LEAF, IN_ANY, LEAVES OR_DWARF, DWARF },

	{ FLAW_SIGNAL_GAP, IN_ANY,
	  "No build flag changes this. Read the handler's time as that of an unknown callee of the "
	  "function below it." OR_DWARF,
	  DWARF },
	{ FLAW_SIGNED_LEAF, IN_ANY,
	  "Build without +leaf in -mbranch-protection. Other functions sign the "
	  "register only just before they save it.",
	  AGAIN },
	{ FLAW_DOUBLED_LEAF, IN_ANY,
	  .text = "Those functions do not call themselves. Read the recording with " LIBDW "." },

	{ FLAW_NO_UNWIND_TABLE, IN(RUST),
	  "Build with RUSTFLAGS='-C force-unwind-tables=yes', and do not strip .eh_frame.", AGAIN },
	{ FLAW_NO_UNWIND_TABLE, IN_ANY,
	  "Build with -fasynchronous-unwind-tables, and do not strip .eh_frame. "
	  "Hand-written assembly needs .cfi directives. " FIBER_STUB,
	  AGAIN },
	{ FLAW_COMPILER_STUB, IN_ANY,
	  "No flag gives the compiler's stubs a table. Their time is that of starting and ending "
	  "processes, so read these stacks as that, or suppress the finding.",
	  INCURABLE },
	{ FLAW_JIT_UNWIND_TABLE, IN(NODE) | IN(DOTNET),
	  "Code made at run time has no unwind tables. " FRAME_POINTERS, FP },
	{ FLAW_JIT_UNWIND_TABLE, IN_JIT, JIT_NEEDS_FP " " FRAME_POINTERS, FP,
	  .by_hand = FRAME_POINTERS },
	{ FLAW_JIT_UNWIND_TABLE, IN_ANY, JIT_NEEDS_FP, FP },
	{ FLAW_TABLE_IN_JITDUMP, IN_ANY,
	  .text = "Python's jitdump has the unwind tables. `perf inject --jit` adds them to "
		  "a recording that was made with the monotonic clock." },
	{ FLAW_STALE_EPILOGUE_RULE, IN_ANY,
	  "This code has frame pointers, so record with perf record -g. For stack "
	  "dumps, build with -fomit-frame-pointer.",
	  FP },
	{ FLAW_STACK_SWITCH, IN_ANY, FRAME_POINTERS, FP, .by_hand = FRAME_POINTERS },
	{ FLAW_NO_TABLE_INDEX, IN(GO), FRAME_POINTERS, FP },
	{ FLAW_NO_TABLE_INDEX, IN_ANY,
	  "Build with -fasynchronous-unwind-tables -Wl,--eh-frame-hdr, or read the recording "
	  "with " LIBDW ".",
	  AGAIN },
	{ FLAW_LOADED_BEFORE_EXEC, IN_ANY,
	  "Have perf start the program itself, with no shell or wrapper between, or "
	  "attach with -p once it runs. Or read the recording with " LIBDW ".",
	  AGAIN },
	{ FLAW_SIGNED_WITH_FRAME_POINTERS, IN_ANY,
	  "This code has frame pointers, so record with perf record -g. The kernel "
	  "then removes the signatures.",
	  FP },
	{ FLAW_SIGNED_WITHOUT_FRAME_POINTERS, IN_ANY,
	  "This code has no frame pointers either, so neither way of recording works as it is. "
	  "Build it with -fno-omit-frame-pointer and record with perf record -g, or with "
	  "-mbranch-protection=none for stack dumps.",
	  AGAIN },
	{ FLAW_TOO_DEEP_FOR_DUMPS, IN(NATIVE),
	  "Build with -fno-omit-frame-pointer and record with perf record -g.", FP,
	  .by_hand = FRAME_POINTERS },
	{ FLAW_TOO_DEEP_FOR_DUMPS, IN_ANY,
	  "Record with perf record -g, which follows frame pointers. " FRAME_POINTERS, FP,
	  .by_hand = FRAME_POINTERS },

	{ FLAW_NO_SYMBOLS, IN_ANY,
	  SYMBOLS " Or supply its debug file with --symfs or --buildid-dir.", AGAIN },
};

static const char *replaced(struct pv_run *run, const char *text, const char *name,
			    const char *value)
{
	const char *at = text ? strstr(text, name) : NULL;

	return at ? pv_text(run, "%.*s%s%s", (int)(at - text), text, value, at + strlen(name))
		  : text;
}

static const char *filled_in(struct pv_run *run, const char *text, const struct pv_image *image,
			     const struct pv_runtime *runtime, const char *why_not_dumps)
{
	const char *dumps =
		pv_text(run, "%s needs no frame pointers", recorder_of(run)->dwarf_mode);
	const char *instead = consumer_of(run)->converts ? ""
			      : why_not_dumps		 ? pv_text(run, " %s", why_not_dumps)
							 : NULL;

	text = replaced(run, text, OR_DWARF, instead ?: pv_text(run, " %s.", dumps));
	text = replaced(
		run, text, USE_DWARF,
		instead ?: pv_text(run, " %s, but writes about 40 times the bytes.", dumps));
	text = replaced(run, text, FRAME_POINTERS, runtime->frame_pointer_remedy);
	text = replaced(run, text, SYMBOLS, runtime->symbol_remedy);
	return replaced(run, text, BUILD_ID,
			(image ? image->build_id ?: image->found_build_id : NULL) ?: "FILE");
}

bool is_in_system_folder(const char *path)
{
	static const char *const folders[] = {
		"/bin/*",	"/sbin/*",
		"/lib/*",	"/lib64/*",
		"/usr/bin/*",	"/usr/sbin/*",
		"/usr/lib*/*",	"/usr/games/*",
		"/nix/store/*", "/system/*",
		"/apex/*",	"/usr/+([!/])-linux-+([!/])/*", /* for cross compilers */
	};

	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (fnmatch(folders[i], path, FNM_EXTMATCH) == 0)
			return !strstr(path, "/usr/local/");
	return false;
}

/* Also in a chroot. A build folder such as /var/lib/ci/target/x86_64-unknown-linux-gnu is not. */
bool is_packaged(const char *path)
{
	return is_in_system_folder(path) ||
	       (fnmatch("*/lib/+([!/])-linux-gnu*/*", path, FNM_EXTMATCH) == 0 &&
		!strstr(path, "/usr/local/"));
}

static const struct remedy_row *find(const struct remedy_row *table, size_t count,
				     enum code_flaw flaw, const struct pv_runtime *runtime)
{
	const uint32_t runtimes = 1U << runtime->kind | (runtime->makes_code ? IN_JIT : 0);

	for (size_t i = 0; i < count; i++)
		if (table[i].flaw == flaw && table[i].runtimes & runtimes)
			return &table[i];
	return NULL;
}

struct remedy remedy_for_code(struct pv_run *run, enum code_flaw flaw, const struct pv_image *image,
			      const struct pv_runtime *runtime, const char *why_not_dumps)
{
	const bool packaged = image && is_packaged(image->path);
	const struct remedy_row *row =
		find(packaged_rows, packaged ? COUNT_OF(packaged_rows) : 0, flaw, runtime)
			?: find(rows, COUNT_OF(rows), flaw, runtime);
	struct remedy remedy = { filled_in(run, row->text, image, runtime, why_not_dumps),
				 row->change,
				 filled_in(run, row->by_hand, image, runtime, why_not_dumps) };

	/* Without dumps, all that is left is to build the code again. */
	if ((why_not_dumps || consumer_of(run)->converts) &&
	    remedy.change.call_graph == CALL_GRAPH_DWARF)
		return (struct remedy){ remedy.text,
					.change = { .again = !packaged, .incurable = packaged } };
	return remedy;
}

struct remedy stacks_first(struct pv_run *run, struct remedy for_perf)
{
	if (!consumer_of(run)->converts)
		for_perf.text = pv_text(run, "`%s` gets this right. For perf's own tools: %s",
					stacks_command(run), for_perf.text);
	return for_perf;
}

const char *decode_again_remedy(struct pv_run *run)
{
	const bool coresight = pv_tracer(pv_recording(run)) == PV_FORMAT_CORESIGHT;

	return pv_text(run, "Decode the raw trace again, with %s and the images that ran.",
		       coresight ? "perf 6.13 or later" : "a current perf");
}
