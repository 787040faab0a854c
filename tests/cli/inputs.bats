#!/usr/bin/env bats
# The forms in which `perfvet check` is handed recordings, and things that are none.
# shellcheck disable=SC2154

load ../support/command

GIST='map(select(.type == "finding") | [.check, .cause, .count]), (.[-1] | [.verdict, .samples, .instructions, .checks])'

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	record deadbeef a.data
	record sound-stacks clean.data
}

setup() {
	enter_scratch
	cp -r "$BATS_FILE_TMPDIR"/{*.data,root} .
}

gist_of() {
	perfvet 1 check --symfs root --format json "$@"
	query "$GIST"
}

# Lays the image out under $1 as perf does in ~/.debug and in its archives.
make_cache() {
	perfvet 0 check --format json clean.data
	local id
	id=$(query '.[-1].images[0].build_id')
	mkdir -p "$1/.build-id/${id:0:2}" "$1/opt/demo/server/$id"
	cp root/opt/demo/server "$1/opt/demo/server/$id/elf"
	ln -s "../../opt/demo/server/$id" "$1/.build-id/${id:0:2}/${id:2}"
}

@test "a compressed recording gives what the plain one does, whatever its name" {
	expected=$(gist_of a.data)
	for tool in gzip xz zstd bzip2; do
		"$tool" <a.data >packed
		[ "$(gist_of packed)" = "$expected" ]
	done
}

@test "gzip may come in several members, with padding, or twice over" {
	expected=$(gist_of a.data)
	{
		head --bytes 3 a.data | gzip
		gzip </dev/null
		tail --bytes +4 a.data | gzip
	} >members.gz
	gzip <a.data | cat - <(head --bytes 512 /dev/zero) >padded.gz
	gzip <a.data | gzip >twice.gz
	for file in members.gz padded.gz twice.gz; do
		[ "$(gist_of "$file")" = "$expected" ]
	done
}

@test "a compressed recording with one bit flipped is never clean" {
	for tool in gzip xz zstd bzip2; do
		"$tool" <clean.data >sound
		size=$(stat --format %s sound)
		# In the middle of the data, and in gzip's checksum.
		for at in $((size / 2)) $((size - 6)); do
			cp sound flipped
			printf '%b' "\\$(printf '0%o' $(($(od -An -j"$at" -N1 -tu1 sound) ^ 1)))" |
				dd of=flipped bs=1 seek="$at" conv=notrunc status=none
			run ! "$tool" --test <flipped
			run ! "$PERFVET" check --config /dev/null flipped
			like "$output" '*compressed*'
		done
	done
}

@test "standard input may be a file, a pipe or compressed, and a pipe may be named" {
	expected=$(gist_of a.data)
	[ "$(gist_of - <a.data)" = "$expected" ]
	[ "$(gist_of - < <(cat a.data))" = "$expected" ]
	[ "$(gist_of - < <(gzip <a.data))" = "$expected" ]
	[ "$(gist_of - < <("$MAKE_RECORDING" deadbeef - --pipe))" = "$expected" ]
	[ "$(gist_of <(cat a.data))" = "$expected" ]
}

@test "an archive beside a recording supplies its images, and is no recording itself" {
	make_cache cache
	mkdir in
	gzip <clean.data >in/perf.data.gz
	tar --create --bzip2 --file in/perf.data.tar.bz2 --directory cache .
	for operands in in in/perf.data.gz 'in/*'; do
		# shellcheck disable=SC2086
		perfvet 0 check --format json $operands
		[ "$(query 'map([.file, .checks["wrong-image"]])')" = '[["in/perf.data.gz","passed"]]' ]
		[ -z "$stderr" ]
	done
}

@test "an archive that is alone or damaged is named as such" {
	tar --create --bzip2 --file clean.data.tar.bz2 root
	perfvet 2 check clean.data.tar.bz2
	like "$stderr" '*not a perf*; a tarball is read only for *'
	truncate --size 2000 clean.data.tar.bz2
	perfvet 0 check clean.data
	like "$output" '*not checked: *the archive beside the recording is damaged*'
}

