#!/usr/bin/env bats
# Wrong and missing names, in programs that the real compiler built and the real perf recorded.

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$PWD
	record -- true 2>/dev/null || skip 'perf may not record here'
	cat >spin.h <<-'END'
		#include <time.h>
		#define SPIN while (clock() < CLOCKS_PER_SEC / 10) for (volatile int i = 0; i < 100000; i++)
	END
}

record() {
	rm -rf perf.data
	perf record --quiet -N -e cpu-clock:u -o perf.data "$@"
}

# Prints the severity, cause and message of each finding of one check.
findings() {
	"$PERFVET" check --config /dev/null --format json "${@:2}" perf.data |
		jq -r --arg id "$1" 'select(.check == $id) | "\(.severity) \(.cause) \(.message)"'
}

build() {
	cc -O0 -fno-omit-frame-pointer -include spin.h -x c - "$@"
}

@test "functions that the linker folded are named" {
	local source='void pack(void) { SPIN; } void hash(void) { SPIN; }
		int main(int argc, char **argv) { argc > 1 ? pack() : hash(); }'

	build -ffunction-sections -fuse-ld=gold -Wl,--icf=all -o app <<<"$source" || skip 'there is no gold'
	record -- ./app
	run findings names-ambiguous
	[[ $output == 'note folded '* && $output == *hash* && $output == *pack* ]]
	build -o app <<<"$source"
	record -- ./app
	[[ $(findings names-ambiguous) == '' ]]
}

@test "a symbol with no size is doubted only where it is stretched over another function" {
	build -fno-toplevel-reorder -o app <<-'END'
		__asm__(".text; .globl version; version: nop");
		static void crunch(void) { SPIN; }
		int main(void) { crunch(); }
	END
	record -- ./app
	[[ $(findings names-ambiguous) == '' ]]
	strip -N crunch app
	record -- ./app
	[[ $(findings names-ambiguous) == 'warning no-size '*'such as version' ]]
}

@test "callers with no name count for a flame graph, unless they only start the thread" {
	build -shared -fPIC -o libhot.so <<<'void hot(void) { SPIN; }'
	build -o app -L. -lhot -Wl,-rpath,"$PWD" <<<'void hot(void); static void serve(void) { hot(); } int main(void) { serve(); }'
	for mode in fp dwarf,2048; do
		record --call-graph "$mode" -- ./app
		[[ $(findings unnamed-samples --for flamegraph) == '' ]]
	done
	strip app
	for mode in fp dwarf,2048; do
		record --call-graph "$mode" -- ./app
		[[ $(findings unnamed-samples --for flamegraph) == "warning stripped "*" callers, because $PWD/app "* ]]
		[[ $(findings unnamed-samples) == '' ]]
	done

	build -shared -fPIC -s -o libpool.so <<-'END'
		#include <pthread.h>
		static void *start(void *work) { ((void (*)(void))work)(); return 0; }
		void run(void *work) { pthread_t t; pthread_create(&t, 0, start, work); pthread_join(t, 0); }
	END
	build -o app -L. -lpool -Wl,-rpath,"$PWD" <<<'void run(void *); void work(void) { SPIN; } int main(void) { run(work); }'
	record -g -- ./app
	[[ $(findings unnamed-samples --for flamegraph) == '' ]]
}
