#!/usr/bin/env bats
# Moving recordings into a folder per verdict.

bats_require_minimum_version 1.5.0
load daemon.bash

setup_file() {
	make_recordings
}

setup() {
	daemon_setup
	cat >perfvet.yaml <<-EOT
		spools:
		  - path: $PWD/spool
		    sort: true
		    label_pattern: "{service}/*"
	EOT
}

teardown() {
	daemon_teardown
}

files() {
	(cd spool && find . -type f ! -name 'mark-*' -printf '%P\n' | LC_ALL=C sort | xargs)
}

# It has the binary of unverified.data.
make_archive() {
	tar -C "$MADE/late-root" -cjf archive .
	mv archive "$1"
}

@test "each verdict has its folder, with the subfolder kept and the findings beside the file" {
	deliver clean.data web/a.data
	deliver unverified.data web/b.data
	deliver suspect.data db/c.data
	deliver bad.data d.data
	echo 'garbage, and more than a header of it' | tee spool/e.data >spool/notes.txt
	tar -cjf spool/web/a.data.tar.bz2 --files-from /dev/null
	daemon_start --settle 100ms

	expect_verdicts clean/web/a.data clean
	expect_verdicts unverified/web/b.data clean
	expect_verdicts suspect/db/c.data suspect
	expect_verdicts bad/d.data bad
	expect_verdicts failed/e.data failed
	catch_up pipe.data
	[ "$(summary_count)" = 5 ]
	[ "$(files)" = "bad/d.data bad/d.data.perfvet.jsonl \
clean/web/a.data clean/web/a.data.perfvet.jsonl clean/web/a.data.tar.bz2 \
failed/e.data failed/e.data.perfvet.jsonl notes.txt \
suspect/db/c.data suspect/db/c.data.perfvet.jsonl \
unverified/web/b.data unverified/web/b.data.perfvet.jsonl" ]
	grep -F '/bad/d.data"' out | cmp - spool/bad/d.data.perfvet.jsonl
	cmp "$MADE/bad.data" spool/bad/d.data
}

@test "a name that is taken is never overwritten" {
	daemon_start
	for seed in 1 2 3; do
		"$MAKE_RECORDING" sound-samples "$seed.data" --seed "$seed"
		cp "$seed.data" spool/perf.data
		wait_until has_summaries "$seed"
	done
	cmp 1.data spool/clean/perf.data
	[ "$(cat spool/clean/*.data | wc -c)" = "$(cat ./?.data | wc -c)" ]
	[ "$(find spool/clean -name 'perf*.data.perfvet.jsonl' | wc -l)" = 3 ]
}

@test "the longest name is sorted too" {
	daemon_start
	deliver clean.data "$(printf 'x%.0s' {1..250}).data"
	wait_until has_summaries 1
	cmp "$MADE/clean.data" spool/clean/x*.data
}

@test "a long name is cut between two characters" {
	daemon_start
	deliver clean.data "x$(printf '語%.0s' {1..80}).data"
	wait_until has_summaries 1
	cmp "$MADE/clean.data" "$(jq -r 'select(.type == "summary") | .file' out)"
}

@test "a file at the deepest level is still watched once it is sorted" {
	deep=$(printf 'd/%.0s' {1..32})a.data
	daemon_start
	deliver clean.data "$deep"
	expect_verdicts "clean/$deep" clean
	"$PERFVET" recheck --config perfvet.yaml --state-dir state
	expect_verdicts "clean/$deep" "clean clean"
	[ "$(log_lines 'levels deep')" = 0 ]
}

@test "a perf map goes with each recording that used it, and is no stray" {
	"$MAKE_RECORDING" jit-code spool/a.data
	"$MAKE_RECORDING" jit-code spool/b.data --seed 2
	echo '10000 1000 hot' | tee spool/perf-4242.map >spool/perf-1.map
	daemon_start --settle 100ms --jobs 1
	wait_until has_summaries 2
	[ "$(files)" = "clean/a.data clean/a.data.maps/perf-4242.map clean/a.data.perfvet.jsonl \
clean/b.data clean/b.data.maps/perf-4242.map clean/b.data.perfvet.jsonl \
perf-1.map perf-4242.map" ]

	# Another process has the same id, and the name is taken too.
	echo '10000 1000 other' >spool/perf-4242.map
	"$MAKE_RECORDING" jit-code incoming --seed 3
	mv incoming spool/a.data
	wait_until has_summaries 3
	grep -q other spool/clean/a.*.data.maps/perf-4242.map

	"$PERFVET" recheck --config perfvet.yaml --state-dir state
	wait_until has_summaries 6
	[ "$(jq -sc 'map(.named_percent // empty) | [length, unique]' out)" = '[6,[100]]' ]
	[ "$(log_lines ignored)" = 0 ]
}

