#!/usr/bin/env bats
# The ways in which files reach a spool.

load daemon.bash

setup_file() {
	make_recordings
	make_trouble_plugin
}

setup() {
	daemon_setup
}

teardown() {
	daemon_teardown
}

BUSY=(sh -c 'timeout 0.3 sha256sum /dev/zero; true')
# What else a live recording draws depends on the machine and its load.
ONLY_WHOLENESS=(--disable '*' --enable truncated-file --enable malformed-file)

half_of() {
	echo $(($(stat -c %s "$1") / 2))
}

@test "what was there before, and what mv, cp, ln and rsync bring, is judged at once and once" {
	cp "$MADE/clean.data" spool/before.data
	daemon_start
	deliver suspect.data moved.data
	cp "$MADE/bad.data" spool/copied.data
	cp "$MADE/clean.data" outside.data
	ln outside.data spool/linked.data
	mkdir -p upload/web-1/day-1
	cp "$MADE/clean.data" upload/web-1/day-1/synced.data
	rsync -a upload/ spool/
	# By then the new folder is watched, which the rename of a pipe-mode file needs to be seen.
	expect_verdicts web-1/day-1/synced.data clean
	rsync -a --delay-updates "$MADE/pipe.data" spool/web-1/
	rsync --inplace "$MADE/clean.data" spool/web-1/inplace.data

	expect_verdicts before.data clean
	expect_verdicts moved.data suspect
	expect_verdicts copied.data bad
	expect_verdicts linked.data clean
	expect_verdicts web-1/pipe.data clean
	expect_verdicts web-1/inplace.data clean
	catch_up
	[ "$(summary_count)" = 7 ]
}

@test "a slow copy gets no verdict until it is whole, compressed or not" {
	"$MAKE_RECORDING" sound-samples compressed.data --compress
	daemon_start
	for source in "$MADE/clean.data" "$PWD/compressed.data"; do
		name=$(basename "$source")
		for size in 0 4 60 "$(half_of "$source")" $(($(stat -c %s "$source") - 1)); do
			head -c "$size" "$source" >"spool/$name"
			catch_up
			verdicts_are "$name" ""
		done
		tail -c 1 "$source" >>"spool/$name"
		expect_verdicts "$name" clean
	done
}

@test "half a file is not called truncated for having been renamed into place" {
	daemon_start
	head -c "$(half_of "$MADE/clean.data")" "$MADE/clean.data" >partial
	mv partial spool/a.data
	catch_up
	verdicts_are a.data ""
}

@test "a copy that has its full size from the start is not called malformed" {
	daemon_start
	head -c "$(half_of "$MADE/clean.data")" "$MADE/clean.data" >preallocated
	truncate --reference "$MADE/clean.data" preallocated
	cp preallocated spool/a.data
	catch_up
	verdicts_are a.data ""
	dd if="$MADE/clean.data" of=spool/a.data conv=notrunc status=none
	expect_verdicts a.data clean
}

@test "a file that is still arriving waits even when the checks for damage are off" {
	daemon_start --disable malformed-file --disable truncated-file
	head -c "$(half_of "$MADE/clean.data")" "$MADE/clean.data" >spool/half.data
	# Zeros among the samples, with the header and the trailing sections in place.
	cp "$MADE/clean.data" holed
	dd if=/dev/zero of=holed bs=1k seek=8 count=8 conv=notrunc status=none
	cp holed spool/holed.data
	catch_up
	[ "$(summary_count)" = 0 ]
}

@test "an abandoned copy is truncated once it is quiet, and is judged again when it is finished" {
	head -c "$(half_of "$MADE/clean.data")" "$MADE/clean.data" >spool/a.data
	daemon_start --settle 200ms
	expect_verdicts a.data bad
	grep -q '"check":"truncated-file"' out
	cat "$MADE/clean.data" >spool/a.data
	expect_verdicts a.data "bad clean"
}

@test "a quiet file that is still open for writing has not settled" {
	daemon_start --settle 500ms
	exec 7>spool/a.data
	head -c "$(half_of "$MADE/clean.data")" "$MADE/clean.data" >&7
	catch_up pipe.data
	catch_up pipe.data
	verdicts_are a.data ""
	exec 7>&-
	expect_verdicts a.data bad
}

