/* Which language runtime some code belongs to, and what to tell its users. */
#ifndef PERFVET_RUNTIME_H
#define PERFVET_RUNTIME_H

#include <perfvet/check.h>

enum pv_runtime_kind {
	PV_RUNTIME_NATIVE, /* C, C++, and whatever is not recognised */
	PV_RUNTIME_JVM,
	PV_RUNTIME_NODE,
	PV_RUNTIME_CPYTHON,
	PV_RUNTIME_DOTNET,
	PV_RUNTIME_GO,
	PV_RUNTIME_RUST,
	PV_RUNTIME_ERLANG,
	PV_RUNTIME_POSTGRESQL,
	PV_RUNTIME_PHP,
	PV_RUNTIME_LUAJIT,
};

/* Each remedy is one or more whole sentences, and none is NULL. */
struct pv_runtime {
	enum pv_runtime_kind kind;
	const char *name; /* fits into a sentence, as in "code that the JVM made" */
	bool makes_code; /* at run time */
	const char *frame_pointer_remedy;
	const char *perf_map_remedy; /* how to get perf-PID.map written, or else a jitdump */
	const char *memfd_remedy; /* how to keep its code where perf applies that map */
	const char *symbol_remedy; /* how to build a file that has symbols */
	const char *build_id_remedy;
};

/*
 * What a file was written in. The JVM's own library is native code, which the JVM's flags do not
 * change. Go and Rust are recognised only if the file was found.
 */
PV_EXPORT const struct pv_runtime *pv_image_runtime(const struct pv_run *run,
						    const struct pv_image *image);

/*
 * For code made at run time, the runtime of the process that made it. That includes the files
 * that `perf inject --jit` writes. For any other mapping, the runtime of its image.
 */
PV_EXPORT const struct pv_runtime *pv_mapping_runtime(const struct pv_run *run,
						      const struct pv_mapping *mapping);

#endif
