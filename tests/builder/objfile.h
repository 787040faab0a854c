/* ELF files around a piece of code, and the records that map them. */
#ifndef PERFVET_BUILDER_OBJFILE_H
#define PERFVET_BUILDER_OBJFILE_H

#include "builder/program.h"
#include "builder/rec.h"

enum objfile_kind {
	OBJFILE_EXECUTABLE,
	OBJFILE_PIE,
	OBJFILE_VDSO, /* one segment, mapped whole */
	OBJFILE_VMLINUX, /* the code starts at the symbols _text and _stext */
	OBJFILE_MODULE, /* relocatable: the targets of its calls are not filled in */
	OBJFILE_KCORE,
};

struct objfile {
	const struct program *program; /* borrowed, and read when the file is built */
	const char *path; /* as a recording names it */
	enum objfile_kind kind;
	char build_id[41]; /* empty: it has none */
	uint64_t slide; /* run-time address minus the program's own */
	bool stripped;
	bool debug_only; /* symbols and build-id, but no code */
	/* As lld does it: all segments share a file page. Start the code 0x400 into a page. */
	bool packed;
	const struct blob *eh_frame; /* borrowed; or NULL */
	const struct blob *go_table; /* .gopclntab; the same */
	const struct objfile *more; /* KCORE: a further segment */
};

/* Gives it a build-id made from the code as it is now. */
struct objfile objfile_identified(struct objfile file);
#define OBJFILE(...) objfile_identified((struct objfile){ .program = __VA_ARGS__ })

struct blob *objfile_build(const struct objfile *file);

/* At its path under `root`, as --symfs wants it. */
void objfile_save(const struct objfile *file, const char *root);

/* In the layout of perf's build-id cache. */
void objfile_save_in_cache(const struct objfile *file, const char *root);

/* The mapping that the kernel would report for its code, with no build-id. */
struct rec_mmap objfile_mapping(const struct objfile *file);

/* Writes that mapping, and puts the build-id in the table. */
uint64_t rec_map(struct rec *rec, const struct objfile *file);

#endif
