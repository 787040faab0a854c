# Each test records a broken profile, reads the remedy, does what it says, and records again.

load ../support/command

export PROGRAMS=$BATS_TEST_DIRNAME/programs

setup() {
	# These compilers find their own files through the home folder, which is about to change.
	export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup} GOCACHE=$BATS_RUN_TMPDIR/go-cache
	enter_scratch
	perf record --quiet -e cpu-clock -o probe.data -- true || skip 'perf may not record here'
}

# Runtimes leave their maps in /tmp.
teardown() {
	[[ ! -e background ]] || kill "$(<background)" || true
	[[ ! -e pids ]] || sed 's|.*|/tmp/perf-&.map /tmp/perfinfo-&.map /tmp/jit-&.dump|' pids | xargs rm -f
}

need() {
	command -v "$1" >/dev/null || skip "$1 is not installed"
}

# profile [PERF_OPTION]... -- COMMAND...: sets $PID, and judges the recording.
profile() {
	rm -f perf.data
	perf record --quiet -e cpu-clock -F 1999 -g -o perf.data "$@" >/dev/null
	PID=$(perf script -G -F pid 2>/dev/null | awk 'END { print $1 }')
	echo "$PID" >>pids
	judge perf.data
}

judge() {
	JUDGED=$1
	"$PERFVET" check --config /dev/null --for flamegraph --format json "$@" >findings || (($? == 1))
	jq -c 'if .type == "finding" then [.severity, .check, .cause, .message, .remedy]
		else [.status, .skipped, .named_percent, .rooted_percent] end' findings
}

# advises CHECK[/CAUSE] TEXT
advises() {
	jq -es --arg name "$1" --arg text "$2" 'any(.[]; .type == "finding" and
		(.check == $name or "\(.check)/\(.cause)" == $name) and (.remedy | contains($text)))' findings
}

# silent CHECK[/CAUSE]: not even a note.
silent() {
	jq -es --arg name "$1" 'all(.[]; .check != $name and "\(.check)/\(.cause)" != $name)' findings
}

# summary CONDITION
summary() {
	jq -es ".[-1] | $1" findings
}

# The share of samples that perf itself names is within two points of ours.
named_as_by_perf() {
	local percent
	percent=$(perf script -i "$JUDGED" -G -F ip,sym 2>/dev/null |
		awk '!/\[unknown\]/ { named++ } END { print 100 * named / NR }')
	echo "perf names $percent%"
	summary ".named_percent - $percent | fabs < 2"
}

# rooted_as_by_perf REGEX: the same for the stacks in which perf shows such a function.
rooted_as_by_perf() {
	local percent
	percent=$(perf script -i "$JUDGED" -F ip,sym --no-inline 2>/dev/null | awk -v root="$1" '
		$0 ~ root { rooted = 1 }
		NF && $1 !~ /^ffff/ { user = 1 }
		!NF { stacks += user; count += rooted; user = rooted = 0 }
		END { print 100 * count / stacks }')
	echo "perf roots $percent%"
	summary ".rooted_percent - $percent | fabs < 5"
}

healthy() {
	summary '.status == "clean" and .named_percent > 95'
	named_as_by_perf
}
