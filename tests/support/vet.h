/*
 * Builds a recording, runs the engine over it with every built-in check, and judges the result:
 *
 *	AUTO(vet) vet = vet_new(.arch = "x86_64");
 *
 *	rec_sample(vet->rec, .ip = REC_PLACEHOLDER);
 *	vet_run(vet);
 *	assert_only(vet, "deadbeef-address", PV_WARNING, 1);
 */
#ifndef PERFVET_SUPPORT_VET_H
#define PERFVET_SUPPORT_VET_H

#include "builder/objfile.h"
#include "builder/tracing.h"
#include "engine/engine.h"
#include "support/spy.h"
#include "support/test.h"

#define VET_APP "/opt/demo/app"
#define VET_KERNEL_BASE UINT64_C(0xffff800008000000)
#define VET_MAX_PARTS 4
#define ANY_COUNT UINT64_MAX

struct vet {
	struct rec *rec;
	const char *label; /* names the row of a table in a failure */

	/* Set by vet_program() and vet_trace(). */
	struct program *program;
	struct objfile file;
	struct execution run;
	struct tracing *tracing;
	struct etm *etm; /* of CPU 0 */

	/* Image roots. The engine is given those that something was saved in. */
	char *symfs;
	char *second_symfs;
	char *cache;
	char *host;

	/* Tests may set the integrity, consumer, targets, host and progress before vet_run(). */
	struct engine_job job;
	struct result *result;
	struct spy *seen;

	/* The fixture's own. */
	char *folder;
	char *vmlinux;
	struct recording_part parts[VET_MAX_PARTS];
	GHashTable *options; /* by check */
	GHashTable *allowed; /* the ids that vet_allow() was given */
};

struct vet *vet_open(const struct rec_options *options);
#define vet_new(...) vet_open(&(const struct rec_options){ __VA_ARGS__ })
void vet_free(struct vet *vet);
DEFINE_AUTO(vet)

/* Takes the program, and makes `file` (at VET_APP) and `run` from it. */
void vet_program(struct vet *vet, struct program *program);
/* The same for A64 source at 0x401000. */
void vet_assemble(struct vet *vet, const char *source);

/* Starts a CoreSight session and maps the program. */
void vet_start_trace(struct vet *vet, const struct tracing_options *options);
#define vet_trace(vet, ...) vet_start_trace(vet, &(const struct tracing_options){ __VA_ARGS__ })

/* Puts `file`, as its program is now, where --symfs finds it. */
void vet_supply(struct vet *vet);
void vet_supply_vmlinux(struct vet *vet, const struct objfile *file);
void vet_supply_kcore(struct vet *vet, const struct objfile *file, const char *kallsyms);
void vet_supply_archive(struct vet *vet, const struct blob *tarball);
/* Makes it a directory recording with one more data.N. */
void vet_add_part(struct vet *vet, struct rec *part);
void vet_option(struct vet *vet, const char *check, const char *name, const char *value);

/* Each replaces the last result. vet_run() first flushes what the tracers hold. */
void vet_run(struct vet *vet);
void vet_run_bytes(struct vet *vet, const struct blob *recording);
void vet_run_fd(struct vet *vet, int fd);

/* Of any severity; NULL if there is none. A NULL cause matches all. */
const struct finding *vet_finding(const struct vet *vet, const char *check, const char *cause);
const struct check_outcome *vet_outcome(const struct vet *vet, const char *check);

/* On failure these print every finding. */
void vet_expect(const struct vet *vet, bool holds, const char *what, const char *file, int line);
#define expect(vet, condition) vet_expect(vet, condition, #condition, __FILE__, __LINE__)

/*
 * The fixture is known to upset this check too, as one with no mappings upsets unmapped-samples.
 * Its findings then do not count against assert_sound(), assert_verified() and assert_only().
 */
void vet_allow(struct vet *vet, const char *check);

/* How many findings are above a note and not allowed; -1 if the recording was not judged. */
int vet_faults(const struct vet *vet);
const struct finding *vet_expect_finding(const struct vet *vet, const char *check,
					 enum pv_severity severity, uint64_t count, bool alone,
					 const char *file, int line);

#define assert_sound(vet) expect(vet, vet_faults(vet) == 0)
#define assert_silent(vet, check) expect(vet, !vet_finding(vet, check, NULL))
#define assert_outcome(vet, check, wanted) expect(vet, vet_outcome(vet, check)->outcome == (wanted))

/* These return the finding. With assert_only(), no other finding is above a note. */
#define assert_finding(vet, check, severity, count) \
	vet_expect_finding(vet, check, severity, count, false, __FILE__, __LINE__)
#define assert_only(vet, check, severity, count) \
	vet_expect_finding(vet, check, severity, count, true, __FILE__, __LINE__)

/* Whether the finding exists and its remedy has these words. */
bool vet_remedy_says(const struct vet *vet, const char *check, const char *cause,
		     const char *words);
#define assert_remedy(vet, check, cause, words) \
	expect(vet, vet_remedy_says(vet, check, cause, words))
#define assert_remedy_lacks(vet, check, cause, words) \
	expect(vet, vet_finding(vet, check, cause) && !vet_remedy_says(vet, check, cause, words))

/* Sound, and not for want of looking. */
#define assert_verified(vet) \
	expect(vet,          \
	       vet_faults(vet) == 0 && vet_outcome(vet, "wrong-image")->outcome == OUTCOME_PASSED)

#endif
