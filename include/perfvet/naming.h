/* Whether perf can give a code address the name of a function. */
#ifndef PERFVET_NAMING_H
#define PERFVET_NAMING_H

#include <perfvet/recording.h>

struct pv_run;

enum pv_naming {
	PV_NAMING_UNKNOWN, /* neither the code nor its symbols are at hand */
	PV_NAMING_MAP_UNREADABLE, /* see pv_perf_map_problem() */
	PV_NAMED,
	PV_UNNAMED_STRIPPED, /* no symbol of the file or of a debug file covers it */
	PV_UNNAMED_ANONYMOUS, /* anonymous memory, with no sign of a JIT compiler */
	PV_UNNAMED_NO_MAP, /* a known runtime made it, and there is no perf-PID.map */
	PV_UNNAMED_NOT_IN_MAP,
	PV_UNNAMED_MEMFD, /* perf applies no map to such memory */
	PV_UNNAMED_JITDUMP, /* the runtime wrote a jitdump, which has not been injected */
	PV_UNNAMED_DELETED, /* perf looks for "PATH (deleted)", and the file is not there */
	PV_UNNAMED_CONTAINER_MAP, /* a map lists it, under the id that a container gave the process
				   */
};

/* The first call for an image or a process reads its symbols. */
PV_EXPORT enum pv_naming pv_naming_at(struct pv_run *run, const struct pv_mapping *mapping,
				      uint64_t address);

/* The demangled name, for a message; NULL if there is none. It lives as long as the run. */
PV_EXPORT const char *pv_function_name(struct pv_run *run, const struct pv_mapping *mapping,
				       uint64_t address);

/* What is wrong with the map of the process that made this mapping, or NULL. */
PV_EXPORT const char *pv_perf_map_problem(struct pv_run *run, const struct pv_mapping *mapping);

#endif
