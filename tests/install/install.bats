#!/usr/bin/env bats
# make install and make uninstall, into a scratch folder.
# shellcheck disable=SC2154

load ../support/command

setup() {
	enter_scratch
	ROOT="$PWD/stage area"
}

# It installs the program under test as it is, whatever flags that was built with.
run_make() {
	local build

	build=$(dirname "$PERFVET")
	env -u MAKEFLAGS -u MAKELEVEL -u DESTDIR -u PREFIX -u prefix make --silent -C "$SOURCE" \
		BUILD="$build" --assume-old="$build/perfvet" "$@"
}

@test "every part lands where its reader looks, readable by all under any umask" {
	(umask 077 && run_make install DESTDIR="$ROOT" prefix=/usr)

	cd "$ROOT"
	cmp "$SOURCE/configs/perfvet.yaml" etc/perfvet/perfvet.yaml
	cmp "$SOURCE/configs/perfvet.service" usr/lib/systemd/system/perfvet.service
	cmp "$SOURCE/configs/perfvet.sysusers" usr/lib/sysusers.d/perfvet.conf
	cmp "$SOURCE/configs/perfvet.tmpfiles" usr/lib/tmpfiles.d/perfvet.conf
	cmp "$SOURCE/contrib/completion/perfvet.bash" usr/share/bash-completion/completions/perfvet
	for unit in perfvet-record.{service,timer}; do
		cmp "$SOURCE/contrib/record/$unit" "usr/lib/systemd/system/$unit"
	done
	[ -x usr/libexec/perfvet/perfvet-record ]
	[ -f etc/default/perfvet-record ]
	systemctl --root="$ROOT" preset perfvet.service perfvet-record.timer
	[ "$(systemctl --root="$ROOT" is-enabled perfvet.service perfvet-record.timer | xargs)" = 'enabled disabled' ]
	rm -r etc/systemd
	diff -r "$SOURCE/include" usr/include
	grep -q '^\.TH "perfvet" "1"' usr/share/man/man1/perfvet.1
	grep -q '^\.TH "perfvet.yaml" "5"' usr/share/man/man5/perfvet.yaml.5
	[ -x usr/share/doc/perfvet/contrib/fetch-images ]
	grep -roP --include '*.md' '\]\(\K[^):#]+(?=[)#])' usr/share/doc/perfvet |
		sed 's|[^/]*:||' | xargs stat -L >/dev/null
	[ -z "$(find . -mindepth 1 ! -type l \( ! -perm -o=r -o -perm /go=w \))" ]
	run -1 grep -rlIF "$ROOT" .

	journalctl --root="$ROOT" --update-catalog
	run -0 journalctl --root="$ROOT" --list-catalog
	like "$output" '*wrong-image*'
}

@test "the example plug-in builds with pkg-config alone, and the installed program runs it" {
	run_make install prefix="$PWD/opt"
	cp -r opt/share/doc/perfvet/examples/plugin .
	export PKG_CONFIG_PATH=$PWD/opt/share/pkgconfig
	env -u MAKEFLAGS make --silent -C plugin

	record sound-stacks perf.data
	PERFVET=opt/bin/perfvet perfvet 0 check --fail-on never --format json \
		--plugin plugin/unreleased_code.so perf.data
	[ "$(query 'last.checks | has("unreleased-code")')" = true ]
	[ "perfvet $(pkg-config --modversion perfvet)" = "$(opt/bin/perfvet --version)" ]
}

@test "the unit follows the prefix, and names settings that are not in /etc" {
	run_make install DESTDIR="$ROOT"
	grep -qx 'ExecStart=/usr/local/bin/perfvet watch' "$ROOT"/usr/local/lib/systemd/system/perfvet.service
	[ -f "$ROOT/etc/perfvet/perfvet.yaml" ]

	run -0 run_make install DESTDIR="$ROOT" PREFIX=/opt/pv
	like "$output" '*only with --config /opt/pv/etc/perfvet/perfvet.yaml'
	[ -f "$ROOT/opt/pv/etc/perfvet/perfvet.yaml" ]
	diff - <(grep '^Exec.*perfvet' "$ROOT/opt/pv/lib/systemd/system/perfvet.service") <<-EOT
		ExecStart=/opt/pv/bin/perfvet watch --config /opt/pv/etc/perfvet/perfvet.yaml
		ExecReload=/opt/pv/bin/perfvet config --verify --config /opt/pv/etc/perfvet/perfvet.yaml
	EOT
	diff - <(grep '^E.*=.*/' "$ROOT/opt/pv/lib/systemd/system/perfvet-record.service") <<-EOT
		Environment=PERFVET=/opt/pv/bin/perfvet
		EnvironmentFile=-/opt/pv/etc/default/perfvet-record
		ExecStart=/opt/pv/libexec/perfvet/perfvet-record
	EOT
}

@test "uninstall removes what install made, and nothing else" {
	run_make install DESTDIR="$ROOT"
	run_make uninstall DESTDIR="$ROOT"
	[ -z "$(find "$ROOT" -mindepth 1 \( ! -type d -o -name 'perfvet*' \))" ]

	run_make install DESTDIR="$ROOT"
	touch "$ROOT"/usr/local/{include,share/doc}/perfvet/mine
	run_make uninstall DESTDIR="$ROOT"
	[ "$(find "$ROOT" ! -type d -printf '%f ')" = 'mine mine ' ]
}

@test "changed settings outlast install and uninstall" {
	run_make install DESTDIR="$ROOT"
	echo 'jobs: 3' >"$ROOT/etc/perfvet/perfvet.yaml"
	run_make install DESTDIR="$ROOT"
	run -0 run_make uninstall DESTDIR="$ROOT"
	like "$output" 'Kept */etc/perfvet/perfvet.yaml*'
	[ "$(cat "$ROOT/etc/perfvet/perfvet.yaml")" = 'jobs: 3' ]
}

@test "a prefix that the unit cannot hold, or a missing tool, stops it before the first file" {
	for prefix in relative '/two words' '/100%'; do
		run -2 run_make install DESTDIR="$ROOT/" prefix="$prefix"
		like "$output" '*must be an absolute path*'
	done
	run -2 run_make install DESTDIR="$ROOT" SCDOC=absent
	like "$output" '*apt-get install scdoc*'
	[ ! -e "$ROOT" ]
}

@test "the Debian package has the program's version, and asks for the libraries that it needs" {
	run -0 "$PERFVET" --version
	like "$(head -1 "$SOURCE/contrib/debian/changelog")" "perfvet (${output#perfvet }) *"

	sed -n '/^BUILD_PACKAGES=/,/^)/p' "$SOURCE/contrib/quickstart" | grep -o '[a-z].*-dev' >needed
	grep -o '[^ ]*-dev' "$SOURCE/contrib/debian/control" >declared
	[ "$(grep -vxFf declared needed)" = libc6-dev ]
}
