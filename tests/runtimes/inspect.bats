#!/usr/bin/env bats
# `inspect` against the flags that a program was built with, and against a recording of it.

load runtimes

# Prints the checks that warn, in one line. It takes JSON Lines.
warnings() {
	jq -rs 'map(select(.severity == "warning") | .check) | unique | join(" ")'
}

# inspects FILE WARNINGS
inspects() {
	"$PERFVET" inspect --config /dev/null --format json "$1" >inspected || (($? == 1))
	"$PERFVET" inspect --config /dev/null --fail-on never "$1" 2>&1 | grep "^$1"
	[ "$(warnings <inspected)" = "$2" ]
}

# What perf shows of a recording, and what `check` finds in it, are as `inspect` foretold.
foretold() {
	local expected
	expected=$(warnings <inspected)
	profile -- "./$1"
	if [[ $expected == *callchain-broken* ]]; then
		summary '.whole_percent < 50'
	else
		summary '.rooted_percent > 75'
	fi
	if [[ $expected == *unnamed-samples* ]]; then
		advises unnamed-samples ''
	else
		silent unnamed-samples
	fi
	named_as_by_perf
	[ "$(perf buildid-list -i perf.data | awk -v name="$PWD/$1" '$2 == name { print $1 }')" = \
		"$(jq -r --arg file "$1" 'select(.file == $file) | .build_id // empty' inspected)" ]
}

# agrees BUILDER WITH WITHOUT STRIP NO_ID [FLAG]...: four builds, each with its own flaws.
agrees() {
	local build=("$1" "${@:6}") with=$2 without=$3 strip=$4 no_id=$5 name

	"${build[@]}" "$with" -o good
	inspects good ''
	"${build[@]}" "$with" "$strip" -o stripped
	inspects stripped unnamed-samples
	"${build[@]}" "$without" "$no_id" -o frameless
	inspects frameless "build-id-missing${BROKEN- callchain-broken}"
	"${build[@]}" "$without" "$strip" -o both
	inspects both "${BROKEN-callchain-broken }unnamed-samples"

	for name in good stripped frameless both; do
		"$PERFVET" inspect --config /dev/null --format json --fail-on never $name >inspected
		[[ $(jq -rs '.[-1].arch' inspected) != "$(uname -m)" ]] || foretold $name
	done
}

# c_family COMPILER SOURCE [FLAG]...
c_family() {
	need "$1"
	agrees "$1" -fno-omit-frame-pointer -fomit-frame-pointer -s -Wl,--build-id=none \
		-O2 -Wl,--build-id "$PROGRAMS/$2" "${@:3}"
}

rust() {
	need rustc
	agrees rustc -Cforce-frame-pointers=yes -Cforce-frame-pointers=no -Cstrip=symbols \
		-Clink-arg=-Wl,--build-id=none -O "$PROGRAMS/work.rs" "$@"
}

# Go has no flag that leaves frame pointers out, and has only the last -ldflags.
go_build() {
	local flags
	flags="-B 0x$(sha1sum <<<"$*" | cut -c1-40)"
	[[ $* != *no-id* ]] || flags=-buildid=
	[[ $* != *strip* ]] || flags+=' -s'
	go build -buildmode="$1" -ldflags="$flags" -o "${*: -1}" "$PROGRAMS/work.go"
}

golang() {
	need go
	BROKEN='' agrees go_build - - strip no-id "$1"
}

