#!/usr/bin/env bats
# Holds the source to the table of folders in docs/architecture.md, which is the only copy of it.

setup() {
	cd "$BATS_TEST_DIRNAME/../.." || return
}

# Prints "FOLDER ROW" for each folder of daemon/ in the table's first column, from the top.
layers() {
	awk -F '|' '$2 ~ /^ `daemon\// {
		row++
		for (rest = $2; match(rest, /daemon\/[a-z_]+/); rest = substr(rest, RSTART + RLENGTH))
			print substr(rest, RSTART + 7, RLENGTH - 7), row
	}' docs/architecture.md
}

# Fails if its input has any lines, and shows them.
none() {
	! grep .
}

@test "the table names every folder of daemon/ once, and no other" {
	diff <(layers | cut -d ' ' -f 1 | sort) \
		<(find daemon -mindepth 2 -name '*.[ch]' | cut -d / -f 2 | sort -u)
}

@test "a folder includes only its own headers and those of lower rows" {
	grep -rE '^#include "' daemon | awk -F '[ /"]' '
		NR == FNR { row[$1] = $2; next }
		{
			included = $0
			sub(/^[^"]*"/, "", included)
			sub(/[\/"].*/, "", included)
			if (included != $2 && included != "common" && row[included] <= row[$2])
				print
		}' <(layers) - | none
}

@test "a check includes only the public headers and common/, which takes one macro from daemon/" {
	grep -rE '^#include "' checks include | grep -v '^checks/.*:#include "common/[a-z_]*\.h"' |
		diff - <(echo 'checks/common/check.h:#include "../../daemon/base/search.h"')
	grep '^#include "' daemon/base/search.h | none
}

@test "only the recorders' table asks whether a recording is from Android" {
	grep -rnE '>android' checks | grep -v '^checks/common/tools.c' | none
}

@test "only coresight/ uses OpenCSD's headers, types and constants" {
	grep -rnE '<opencsd/|\b(ocsd|OCSD|dcd_tree)_\w+' daemon checks include |
		grep -v '^daemon/coresight/' | none
}

@test "nothing outside coresight/ includes a header that brings OpenCSD with it" {
	grep -rlE '<opencsd/' daemon --include '*.h' | sed 's|^daemon/|#include "|' |
		grep -rFf - daemon | grep -v '^daemon/coresight/' | none
}

@test "the engine reaches hardware trace only through trace/" {
	grep -rE '^#include "(flow|coresight|intel_pt|spe)/' daemon/engine | none
}

@test "no struct, union or enum tag is defined twice" {
	grep -rnoE '\b(struct|union|enum) \w+ \{' daemon include checks/common --include '*.[ch]' |
		awk '{ print $2, $1 }' | sort |
		awk '$1 == tag { print previous; print } { tag = $1; previous = $0 }' | none
}

@test "in report/, reading knows nothing of statistics, and neither knows of rendering" {
	{
		grep -rE '^#include "report/(stats|render)/' daemon/report/read
		grep -rE '^#include "report/render/' daemon/report/stats
	} 2>&1 | none
}
