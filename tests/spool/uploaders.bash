# shellcheck shell=bash
# A spool that sorts, with the unit's user, umask and capabilities, and two uploaders in its group.
# Each user has a group of the same number.

# shellcheck source=daemon.bash
source "$(dirname "${BASH_SOURCE[0]}")/daemon.bash"

SERVICE=64200
export ALICE=64201 BOB=64202

# For setup_file, after make_recordings.
make_uploads() {
	"$MAKE_RECORDING" jit-code "$MADE/jit-1.data" --host web-1
	"$MAKE_RECORDING" jit-code "$MADE/jit-2.data" --host web-1 --seed 2
	"$MAKE_RECORDING" jit-code "$MADE/jit-elsewhere.data" --host web-2
	"$MAKE_RECORDING" sound-stacks-power "$MADE/unverified-2.data" --seed 2
	"$MAKE_RECORDING" sound-stacks-power "$MADE/unverified-3.data" --seed 3
	echo '10000 1000 secret_function' >"$MADE/map"
	tar -C "$MADE/late-root" -cjf "$MADE/archive" .
	tar -C "$MADE/root" -cjf "$MADE/other-archive" .
	compile -shared -fPIC -o "$MADE/upset_move.so" "$BATS_TEST_DIRNAME/../spool/upset_move.c"
	chmod -R a+rX "$MADE"
}

uploaders_setup() {
	local folder

	daemon_setup
	setpriv --reuid $SERVICE --inh-caps +dac_override,+dac_read_search,+lease true 2>/dev/null ||
		skip "changing users is not allowed here"
	for folder in "$PWD" "$MADE"; do
		for (( ; ${#folder} >= ${#BATS_RUN_TMPDIR}; )); do
			chmod a+x "$folder"
			folder=${folder%/*}
		done
	done
	install -d -o $SERVICE -g $SERVICE -m 2770 spool
	install -d -o $SERVICE -g $SERVICE -m 700 state
	install -d -m 777 outgoing
	printf '%s\n' spools: "  - {path: $PWD/spool, sort: true}" >perfvet.yaml
	run_as_unit +dac_override
}

# run_as_unit CAPABILITY [VARIABLE=VALUE]...: +dac_override is what sorting.conf adds.
run_as_unit() {
	local capabilities=+dac_read_search,+lease${1:+,$1}

	# shellcheck disable=SC2034 # daemon_launch reads it
	LAUNCHER=(setpriv --reuid "$SERVICE" --regid "$SERVICE" --clear-groups --no-new-privs
		--inh-caps "$capabilities" --ambient-caps "$capabilities"
		sh -c 'umask 027 && exec env "$@"' - "${@:2}")
}

# The variables are those of upset_move.c.
upset_moves() {
	run_as_unit +dac_override "LD_PRELOAD=$MADE/upset_move.so" \
		"ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0" "$@"
}

as() {
	setpriv --reuid "$1" --regid "$1" --groups $SERVICE "${@:2}"
}

# upload USER MODE FILE NAME: by a rename, so it keeps the user's own group.
upload() {
	as "$1" install -m "$2" "$MADE/$3" "outgoing/$1"
	as "$1" mv -f "outgoing/$1" "spool/$4"
}

can_read() {
	as "$1" cat "spool/$2" >/dev/null
}

cannot_read() {
	[[ -e spool/$2 ]] && ! can_read "$@" 2>/dev/null
}

recheck() {
	"$PERFVET" recheck --config perfvet.yaml --state-dir state "$@"
}
