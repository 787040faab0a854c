#!/usr/bin/env bats
# Where entries come from: files as people save them, and journals.

bats_require_minimum_version 1.5.0
load report.bash

# A journal's hosts are silent until now, and a file's until its last entry.
TIMELESS='del(.time, .as_of, .silent_hosts)'

setup_file() {
	simulate --hosts 30 --rounds 5 >"$BATS_FILE_TMPDIR/fleet.jsonl"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_FILE_TMPDIR/fleet.jsonl" .
	EXPECTED=$(answer "$TIMELESS" fleet.jsonl)
}

teardown() {
	journald_teardown
}

@test "CRLF, a byte order mark, blank lines and no last newline change nothing" {
	{ printf '\xef\xbb\xbf' && sed 's/$/\r\n\r/' fleet.jsonl | head -c -4; } >saved.jsonl
	same "$(answer "$TIMELESS" --input saved.jsonl)" "$EXPECTED"
	same "$(jq --ascii-output --sort-keys -c . fleet.jsonl | answer "$TIMELESS" -)" "$EXPECTED"
}

@test "the NULs that copytruncate or a crash leaves change nothing" {
	truncate --size 9M rotated.jsonl
	{ head -n 7 fleet.jsonl && head -c 300K /dev/zero && tail -n +8 fleet.jsonl && head -c 9 /dev/zero; } >>rotated.jsonl
	same "$(answer "$TIMELESS" rotated.jsonl)" "$EXPECTED"

	# A writer that was cut off in a line goes on with its end, or with a new line.
	for start in '\0\0\0ma":1}\n' '{"schema":1,"ty\0\0\0'; do
		{ printf %b "$start" && cat fleet.jsonl; } >torn.jsonl
		run -2 --separate-stderr "$PERFVET" report --format json torn.jsonl
		same "$(jq -c "$TIMELESS | .entries.unreadable -= 1" <<<"$output")" "$EXPECTED"
	done
}

@test "a line over 4 MiB costs only itself" {
	long() { head -c "$1" /dev/zero | tr '\0' "$2" && echo; }
	{ long 9M x && head -n 3 fleet.jsonl && long 4M ' ' && long 4194305 '{' && echo hello && tail -n +4 fleet.jsonl; } >long.jsonl
	run -2 --separate-stderr "$PERFVET" report --format json long.jsonl
	# shellcheck disable=SC2154 # run sets it
	[[ $stderr == *':1: the line is longer than 4 MiB'*':6: the line is longer'*':7: it is not a JSON object'* ]]
	same "$(jq -c "$TIMELESS | .entries.unreadable -= 3" <<<"$output")" "$EXPECTED"
}

@test "a bad line is named, and the rest is still reported" {
	sed '3i {"type": oops}\n{"schema":2,"type":"summary"}\n{"schema":1,"type":"summary"}\nhello' fleet.jsonl >bad.jsonl
	run -2 --separate-stderr "$PERFVET" report --format json bad.jsonl absent.jsonl
	# shellcheck disable=SC2154 # run sets it
	[[ $stderr == *'bad.jsonl:3: '*'column 10'*':4: it has schema 2'*':5: '*'no "id"'*':6: it is not a JSON object'*'cannot open absent.jsonl'* ]]
	same "$(jq -c "$TIMELESS | .entries.unreadable -= 5" <<<"$output")" "$EXPECTED"
}

@test "escapes are read, and an escaped NUL does not end a text" {
	entries 'summary("a"; 0) | .host = "é😀\u0000b\\u0000"' | jq -ac . >escaped.jsonl
	same "$(answer '.groups[].value' --by host escaped.jsonl)" 'é😀\x00b\u0000'

	# As journalctl gives it, with an object inside a string.
	entries 'summary("a"; 0) | .labels = ({zone: "a\u0000b"} | tojson)' >nested.jsonl
	same "$(answer '.groups[].value' --by zone nested.jsonl)" 'a\x00b'
}

