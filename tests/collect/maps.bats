#!/usr/bin/env bats
# What perfvet collect saves beside a recording, and how that travels with it.
# shellcheck disable=SC2154

load collect

setup_file() {
	make_programs
}

setup() {
	collect_setup
}

teardown() {
	local pid

	for pid in "${PIDS[@]}"; do
		rm -f "/tmp/perf-$pid.map"
	done
	stop_programs
}

@test "each container's map is saved under the recorded process id" {
	contain "$MADE/cart" first_script
	contain "$MADE/cart" second_script
	sample --buildid-mmap
	collect 0
	grep -q first_script "perf.data.maps/perf-${PIDS[0]}.map"
	grep -q second_script "perf.data.maps/perf-${PIDS[1]}.map"
	stop_programs
	[[ $(proof) == all ]]
	collect 0
	[[ $(proof) == all ]]

	start "$MADE/cart"
	sample
	collect 0
	[[ $(ls perf.data.maps) == manifest.json ]]
}

@test "the maps together have a limit, though each process chooses the size of its own" {
	contain "$MADE/cart" first_script
	contain "$MADE/cart" second_script
	sample --buildid-mmap
	truncate --size 3M "/proc/${PIDS[0]}/root/tmp/perf-1.map" "/proc/${PIDS[1]}/root/tmp/perf-1.map"
	collect 1 --max-size 4M
	like "$output" '*.map: there is no room for it*1 JIT map,*'
}

@test "a map that is a link, another user's or older than its process is refused" {
	contain "$MADE/cart" script
	sample --buildid-mmap
	root=/proc/$PID/root
	refused() {
		collect 1
		like "$output" "not saved: perf-$PID.map: $1*"
		[[ ! -e perf.data.maps/perf-$PID.map ]]
		rm -f "$root/tmp/perf-1.map"
	}
	mv "$root/tmp/perf-1.map" "$root/secret"
	refused 'its process has written none'
	ln -s /secret "$root/tmp/perf-1.map"
	refused 'it is a symbolic link'
	ln "$root/secret" "$root/tmp/perf-1.map"
	refused 'it is a link'
	mkfifo "$root/tmp/perf-1.map"
	refused 'it is '
	install -o "$ALICE" "$root/secret" "$root/tmp/perf-1.map"
	refused 'it belongs to another user'
	touch -d '1 minute ago' "$root/tmp/perf-1.map"
	refused 'it is older than its process'

	mkdir outside
	cp "$root/secret" outside/perf-1.map
	rmdir "$root/tmp"
	ln -s "$PWD/outside" "$root/tmp"
	refused ''
}

@test "a process that has taken the recorded id supplies neither its map nor its program" {
	# shellcheck disable=SC2016 # the inner shell expands them
	again='
		mount -t tmpfs tmpfs /tmp
		launch() {
			cat "$1" >app && chmod +x app && rm -f ready
			echo 99 >/proc/sys/kernel/ns_last_pid
			$2 ./app ready script &
			until [ -e ready ]; do sleep 0.02; done
		}
		launch first "$1"
		perf record --quiet --no-bpf-event -N -e cpu-clock:u -g --no-buildid -o perf.data -p 100 -- sleep 0.2
		kill 100 && wait
		sleep 0.05
		launch second "$1"
		$2 perf.data
		./perfvet collect --config /dev/null perf.data --into cache'
	cp "$MADE/bare-cart" first
	cp "$MADE/bare-search" second
	cp "$PERFVET" perfvet

	# Its start gives it away; and if the recording has been copied since, its vDSO's address.
	for pair in 'setarch -R:true' env:touch; do
		run -1 unshare --mount-proc --pid --fork sh -c "$again" - "${pair%:*}" "${pair#*:}"
		like "$output" '*perf-100.map: its process has ended*'
		[[ $(ls perf.data.maps) == manifest.json && $(cached_count) == 0 ]]
	done
}

@test "the map of a command that has ended is taken from this host's /tmp" {
	perf record --quiet --no-bpf-event -N -e cpu-clock:u -o perf.data -- \
		sh -c "echo \$\$ >pid; exec perl -e 'alarm 1; exec @ARGV' $MADE/cart ready script" || true
	collect 0
	rm "/tmp/perf-$(<pid).map"
	grep -q script "perf.data.maps/perf-$(<pid).map"
}
