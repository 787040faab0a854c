# What the tests of the command share. Each test runs in an empty folder that is also its home.
# shellcheck disable=SC2154 # bats sets $output and $stderr.

bats_require_minimum_version 1.5.0

SOURCE=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)

enter_scratch() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$BATS_TEST_TMPDIR
}

# record SCENARIO FILE [OPTION]...: its image goes under root/.
record() {
	"$MAKE_RECORDING" "$@" --root root
}

# perfvet STATUS VERB [ARGUMENT]...: sets $output and $stderr, and reads no file in /etc.
perfvet() {
	run "-$1" --separate-stderr "$PERFVET" "$2" --config /dev/null "${@:3}"
}

# plugin OUT SOURCE [FLAG]...
plugin() {
	"${CC:-cc}" -shared -fPIC -o "$1" "${@:2}" -I"$SOURCE/include"
}

# query FILTER: of the JSON Lines in $output, as one array.
query() {
	jq --raw-output --compact-output --slurp "$1" <<<"$output"
}

# like TEXT GLOB
like() {
	# shellcheck disable=SC2053
	[[ $1 == $2 ]] || {
		printf 'this: %s\nis not like: %s\n' "$1" "$2"
		return 1
	}
}
