#!/usr/bin/env bats
# The man pages and the completion against the program's own help and keys.
# shellcheck disable=SC2154

load ../support/command

setup() {
	enter_scratch
	PAGE1=$SOURCE/docs/man/perfvet.1.scd
	PAGE5=$SOURCE/docs/man/perfvet.yaml.5.scd
	mapfile -t VERBS < <("$PERFVET" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')
	((${#VERBS[@]} > 0))
}

# A line for each option, as in "-j, --jobs N".
options_in_help() {
	"$PERFVET" "$1" --help | sed -nE 's/^  ((-., )?--[a-z-]+( [A-Z][^ ]*)?) .*/\1/p' | sort
}

# The same, from the introduction and from the sections whose heading names the command.
options_in_page() {
	awk -v verb="$1" '
		/^#/ { applies = $0 == "# DESCRIPTION" || $0 ~ "^##.* " verb "(,| |$)" }
		applies && /^\*-/' "$PAGE1" |
		tr -d '*_' | grep -oE '(-., )?--[a-z-]+( [A-Z][^ ,]*)?' | sort
}

# keys_in_page HEADING_PATTERN
keys_in_page() {
	awk -v heading="^# ($1)\$" '/^#/ { applies = $0 ~ heading } applies' "$PAGE5" |
		grep -E '^(\*[a-z_]+\*(, | \(.*\))?)+$' | grep -oE '\*[a-z_]+\*' | tr -d '*' | sort
}

# keys_in_tables TABLE...: of the tables that the configuration is read by.
keys_in_tables() {
	for table; do
		sed -n "/struct key $table\[\] = {/,/^};/p" "$SOURCE"/daemon/config/*.c
	done | sed "/FOR_EACH_ORIGIN_FIELD/r $SOURCE/daemon/base/origin.h" |
		grep -oE '(\{|ROW\(\w+,) "[a-z_]+"' | cut -d'"' -f2 | sort
}

# completions WORD...: what Tab offers for the last word.
completions() {
	PATH=$(dirname "$PERFVET"):$PATH bash -c '
		source /usr/share/bash-completion/bash_completion
		source "$0"
		COMP_WORDS=(perfvet "$@") COMP_CWORD=$# COMP_LINE="perfvet $*"
		COMP_POINT=${#COMP_LINE}
		compopt() { :; }
		_perfvet
		printf "%s\n" "${COMPREPLY[@]}" | sort' "$SOURCE/contrib/completion/perfvet.bash" "$@"
}

@test "perfvet(1) has each command, with its usage and exactly its options" {
	diff <(printf '%s\n' "${VERBS[@]}") <(sed -n 's/^## \([a-z]\+\)$/\1/p' "$PAGE1")
	for verb in "${VERBS[@]}"; do
		usage=$("$PERFVET" "$verb" --help | sed -n 's/^Usage: //p')
		tr -d '*_+' <"$PAGE1" | grep -qxF "$usage"
		[ "$(options_in_help "$verb")" ]
		diff <(options_in_help "$verb") <(options_in_page "$verb")
	done
}

@test "perfvet.yaml(5) has exactly the keys that are read" {
	same_keys() {
		[ "$(keys_in_page "$1")" ]
		diff <(keys_in_page "$1") <(keys_in_tables "${@:2}")
	}
	same_keys 'WHAT IS CHECKED' policy_keys
	same_keys 'LIMITS AND PLUG-INS|THE DAEMON' settings_keys
	same_keys SPOOLS spool_keys
	same_keys CHECKS check_keys check_note_keys
	same_keys SUPPRESSIONS suppression_keys
	diff <(sed -n 's/^#\([a-z_]\+\):.*/\1/p' "$SOURCE/configs/perfvet.yaml" | sort) \
		<(keys_in_tables policy_keys settings_keys)
}

@test "perfvet.yaml(5) gives the true defaults, and a valid example" {
	sed -nE 's/^\*([a-z_]+)\* \((.*)\)$/\1: \2/p' "$PAGE5" >defaults
	[ -s defaults ]
	"$PERFVET" config --config /dev/null | tr -d '"' | sed 's/^ *//' >in-force
	run -1 grep -vxFf in-force defaults

	# shellcheck disable=SC2016 # they are no command
	sed -n '/^```$/,/^```$/{/```/!p}' "$PAGE5" >example.yaml
	[ -s example.yaml ]
	"$PERFVET" config --verify --config example.yaml
}

@test "completion offers the commands, and each one's options" {
	diff <(printf '%s\n' "${VERBS[@]}" | sort) <(completions '')
	for verb in "${VERBS[@]}"; do
		diff <(options_in_help "$verb" | grep -oE -- '--[a-z-]+' | sort) <(completions "$verb" --)
	done
}

@test "completion offers checks, folders and files where each belongs" {
	mkdir pieces
	touch perf.data plugin.so
	[ "$(completions explain wrong)" = wrong-image ]
	[ "$(completions check --disable throttled,wrong)" = throttled,wrong-image ]
	[ "$(completions check --require=wrong)" = wrong-image ]
	[ "$(completions check --symfs p)" = pieces ]
	[ "$(completions report -D p)" = pieces ]
	[ "$(completions check --plugin p | xargs)" = 'pieces plugin.so' ]
	[ "$(completions check --print-passing pe)" = perf.data ]
	[ "$(completions repair in -o pe)" = perf.data ]
	[ "$(completions check --jobs '')" = '' ]
}

@test "completion offers the values that an option's help names" {
	for pair in check:--format check:--fail-on check:--for watch:--sink list:--format \
		repair:--format report:--format report:--by; do
		help=$("$PERFVET" "${pair%:*}" --help | tr -d '\n' | sed "s/.*  ${pair#*:} //; s/  -.*//")
		values=$(completions "${pair%:*}" "${pair#*:}" '')
		[ "$values" ]
		for value in $values; do
			grep -qwF -- "$value" <<<"$help"
		done
	done
}
