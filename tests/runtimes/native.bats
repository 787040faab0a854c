#!/usr/bin/env bats
# Compiled languages, and the kernel.

load runtimes

FRAME_POINTERS=(-O2 -fno-omit-frame-pointer)

@test "C: frame pointers cure cut stacks, and so does DWARF" {
	cc -O2 -fomit-frame-pointer "$PROGRAMS/work.c" -o work
	profile -- ./work
	advises callchain-broken -fno-omit-frame-pointer
	advises callchain-broken '--call-graph dwarf'
	profile --call-graph dwarf -- ./work
	healthy
	summary '.rooted_percent > 95'

	cc "${FRAME_POINTERS[@]}" "$PROGRAMS/work.c" -o work
	profile -- ./work
	healthy
	summary '.rooted_percent > 95'
}

@test "C: a static program's dumps are a warning just if perf loses them, and an index cures that" {
	cc -O2 -static "$PROGRAMS/work.c" -o work
	profile --call-graph dwarf -- ./work
	summary '.rooted_percent > 95'
	if rooted_as_by_perf ' main$'; then
		silent callchain-broken
	else
		advises callchain-broken/no-table-index -Wl,--eh-frame-hdr
	fi

	cc -O2 -static -Wl,--eh-frame-hdr "$PROGRAMS/work.c" -o work
	profile --call-graph dwarf -- ./work
	healthy
	rooted_as_by_perf ' main$'
}

@test "C: a debug file names a stripped binary, by its link or by its build-id" {
	cc -g "${FRAME_POINTERS[@]}" "$PROGRAMS/work.c" -o work
	objcopy --only-keep-debug work work.debug
	objcopy --strip-all --add-gnu-debuglink=work.debug work
	mv work.debug elsewhere
	profile -- ./work
	advises unnamed-samples/stripped --buildid-dir
	named_as_by_perf

	id=$(readelf -n work | awk '/Build ID/ { print $3 }')
	install -D elsewhere "debug/.build-id/${id:0:2}/${id:2}.debug"
	judge perf.data --buildid-dir debug
	summary '.status == "clean" and .named_percent > 95'

	mv elsewhere work.debug
	judge perf.data
	healthy
}

@test "C: the compressed symbols inside a stripped binary name it" {
	cc "${FRAME_POINTERS[@]}" "$PROGRAMS/work.c" -o work
	objcopy --only-keep-debug work symbols
	xz symbols
	objcopy --strip-all --add-section .gnu_debugdata=symbols.xz work
	profile -- ./work
	summary '.status == "clean" and .named_percent > 95'
}

@test "C: with no build-id, the inode finds the binary and a checksum its debug file" {
	cc -g "${FRAME_POINTERS[@]}" -Wl,--build-id=none "$PROGRAMS/work.c" -o work
	objcopy --only-keep-debug work work.debug
	objcopy --strip-all --add-gnu-debuglink=work.debug work
	profile -- ./work
	healthy
	advises build-id-missing -Wl,--build-id
	echo >>work.debug
	judge perf.data
	advises unnamed-samples/stripped 'debug file'
	touch work
	judge perf.data
	summary '.complete | not'

	cc "${FRAME_POINTERS[@]}" -Wl,--build-id "$PROGRAMS/work.c" -o work
	profile -- ./work
	silent build-id-missing
}

@test "C: --buildid-mmap gives a compressed recording its build-ids" {
	cc "${FRAME_POINTERS[@]}" "$PROGRAMS/work.c" -o work
	profile -z -- ./work
	healthy
	silent build-id-missing || advises build-id-missing --buildid-mmap
	profile -z --buildid-mmap -- ./work
	silent build-id-missing
}

@test "C++: the text names the function that cut the stacks as it was written" {
	need c++
	c++ -O2 -fomit-frame-pointer "$PROGRAMS/work.cc" -o work
	profile -- ./work
	advises callchain-broken -fno-omit-frame-pointer
	jq -es 'any(.[].examples[]?; (.symbol // "" | startswith("_Z")) and (.demangled | contains("::")))' findings
	perfvet 1 check --for flamegraph perf.data
	[[ $output == *::* && $output != *_Z* ]]

	c++ "${FRAME_POINTERS[@]}" "$PROGRAMS/work.cc" -o work
	profile -- ./work
	healthy
}

