/* If a file's stamp changed between releases, an upgrade would judge every recording again. */
#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "spool/fingerprint.h"
#include "support/test.h"

static uint64_t nsec_of(struct statx_timestamp time)
{
	return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

TEST(a_file_has_the_stamp_that_release_0_1_0_stored_for_it)
{
	static const char path[] = "tests/upgrade/release-0.1.0/findings.jsonl";
	struct fingerprint fingerprint;
	struct statx st;

	require(statx(AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, &st) == 0);
	require(fingerprint_take(AT_FDCWD, path, &fingerprint) == 0);

	const uint64_t parts[] = {
		GUINT64_TO_LE(st.stx_ino),
		GUINT64_TO_LE(st.stx_mask & STATX_BTIME ? nsec_of(st.stx_btime) : 0),
		GUINT64_TO_LE(st.stx_size),
		GUINT64_TO_LE(nsec_of(st.stx_mtime)),
	};

	assert_int_equal(fingerprint.stamp, XXH64(parts, sizeof(parts), 0));
}
