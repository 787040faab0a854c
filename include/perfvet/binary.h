/* The files that a converter will be given, and what decides whether it can use them. */
#ifndef PERFVET_BINARY_H
#define PERFVET_BINARY_H

#include <perfvet/recording.h>
#include <string.h>

struct pv_run;

/* A file that --binary names. */
struct pv_binary {
	const char *path;
	const char *build_id; /* hexadecimal, or NULL */
	const char *defect; /* "is not an ELF file" and the like; NULL if it holds code */
	bool matched; /* an image of the recording has its build-id or its base name */
};

/* NULL after the last one. */
PV_EXPORT const struct pv_binary *pv_binary_at(const struct pv_run *run, size_t index);

struct pv_file_facts {
	uint16_t machine; /* e_machine */
	bool fixed_address; /* an executable that is not position-independent */
	bool has_symbol_table; /* .symtab, not only the dynamic symbols */
	bool has_dwarf;
	bool linked_by_lld;
	bool written_by_bolt;
	bool has_bolt_address_table; /* from llvm-bolt --enable-bat */
};

/* Of the file that was found for the image; NULL if there is none. It lives as long as the run. */
PV_EXPORT const struct pv_file_facts *pv_file_facts(struct pv_run *run,
						    const struct pv_image *image);

/* The code that branch stacks show to have run in one image. Each count is bytes times runs. */
struct pv_executed_code {
	uint64_t bytes;
	/* These three are counted only for the converters that read DWARF. */
	uint64_t bytes_without_dwarf;
	uint64_t bytes_with_dwarf5;
	uint64_t bytes_without_dwo; /* its DWARF was split off into a file that is missing */
	const char *missing_dwo; /* the first such file */

	/*
	 * A function's density is how often its average source line was seen to run, or for BOLT
	 * its average byte. This is the lowest among the densest functions that make up 99% of what
	 * ran; 0 if it cannot be told.
	 */
	double density;
};

/*
 * For finish(). NULL unless --for names a converter and the image is a target whose file has
 * symbols. With one build mapped from several paths, its first image has the sum.
 */
PV_EXPORT const struct pv_executed_code *pv_executed_code(const struct pv_run *run,
							  const struct pv_image *image);

/* "perfvet repair --for bolt --binary ...", with the settings of this run. */
PV_EXPORT const char *pv_repair_command(struct pv_run *run);

static inline const char *pv_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

#endif