@test "Rust: its own flags cure cut stacks, a missing build-id and missing names" {
	need rustc
	rustc -O -C force-frame-pointers=no -C strip=symbols -C link-arg=-Wl,--build-id=none "$PROGRAMS/work.rs"
	profile -- ./work
	advises callchain-broken '-C force-frame-pointers=yes'
	advises build-id-missing '-C link-arg=-Wl,--build-id'
	advises unnamed-samples/stripped 'strip = false'

	rustc -O -C force-frame-pointers=yes -C strip=none -C link-arg=-Wl,--build-id "$PROGRAMS/work.rs"
	profile -- ./work
	healthy
	silent build-id-missing
}

@test "Go: it is complete even without a build-id, and its own flags cure the rest" {
	need go
	go build -ldflags='-B none' -o work "$PROGRAMS/work.go" || go build -o work "$PROGRAMS/work.go"
	profile -- ./work
	healthy
	advises build-id-missing '-B gobuildid'

	go build -ldflags=-s -o work "$PROGRAMS/work.go"
	profile -- ./work
	advises unnamed-samples/stripped 'without -s in -ldflags'

	go build -ldflags='-B gobuildid' -o work "$PROGRAMS/work.go" || skip 'this Go is older than 1.22'
	profile -- ./work
	healthy
	silent build-id-missing
}

@test "Go: dumps stop where it calls C, and frame pointers in the C code cure that" {
	need go
	CC=cc CGO_ENABLED=1 go build -o work "$PROGRAMS/cgo.go"
	profile --call-graph dwarf -- ./work
	advises callchain-broken/stack-switch '--call-graph fp'
	profile -- ./work
	advises callchain-broken CGO_CFLAGS

	CC=cc CGO_ENABLED=1 CGO_CFLAGS='-O2 -fno-omit-frame-pointer' go build -o work "$PROGRAMS/cgo.go"
	profile -- ./work
	summary '.rooted_percent > 95'
	jq -es 'all(.[]; .remedy // "" | contains("CGO_CFLAGS") | not)' findings
	perf script -F ip,sym | grep -c ' work$'
}

@test "Go: stacks reach their goroutine's start, stripped or not, and with cgo's linker" {
	need go
	for flags in -ldflags=-w '-buildmode=pie -ldflags=-s' -ldflags=-linkmode=external \
		'-ldflags=-s_-linkmode=external' '-buildmode=pie -ldflags=-s_-linkmode=external'; do
		read -ra words <<<"$flags"
		CC=cc CGO_ENABLED=1 go build "${words[@]//_/ }" -o work "$PROGRAMS/work.go"
		profile -- ./work
		summary '.complete and .rooted_percent > 95'
		silent wrong-image
	done
}

@test "Go: a perf with libunwind cannot read its stack dumps, and frame pointers work" {
	need go
	CGO_ENABLED=0 go build -o work "$PROGRAMS/work.go"
	profile --call-graph dwarf -F 499 -- ./work
	advises callchain-broken/no-table-index '--call-graph fp'
	profile --call-graph fp -- ./work
	rooted_as_by_perf 'runtime.(goexit|mstart|mcall|morestack|rt0_go)'
}

@test "a profile of the kernel is complete by the cache, an archive or the running kernel" {
	profile --kernel-callchains -- dd if=/dev/urandom of=/dev/null bs=1M count=200 status=none
	summary '.images[0].path == "[kernel.kallsyms]"' || skip 'perf may not sample the kernel here'
	kernel_is_from() {
		summary ".complete and .named_percent > 95 and (.images[0].file | test(\"$1\"))"
	}
	kernel_is_from '.debug/.*/kallsyms'
	named_as_by_perf

	tar -C .debug -czf perf.data.tar.gz .
	rm -r .debug
	judge perf.data
	kernel_is_from archive

	rm perf.data.tar.gz
	judge perf.data
	kernel_is_from ^/proc/kallsyms
}
