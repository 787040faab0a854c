#!/usr/bin/env bats
# Holds each verdict and each repair to what the real converter makes of the same two files.
# shellcheck disable=SC2030,SC2031 # each test sets RECORDING for itself

load converters

TOOLS=(bolt llvm-profgen autofdo)
SAMPLES=300

build() {
	mkdir "$1"
	gcc -O2 -gdwarf-4 -no-pie "${@:3}" -o "$1/app" "$2"
	emulate "$1/app"
}

derive() {
	mkdir "$1"
	objcopy "${@:2}" plain/app "$1/app"
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	generate_program 8 1500 1 >first.c
	generate_program 8 1500 2 >second.c
	build plain first.c -Wl,--emit-relocs
	build revised second.c
	build pie first.c -pie
	build dwarf5 first.c -gdwarf-5
	build zlib first.c -gz
	build lld first.c -fuse-ld=lld
	build split first.c -gsplit-dwarf
	build lost-dwo first.c -gsplit-dwarf
	rm lost-dwo/*.dwo
	echo 'int unused(void) { return 1; }' | gcc -gdwarf-4 -c -x c -o unused.o -
	build partial first.c -g0 unused.o
	derive stripped --strip-all
	derive no-dwarf --strip-debug
	mkdir renamed
	cp plain/app renamed/app-1.4
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
	WORK=$BATS_TEST_TMPDIR
}

# record FEATURES BUILD...
record() {
	local build runs=()

	for build in "${@:2}"; do
		runs+=("$build/app" "$build/app.log")
	done
	RECORDING=$WORK/perf.data
	rm -rf "$RECORDING"
	"$RECORD_STACKS" "$RECORDING" "$SAMPLES" "$1" "${runs[@]}"
}

# Prints the name of the profile of a sound recording of BUILD.
sound_profile() {
	local tool=$1 build=$2

	if [[ ! -e $build/$tool.sound ]]; then
		"$RECORD_STACKS" "$WORK/sound.data" "$SAMPLES" plain "$build/app" "$build/app.log"
		convert "$tool" "$WORK/sound.data" "$build/app" >"$build/$tool.sound"
	fi
	echo "$build/$tool.sound"
}

overlap_with_sound() {
	convert "$1" "$2" "$3" >"$WORK/got"
	overlap "$WORK/got" "$(sound_profile "$1" "$4")"
}

# Runs the finding's remedy as it is written.
apply_remedy() {
	local command

	command=$(grep --only-matching 'perfvet repair .* -o repaired.data' <<<"$1" | head -n 1)
	command=${command/perfvet/\"\$PERFVET\"}
	(cd "$WORK" && eval "$command --config /dev/null")
}

# expect BUILD BINARY FOR_BOLT FOR_LLVM_PROFGEN FOR_AUTOFDO. Each of the last three is `good`, the
# cause of the warning or error, that and `+repair` if its remedy must cure it, or `-`.
expect() {
	local build=$1 binary=$2 wanted=("${@:3}") i tool percent findings

	for i in "${!TOOLS[@]}"; do
		[[ ${wanted[i]} != - ]] || continue
		tool=${TOOLS[i]}
		percent=$(overlap_with_sound "$tool" "$RECORDING" "$binary" "$build")
		findings=$(judge "$tool" "$RECORDING" "$binary" |
			jq -r 'select(.complete == false and .verdict == "clean" or
				(.severity // "note") != "note") | "\(.cause) \(.message) \(.remedy)"')
		echo "$tool with $binary: wanted ${wanted[i]}, overlap $percent%, findings: $findings"
		if [[ ${wanted[i]} == good ]]; then
			((percent >= 97))
			[ -z "$findings" ]
			continue
		fi
		((percent < 97))
		findings=$(grep "^${wanted[i]%+repair} " <<<"$findings")
		[[ ${wanted[i]} == *+repair ]] || continue
		apply_remedy "$findings"
		percent=$(overlap_with_sound "$tool" "$WORK/repaired.data" "$binary" "$build")
		echo "after the repair: overlap $percent%"
		((percent >= 97))
	done
}

# trial FEATURES BUILD FOR_BOLT FOR_LLVM_PROFGEN FOR_AUTOFDO
trial() {
	echo "== $1"
	record "$1" "$2"
	expect "$2" "$2/app" "${@:3}"
}

@test "what converts well raises no alarm" {
	trial plain plain good good good
	trial plain pie good good good
	trial plain zlib - good -
	trial plain split - good -
	trial no-build-id,fixed-period plain good good good
	trial buildid-mmap plain good good good
	trial later-empty,empty-before-mapping plain good good good
	trial kernel-sources plain good good good
}

@test "code on huge pages converts, except with AutoFDO" {
	trial huge-pages plain good good anonymous
	trial huge-pages pie good good -
}

@test "containers" {
	trial pipe plain pipe+repair pipe+repair good
	trial compressed plain good good compressed+repair
	trial directory plain directory+repair good directory+repair
	trial killed plain unfinished+repair unfinished+repair unfinished+repair
	record plain plain
	gzip --force "$RECORDING"
	RECORDING+=.gz
	expect plain plain/app packed+repair packed+repair packed+repair
}

@test "mappings" {
	trial data-mappings plain good data-mappings+repair good
	trial data-mappings pie good - -
	trial data-mappings,attached pie data-mappings+repair - -
	trial forked pie good forked+repair good
	trial library-build-id plain build-id+repair good good
	trial deleted plain deleted+repair deleted+repair deleted+repair
}

@test "samples" {
	trial leading-empty plain good leading-empty-stack+repair good
	trial callchains plain callchains+repair - good
	trial stack-dumps plain callchains+repair - registers+repair
	trial registers,pipe plain - - registers+repair
	trial one-entry plain - one-entry one-entry
}

@test "two builds with one name" {
	for features in plain no-build-id pipe,buildid-mmap; do
		record "$features" plain revised
		expect plain plain/app builds+repair builds+repair builds+repair
	done
}

@test "binaries" {
	record plain plain
	expect plain revised/app build-id build-id build-id
	expect plain stripped/app no-symbols no-symbols no-symbols
	expect plain no-dwarf/app good no-dwarf no-dwarf
	expect plain renamed/app-1.4 good name name
	trial plain dwarf5 good good dwarf-5
	trial plain lld good good lld
	trial plain lost-dwo good missing-dwo -
	trial plain partial good partial-dwarf partial-dwarf
}

@test "a repair with no --for keeps what the converters would have used" {
	for features in zeros zeros,fixed-period leading-zero; do
		record "$features" plain
		"$PERFVET" repair --config /dev/null "$RECORDING" -o "$WORK/repaired.data" || (($? == 1))
		for tool in bolt llvm-profgen; do
			convert "$tool" "$RECORDING" plain/app >"$WORK/before"
			convert "$tool" "$WORK/repaired.data" plain/app >"$WORK/after"
			echo "$features, $tool: $(overlap "$WORK/after" "$WORK/before")%"
			(($(overlap "$WORK/after" "$WORK/before") >= 95))
		done
	done
}
