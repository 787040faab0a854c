# shellcheck shell=bash
# Runs the daemon with its default settings against a private journald, and prints figures.

# shellcheck source=../spool/daemon.bash
source "$(dirname "${BASH_SOURCE[0]}")/../spool/daemon.bash"

WAIT_SECONDS=300

stress_setup() {
	# The waits here are long, and polling would take a share of the cores that are measured.
	POLL_SECONDS=0.2
	daemon_setup
	journald_setup
}

stress_teardown() {
	local status=0

	[[ -z ${DAEMON_PID-} ]] || daemon_stop || status=$?
	journald_teardown
	tail -n 20 log
	cd .. && rm -rf "$BATS_TEST_TMPDIR"
	return "$status"
}

stress_start() {
	local environment

	read -ra environment < <(sed -n 's/^Environment=//p' "$BATS_TEST_DIRNAME/../../configs/perfvet.service" | xargs)
	local -x "${environment[@]}"
	daemon_start --sink journal --settle 30s --rescan 1min "$@"
}

figure() {
	local load

	read -r load _ </proc/loadavg
	echo "# $* [load $load]" >&3
}

# stage FOLDER COUNT RECORDING...: that many copies in all, the kinds in turn.
stage() {
	local folder=$1 count=$2 kind=0 source

	shift 2
	mkdir -p "$folder"
	for source; do
		kind=$((kind + 1))
		# shellcheck disable=SC2016 # the inner shell expands them
		seq -f "$folder/%06g.data" "$kind" $# "$count" |
			xargs -n 200 sh -c 'tee "$@" <"$0" >/dev/null' "$MADE/$source"
	done
}

# Renames the staged files, one by one, into a folder of the same name in the spool.
drop() {
	mkdir -p "spool/$1"
	find "$1" -type f -print0 | sort -z | xargs -0 mv -t "spool/$1"
}

has_judged() {
	(($(ledger 'SELECT count(*) FROM files WHERE state = 2') >= $1))
}

has_sent() {
	has_judged "$1" && ledger_says 'SELECT count(*) FROM outbox' 0
}

# Prints "FILE VERDICT MICROSECONDS" for each summary, with the time at which journald took it.
journal_summaries() {
	journal PERFVET_TYPE=summary -o json --output-fields PERFVET_FILE,PERFVET_VERDICT |
		jq -r '"\(.PERFVET_FILE) \(.PERFVET_VERDICT) \(.__REALTIME_TIMESTAMP)"'
}

assert_each_has_a_summary() {
	diff <(find "$PWD/spool" -type f | sort) <(journal_summaries | cut -d' ' -f1 | sort -u) >missed ||
		{ head missed && false; }
}

now_usec() {
	echo "${EPOCHREALTIME//[.,]/}"
}

# cpu_usec PID [children]: user and system time, of the process or of the children it has reaped.
cpu_usec() {
	local stat first=13

	[[ -z ${2-} ]] || first=15
	read -ra stat <"/proc/$1/stat"
	echo $(((stat[first] + stat[first + 1]) * 1000000 / $(getconf CLK_TCK)))
}

resident_kib() {
	awk '$1 == "VmRSS:" { print $2 }' "/proc/$DAEMON_PID/status"
}