@test "a pipe-mode file has no end mark, so it waits for a rename" {
	daemon_start
	cp "$MADE/pipe.data" spool/a.data
	cp "$MADE/clean.data" spool/b.data.part
	catch_up
	[ "$(summary_count)" = 0 ]
	mv spool/a.data spool/whole.data
	mv spool/b.data.part spool/b.data
	expect_verdicts whole.data clean
	expect_verdicts b.data clean
}

@test "perf record writes in place, and the .old that it leaves is not judged again" {
	need_perf
	daemon_start "${ONLY_WHOLENESS[@]}"
	perf record -q -N -e cpu-clock -o spool/perf.data -- "${BUSY[@]}"
	expect_verdicts perf.data clean
	perf record -q -N -e cpu-clock -o spool/perf.data -- "${BUSY[@]}"
	expect_verdicts perf.data "clean clean"
	catch_up
	[ -e spool/perf.data.old ]
	[ "$(summary_count)" = 2 ]
}

@test "each piece from perf record --switch-output is judged once" {
	need_perf
	daemon_start "${ONLY_WHOLENESS[@]}"
	# perf never switches if its first alarm comes while it is still starting, as on a loaded
	# machine. A signal can be repeated until it is heard.
	# shellcheck disable=SC2016 # the inner shell expands them
	perf record -q -N -e cpu-clock --switch-output=signal -o spool/perf.data -- sh -c '
		until "$@" && ls spool/perf.data.* >/dev/null 2>&1; do kill -USR2 $PPID || exit; done
	' - "${BUSY[@]}"
	pieces=(spool/perf.data.*)
	((${#pieces[@]} >= 2))
	wait_until has_summaries ${#pieces[@]}
	catch_up
	[ "$(summary_count)" = ${#pieces[@]} ]
	[ "$(grep -c '"verdict":"\(bad\|failed\)"' out)" = 0 ]
}

@test "a directory from perf record --threads is one recording, however it arrives" {
	need_perf
	daemon_start "${ONLY_WHOLENESS[@]}"
	perf record -q -N -e cpu-clock --threads -o spool/direct.data -- "${BUSY[@]}" ||
		skip "this perf has no --threads"
	cp -r spool/direct.data spool/copied.data
	rsync -a spool/direct.data/ spool/synced.data
	cp -r spool/direct.data outside
	mv outside spool/moved.data
	expect_verdicts moved.data clean
	catch_up
	[ "$(summary_count)" = 1 ]

	daemon_stop
	daemon_start "${ONLY_WHOLENESS[@]}" --settle 100ms
	for name in direct copied synced; do
		expect_verdicts "$name.data" clean
		[ "$(summaries "$name.data" .samples)" = "$(summaries moved.data .samples)" ]
	done
	[ "$(summary_count)" = 4 ]
	[ "$(log_lines ignored)" = 0 ]
}

@test "a directory with more parts than the soft limit on descriptors gets a verdict" {
	mkdir wide.data
	cp "$MADE/clean.data" wide.data/data
	touch wide.data/data.{0..99}
	LAUNCHER=(prlimit --nofile=64:)
	daemon_start --settle 100ms
	mv wide.data spool
	wait_until has_summaries 1
	[ "$(log_lines 'Too many open files')" = 0 ]
}

@test "a folder that is moved in is read, and is still watched after a rename" {
	daemon_start
	mkdir -p host/day
	cp "$MADE/clean.data" host/day/a.data
	mv host spool/
	expect_verdicts host/day/a.data clean
	mv spool/host spool/renamed
	catch_up
	cp "$MADE/clean.data" spool/renamed/day/b.data
	expect_verdicts renamed/day/b.data clean
	[ "$(summary_count)" = 2 ]
}

@test "an archive is neither a stray nor a recording, and one that comes late is used" {
	build_id=$("$PERFVET" check --config perfvet.yaml --format json "$MADE/unverified.data" |
		jq -r 'select(.type == "summary") | .images[0].build_id')
	mkdir -p "cache/.build-id/${build_id:0:2}" "cache/opt/demo/server-power/$build_id"
	cp "$MADE/late-root/opt/demo/server-power" "cache/opt/demo/server-power/$build_id/elf"
	ln -s "../../opt/demo/server-power/$build_id" "cache/.build-id/${build_id:0:2}/${build_id:2}"
	tar -C cache -cjf archive .build-id opt

	daemon_start
	deliver unverified.data a.data
	expect_verdicts a.data clean
	head -c "$(half_of archive)" archive >spool/a.data.tar.bz2
	catch_up
	verdicts_are a.data clean
	cp archive spool/a.data.tar.bz2
	expect_verdicts a.data "clean clean"
	[ "$(summaries a.data .complete)" = "false true" ]

	cp archive spool/alone.data.tar.bz2
	rm spool/a.data.tar.bz2
	catch_up
	[ "$(summary_count)" = 2 ]
	[ "$(log_lines tar.bz2)" = 0 ]
}

@test "strays cost one line each, even when they change or the daemon restarts" {
	echo hello >spool/notes.txt
	touch spool/upload.done
	mkfifo spool/fifo
	ln -s "$MADE/clean.data" spool/link.data
	ln -s "$MADE" spool/folder-link
	echo hidden >spool/.hidden
	daemon_start --settle 100ms --rescan 100ms
	wait_until has_logged ignored 5
	echo more >>spool/notes.txt
	daemon_stop
	daemon_start --settle 100ms --rescan 100ms
	catch_up pipe.data
	catch_up pipe.data

	[ "$(log_lines ignored)" = 5 ]
	grep -q 'link.data: ignored: symbolic links are not followed' log
	grep -q 'upload.done: ignored: it is empty' log
	grep -q 'fifo: ignored: not a regular file' log
	[ "$(summary_count)" = 0 ]
}

@test "garbage that is named like a recording has failed, but only once it is quiet" {
	echo garbage, and more than a header of it >spool/perf.data
	daemon_start
	catch_up
	verdicts_are perf.data ""
	daemon_stop
	daemon_start --settle 100ms
	expect_verdicts perf.data failed
	[[ $(summaries perf.data .error) == *"not a"* ]]
	touch spool/empty.data
	expect_verdicts empty.data bad
}

@test "a file that cannot be read fails with the cause, and is judged after a chmod" {
	# shellcheck disable=SC2034 # daemon_launch reads it
	[ "$EUID" != 0 ] || LAUNCHER=(setpriv '--bounding-set=-dac_override,-dac_read_search')
	install -m 0 "$MADE/clean.data" spool/a.data
	daemon_start --settle 100ms --rescan 100ms
	expect_verdicts a.data failed
	[[ $(summaries a.data .error) == *"Permission denied"* ]]
	catch_up pipe.data
	chmod 644 spool/a.data
	expect_verdicts a.data "failed clean"
}

@test "nothing is lost when inotify's queue overflows" {
	limit=$(</proc/sys/fs/inotify/max_queued_events)
	((limit <= 65536)) || skip "the queue is too long to fill"
	daemon_start
	catch_up
	kill -STOP "$DAEMON_PID"
	# The kernel merges an event only with the one before it.
	yes $'spool/.a\nspool/.b' | head -n $((limit + 2)) | xargs touch
	cp "$MADE/clean.data" spool/a.data
	kill -CONT "$DAEMON_PID"
	expect_verdicts a.data clean
	grep -q 'faster than inotify' log
}

@test "a spool may come late, and be removed and made again" {
	rmdir spool
	daemon_start
	wait_until has_logged 'spool: cannot read this folder: No such file'
	deliver clean.data a.data
	expect_verdicts a.data clean
	rm -r spool
	deliver clean.data b.data
	expect_verdicts b.data clean
	mv spool away
	deliver clean.data c.data
	expect_verdicts c.data clean
	deliver clean.data d.data
	expect_verdicts d.data clean
}

@test "scans find what raises no events" {
	namespace_setup
	mkdir lower upper work
	in_namespace mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work spool ||
		skip "no overlay can be mounted here"
	cp "$MADE/clean.data" upper/first.data
	daemon_start --rescan 200ms
	expect_verdicts first.data clean
	cp "$MADE/clean.data" upper/a.data
	expect_verdicts a.data clean
}

@test "large files and hanging workers do not keep a small file waiting" {
	"$MAKE_RECORDING" sound-samples large --host stall --size-mb 5
	daemon_start --jobs 1 --plugin "$MADE/trouble.so"
	for i in 1 2 3; do
		cp large "spool/large-$i.data"
	done
	deliver stall.data stall.data
	wait_until has_workers 2
	deliver clean.data small.data
	expect_verdicts small.data clean
	has_workers 2
}
