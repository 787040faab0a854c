#!/usr/bin/env bats
# Records each language carelessly, follows the next step once, and counts how often that is clean.

load runtimes

NO_STACKS=
CHAINS=-g
DUMPS='--call-graph dwarf -F 999'
SHORT_DUMPS='--call-graph dwarf,16'
SMALL_BUFFER='--call-graph dwarf -F 9999 -m 4'

# told TEXT: whether the next step has it. All that a trial does by hand hangs on this.
told() {
	[[ $STEP == *"$1"* ]]
}

# Each of these builds its program, and sets the COMMAND that runs it. $1 is a careless choice.

cc_flags() {
	told -fno-omit-frame-pointer && echo -fno-omit-frame-pointer
	told --eh-frame-hdr && echo -Wl,--eh-frame-hdr
	told 'Link without -s' || echo "$1"
}

prepare_c() {
	# shellcheck disable=SC2046
	cc -O2 -fomit-frame-pointer $(cc_flags "$1") "$PROGRAMS/work.c" -o work
	COMMAND=(./work)
}

prepare_c++() {
	# shellcheck disable=SC2046
	c++ -O2 -fomit-frame-pointer $(cc_flags "$1") "$PROGRAMS/work.cc" -o work
	COMMAND=(./work)
}

prepare_rust() {
	local pointers=no strip=${1:-none}

	told force-frame-pointers=yes && pointers=yes
	told 'strip = false' && strip=none
	rustc -O -C force-frame-pointers=$pointers -C strip="$strip" "$PROGRAMS/work.rs"
	COMMAND=(./work)
}

prepare_go() {
	told 'without -s in -ldflags' && set -- ''
	CGO_ENABLED=0 go build -ldflags="$1" -o work "$PROGRAMS/${GO_PROGRAM:-plain}.go"
	COMMAND=(./work)
}

prepare_java() {
	[[ -e Work.class ]] || javac -d . "$PROGRAMS/Work.java"
	mapfile -t COMMAND < <(echo java && grep -oE -- '-XX:\+\w+' <<<"$STEP")
	COMMAND+=(Work)
}

prepare_node() {
	COMMAND=(node ${1:+"$1"})
	told --perf-basic-prof && COMMAND+=(--perf-basic-prof)
	COMMAND+=("$PROGRAMS/work.js")
}

prepare_python() {
	COMMAND=("$("$PYTHON" -c 'import sys; print(sys.executable)')" "$PROGRAMS/work.py")
}

# record_and_judge OPTIONS: sets $STATUS.
record_and_judge() {
	rm -f perf.data
	# shellcheck disable=SC2086
	perf record --quiet $1 -- "${COMMAND[@]}" >/dev/null
	perf script -G -F pid 2>/dev/null | awk 'END { print $1 }' >>pids
	if told 'perf inject --jit'; then
		perf inject --jit -i perf.data -o injected.data
		mv injected.data perf.data
	fi
	judge perf.data
	STATUS=$(jq -rs '.[-1].status' findings)
}

# The status, and then how many checks object, as a number that grows with the harm.
harm() {
	jq -s '(.[-1].status as $status | ["clean", "unverified", "suspect", "bad"] | index($status) // 9) * 100 +
		(map(select(.type == "finding" and .severity != "note").check) | unique | length)' findings
}

# trial LANGUAGE PERF_OPTIONS [CARELESS_CHOICE]
trial() {
	local before first options STEP=

	"prepare_$1" "${3-}"
	record_and_judge "-e cpu-clock $2"
	first=$STATUS before=$(harm)
	[[ $first != clean ]] || return 0

	options=$(jq -rs '.[-1].record_options // ""' findings)
	STEP=$(jq -rs '.[-1].next_step // ""' findings)
	echo "$STEP"
	if [[ $options ]]; then
		"prepare_$1" "${3-}"
		record_and_judge "$options"
	fi
	echo "$1 | $2 ${3-}${GO_PROGRAM-} | $first | $options | $STATUS" | tee -a "$BATS_FILE_TMPDIR/trials" | sed 's/^/# /' >&3
	(($(harm) <= before))
}

# tried LANGUAGE: at least three careless recordings were not clean to begin with.
tried() {
	(($(cut -d ' ' -f 1 "$BATS_FILE_TMPDIR/trials" | grep -cxF "$1") >= 3))
}

@test "C: the next step never makes things worse" {
	for options in "$NO_STACKS" "$CHAINS" "$SHORT_DUMPS" "$SMALL_BUFFER"; do
		trial c "$options"
	done
	trial c "$CHAINS -z" -s
	trial c "$NO_STACKS" -fno-omit-frame-pointer
	trial c "$CHAINS" -static
	trial c "$DUMPS" -static
	trial c "$DUMPS" '-static -fno-omit-frame-pointer'
	tried c
}

@test "C++: the next step never makes things worse" {
	need c++
	for options in "$NO_STACKS" "$CHAINS" "$SHORT_DUMPS"; do
		trial c++ "$options"
	done
	trial c++ "$SMALL_BUFFER" -s
	tried c++
}

@test "Rust: the next step never makes things worse" {
	need rustc
	for options in "$NO_STACKS" "$CHAINS" "$SHORT_DUMPS"; do
		trial rust "$options"
	done
	trial rust "$CHAINS" symbols
	tried rust
}

@test "Go: the next step never makes things worse" {
	need go
	for options in "$NO_STACKS" "$DUMPS" "$SMALL_BUFFER"; do
		trial go "$options"
	done
	trial go "$CHAINS" -s
	GO_PROGRAM=work trial go "$CHAINS"
	summary '.status == "clean" or (.next_step | startswith("No perf record command"))'
	tried go
}

@test "Java: the next step never makes things worse" {
	need javac
	for options in "$NO_STACKS" "$CHAINS" "$DUMPS" "$SMALL_BUFFER"; do
		trial java "$options"
	done
	tried java
}

@test "Node: the next step never makes things worse" {
	need node
	for options in "$NO_STACKS" "$CHAINS" "$DUMPS"; do
		trial node "$options"
	done
	trial node "$CHAINS" --perf-prof
	tried node
}

@test "Python: the next step never makes things worse" {
	need "$PYTHON"
	for options in "$NO_STACKS" "$CHAINS" "$SHORT_DUMPS" "$SMALL_BUFFER"; do
		trial python "$options"
	done
	tried python
}

@test "following the next step once is clean in 90% of the trials" {
	all=$(wc -l <"$BATS_FILE_TMPDIR/trials")
	clean=$(grep -c '| clean$' "$BATS_FILE_TMPDIR/trials")
	echo "# $clean of $all trials are clean" >&3
	((10 * clean >= 9 * all))
}
