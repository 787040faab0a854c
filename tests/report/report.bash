# shellcheck shell=bash
# Makes entries for `perfvet report`, and reads its answers.

# shellcheck source=../support/journald.bash
source "$(dirname "${BASH_SOURCE[0]}")/../support/journald.bash"

export TZ=UTC
export CONTRIB=$BATS_TEST_DIRNAME/../../contrib
JOURNAL_REMOTE=/lib/systemd/systemd-journal-remote

simulate() {
	"$(dirname "$PERFVET")/tests/report/simulate" "$@"
}

# entries FILTER prints JSON Lines. In the filter, `summary(NAME; HOUR)` is a clean verdict on the
# recording NAME at that hour of March 2025, and `failing(CHECK)` makes it a finding and a bad one.
entries() {
	jq -nc '
		def summary($name; $hour): {
			schema: 1, type: "summary", file: "\($name).data", verdict: "clean", errors: 0,
			checks: {odd: "passed"}, skipped: {}, id: "s-\($name)", recording_id: "\($name)",
			time: (1740787200 + $hour * 3600 | todate), host: "web-1"
		};
		def failing($check; $more):
			(del(.verdict, .errors, .checks, .skipped, .images) + {
				type: "finding", id: "\($check)-\(.id)", check: $check, cause: "odd",
				severity: "error", message: "it is odd", remedy: "Even it."
			} + $more),
			(.verdict = "bad" | .errors = 1 | .checks[$check] = "failed");
		def failing($check): failing($check; {});
		'"$1"
}

# answer FILTER OPTION... prints part of the JSON report, which has to succeed.
answer() {
	local json

	json=$("$PERFVET" report --format json "${@:2}") && jq -cr "$1" <<<"$json"
}

same() {
	[[ $1 == "$2" ]] || {
		printf 'got:      %s\nexpected: %s\n' "$1" "$2" >&2
		return 1
	}
}

# Writes the export format on standard input as a journal file.
make_journal() {
	[[ -x $JOURNAL_REMOTE ]] || skip "systemd-journal-remote is not installed"
	mkdir -p "$(dirname "$1")"
	SYSTEMD_LOG_LEVEL=warning $JOURNAL_REMOTE --split-mode=none --output "$1" -
}

# A network with nothing but a loopback device, for servers. "${NETWORK[@]}" runs a command there.
network_setup() {
	unshare --net true 2>/dev/null || skip "a private network is not allowed here"
	unshare --net sh -ec 'ip link set lo up; touch network-ready; exec sleep 3600' >/dev/null 3>&- &
	NETWORK_PID=$!
	wait_until test -e network-ready
	NETWORK=(nsenter --target "$NETWORK_PID" --net env -u http_proxy -u all_proxy -u ALL_PROXY)
}

is_listening() {
	[[ -n $("${NETWORK[@]}" ss --no-header --listening --tcp "sport = :$1") ]]
}

stop() {
	local pid

	for pid; do
		kill "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
}