@test "recheck moves a recording on when its binary has come, and keeps its labels" {
	mkdir images
	daemon_start --symfs images
	deliver unverified.data web/a.data
	expect_verdicts unverified/web/a.data clean
	cp -r "$MADE/late-root/." images
	"$PERFVET" recheck --config perfvet.yaml --state-dir state --incomplete
	expect_verdicts clean/web/a.data clean
	[ "$(summaries clean/web/a.data .labels.service)" = web ]
	[ "$(files)" = "clean/web/a.data clean/web/a.data.perfvet.jsonl" ]
}

@test "findings can be suppressed by label" {
	cat >>perfvet.yaml <<-EOT
		suppressions:
		  - check: deadbeef-address
		    labels: {service: legacy}
		    reason: its perf cannot be upgraded
	EOT
	daemon_start
	deliver suspect.data legacy/a.data
	deliver suspect.data web/a.data
	wait_until has_summaries 2
	[ -e spool/suspect/web/a.data ]
	[ ! -e spool/suspect/legacy ]
}

@test "an archive that comes after its recording was sorted follows it" {
	daemon_start --settle 100ms
	deliver unverified.data web/a.data
	expect_verdicts unverified/web/a.data clean
	make_archive spool/web/a.data.tar.bz2
	expect_verdicts clean/web/a.data clean
	[ "$(files)" = "clean/web/a.data clean/web/a.data.perfvet.jsonl clean/web/a.data.tar.bz2" ]
}

@test "a compressed recording keeps the archive that was named before it was compressed" {
	gzip <"$MADE/unverified.data" >"spool/late.data.gz"
	daemon_start --settle 100ms
	expect_verdicts unverified/late.data.gz clean
	make_archive spool/late.data.tar.bz2
	expect_verdicts clean/late.data.gz clean
	make_archive spool/early.data.tar.bz2
	gzip <"$MADE/unverified.data" >"spool/early.data.gz"
	expect_verdicts clean/early.data.gz clean
	[ -e spool/clean/early.data.gz.tar.bz2 ]
	[ -e spool/clean/late.data.gz.tar.bz2 ]
}

@test "a recording is not sorted while its writer has it open" {
	daemon_start
	exec 4>spool/a.data
	cat "$MADE/clean.data" >&4
	ln spool/a.data spool/b.data
	catch_up
	[ "$(summary_count)" = 0 ]
	exec 4>&-
	expect_verdicts clean/a.data clean
}

@test "what is left of an earlier recording does not pass for a later one's" {
	mkdir -p spool/clean/a.data.maps
	daemon_start
	deliver clean.data a.data
	wait_until has_summaries 1
	cmp "$MADE/clean.data" spool/clean/a.*.data
}

@test "what is dropped straight into clean/ does not stay there" {
	daemon_start
	deliver bad.data clean/web/a.data
	expect_verdicts bad/web/a.data bad
	[ ! -e spool/clean/web/a.data ]
}

@test "turning sorting on sorts what was judged before" {
	sed -i 's/sort: true/sort: false/' perfvet.yaml
	daemon_start
	deliver clean.data a.data
	expect_verdicts a.data clean
	[ "$(files)" = a.data ]
	sed -i 's/sort: false/sort: true/' perfvet.yaml
	kill -HUP "$DAEMON_PID"
	expect_verdicts clean/a.data clean
}

@test "a file that cannot be moved gets its verdict, and is moved later; no symlink is followed" {
	mkdir elsewhere
	ln -s ../elsewhere spool/bad
	daemon_start --rescan 50ms
	deliver bad.data a.data
	expect_verdicts a.data bad
	catch_up
	[ -z "$(ls -A elsewhere)" ]
	rm spool/bad
	expect_verdicts bad/a.data bad
	[ "$(log_lines 'a.data: cannot sort it into')" = 1 ]
	[ "$(summaries bad/a.data .id)" = "$(summaries a.data .id)" ]
	[ "$(summary_count)" = 2 ]
}

@test "on a full spool the recording and its archive stay together" {
	namespace_setup
	in_namespace mount -t tmpfs -o size=4m tmpfs spool
	make_archive a.data.tar.bz2
	in_namespace cp "$MADE/clean.data" spool/a.data
	in_namespace cp a.data.tar.bz2 spool/
	fill_up spool
	daemon_start --rescan 50ms
	expect_verdicts a.data clean
	grep -q 'cannot sort it.*No space left on device' log
	in_namespace test -e spool/a.data -a -e spool/a.data.tar.bz2
	in_namespace rm spool/.filler
	expect_verdicts clean/a.data clean
	in_namespace test -e spool/clean/a.data.tar.bz2
}
