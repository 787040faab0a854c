#!/usr/bin/env bats
# Fresh recordings from the real perf: healthy ones are clean, and spoilt ones are not.

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cat >spin.c <<-'END'
		#include <stdlib.h>
		#include <time.h>
		#include <unistd.h>
		int main(int argc, char **argv)
		{
			while (clock() < CLOCKS_PER_SEC / 10)
				for (volatile int i = 0; i < 100000; i += STEP);
			return argc > 1 ? system(argv[1]) : 0;
		}
	END
	cc -O1 -fno-omit-frame-pointer -DSTEP=1 spin.c -o first
	cc -O1 -fno-omit-frame-pointer -DSTEP=2 spin.c -o second
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$PWD
	cp "$BATS_FILE_TMPDIR/first" app
	cp "$BATS_FILE_TMPDIR/second" next
	record -- true 2>/dev/null || skip 'perf may not record here'
}

record() {
	rm -rf perf.data
	perf record --quiet -e cpu-clock:u --user-callchains -o perf.data "$@"
}

# The times of files come from a coarse clock. This returns once it has moved on.
next_tick() {
	touch before
	until touch after && [[ after -nt before ]]; do :; done
}

# Prints the verdict, and then check/cause of each finding above a note.
judge() {
	"$PERFVET" check --config /dev/null --format json perf.data |
		jq -rs '[.[-1].verdict, (.[:-1][] | select(.severity != "note") | "\(.check)/\(.cause)")] | join(" ")'
}

@test "ordinary ways to record are clean" {
	for options in --no-inherit -g --call-graph=dwarf,512 -z --buildid-mmap --threads; do
		record "$options" -- ./app
		[[ "$options $(judge)" == "$options clean" ]]
	done
}

@test "with no build-id, the host's binary is used until it changes" {
	app_is_found() {
		"$PERFVET" check --config /dev/null --format json perf.data |
			jq -s '.[-1].images[] | select(.path | endswith("/app")).found'
	}
	next_tick
	record --no-buildid -- ./app
	[[ $(app_is_found) == true ]]
	# perf does this to each file that it puts in its cache.
	ln app linked
	[[ $(app_is_found) == true ]]
	cat next >app
	[[ $(app_is_found) == false ]]
	run "$PERFVET" check --config /dev/null perf.data
	[[ $output == *'has changed since'* && $output != *'of samples named'* ]]
}

@test "an older build that cp -p puts over a linked binary does not condemn the recording" {
	echo 'int main(void) { return 0; }' |
		cc -x c - -Wl,-z,max-page-size=0x20000,-z,separate-code -o older
	ln app linked
	next_tick
	record -z --no-buildid -- ./app
	cp -p older app
	[[ $(judge) == clean ]]
	run "$PERFVET" check --config /dev/null perf.data
	[[ $output == *unverified* && $output == *'has changed since'* ]]
}

@test "an unchanged file that is not ELF is not said to have changed" {
	[[ $(uname -m) == x86_64 ]] || skip 'the code is for x86-64'
	# mov $0x8000000, %ecx; dec %ecx; jnz; ret
	printf '\xb9\x00\x00\x00\x08\xff\xc9\x75\xfc\xc3' >raw
	cc -x c - -o loader <<-'END'
		#include <sys/mman.h>
		int main(void)
		{
			((void (*)(void))mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, 0, 0))();
		}
	END
	next_tick
	record -- sh -c './loader <raw'
	run "$PERFVET" check --config /dev/null perf.data
	[[ $output == *'/raw is not an ELF file'* ]]
}

@test "a converter's target is judged as it now lies at its path, not as perf cached it" {
	causes() {
		"$PERFVET" check --config /dev/null --format json --for bolt "$@" perf.data |
			jq -rs '.[] | select(.check == "wrong-image" or .check == "binary-unsuitable") | "\(.severity) \(.cause)"'
	}
	record -- ./app
	[[ $(causes --target app) == '' ]]
	strip -o stripped app
	mv stripped app
	[[ $(causes --target app) == *no-symbols ]]
	mv next app
	[[ $(causes --target app) == 'warning replaced' ]]
	[[ $(causes) == 'note replaced' ]]
}

@test "a binary that is replaced and run again is two files" {
	record -- sh -c './app; mv next app; ./app'
	[[ $(judge) == 'suspect image-changed-during-recording/two-files' ]]
}

@test "a binary that is replaced while it runs is not verified against its successor" {
	record -- ./app 'mv next app'
	[[ $(stat -c %W perf.data) != 0 ]] || skip 'this filesystem keeps no time of creation'
	[[ $(judge) == 'suspect image-changed-during-recording/replaced' ]]
	"$PERFVET" check --config /dev/null --format json perf.data | jq -es '.[-1].checks["wrong-image"] == "skipped"'
}

@test "a binary that is installed again afterwards is still verified" {
	record -- ./app
	next_tick
	cp app next
	mv next app
	[[ $(judge) == clean ]]
	"$PERFVET" check --config /dev/null --format json perf.data | jq -es '.[-1].checks["wrong-image"] == "passed"'
}

@test "a directory recording without its parts is incomplete" {
	record --threads -- ./app
	rm perf.data/data.*
	[[ $(judge) == 'bad truncated-file/cut' ]]
}

@test "a program that prints into the recording is named, and the remedy cures it" {
	local program=(sh -c './app; seq -f "request %g served" 100')

	perf record --quiet -e cpu-clock:u -o perf.data -- "${program[@]}" >output.txt
	[[ $(judge) == clean ]]
	rm perf.data
	perf record --quiet -e cpu-clock:u -- "${program[@]}" >perf.data
	[[ $(judge) == 'bad malformed-file/program-output' ]]
}

@test "the pieces of --switch-output after the first are known without the arguments" {
	# The program ends only when perf, its parent, has closed three pieces at its signal. So it
	# was alive when perf began the second, and wrote its mappings there.
	# shellcheck disable=SC2016
	record -c 10000000000 --switch-output -- \
		sh -c 'until set -- perf.data.2* && [ -e "$3" ]; do kill -USR2 $PPID; done'
	pieces=(perf.data.2*)
	sed 's/--switch-output/--something-new/' "${pieces[1]}" >perf.data
	[[ $(judge) == clean ]]
}
