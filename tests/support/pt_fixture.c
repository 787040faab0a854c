#include "support/pt_fixture.h"

#define EXECUTABLE_SLIDE UINT64_C(0x555555000000)
#define LIBRARY_SLIDE UINT64_C(0x7f1234000000)

struct pt_fixture *pt_fixture_start(struct program *program,
				    const struct ipt_tracing_options *options)
{
	struct pt_fixture *pt = g_new0(struct pt_fixture, 1);

	pt->vet = vet_new(.arch = "x86_64");
	vet_program(pt->vet, program);
	vet_supply(pt->vet);
	pt->tracing = ipt_tracing_start(pt->vet->rec, options);
	rec_exec(pt->vet->rec, "app");
	rec_map(pt->vet->rec, &pt->vet->file);
	ipt_tracing_switch(pt->tracing, 0, REC_PID);
	return pt;
}

void pt_fixture_free(struct pt_fixture *pt)
{
	if (!pt)
		return;
	ipt_tracing_free(pt->tracing);
	vet_free(pt->vet);
	g_free(pt);
}

struct objfile pt_link_dynamically(struct pt_fixture *pt)
{
	struct vet *vet = pt->vet;
	struct objfile library = OBJFILE(vet->program, .kind = OBJFILE_PIE, .path = PT_LIBRARY,
					 .slide = LIBRARY_SLIDE);

	vet->file = OBJFILE(vet->program, .kind = OBJFILE_PIE, .path = "/opt/demo/pie",
			    .slide = EXECUTABLE_SLIDE);
	library.build_id[0] = library.build_id[0] == '0' ? '1' : '0';
	vet->run.slide = EXECUTABLE_SLIDE;
	vet->run.other_slide = LIBRARY_SLIDE;
	rec_map(vet->rec, &vet->file);
	rec_map(vet->rec, &library);
	vet_supply(vet);
	objfile_save(&library, vet->symfs);
	return library;
}

void pt_run(struct pt_fixture *pt, size_t steps)
{
	ipt_tracing_run(pt->tracing, &pt->vet->run, steps);
}

void pt_check(struct pt_fixture *pt)
{
	if (!pt->vet->rec->finished)
		ipt_tracing_flush(pt->tracing);
	vet_run(pt->vet);
}
