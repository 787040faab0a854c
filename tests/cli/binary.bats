#!/usr/bin/env bats
# --binary, and the other ways in which the file that is compared can differ from the one meant.
# shellcheck disable=SC2154 # bats sets $output and $stderr.

load ../support/command

setup() {
	enter_scratch
	record sound-stacks-x86 perf.data
	RAN=$(cd root && find . -type f)
	NAME=${RAN##*/}
	mkdir given
	cp "root/$RAN" given/
}

# Puts the right build where perf record would have.
fill_cache() {
	local id

	id=$(readelf --notes "root/$RAN" | awk '/Build ID/ { print $3 }')
	install -D "root/$RAN" ".debug/.build-id/${id:0:2}/${id:2}/elf"
}

findings() {
	query 'map(select(.type == "finding" and .check != "too-few-samples") |
		"\(.severity) \(.check)/\(.cause)") | join(", ")'
}

@test "the summary names the file that was compared" {
	perfvet 0 check --for bolt --binary "given/$NAME" perf.data
	like "$output" "*100% compared with $PWD/given/$NAME)*"
	perfvet 0 check --format json --for bolt --binary "given/$NAME" perf.data
	[ "$(query '.[-1] | [.status, (.images[] | select(.target).file)] | join(" ")')" = \
		"clean $PWD/given/$NAME" ]
}

@test "no copy from elsewhere stands in for a --binary that is no ELF file, or has no code" {
	fill_cache
	echo '#!/bin/sh' >"given/$NAME"
	perfvet 1 check --format json --binary "given/$NAME" --symfs root perf.data
	[ "$(findings)" = 'error wrong-image/unusable-file' ]
	objcopy --only-keep-debug "root/$RAN" "given/$NAME"
	perfvet 1 check --format json --binary "given/$NAME" perf.data
	like "$output" '*holds no code*'
}

@test "a --binary that the recording never mapped is an error, unless another one was" {
	cp "$PERFVET" given/unrelated
	perfvet 1 check --format json --binary given/unrelated perf.data
	like "$(findings)" 'error wrong-image/not-mapped*'
	perfvet 0 check --binary given/unrelated --binary "given/$NAME" perf.data
	perfvet 2 check --binary given/absent perf.data
}

@test "a renamed copy is found by its build-id, which suits only some converters" {
	mv "given/$NAME" 'given/new name'
	perfvet 0 check --for bolt --binary 'given/new name' perf.data
	perfvet 1 check --format json --for llvm-profgen --binary 'given/new name' perf.data
	like "$(findings)" '*warning binary-unsuitable/name*'
}

@test "a stripped binary is a warning if it was supplied, and a note if it was only found" {
	objcopy --strip-all "root/$RAN"
	perfvet 1 check --format json --for bolt --binary "root/$RAN" perf.data
	[ "$(findings)" = 'warning binary-unsuitable/no-symbols' ]
	fill_cache
	perfvet 0 check --format json --for bolt --target "$NAME" perf.data
	[ "$(findings)" = 'note binary-unsuitable/no-symbols' ]
}

@test "under --symfs, a file that is of no use is not replaced by the cache's" {
	fill_cache
	echo 'version https://git-lfs' >"root/$RAN"
	perfvet 0 check --format json --symfs root perf.data
	[ "$(findings)" = 'note wrong-image/unusable-file' ]
	[ "$(query '.[-1].status')" = unverified ]
	perfvet 1 check --format json --for bolt --target "$NAME" --symfs root perf.data
	[ "$(findings)" = 'error wrong-image/unusable-file' ]
}

@test "a --symfs that supplied nothing says so" {
	fill_cache
	perfvet 0 check --format json --symfs given perf.data
	[ "$(findings)" = 'note wrong-image/symfs-unused' ]
	like "$output" "*so $PWD/.debug/* was used instead*"
}

@test "the remedy is a command that can be pasted, and it cures the finding" {
	mkdir "it's here"
	mv "given/$NAME" "it's here"
	record sound-stacks-x86 pipe.data --pipe
	gzip pipe.data
	perfvet 1 check --format json --for bolt --binary "it's here/$NAME" pipe.data.gz
	command=$(query 'map(select(.cause == "pipe"))[0].remedy | capture("perfvet (?<c>.*)\\.$").c')
	eval "\"\$PERFVET\" $command --config /dev/null"
	perf buildid-list --input repaired.data | grep "^[0-9a-f]\{40\} .*/$NAME"
	diff <(perf script -F ip,brstack --input perf.data) \
		<(perf script -F ip,brstack --input repaired.data)
}

@test "report adds up the density of each build, with or without recorded build-ids" {
	record sound-stacks-x86 second.data --seed 2
	record sound-stacks-x86 third.data --seed 3 --pipe
	"$PERFVET" check --config /dev/null --format json --fail-on never --for bolt \
		--binary "given/$NAME" ./*.data >findings.jsonl
	sum=$(jq --slurp '[.[].images[]?.density // 0] | add * 1000 | round' findings.jsonl)
	run -0 "$PERFVET" report --format json findings.jsonl findings.jsonl
	[ "$(query '.[0].densities | map([.recordings, (.density * 1000 | round), .wanted])')" = \
		"[[3,$sum,60]]" ]
	run -0 "$PERFVET" report findings.jsonl
	like "$output" "*Profile density by build*/$NAME has * of 60: *"
	run -0 "$PERFVET" report findings.jsonl --html -
	like "$output" "*Profile density by build*<dd>* of 60: *"
}

@test "a repair for a converter keeps raw trace decodable, and big-endian samples whole" {
	record sound-trace trace.data --pipe
	record sound-stacks big.data --big-endian --compress
	for file in trace.data big.data; do
		run "$PERFVET" repair --config /dev/null --for autofdo --symfs root "$file" -o out.data
		like "$output" "$file: repaired as out.data*"
		perfvet 0 check --format json --symfs root "$file" out.data
		[ "$(query 'map(select(.type == "summary") |
			[.status, .samples, .branch_entries, .instructions]) | unique | length')" = 1 ]
	done
}

@test "the remedy names the recording, whatever it is called, in JSON and in text" {
	record sound-stacks-x86 pipe.data --pipe
	perfvet_here() { "$PERFVET" "$@" --config /dev/null; }
	# shellcheck disable=SC1003,SC2016
	for name in -dash 'two  words' "it's" '$(touch ran)' $'line\nend\'\\' $'\xff\e[1m' $'caf\xc3\xa9'; do
		cp pipe.data "./$name"
		for filter in cat 'jq -r .remedy'; do
			format=json
			[[ $filter != cat ]] || format=text
			rm -f repaired.data
			command=$("$PERFVET" check --config /dev/null --format $format --for bolt -- "$name" | $filter |
				grep -om1 'repair --for .* -o repaired.data')
			eval "perfvet_here $command"
			[ -s repaired.data ]
		done
	done
	[ ! -e ran ]
}
