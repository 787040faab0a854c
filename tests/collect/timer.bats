#!/usr/bin/env bats
# The script that perfvet-record.timer runs, on one process, and the daemon that it delivers to.
# shellcheck disable=SC2154

load collect
load ../spool/uploaders

setup_file() {
	make_programs
	mkdir "$MADE/root"
	"$MAKE_RECORDING" sound-samples "$MADE/clean.data"
	chmod -R a+rX "$MADE"
}

# The daemon and the timer get a /var/cache of their own.
setup() {
	collect_setup
	uploaders_setup
	namespace_setup
	in_namespace mount -t tmpfs tmpfs /var/cache
}

teardown() {
	stop_programs
	daemon_teardown
}

is_later_than() {
	[[ $1 != *$(date -u +%H%M%SZ).data ]]
}

# round [SETTING]... sets $NAME to what it delivered. Those names count in seconds.
round() {
	wait_until is_later_than "${NAME-}"
	in_namespace env SPOOL="$PWD/spool" STATE_DIRECTORY="$PWD/timer" DURATION=0.3 FREQUENCY=2000 \
		OPTIONS="--quiet --no-bpf-event -e cpu-clock:u -p $(IFS=, && echo "${PIDS[*]}")" "$@" \
		"$SOURCE/contrib/record/perfvet-record"
	NAME=$(tail -1 timer/delivered | cut -d ' ' -f 2)
}

is_delivered() {
	[[ -f spool/clean/$1 && -f spool/clean/$1.maps/manifest.json && -f spool/clean/$1.perfvet.jsonl ]]
}

@test "a container's program and map are clean with no setting, though it is gone by then" {
	contain "$MADE/bare-cart"
	contain "$MADE/search" script
	round
	stop_programs
	run_as_unit ''
	daemon_start
	wait_until is_delivered "$NAME"
	[[ $(summaries "clean/$NAME" '.named_percent > 90') == true ]]
	[[ $(ls -A spool) == clean && $(log_lines manifest) == 0 ]]
	can_read "$ALICE" "clean/$NAME"

	# The cache serves nobody but root.
	cp "spool/clean/$NAME" spool/.theirs.data
	cp -r "spool/clean/$NAME.maps" spool/theirs.data.maps
	chown -R "$ALICE" spool/.theirs.data spool/theirs.data.maps
	chmod g+rwx spool/theirs.data.maps
	mv spool/.theirs.data spool/theirs.data
	wait_until test -f spool/unverified/theirs.data
	[[ $(log_lines /var/cache/perfvet) == 0 ]]
}

@test "its own recordings expire by size and by age, sorted or not, and nothing else does" {
	start "$MADE/cart"
	daemon_start
	round
	first=$NAME
	wait_until is_delivered "$first"
	daemon_stop

	# Root's own upload under such a name, a copy, and a user's map in the timer's folder.
	install -p "spool/clean/$first" "spool/$HOSTNAME-20200101T000000Z.data"
	install -p "spool/clean/$first" "spool/$first"
	install -o "$ALICE" /dev/null "spool/clean/$first.maps/perf-1.map"
	others=$(find spool -type f \( ! -path 'spool/clean/*' -o -uid "$ALICE" \) | sort)
	round
	second=$NAME
	is_delivered "$first"

	truncate -s 2M "spool/clean/$first.maps/perf-2.map"
	round MAX_SIZE=2M
	[[ -f spool/$second && -f spool/$NAME && ! -e spool/clean/$first ]]

	round MAX_AGE='0 seconds'
	[[ $(find spool -type f ! -path "spool/$NAME*" | sort) == "$others" && -f spool/$NAME ]]
	[[ ! -e spool/$second.maps && $(wc -l <timer/delivered) == 1 ]]
}

@test "a failed recording or a wrong setting delivers nothing and leaves nothing" {
	start "$MADE/cart"
	for setting in OPTIONS=--event=no-such-event MAX_AGE=7d MAX_SIZE=lots; do
		run ! in_namespace env SPOOL="$PWD/spool" STATE_DIRECTORY="$PWD/timer" \
			OPTIONS="-p $PID" "$setting" "$SOURCE/contrib/record/perfvet-record"
		like "$output" "*'${setting##*=}'*"
		[[ -z $(ls -A spool) ]]
	done
}

@test "the manual's commands send a recording to a shard with all that it needs" {
	contain "$MADE/bare-cart"
	contain "$MADE/search" script
	perf record --quiet --no-bpf-event -N -e cpu-clock -F 2000 --buildid-mmap -o perf.data \
		-p "${PIDS[0]},${PIDS[1]}" -- sleep 0.3
	daemon_start
	# shellcheck disable=SC2016 # they are no command
	sed -n '/^## Uploading/,/^```$/{/^```sh/,/^```$/{/```/!p}}' "$SOURCE/docs/hosts.md" |
		sed 's|shard:/var/spool/perfvet|spool|' >upload
	PATH=$(dirname "$PERFVET"):$PATH bash -e upload
	wait_until test -f "spool/clean/$HOSTNAME/perf.data"
	[[ $(summaries "clean/$HOSTNAME/perf.data" '[.images[] | select(.path != "//anon").file] | unique') =~ \
		^'["the archive beside the recording"'(',"the kallsyms in the archive"')?']'$ ]]
}
