#!/usr/bin/env bats
# `perfvet inspect`, on programs from the C compiler. tests/runtimes has the other languages.
# shellcheck disable=SC2154,SC2016

load ../support/command

setup() {
	enter_scratch
	cat >lib.c <<-'END'
		int puts(const char *);
		static __attribute__((noinline)) int hidden(void) { return puts("a") + puts("b"); }
		int greet(void) { return hidden() + 1; }
	END
	echo 'int greet(void); int main(void) { return greet() + 1; }' >main.c
}

# build OUT FLAG...: it can be profiled unless a flag says otherwise.
build() {
	mkdir -p "$(dirname "$1")"
	"${CC:-cc}" -O2 -fno-omit-frame-pointer -Wl,--build-id -o "$@"
}

program() {
	build "$@" main.c lib.c
}

careless_library() {
	build "$1" -shared -fPIC lib.c -fomit-frame-pointer -s
}

findings() {
	query 'map(select(.type == "finding" and .file == "'"$1"'") | "\(.severity) \(.check)/\(.cause)") | join(", ")'
}

# summary FILE FILTER
summary() {
	query '.[] | select(.type == "summary" and .file == "'"$1"'") | '"$2"
}

# patch FILE OFFSET BYTES
patch() {
	printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

@test "a good build is clean, and the C library that it needs is listed" {
	program app
	perfvet 0 inspect app
	like "$output" 'app: clean (program, 100% frame pointers, 100% unwind tables, 100% named, build-id)*/libc.so.6: clean*the distribution?s library, *'
	perfvet 0 inspect --format json app
	[ "$(summary app '[.schema, .owner, .calling_functions, .symbols, .needed[0].name, .samples]')" = \
		'[1,"own",3,"symbol-table","libc.so.6",null]' ]
	like "$(readelf -n app)" "*Build ID: $(summary app .build_id)*"
}

@test "each flaw is a warning with a remedy, and can be turned off" {
	program app -fomit-frame-pointer -s -Wl,--build-id=none
	perfvet 1 inspect app
	like "$output" '*3 of 3 calling functions keep no frame pointer*-fno-omit-frame-pointer*app: suspect: 3 warnings*'
	like "$output" '*do not strip*'
	like "$output" '*-Wl,--build-id*'
	perfvet 0 inspect --fail-on error app
	perfvet 1 inspect --format json --disable unnamed-samples,build-id-missing app
	[ "$(findings app)" = 'warning callchain-broken/no-frame-pointers' ]

	cat >a.yaml <<-'END'
		checks: {build-id-missing: off, unnamed-samples: note}
		suppressions: [{cause: no-frame-pointers, image: '*/app', reason: known}]
	END
	perfvet 0 inspect --config a.yaml --format json app
	[ "$(summary app '[.status, .notes, .suppressed]')" = '["clean",1,1]' ]
}

@test "one object file without frame pointers is found, and its functions are named" {
	build lib.o -c lib.c -fomit-frame-pointer
	build app main.c lib.o
	perfvet 1 inspect app
	like "$output" '*2 of 3 calling*in hidden*in greet*Only part of that file*'
}

@test "without unwind tables the code tells, and without symbols too nothing can" {
	program framed -fno-asynchronous-unwind-tables -fno-unwind-tables
	program frameless -fno-asynchronous-unwind-tables -fno-unwind-tables -fomit-frame-pointer
	strip -o bare framed
	perfvet 1 inspect --format json framed frameless bare
	[ "$(summary framed '[.status, .frame_pointer_percent]')" = '["clean",100]' ]
	like "$(query '.[] | select(.file == "frameless") | .remedy')" '*no way round*no unwind table*'
	like "$(summary bare '.skipped["callchain-broken"]')" 'neither unwind tables nor symbols*'
}

@test "a debug file supplies the names, by its link or from a cache" {
	program app
	objcopy --only-keep-debug app app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug app
	perfvet 0 inspect --format json .
	[ "$(summary ./app '[.symbols, .named_percent]')" = '["debug-file",100]' ]
	id=$(summary ./app .build_id)
	mkdir -p "cache/$id"
	mv app.debug "cache/$id/debuginfo"
	perfvet 1 inspect app
	perfvet 0 inspect --buildid-dir cache app
}

@test "the C library inside a static program fails nothing, and hides nothing" {
	program framed -static
	program frameless -static -fomit-frame-pointer
	perfvet 1 inspect --format json framed frameless
	[ "$(summary framed '[.status, .kind, .c_library_frame_pointer_percent != null]')" = \
		'["clean","static program",true]' ]
	like "$(findings frameless)" 'warning callchain-broken/no-frame-pointers*'
}

@test "a needed library is only listed, unless it is named, in a named folder or claimed" {
	careless_library lib/libgreet.so
	build bin/app main.c -Llib -lgreet -Wl,-rpath,'$ORIGIN/../lib'
	perfvet 0 inspect bin
	like "$output" "*$PWD/lib/libgreet.so: clean: 2 notes (needed library, 0% frame pointers*"
	[[ $output != *remedy* ]]
	perfvet 1 inspect bin lib
	perfvet 1 inspect bin/app lib/libgreet.so
	perfvet 1 inspect --own 'libgreet*' bin
	rm lib/libgreet.so
	perfvet 0 inspect bin
	like "$output" 'bin/app: *libgreet.so not found)*'
}

@test "in an image, links and libraries stay inside, and paths inside tell whose a file is" {
	careless_library image/usr/lib/libgreet.so.1
	ln -s /usr/lib/libgreet.so.1 image/usr/lib/libgreet.so
	ln -s /usr/bin/env image/usr/lib/only-on-the-host
	cp image/usr/lib/libgreet.so.1 libgreet.so
	build image/opt/app main.c -L. -lgreet
	ln -s /opt image/srv
	perfvet 0 inspect --root image --format json image
	given=$(query 'map(del(.time))')

	touch image/usr/lib/os-release
	perfvet 0 inspect --format json image
	[ "$(query 'map(del(.time))')" = "$given" ]
	[ "$(query 'map(select(.type == "summary") | [.file, .image, .owner])')" = \
		'[["image/opt/app","/opt/app","own"],["image/usr/lib/libgreet.so.1","/usr/lib/libgreet.so.1","distribution"]]' ]
	[ "$(summary image/opt/app '.needed | map(.image)')" = '["/usr/lib/libgreet.so",null]' ]
	perfvet 0 inspect --format json image/srv/app
	[ "$(query 'map(.image) | unique')" = '["/opt/app","/usr/lib/libgreet.so.1"]' ]
	perfvet 1 inspect --fail-on note image
	perfvet 0 inspect image/usr
	like "$stderr" '*all of these count as the distribution?s*'
	perfvet 2 inspect --root image libgreet.so
}

@test "a staged install or a build folder is not taken for a distribution" {
	for path in stage/usr/bin/app stage/usr/lib/x86_64-linux-gnu/app var/lib/ci/x86_64-unknown-linux-gnu/app; do
		program $path -s
		perfvet 1 inspect $path
	done
}

@test "what cannot be judged is said, and does not pass" {
	build objects/lib.o -c lib.c
	mkdir empty
	mkfifo objects/pipe
	perfvet 2 inspect empty objects
	like "$stderr" '*empty: there is no ELF program*objects: there is no ELF program*'
	perfvet 2 inspect --format json objects/lib.o main.c gone objects/pipe
	like "$stderr" '*lib.o: *an object file*main.c: not an ELF file*gone: No such file*pipe: *'
	[ "$(query 'map(.status) | unique')" = '["failed"]' ]

	program app
	install -m 0 app objects/secret
	install -d -m 0 objects/closed
	launcher=()
	[ "$EUID" != 0 ] || launcher=(setpriv '--bounding-set=-dac_override,-dac_read_search')
	run -2 "${launcher[@]}" "$PERFVET" inspect --config /dev/null objects
	like "$output" '*objects/closed: Permission denied*objects/secret: Permission denied*'
	rmdir objects/closed

	head -c 5000 app >short
	head -c 20 app >stub
	perfvet 1 inspect --format json short stub
	[ "$(findings short), $(findings stub)" = 'error malformed-file/elf, error malformed-file/elf' ]
}

@test "another architecture is unverified, and its names and build-id are still judged" {
	program app
	patch app 18 '\xf3\x00'
	perfvet 0 inspect app
	like "$output" 'app: unverified*not checked: its code is for riscv*'
	perfvet 1 inspect --require callchain-broken app
	program app -s
	patch app 18 '\xf3\x00'
	perfvet 1 inspect app
}

@test "check points to inspect" {
	program app
	perfvet 2 check app
	like "$stderr" '*app: not a perf.data recording but an ELF file; ?perfvet inspect? *'
}
