#!/usr/bin/env bats
# A host that profiles itself: the package is installed and its timer enabled, with no
# settings. The tests share one boot. start-services says what each workload is.

bats_require_minimum_version 1.5.0
load host.bash

setup_file() {
	host_boot
	# systemd draws the delay anew whenever the clock is set, so the tests could not skip it.
	guest_write /etc/systemd/system/perfvet-record.timer.d/trial.conf '[Timer]' RandomizedDelaySec=0
	install_package
}

teardown_file() {
	guest_halt
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

teardown() {
	[[ -n ${BATS_TEST_COMPLETED-} ]] || guest journalctl --no-pager --lines 30 --unit 'perfvet*'
}

# Puts the clock forward into the next hour, and waits for the verdict without
# polling. It leaves the journal's entry in summary.json.
pass_an_hour() {
	local hour

	echo >>rounds
	hour=$(($(guest date +%s) / 3600 + 1))
	guest date --set "@$((hour * 3600 + 120))"
	guest sh -c "journalctl --follow --lines all --output json --all PERFVET_TYPE=summary |
		head -n $(wc -l <rounds)" | tail -n 1 >summary.json
	jq -e .MESSAGE summary.json
}

recording() {
	jq -r .PERFVET_FILE summary.json
}

# workload NAME FILTER
workload() {
	jq -er --arg name "$1" ".PERFVET_WORKLOADS | fromjson[] | select(.name == \$name) | $2" summary.json
}

# findings_of WORKLOAD [OPTION]...
findings_of() {
	guest journalctl --output json --all "PERFVET_FILE=$(recording)" "PERFVET_WORKLOAD=$1" "${@:2}" |
		jq -r '"\(.PERFVET_CHECK) \(.PERFVET_IMAGE): \(.PERFVET_REMEDY)"'
}

is_clean() {
	workload "$1" '., .status == "clean" and .rooted_percent > 95 and .named_percent > 95'
	[ -z "$(findings_of "$1" --priority warning)" ]
}

# is_broken WORKLOAD STATUS PATTERN: the pattern has to match one of its findings.
is_broken() {
	workload "$1" "., .status == \"$2\""
	findings_of "$1" >findings
	cat findings
	grep -q -- "$3" findings
}

# samples_of WORKLOAD [PATTERN] counts the stacks of perf script that match.
samples_of() {
	awk -v pid="$(sed -n "s/^$1 //p" pids)" -v pattern="${2-}" \
		'$1 == pid && $0 ~ pattern { count++ } END { print count + 0 }' stacks
}

# agrees WORKLOAD KEY PATTERN: that share is within five points of what perf shows.
agrees() {
	local ours theirs

	ours=$(workload "$1" ".$2 | round")
	theirs=$((100 * $(samples_of "$1" "$3") / $(samples_of "$1")))
	echo "$1: $2 is $ours, and $theirs in perf script"
	((ours - theirs <= 5 && theirs - ours <= 5))
}

bytes_in() {
	guest du --bytes --summarize --total "$@" | tail -n 1 | cut -f 1
}

# A file that is saved again gets another inode.
cached_binaries() {
	guest find /var/cache/perfvet -name elf -printf '%i %p\n' | sort
}

keep_for_benchmark() {
	rm -rf "$TRIAL/hosts"
	mkdir -p "$TRIAL/hosts/cache"
	guest tar -c -C /var/cache/perfvet . | tar -x --touch -C "$TRIAL/hosts/cache"
	guest cat "$(recording)" | xz >"$TRIAL/hosts/busy.data.xz"
}

daemon_cpu_nsec() {
	guest systemctl show --value --property CPUUsageNSec perfvet
}

@test "the timer is off until it is enabled" {
	run -1 guest systemctl is-enabled perfvet-record.timer
	run -3 guest systemctl is-active perfvet-record.timer
	# So that no round begins before the next test's.
	guest date --set '00:00:01 tomorrow'
	guest systemctl enable --now perfvet-record.timer
}

@test "an idle hour raises no warning" {
	pass_an_hour
	jq -e '(.PERFVET_IDLE_PERCENT | tonumber) > 90 and .PERFVET_STATUS == "clean"' summary.json
	run ! has_entry --priority warning --unit 'perfvet*'
}

@test "in a busy hour, every sound service is clean" {
	guest_copy "$TRIAL/files" /srv/trial
	guest /srv/trial/start-services >pids
	pass_an_hour
	for name in shop.service mail.service cart stock; do
		is_clean $name
	done
	keep_for_benchmark
}

@test "each broken service is named, with its own remedy" {
	is_broken billing.service suspect '^callchain-broken /opt/billing/bin/billing: Compile with -fno-omit-frame-pointer'
	is_broken search.service suspect '^callchain-broken /app/server: Compile with -fno-omit-frame-pointer'
	is_broken ledger.service unverified '^unnamed-samples /opt/ledger/bin/ledger: .*do not strip'
	# Debian's own libraries keep frame pointers on arm64.
	[[ $ARCH == arm64 ]] ||
		is_broken web.service suspect "^callchain-broken /usr/lib/.*: That file is the distribution's"
}

@test "the counts and shares are those of perf script" {
	# One line for each sample: its process, and then its functions from the innermost.
	guest perf script --input "$(recording)" --fields pid,ip,sym --no-inline |
		awk -v RS= '{ gsub(/\n\t *[0-9a-f]+/, ""); print }' | tr -s ' ' >stacks
	while read -r name _; do
		[ "$(workload "$name" .samples)" = "$(samples_of "$name")" ]
	done <pids
	for name in shop.service billing.service search.service cart stock; do
		agrees $name rooted_percent ' main( |$)'
		agrees $name named_percent '^ *[0-9]+ [^[]'
		(($(samples_of $name " ${name%.service}_work") > $(samples_of $name) / 2))
	done
	agrees ledger.service named_percent '^ *[0-9]+ [^[]'
	# Only the copy that collect saved can name these, and perf has no build-id to find it by.
	[ "$(samples_of mail.service _work)" = 0 ]
}

@test "Node's functions are named from the map in its private /tmp" {
	run ! guest sh -c 'ls /tmp/perf-*.map'
	(($(samples_of web.service render) > $(samples_of web.service) / 2))
	agrees web.service named_percent '^ *[0-9]+ [^[]'
}

@test "the report has the same status for each workload" {
	guest perfvet report --by workload --format json >report.json
	while read -r name _; do
		jq -e --arg name "$name" --arg status "$(workload "$name" .status)" \
			'.groups[] | select(.value == $name) | ., .statuses[$status] == 1' report.json
	done <pids
}

@test "a replaced program is clean after a restart, and a further round saves only what is new" {
	findings_of mail.service | grep '^image-changed-during-recording /opt/mail/bin/mail: .*Restart'
	guest systemctl restart mail
	cached_binaries >cached
	cache=$(bytes_in /var/cache/perfvet) daemon=$(daemon_cpu_nsec)
	pass_an_hour
	is_clean mail.service
	[[ $(findings_of mail.service) != *image-changed* ]]

	recorder=$(guest journalctl --output cat --output-fields CPU_USAGE_NSEC UNIT=perfvet-record.service | grep . | tail -n 1)
	daemon=$(($(daemon_cpu_nsec) - daemon))
	growth=$(($(bytes_in /var/cache/perfvet) - cache))
	printf '# %s\n' "CPU time: $((recorder / 1000000)) ms to record and collect, $((daemon / 1000000)) ms to judge" \
		"bytes: $(bytes_in "$(recording)"{,.maps}) in the spool, $growth added to a cache of $cache" \
		"journal: $(guest journalctl --output export "PERFVET_FILE=$(recording)" | wc -c) bytes" >&3
	grep -q . cached
	[ -z "$(comm -23 cached <(cached_binaries))" ]
	run ! has_entry --priority warning --unit perfvet-record
}
