#!/usr/bin/env bats
# A recording is judged only with files that its owner could read. The daemon runs with the unit's
# umask and capabilities as a user of its own, and sees a user database that the test has written.

bats_require_minimum_version 1.5.0
load daemon.bash

DAEMON=61000 ALICE=61001 BOB=61002 STRANGER=61003 TEAM=61010

setup_file() {
	((EUID == 0)) || skip "acting as several users needs root"
	unshare --mount true 2>/dev/null || skip "mounting is not allowed here"
	export BUILT=$BATS_FILE_TMPDIR
	cd "$BUILT" || return
	printf '%s:x:%s:%s::/:/bin/false\n' root 0 0 _perfvet $DAEMON $DAEMON alice $ALICE $ALICE bob $BOB $BOB >passwd
	printf '%s\n' "_perfvet:x:$DAEMON:alice,bob" "team:x:$TEAM:alice" >group
	"$MAKE_RECORDING" sound-stacks a.data --root root
}

# The folders that bats makes are closed to other users.
setup() {
	TOP=$(mktemp --directory /tmp/perfvet-rights.XXXXXX)
	chmod 755 "$TOP"
	BATS_TEST_TMPDIR=$TOP daemon_setup
	umask 022
	install "$PERFVET" perfvet
	PERFVET=$TOP/perfvet
	install -d -o $DAEMON -g $DAEMON -m 2770 spool
	install -d -o $DAEMON -m 700 state
	chmod 644 perfvet.yaml
	cp -r "$BUILT/root" images
	chmod -R a+rX images
	BINARY=$(find "$TOP/images" -type f | head -n 1)

	local unit=$BATS_TEST_DIRNAME/../../configs/perfvet.service capabilities
	capabilities=$(sed -n 's/^AmbientCapabilities=//p' "$unit" | sed 's/CAP_/+/g; y/ /,/' | tr '[:upper:]' '[:lower:]')
	# shellcheck disable=SC2016 # the inner shell expands them
	LAUNCHER=(unshare --mount sh -ec 'mount --bind "$1/passwd" /etc/passwd; mount --bind "$1/group" /etc/group
		umask "$2"; shift 2; exec "$@"' - "$BUILT" "$(sed -n 's/^UMask=//p' "$unit")"
		setpriv --reuid "$DAEMON" --regid "$DAEMON" --clear-groups --no-new-privs
		"--inh-caps=$capabilities" "--ambient-caps=$capabilities" "--bounding-set=-all,$capabilities")
}

teardown() {
	local status=0

	daemon_teardown || status=$?
	cd / && rm -rf "$TOP"
	return "$status"
}

# as USER COMMAND...
as() {
	local groups=$DAEMON

	[[ $1 != "$ALICE" ]] || groups+=,$TEAM
	setpriv --reuid "$1" --regid "$1" --groups "$groups" "${@:2}"
}

# upload USER NAME [SOURCE] waits for the verdict.
upload() {
	install -o "$1" -g $DAEMON -m 600 "${3:-$BUILT/a.data}" incoming
	mv incoming "spool/$2"
	wait_until has_verdict "$2"
}

has_verdict() {
	[[ -n $(summaries "$1" .verdict 2>/dev/null) ]]
}

# finds_binary USER says whether a new recording of that user is judged with the binary.
finds_binary() {
	UPLOADS=$((${UPLOADS:-0} + 1))
	upload "$1" "$UPLOADS.data"
	[[ $(summaries "$UPLOADS.data" 'all(.images[]; .found)') == true ]]
}

findings_of() {
	grep -F "\"$TOP/spool/$1\"" out
}

record_spin() {
	echo 'void secret_name(void) { for (volatile long i = 0; i < 100000000; i++); }
		int main(void) { secret_name(); }' >spin.c
	mkdir bob
	compile -g -Wl,--build-id -o bob/app spin.c
	install -d -o $ALICE -m 700 private
	objcopy --only-keep-debug bob/app private/app.debug
	objcopy --strip-all --add-gnu-debuglink=private/app.debug bob/app
	chown $ALICE private/app.debug
	chmod 600 private/app.debug
	perf record -q -N -e cpu-clock:u -o spin.data bob/app || skip "perf cannot record here"
}

