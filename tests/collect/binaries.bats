#!/usr/bin/env bats
# perfvet collect saves the very binaries that live processes ran.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2153,SC2154 # collect.bash shares the variables

load collect

setup_file() {
	make_programs
}

setup() {
	collect_setup
}

teardown() {
	stop_programs
}

@test "two containers' programs at one path are both saved, once, and only for their collector" {
	contain "$MADE/cart"
	contain "$MADE/search"
	contain "$MADE/search"
	sample --buildid-mmap
	mkdir -m 755 cache
	[[ $(proof) == none ]]

	(umask 0 && collect 0)
	cache_has elf "$MADE/cart"
	cache_has elf "$MADE/search"
	[[ $(cached_count) == 2 && -z $(find cache perf.data.maps -type f -perm /77) ]]
	stop_programs
	[[ $(proof) == all ]]
	collect 0
	like "$output" 'cache: 0 files added*'
}

@test "programs without a build-id are told apart, even with one path and one inode number" {
	contain "$MADE/bare-cart"
	contain "$MADE/bare-search"
	sample --buildid-mmap
	collect 0
	cache_has elf "$MADE/bare-cart"
	cache_has elf "$MADE/bare-search"
	stop_programs
	[[ $(proof) == all ]]

	# What the first run learnt outlasts a second, and serves no other recording.
	collect 0
	[[ $(proof) == all ]]
	sed -i 's/"id": "./"id": "x/' perf.data.maps/manifest.json
	[[ $(proof) == none ]]
}

@test "a program that was replaced while it ran is saved, and not its successor" {
	for flag in --buildid-mmap --no-buildid; do
		rm -rf app cache
		cp "$MADE/cart" app
		start ./app
		install "$MADE/search" app
		sample $flag
		collect 0
		cache_has elf "$MADE/cart"
		[[ $(cached_count) == 1 ]]
		stop_programs
		[[ $(proof) == all ]]
	done
}

@test "root gets a deleted library from the process's memory" {
	echo 'void work(void) { for (volatile int i = 0; i < 300000; i++); }' |
		${CC:-cc} -shared -fPIC -o saved.so -xc -
	cp saved.so libwork.so
	${CC:-cc} -o app -xc - -L. -lwork -Wl,-rpath,"$PWD" <<-'END'
		#include <stdio.h>
		#include <unistd.h>
		void work(void);
		int main(void) { fopen("ready", "w"); for (alarm(120);; usleep(1000)) work(); }
	END
	start ./app
	rm libwork.so
	sample --no-buildid
	collect 0
	cache_has elf saved.so
	perfvet 0 check --format json --buildid-dir cache perf.data
	[[ $(query 'last | .compared_percent + .build_id_only_percent > 99') == true ]]
}

@test "once its process has ended, only the unchanged file will do" {
	for program in cart bare-cart; do
		rm -rf app cache perf.data.maps
		cp "$MADE/$program" app
		start ./app
		sample --buildid-mmap
		stop_programs
		collect 0
		cache_has elf "$MADE/$program"

		rm -r cache perf.data.maps
		cat "$MADE/${program/cart/search}" >app
		collect 1
		like "$output" "not saved: $PWD/app: its process has ended*"
		[[ $(cached_count) == 0 ]]
	done
}

@test "a command that has ended is found in the root of the process that started it" {
	mkdir hidden
	mkfifo go
	unshare --mount sh -c 'mount -t tmpfs tmpfs hidden && cp "$0" hidden/app && read -r _ <go &&
		timeout 0.3 hidden/app ready; touch ended; read -r _ <go' "$MADE/cart" 3>&- &
	PIDS+=($!)
	perf record --quiet --no-bpf-event -N -e cpu-clock:u --buildid-mmap -o perf.data -p $! -- \
		sh -c 'echo >go; until [ -e ended ]; do sleep 0.05; done'
	collect 0
	cache_has elf "$MADE/cart"
}

@test "a debug file is taken from the process's root, and no link leads out of that" {
	objcopy --only-keep-debug "$MADE/cart" server.debug
	objcopy --strip-all --add-gnu-debuglink=server.debug "$MADE/cart" stripped
	mkdir -p image/app/.debug
	ln -s "$PWD/server.debug" image/app/server.debug
	ln -s "../../../../../../../../..$PWD/server.debug" image/app/.debug/server.debug
	contain stripped
	sample --buildid-mmap
	collect 0
	[[ $(cached_count) == 1 && $(proof) == none ]]

	install -D "$MADE/search" "/proc/$PID/root$PWD/server.debug"
	collect 0
	[[ $(cached_count) == 1 ]]

	cp server.debug "/proc/$PID/root$PWD/server.debug"
	collect 0
	cache_has debug server.debug
	[[ $(proof) == all ]]
}