# perf_records FILE [OPTION]...: of ./app, which is a copy of a real program.
perf_records() {
	"${CC:-cc}" -x c -o app - <<<'int main(void) { for (volatile int i = 0; i < 100000000; i++); }'
	perf record --quiet --event cpu-clock:u --output "$@" -- ./app ||
		skip 'perf cannot record here'
}

@test "what perf archive writes supplies a binary that is gone" {
	perf_records perf.data
	perf archive perf.data
	rm -r app .debug
	perfvet 0 check --target app --require wrong-image perf.data
	rm perf.data.tar.*
	perfvet 1 check --target app --require wrong-image perf.data
}

@test "the header of a directory recording stands for it, and a part is refused" {
	perf_records threads.data --threads
	perfvet 0 check --format json threads.data
	expected=$(query "$GIST")
	perfvet 0 check --format json threads.data/data
	[ "$(query "$GIST")" = "$expected" ]
	perfvet 2 check threads.data/data.0
	like "$stderr" '*one part of a directory recording; name the directory'
}

@test "images are found in --buildid-dir and in ~/.debug" {
	make_cache cache
	perfvet 0 check --require wrong-image --buildid-dir cache clean.data
	perfvet 1 check --require wrong-image clean.data
	mv cache .debug
	perfvet 0 check --require wrong-image clean.data
}

@test "an image that is a FIFO or a link out of the root is missing" {
	mv root/opt/demo/server outside
	ln -s "$PWD/outside" root/opt/demo/server
	perfvet 0 check --symfs root clean.data
	like "$output" '*not checked: */opt/demo/server*'

	rm root/opt/demo/server
	mkfifo root/opt/demo/server
	perfvet 0 check --symfs root clean.data
	like "$output" '*not checked: */opt/demo/server*'
}

@test "a folder is searched in order, and a directory recording is one recording" {
	mkdir -p in/web/kcore.data/kcore_dir in/.hidden
	cp clean.data in/web/kcore.data/data
	cp clean.data in/perf.data.10
	cp clean.data in/perf.data.9
	cp a.data in/.hidden/
	perfvet 0 check --format json in
	[ "$(query 'map(select(.verdict) | .file)')" = '["in/perf.data.9","in/perf.data.10","in/web/kcore.data"]' ]
}

@test "a stray thing in a folder costs one line" {
	mkdir in
	cp clean.data in/
	echo 'some notes on these recordings' >in/clean.data.txt
	mkfifo in/fifo
	ln -s . in/loop
	perfvet 0 check in
	[ "${#stderr_lines[@]}" = 3 ]
	like "$stderr" '*clean.data.txt: ignored: *fifo: ignored: *loop: ignored: it is a symbolic link*'
}

@test "a folder does not pass with a garbled recording, or with none" {
	mkdir in
	perfvet 2 check in
	[ "$stderr" = 'perfvet: in: there is no recording in this folder' ]

	cp clean.data in/
	head -c 4096 /dev/zero >in/perf.data.20300630
	perfvet 2 check in
	like "$stderr" 'perfvet: in/perf.data.20300630: *1 failed'
}

# fails_alone PATH CAUSE
fails_alone() {
	perfvet 2 check --format json "$1" clean.data
	[ "$(query 'map(.verdict // empty)')" = '["failed","clean"]' ]
	like "$(query '.[0].error')" "$2"
	like "$stderr" "*perfvet: $1: $2"
}

@test "what is no recording is named with its cause, and the next is still judged" {
	echo 'some notes on these recordings' >notes
	gzip <notes >notes.gz
	fails_alone missing 'cannot open: No such file or directory'
	fails_alone notes '*not a perf*'
	fails_alone notes.gz '*not a perf*'
	fails_alone root/opt/demo/server '*not a perf*'
	fails_alone /dev/null 'cannot open: not a regular file'
}

@test "an unreadable file is named" {
	chmod 0 a.data
	((EUID != 0)) || mortal=(setpriv --bounding-set '-dac_override,-dac_read_search')
	run -2 "${mortal[@]}" "$PERFVET" check --config /dev/null a.data
	[ "$output" = 'perfvet: a.data: cannot open: Permission denied' ]
}