named() {
	[[ $(summaries "$1" '.named_percent > 50') == true ]]
}

@test "modes, groups and ACLs decide as they do in the kernel" {
	setfacl -m u:$BOB:r "$BINARY" || skip "there are no ACLs here"
	daemon_start --symfs images
	folder=${BINARY%/*}
	while read -r target mode acl; do
		setfacl -b "$BINARY" "$folder" images
		chmod 755 "$BINARY" "$folder" images
		chgrp $TEAM "${!target}"
		chmod "$mode" "${!target}"
		[[ -z $acl ]] || setfacl -m "$acl" "${!target}"
		for user in $ALICE $BOB 0; do
			kernel=no daemon=no
			! as "$user" head -c1 "$BINARY" &>/dev/null || kernel=yes
			! finds_binary "$user" || daemon=yes
			echo "$target $mode $acl, user $user: kernel $kernel, daemon $daemon"
			[ $daemon = $kernel ]
		done
	done <<-EOT
		BINARY 644
		BINARY 600
		BINARY 640
		BINARY 604
		BINARY 600 u:$BOB:r
		BINARY 644 u:$BOB:-
		BINARY 600 g:$DAEMON:r
		BINARY 604 g:$BOB:-,m::r
		BINARY 640 u:$BOB:r,m::x
		BINARY 604 u:$BOB:-,m::-
		folder 744
		folder 710
		folder 711
		folder 700 u:$BOB:x
	EOT
}

@test "an owner with no entry in the user database has no group's rights, and escapes no group's ban" {
	daemon_start --symfs images
	finds_binary $STRANGER
	chgrp $DAEMON "$BINARY"
	for mode in 640 604; do
		chmod $mode "$BINARY"
		finds_binary $STRANGER && return 1
		findings_of "$UPLOADS.data" | grep -q 'may not be read'
	done
}

@test "a link to a private debug file names nothing, and looks as it does without the file" {
	record_spin
	ln -s ../private/app.debug bob/app.debug
	daemon_start
	upload $BOB bob.data spin.data
	upload $ALICE alice.data spin.data
	upload 0 root.data spin.data
	named alice.data
	named root.data
	run ! named bob.data
	wait_until has_logged "user $BOB, who may not read it"

	rm private/app.debug
	upload $BOB again.data spin.data
	essence='{check, message, remedy, examples, images, checks, named_percent}'
	diff <(findings_of bob.data | jq "$essence") <(findings_of again.data | jq "$essence")
}

@test "a link at the recorded path gives away neither a private file's build-id nor that it exists" {
	record_spin
	compile -Wl,--build-id=0x5ec2e75ec2e75ec2e75ec2e7 -o private/other spin.c
	ln -sf ../private/other bob/app
	daemon_start
	upload 0 root.data spin.data
	upload $BOB bob.data spin.data
	findings_of root.data | grep -q 5ec2e75ec2e7
	run ! grep -q 5ec2e75ec2e7 <(findings_of bob.data)

	rm private/other
	upload $BOB again.data spin.data
	[ "$(summaries bob.data .images)" = "$(summaries again.data .images)" ]
}

@test "another user's archive is not used, and does not fail the recording" {
	id=$("$PERFVET" check --config /dev/null --format json "$BUILT/a.data" | jq -r '.images[0].build_id // empty')
	install -D "$BINARY" "cache/.build-id/${id:0:2}/${id:2}/elf"
	tar -C cache -cf archive.tar .build-id
	install -o $ALICE -m 600 archive.tar spool/1.data.tar
	install -o $ALICE -m 600 archive.tar spool/2.data.tar
	install -o $BOB -m 600 "$BUILT/a.data" spool/1.data
	install -o $ALICE -m 600 "$BUILT/a.data" spool/2.data
	daemon_start --settle 100ms
	expect_verdicts 1.data clean
	expect_verdicts 2.data clean
	[ "$(summaries 1.data '.images[0].found') $(summaries 2.data '.images[0].found')" = 'false true' ]
}

@test "a directory recording fails if its owner cannot read a member" {
	install -d -o $BOB spool/d.data
	install -o $BOB -m 600 "$BUILT/a.data" spool/d.data/data
	install -o $ALICE -m 600 "$BUILT/a.data" spool/d.data/data.0
	daemon_start --settle 100ms
	expect_verdicts d.data failed
	[[ $(summaries d.data .error) == *"data.0 as the recording's owner, user $BOB: Permission denied" ]]
}

@test "a user's data.N file does not get the rights of whoever owns the header" {
	for name in own mixed; do
		install -D -m 644 "$BUILT/a.data" spool/$name.data/data
		touch spool/$name.data/data.0
	done
	chown $BOB spool/mixed.data spool/mixed.data/data.0
	daemon_start --settle 100ms
	wait_until has_summaries 2
	[ "$(summaries own.data .error)" = null ]
	[[ $(summaries mixed.data .error) == "data.0 belongs to user $BOB, but data to user 0"* ]]
}

@test "a map beside the recording is used only if the owner can read it" {
	cat >jit.c <<-'EOT'
		#include <stdio.h>
		#include <string.h>
		#include <sys/mman.h>
		#include <unistd.h>
		int main(void)
		{
			/* mov $0x10000000, %ecx; 1: dec %ecx; jnz 1b; ret */
			void *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			char name[32];

			((void (*)(void))memcpy(code, "\xb9\0\0\0\x10\xff\xc9\x75\xfc\xc3", 10))();
			sprintf(name, "spool/perf-%d.map", getpid());
			fprintf(fopen(name, "w"), "%lx 10 secret_name\n", (unsigned long)code);
		}
	EOT
	[[ $(uname -m) == x86_64 ]] || skip "the generated code is for x86-64"
	compile -o jit jit.c
	perf record -q -N -e cpu-clock:u -o jit.data ./jit || skip "perf cannot record here"
	chown $STRANGER spool/perf-*.map
	chmod 600 spool/perf-*.map
	daemon_start
	upload $BOB bob.data jit.data
	upload $STRANGER stranger.data jit.data
	[ "$(summaries stranger.data .complete) $(summaries bob.data .complete)" = 'true false' ]
}

