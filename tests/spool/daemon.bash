# shellcheck shell=bash
# Runs `perfvet watch` on a scratch spool. Unless a test says otherwise, scans are an hour apart and
# so is the settling time: what gets a verdict then did so at once, through inotify.

# shellcheck source=../support/journald.bash
source "$(dirname "${BASH_SOURCE[0]}")/../support/journald.bash"

# As for make, CC may have several words.
compile() {
	${CC:-cc} "$@"
}

# For setup_file. The daemon is given root/, and so has the binary of all but unverified.data.
make_recordings() {
	export MADE=$BATS_FILE_TMPDIR
	"$MAKE_RECORDING" sound-samples "$MADE/clean.data"
	"$MAKE_RECORDING" sound-samples "$MADE/pipe.data" --pipe
	"$MAKE_RECORDING" sound-trace "$MADE/trace.data" --root "$MADE/root"
	"$MAKE_RECORDING" sound-stacks-power "$MADE/unverified.data" --root "$MADE/late-root"
	"$MAKE_RECORDING" deadbeef "$MADE/suspect.data"
	"$MAKE_RECORDING" zero-time "$MADE/bad.data"
}

daemon_setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir spool
	: >perfvet.yaml
	: >out
	: >log
	NAMESPACE=()
	LAUNCHER=()
	MARKS=0
}

daemon_teardown() {
	local status=0

	[[ -z ${DAEMON_PID-} ]] || daemon_stop || status=$?
	journald_teardown
	cat log
	jq -c '{file, check, verdict, complete, error} | del(.[] | nulls)' out 2>/dev/null || cat out
	return "$status"
}

# Later options override these. It runs in the private namespace, if the test has made one.
daemon_launch() {
	"${NAMESPACE[@]}" "${LAUNCHER[@]}" "$PERFVET" watch --config perfvet.yaml --state-dir state \
		--sink json --settle 1h --rescan 1h --jobs 2 ${MADE:+--symfs "$MADE/root"} "$@" \
		>>out 2>>log 3>&- &
	DAEMON_PID=$!
}

log_lines() {
	grep -c -- "$1" log || true
}

has_logged() {
	(($(log_lines "$1") >= ${2:-1}))
}

# With no spool in perfvet.yaml, watches ./spool.
daemon_start() {
	local before spool=(--spool spool)

	! grep -q '^spools:' perfvet.yaml || spool=()
	before=$(log_lines 'perfvet: watching')
	daemon_launch "${spool[@]}" "$@"
	wait_until has_logged 'perfvet: watching' $((before + 1))
}

# Fails unless it exits cleanly, which under the sanitizers includes leaking nothing.
daemon_stop() {
	local pid=$DAEMON_PID

	DAEMON_PID=
	kill -CONT "$pid"
	kill "$pid"
	wait "$pid"
}

daemon_kill() {
	kill -KILL "$DAEMON_PID"
	wait "$DAEMON_PID" 2>/dev/null || true
	DAEMON_PID=
}

# Prints a key of each summary of the file, on one line.
summaries() {
	jq -rs --arg file "$PWD/spool/$1" \
		"[.[] | select(.type == \"summary\" and .file == \$file) | $2 | tostring] | join(\" \")" out
}

verdicts_are() {
	[[ $(summaries "$1" .verdict 2>/dev/null) == "$2" ]]
}

expect_verdicts() {
	wait_until verdicts_are "$@"
}

summary_count() {
	grep '"type":"summary"' out | grep -vc '/mark-[0-9]*\.data"' || true
}

has_summaries() {
	(($(summary_count) >= $1))
}

# Puts a copy in place by a rename.
deliver() {
	mkdir -p "$(dirname "spool/$2")"
	cp "$MADE/$1" incoming
	mv incoming "spool/$2"
}

# Returns when the daemon has dealt with what happened before. With a short settling time, pass
# pipe.data, which has to sit that time out.
catch_up() {
	local round

	for round in 1 2; do
		MARKS=$((MARKS + 1))
		cp "$MADE/${1:-clean.data}" "spool/mark-$MARKS.data"
		wait_until grep -q "\"type\":\"summary\".*/mark-$MARKS\.data\"" out
		[[ $round == 1 && $# == 0 ]] || break
	done
}

ledger() {
	sqlite3 -cmd '.timeout 10000' state/ledger.sqlite "$1"
}

ledger_says() {
	[[ $(ledger "$1") == "$2" ]]
}

# Fills the small tmpfs on the folder. The count keeps it from ever filling a real disk.
fill_up() {
	! in_namespace dd if=/dev/zero of="$1/.filler" bs=4k count=16k status=none 2>/dev/null
}

has_metric() {
	grep -qxF -- "$1" metrics.prom 2>/dev/null
}

# A plug-in whose check keeps its worker waiting while the recording's host is called "stall", and
# crashes it for the host "crash".
make_trouble_plugin() {
	compile -shared -fPIC -I"$BATS_TEST_DIRNAME/../../include" -o "$MADE/trouble.so" \
		"$BATS_TEST_DIRNAME/../spool/trouble_plugin.c"
	"$MAKE_RECORDING" sound-samples "$MADE/stall.data" --host stall
	"$MAKE_RECORDING" sound-samples "$MADE/crash.data" --host crash
}

workers() {
	pgrep --parent "$DAEMON_PID" --exact perfvet-worker || true
}

has_workers() {
	(($(workers | wc -l) == $1))
}

need_perf() {
	perf record -q -e cpu-clock -o probe.data -- true 2>/dev/null || skip "perf cannot record here"
}