@test "a damaged or empty recording is a finding" {
	: >empty.data
	record cut cut.data
	record killed killed.data
	record malformed malformed.data
	gzip <clean.data | head -c 9000 >cut.data.gz
	perfvet 1 check --format json empty.data cut.data killed.data cut.data.gz malformed.data
	[ "$(query 'map(select(.severity == "error" and (.check | endswith("-file"))) | .file) | unique')" = \
		'["cut.data","cut.data.gz","empty.data","killed.data","malformed.data"]' ]
	[ "$(query 'map(select(.verdict) | .samples > 0)')" = '[false,true,true,true,true]' ]
}

@test "trace that crashes OpenCSD costs one recording" {
	record crashes-decoder crash.data
	perfvet 2 check --symfs root --format json crash.data clean.data
	[ "$(query 'map(.verdict // empty)')" = '["failed","clean"]' ]
	like "$(query '.[0].error')" 'the worker crashed inside OpenCSD *damaged trace*'
}

@test "a recording that unpacks past the limit is refused by the limit's name" {
	record sound-stacks large.data --size-mb 2
	zstd --quiet large.data
	perfvet 2 check --scratch-limit 1M large.data.zst
	like "$stderr" '*over 1MiB (scratch_limit)'
}

@test "a compression bomb is refused by the limit's name" {
	head -c 32M /dev/zero | zstd >zeros.zst
	{
		head -c 200 clean.data | zstd
		cat zeros.zst{,,,,,,,,,,,,,,,}
	} >bomb.zst
	fails_alone bomb.zst 'past the limit on compression ratio (20,000 to 1)*scratch_limit'
}

@test "DWARF stack dumps of a tight loop may pack far better than 1,000 to 1" {
	perf record -q -e cpu-clock -o probe.data -z -- true 2>/dev/null || skip "perf cannot record -z here"
	"${CC:-cc}" -x c -o loop - <<<'int main(void) { volatile char pad[70000] = { 0 }; for (;;); }'
	# The limit on CPU time gives the same number of samples on a loaded machine.
	perf record -q -N -e cpu-clock -F 5000 -z -m 16M --call-graph dwarf,65528 -o loop.data -- \
		prlimit --cpu=1 ./loop || true
	run "$PERFVET" check --config /dev/null --format json loop.data
	[ "$(query '.[-1] | .verdict != "failed" and .samples > 100')" = true ]
	perfvet 2 check --scratch-limit 1M loop.data
	like "$stderr" '*unpack to over 1,048,576 bytes (scratch_limit)'
}

@test "an image that cannot be opened or mapped is not taken to be absent" {
	ln -sf server root/opt/demo/server
	perfvet 0 check --symfs root clean.data
	like "$(tr -s ' \n' ' ' <<<"$output")" '*/opt/demo/server is a loop of symbolic links*'

	prlimit --as=600000000 "$PERFVET" --version >/dev/null 2>&1 || return 0 # under a sanitizer
	record rebuilt-image wrong.data
	truncate -s 1G root/opt/demo/rebuilt
	run -2 prlimit --as=600000000 "$PERFVET" check --config /dev/null --symfs root wrong.data
	like "$output" '*cannot read the image */opt/demo/rebuilt: *raise ulimit -v or vm.max_map_count'
}

@test "a directory recording with too many parts is refused" {
	mkdir many.data
	cp clean.data many.data/data
	touch many.data/data.{0..4096}
	fails_alone many.data 'past the limit on data.N files (4096)'
}

@test "a recording with too many events is refused" {
	record sound-samples pipe.data --pipe
	# The first record, after 16 bytes of header, describes the event.
	tail --bytes +17 pipe.data | head --bytes $(($(od -An -j22 -N2 -tu2 --endian little pipe.data))) >events
	for _ in {1..4}; do
		cat events{,,,,,,,,,,,,,,,} >longer
		mv longer events
	done
	cat pipe.data events >many.data
	fails_alone many.data 'past the limit on events (65536)'
}