@test "an image root that is closed to the owner is passed over, and the log says so" {
	install -d -m 700 closed
	cp -r images closed
	daemon_start --symfs closed/images --symfs images
	upload $BOB a.data
	[[ $(summaries a.data '.images[0].file') == "$TOP/images/"* ]]
	wait_until has_logged "closed/images/.*user $BOB, who may not read it"
}

@test "check reads with the rights of whoever runs it" {
	chmod 600 "$BINARY"
	chown $ALICE "$BINARY"
	install -D -o $BOB -m 644 "$BUILT/a.data" folder/a.data
	for path in folder folder/a.data; do
		for user in 0:true $ALICE:true $BOB:false; do
			run as "${user%:*}" env HOME=/ "$PERFVET" check --config /dev/null --format json --symfs images $path
			[ "$(jq 'select(.type == "summary") | .images[0].found' <<<"$output")" = "${user#*:}" ]
		done
	done
}

@test "what only the daemon's capability can reach is not said to be missing" {
	install -d -m 700 closed
	mv images closed
	echo "symfs: [$TOP/closed/images, $TOP/closed/absent]" >perfvet.yaml
	run -0 "${LAUNCHER[@]}" "$PERFVET" config --verify --config perfvet.yaml
	[[ $output == *'closed/absent does not exist'* && $output != *closed/images* ]]
	run -0 as $BOB "$PERFVET" config --verify --config perfvet.yaml
	[[ $output == *'closed/images'*'Permission denied'* && $output != *'does not exist'* ]]
}
