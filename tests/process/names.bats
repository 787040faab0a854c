#!/usr/bin/env bats
# The command finds the map of a fresh recording, wherever a user would have put it.

load ../support/command

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cat >jit.c <<-'END'
		#include <stdio.h>
		#include <string.h>
		#include <sys/mman.h>
		#include <time.h>
		#include <unistd.h>
		static void spin(void) { for (volatile int i = 0; i < 1000000; i++); }
		int main(void)
		{
			char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			memcpy(code, (void *)spin, 128);
			__builtin___clear_cache(code, code + 128);
			printf("%d %lx 80 _ZN4demo4spinEv\n", getpid(), (long)code);
			while (clock() < CLOCKS_PER_SEC / 20)
				((void (*)(void))code)();
		}
	END
	cc -O1 -fno-stack-protector jit.c -o jit
	HOME=$PWD perf record --quiet -e cpu-clock:u -o perf.data ./jit >line || rm -f perf.data
}

setup() {
	enter_scratch
	mkdir in
	cp "$BATS_FILE_TMPDIR/perf.data" in || skip 'perf may not record here'
	read -r PID LINE <"$BATS_FILE_TMPDIR/line"
}

named() {
	perfvet 0 check --format json "$@"
	query '.[-1] | [.named_percent > 50, .perf_maps]'
}

@test "a map counts beside the recording, in its sorted folder and under --symfs" {
	[[ $(named in/perf.data) == '[false,null]' ]]

	echo "$LINE" >"in/perf-$PID.map"
	[[ $(named in/perf.data) == "[true,[\"perf-$PID.map\"]]" ]]
	[[ $(cd in && named perf.data) == '[true,'* ]]

	mkdir -p in/perf.data.maps root/tmp
	mv "in/perf-$PID.map" in/perf.data.maps
	[[ $(named in/perf.data) == '[true,null]' ]]

	mv "in/perf.data.maps/perf-$PID.map" root/tmp
	[[ $(named --symfs root in/perf.data) == '[true,null]' ]]
}

@test "a map that cannot be read is a skip that says why" {
	ln -s /etc/passwd "in/perf-$PID.map"
	perfvet 0 check in/perf.data
	like "$output" "*not checked: in/perf-$PID.map cannot be read: it is a symbolic link*"
}

@test "text demangles a name, and JSON keeps the symbol" {
	echo "$LINE" >"in/perf-$PID.map"
	perfvet 1 check --for bolt in/perf.data
	like "$output" '* in demo::spin (//anon)*'
	perfvet 1 check --for bolt --format json in/perf.data
	[[ $(query '.[] | select(.check == "anonymous-hot-code").examples[0].symbol') == _ZN4demo4spinEv ]]
}