@test "members of the wrong shape and endless nesting are named" {
	entries 'summary("a"; 0) | (.checks = ["x"], .labels = {a: 1}, .skipped = "{", .images = [1])' >bad.jsonl
	{ printf '{"a":' && head -c 1M /dev/zero | tr '\0' '[' && echo; } >>bad.jsonl
	run -2 "$PERFVET" report bad.jsonl
	[[ $output == *':1: "checks" is not'*':2: "labels" is not'*':3: "skipped" is not'*':4: "images" is not'*':5: '*broken* ]]
}

@test "a last line that is still being written is left out" {
	head -c -40 fleet.jsonl >growing.jsonl
	run -0 "$PERFVET" report growing.jsonl
	[[ $output == *'the last line is cut short'*'The input has gaps'* ]]
}

@test "what is not JSON Lines is refused with advice, and the last page is kept" {
	jq . fleet.jsonl >pretty
	jq -sc . fleet.jsonl >array
	gzip <fleet.jsonl >packed
	iconv -t utf-16 <fleet.jsonl >wide
	iconv -t utf-16be <fleet.jsonl >wide-be
	head -c 5M /dev/zero | tr '\0' x >endless
	echo old >page.html
	for case in 'pretty:jq -c .' "array:jq -c '.[]'" packed:uncompressed wide:UTF-8 wide-be:UTF-8 \
		'endless:longer than 4 MiB' '.:give --directory'; do
		run -2 "$PERFVET" report --html page.html --input "${case%%:*}"
		[[ $output == *"${case#*:}"* ]] || same "$output" "$case"
	done
	same "$(cat page.html)" old
}

@test "journal files, and journalctl's JSON, give the same report as JSON Lines" {
	simulate --hosts 30 --rounds 5 --export | make_journal remote/one/fleet.journal
	same "$(answer "$TIMELESS" --directory remote)" "$EXPECTED"
	same "$(answer "$TIMELESS" --directory remote/one/fleet.journal)" "$EXPECTED"
	same "$(journalctl --directory remote/one -o json --all | answer "$TIMELESS" -)" "$EXPECTED"
	same "$(answer '.silent_hosts | length' --directory remote)" 30
}

@test "a long journal file is read to its end" {
	simulate --rounds 18 --export >fleet.export
	make_journal remote/fleet.journal <fleet.export
	count=$(grep -c ^PERFVET_TYPE= fleet.export)
	((count > 4096))
	same "$(answer '[.entries | .read, .repeated]' --directory remote)" "[$count,0]"
}

@test "many journal files, with repeats between them, add up" {
	simulate --hosts 30 --rounds 5 --export >fleet.export
	for part in 0 1 2 3 4 5; do
		awk -v RS= -v ORS='\n\n' "NR % 3 == $part % 3" fleet.export | make_journal remote/$part.journal
	done
	same "$(answer "$TIMELESS | .entries.read /= 2 | .entries.repeated -= .entries.read" --directory remote)" \
		"$EXPECTED"
}

@test "a damaged journal file is named, and the others are reported" {
	simulate --hosts 30 --rounds 5 --export | make_journal remote/good.journal
	head -c 4096 remote/good.journal >remote/cut.journal
	run -2 "$PERFVET" report --directory remote
	[[ $output == *'remote/cut.journal: it is damaged'*'from 30 hosts'* ]]

	mkdir empty
	run -2 "$PERFVET" report --directory empty
	[[ $output == *'empty has no journal files'* ]]
}

has_recordings() {
	[[ $(in_namespace "$PERFVET" report --format json | jq .recordings) == "$1" ]]
}

@test "with no source it reads what the daemon wrote to this machine's journal" {
	journald_setup
	mkdir spool
	"$MAKE_RECORDING" sound-samples spool/a.data --host web-1
	"$MAKE_RECORDING" deadbeef spool/b.data --host web-2
	"${NAMESPACE[@]}" "$PERFVET" watch --config /dev/null --spool spool --state-dir state \
		--sink journal 3>&- &
	daemon=$!
	wait_until has_recordings 2 || true
	stop $daemon

	run -0 in_namespace "$PERFVET" report --since -1h
	[[ $output == '2 recordings from 2 hosts'*'deadbeef-address: warning in 1 of'*"$PWD/spool/b.data"* ]]
}