@test "a stripped copy in the cache does not cost a later, unstripped one its names" {
	strip -o stripped "$MADE/cart"
	for program in stripped "$MADE/cart"; do
		contain "$program"
		sample --buildid-mmap
		collect 0
		stop_programs
	done
	[[ $(proof) == all ]]
}

@test "an ordinary user gets her own deleted program, and is told of another's" {
	install -d -o "$ALICE" home
	install "$PERFVET" perfvet
	PERFVET=$PWD/perfvet
	cd home
	AS=(setpriv --reuid "$ALICE" --regid "$ALICE" --clear-groups)
	cp "$MADE/bare-cart" app
	start ./app
	rm app
	sample || skip 'only root may record here'
	collect 0
	cache_has elf "$MADE/bare-cart"
	stop_programs
	[[ $(proof) == all ]]

	AS=()
	contain "$MADE/search"
	sample --buildid-mmap
	chmod a+r perf.data
	AS=(setpriv --reuid "$ALICE" --regid "$ALICE" --clear-groups)
	collect 1
	like "$output" 'not saved: */app/server: only root may look into its process*'
}

@test "the cache keeps under its size by dropping what was needed longest ago" {
	size=$(stat -c %s "$MADE/cart")
	for program in cart search cart bare-cart; do
		start "$MADE/$program"
		sample --buildid-mmap
		collect 0 --max-size $((size * 5 / 2))
		stop_programs
	done
	cache_has elf "$MADE/cart"
	cache_has elf "$MADE/bare-cart"
	[[ $(cached_count) == 2 ]]

	collect 1 --max-size $((size / 2))
	like "$output" '*bare-cart: there is no room for it under --max-size*'
	[[ $(cached_count) == 0 ]]
}

is_waiting() {
	grep -q -- "-> FLOCK .* $1 " /proc/locks
}

@test "several at once add each file once" {
	contain "$MADE/cart"
	contain "$MADE/search"
	sample --buildid-mmap
	mkdir cache
	exec 7<cache
	flock 7
	for i in 1 2 3 4; do
		"$PERFVET" collect --config /dev/null perf.data --into cache >"out.$i" 7<&- &
		runs+=($!)
		wait_until is_waiting $!
	done
	exec 7<&-
	for run in "${runs[@]}"; do
		wait "$run"
	done
	[[ $(cat out.* | grep -c '^cache: 0 files added') == 3 && $(proof) == all ]]
}

@test "no link in the cache or beside the recording is written through" {
	start "$MADE/cart"
	sample --buildid-mmap
	mkdir cache elsewhere
	ln -s ../elsewhere cache/.build-id
	ln -s elsewhere perf.data.maps
	collect 2
	like "$output" '*cannot write to perf.data.maps*'
	rmdir elsewhere
}

@test "kallsyms and the vDSO are saved, whether or not the recording has their build-ids" {
	for flag in --buildid-mmap --no-buildid; do
		rm -rf cache
		perf record --quiet --no-bpf-event -N -e cpu-clock $flag -o perf.data -- \
			perl -MTime::HiRes=time -e '$t = time; stat "/" while time < $t + 0.3' ||
			skip 'perf may not sample the kernel here'
		collect 0
		run "$PERFVET" check --config /dev/null --format json --buildid-dir cache perf.data
		like "$(query 'last.images[] | select(.path == "[kernel.kallsyms]").file')" '*cache/.build-id/*/kallsyms'
		like "$(query 'last.images[] | select(.path == "[vdso]").file')" '*cache/.build-id/*/vdso'
		collect 0
		like "$output" 'cache: 0 files added*'
	done
}

@test "what is no recording, or no size, is refused" {
	echo text >perf.data
	collect 2
	like "$output" 'perfvet: perf.data: *'
	collect 2 --max-size lots
	like "$output" "*--max-size: 'lots'*"
	perfvet 2 collect perf.data
	like "$stderr" '*--into DIR*'
}