@test "C, x86-64" { c_family x86_64-linux-gnu-gcc work.c; }
@test "C, x86-64, static" { c_family x86_64-linux-gnu-gcc work.c -static; }
@test "C, Clang" { c_family clang work.c; }
@test "C, musl, static" { c_family musl-gcc work.c -static; }
@test "C, AArch64" { c_family aarch64-linux-gnu-gcc work.c; }
@test "C, AArch64, static" { c_family aarch64-linux-gnu-gcc work.c -static; }
@test "C++, x86-64" { c_family x86_64-linux-gnu-g++ work.cc; }
@test "C++, x86-64, static" { c_family x86_64-linux-gnu-g++ work.cc -static; }
@test "C++, AArch64" { c_family aarch64-linux-gnu-g++ work.cc; }
@test "C++, AArch64, static" { c_family aarch64-linux-gnu-g++ work.cc -static; }
@test "Rust" { rust; }
@test "Rust, static" { rust -Ctarget-feature=+crt-static; }
@test "Go, x86-64" { GOARCH=amd64 golang pie; }
@test "Go, x86-64, static" { GOARCH=amd64 golang exe; }
@test "Go, AArch64" { GOARCH=arm64 golang pie; }
@test "Go, AArch64, static" { GOARCH=arm64 golang exe; }

@test "Rust, AArch64, dynamic and static" {
	local target=(--target aarch64-unknown-linux-gnu)
	need rustc
	need aarch64-linux-gnu-gcc
	[ -d "$(rustc "${target[@]}" --print target-libdir)" ] || skip 'Rust has no AArch64 target'
	# A recent Rust keeps them on that target whatever the flag says.
	! rustc "${target[@]}" -O -Cforce-frame-pointers=no --emit llvm-ir=- "$PROGRAMS/work.rs" |
		grep '"frame-pointer"="non-leaf' >/dev/null || BROKEN=
	rust "${target[@]}" -Clinker=aarch64-linux-gnu-gcc
	rust "${target[@]}" -Clinker=aarch64-linux-gnu-gcc -Ctarget-feature=+crt-static
}

@test "a small Rust library is judged by its own code, not by the standard library in it" {
	need rustc
	echo '#[no_mangle] pub extern "C" fn show(x: u64) -> u64 { println!("{x}"); x }' >show.rs
	rustc -O --crate-type cdylib -Cforce-frame-pointers=yes show.rs
	inspects libshow.so ''
	rustc -O --crate-type cdylib -Cforce-frame-pointers=no show.rs
	inspects libshow.so callchain-broken
}

@test "with each linker, a static program's own code is told from its libraries" {
	need g++
	g++ -O2 -fno-omit-frame-pointer -c "$PROGRAMS/work.cc" -o framed.o
	g++ -O2 -fomit-frame-pointer -c "$PROGRAMS/work.cc" -o frameless.o
	for f in a b c; do
		echo "int puts(const char *); int $f(void) { return puts(\"\") + 1; }"
	done | cc -O2 -fomit-frame-pointer -xc -c - -o vendored.o
	for linker in bfd gold lld mold; do
		command -v ld.$linker || continue
		g++ -static -fuse-ld=$linker -Wl,--build-id framed.o -o work
		inspects work ''
		g++ -static -fuse-ld=$linker -Wl,--build-id frameless.o -o work
		inspects work callchain-broken
		g++ -static -fuse-ld=$linker -Wl,--build-id framed.o vendored.o -o work
		inspects work callchain-broken
	done
}

@test "Python's stacks are cut if and only if its interpreter is said to lack frame pointers" {
	local percent
	need "${PYTHON:=python3}"
	program=$("$PYTHON" -c 'import sys; print(sys.executable)')
	"$PERFVET" inspect --config /dev/null --format json --fail-on never "$program" >inspected
	percent=$(jq -s 'map(select(.type == "summary" and (.image | test("python[^/]*$")))) |
		max_by(.calling_functions).frame_pointer_percent' inspected)
	profile -- "$program" "$PROGRAMS/work.py"
	summary "(.rooted_percent > 50) == ($percent > 50)"
}

@test "no file of this machine's /usr/bin and /usr/lib crashes it" {
	"$PERFVET" inspect --config /dev/null --format json /usr/bin /usr/lib >inspected || true
	jq -c 'select(.status == "failed" and .error != "Permission denied")' inspected | diff /dev/null -
	jq -es 'map(select(.type == "summary" and .frame_pointer_percent != null)) | length > 100' inspected
}
