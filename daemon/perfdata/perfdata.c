#include "perfdata/perfdata.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>

#include "base/number.h"
#include "perfdata/header.h"
#include "perfdata/quota.h"
#include "perfdata/unpack.h"

struct perfdata *perfdata_new(const struct recording_files *files)
{
	struct perfdata *perfdata = g_new0(struct perfdata, 1);

	perfdata->files = files;
	problems_init(&perfdata->problems);
	perfdata->scratch = (struct scratch){
		.fd = files->scratch_fd,
		.limit_bytes = files->scratch_limit_bytes ?: LIMIT_DEFAULT_SCRATCH_BYTES,
		.problems = &perfdata->problems,
	};
	perfdata->texts = g_string_chunk_new(4096);
	events_init(&perfdata->events, &perfdata->problems);
	perfdata->build_ids = g_array_new(false, false, sizeof(struct listed_build_id));
	perfdata->pmu_names = g_hash_table_new(NULL, NULL);
	return perfdata;
}

void perfdata_free(struct perfdata *perfdata)
{
	if (!perfdata)
		return;

	g_hash_table_unref(perfdata->pmu_names);
	g_array_unref(perfdata->build_ids);
	events_done(&perfdata->events);
	g_string_chunk_free(perfdata->texts);
	problems_done(&perfdata->problems);
	g_free(perfdata);
}

const char *perfdata_keep_text(struct perfdata *perfdata, const struct cursor *cursor)
{
	const size_t length = cursor_text_length(cursor);

	return length ? g_string_chunk_insert_len(perfdata->texts, (const char *)cursor->at,
						  (gssize)length)
		      : "";
}

int perfdata_read_failed(struct perfdata *perfdata, int r)
{
	return problems_fail(&perfdata->problems, r, "cannot read: %s",
			     r == -ENODATA ? "the file shrank meanwhile" : g_strerror(-r));
}

int perfdata_load(struct perfdata *perfdata, struct section section, uint8_t **ret_bytes,
		  struct cursor *ret_cursor)
{
	g_autofree uint8_t *bytes = NULL;
	int r;

	if (section.size > (uint64_t)LIMIT_RECORD_MIB << 20) {
		problems_fail(&perfdata->problems, -E2BIG,
			      "the section at offset %#" PRIx64
			      " is past the limit on record size (%u MiB)",
			      section.offset, LIMIT_RECORD_MIB);
		return -E2BIG;
	}

	bytes = g_malloc(section.size + 1);
	r = extent_read(&perfdata->file, section.offset, section.size, bytes);
	if (r < 0) {
		perfdata_read_failed(perfdata, r);
		return r;
	}

	*ret_cursor = (struct cursor){ bytes, section.size, perfdata->big_endian, false };
	*ret_bytes = g_steal_pointer(&bytes);
	return 0;
}

static int unpack_recording(struct perfdata *perfdata)
{
	struct unpacked unpacked;
	const int r = unpack_file(&perfdata->scratch, &perfdata->file, header_has_magic, &unpacked);

	if (r == -ENOEXEC)
		return problems_fail(&perfdata->problems, r,
				     "not a perf.data recording, plain or compressed with gzip, "
				     "xz, zstd or bzip2");
	if (r < 0)
		return r;

	perfdata->file = unpacked.extent;
	perfdata->packed = true;
	if (unpacked.damage) {
		/* libarchive has no error code for it, and liblzma has words of its own. */
		const bool cut = strcasestr(unpacked.damage, "truncated") ||
				 strcasestr(unpacked.damage, "no progress");

		problems_damage(&perfdata->problems, cut ? PV_DAMAGE_CUT : PV_DAMAGE_COMPRESSION, 0,
				unpacked.extent.size,
				"the compressed file %s after %s unpacked bytes: %s",
				cut ? "breaks off" : "proves damaged",
				number_format(unpacked.extent.size).text, unpacked.damage);
		perfdata->ends_early = true;
		perfdata->problems.records_hidden = true;
		g_free(unpacked.damage);
	}
	return 0;
}

int perfdata_open(struct perfdata *perfdata)
{
	uint8_t magic[8];
	size_t magic_size;
	int r = extent_of_file(perfdata->files->data_fd, &perfdata->file);

	if (r == -ESPIPE)
		r = scratch_copy_stream(&perfdata->scratch, perfdata->files->data_fd,
					&perfdata->file);
	if (r < 0)
		return perfdata_read_failed(perfdata, r);

	magic_size = MIN(sizeof(magic), perfdata->file.size);
	r = extent_read(&perfdata->file, 0, magic_size, magic);
	if (r < 0)
		return perfdata_read_failed(perfdata, r);

	if (magic_size >= SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0)
		return problems_fail(&perfdata->problems, -ENOEXEC,
				     "not a perf.data recording but an ELF file; `perfvet inspect` "
				     "says whether that can be profiled");
	if (!header_has_magic(magic, magic_size)) {
		r = unpack_recording(perfdata);
		if (r < 0)
			return r;
	}
	return header_read(perfdata);
}
