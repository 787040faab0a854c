# Completion for perfvet(1). Commands, options and checks come from the program itself.
# shellcheck shell=bash

_perfvet_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_perfvet_commands() {
	"$program" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\) .*/\1/p'
}

_perfvet_options() {
	"$program" "$command" --help 2>/dev/null | sed -n 's/^  \(-., \)\?\(--[a-z-]\+\).*/\2/p'
}

# The word that --help shows after an option, such as DIR. A switch has none.
_perfvet_value_name() {
	[[ $1 =~ ^-[-A-Za-z0-9]+$ ]] || return 0
	"$program" "$command" --help 2>/dev/null |
		sed -nE "s/^  ($1, --[a-z-]+|(-., )?$1) ([A-Z][^ ]*).*/\\3/p"
}

# Takes the last of a list with commas.
_perfvet_offer_checks() {
	local checks

	checks=$("$program" list 2>/dev/null | sed -n 's/^\([a-z][^ ]*\) .*/\1/p')
	mapfile -t COMPREPLY < <(compgen -P "${cur%"${cur##*,}"}" -W "$checks" -- "${cur##*,}")
}

_perfvet_offer_value() {
	case $command:$prev:$1 in
	*:--enable:* | *:--disable:* | *:CHECK) _perfvet_offer_checks ;;
	list:--format:*) _perfvet_offer 'text json markdown catalog' ;;
	*:FORMAT) _perfvet_offer 'text json' ;;
	*:SEVERITY) _perfvet_offer 'error warning note never' ;;
	*:SINK) _perfvet_offer 'auto journal text json' ;;
	*:TOOL) _perfvet_offer 'autofdo bolt llvm-profgen flamegraph' ;;
	*:--by:*) _perfvet_offer 'workload host kernel recorder cpu_model arch image check' ;;
	*:--where:*)
		_perfvet_offer 'workload= host= kernel= recorder= cpu_model= arch= image= check= status='
		compopt -o nospace 2>/dev/null
		;;
	*:DIR) _filedir -d ;;
	*:FILE.so) _filedir so ;;
	*:FILE | *:OUT) _filedir ;;
	esac
}

_perfvet() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split
	_init_completion -s || return

	local program=${words[0]/#\~\//$HOME/} command=${words[1]} value_name

	if ((cword == 1)) && [[ $cur == -* ]]; then
		_perfvet_offer '--help --version'
	elif ((cword == 1)) || [[ $command == help ]]; then
		_perfvet_offer "$(_perfvet_commands)"
	elif value_name=$(_perfvet_value_name "$prev") && [[ -n $value_name ]]; then
		_perfvet_offer_value "$value_name"
	elif [[ $cur == -* || $command =~ ^(watch|list|config)$ ]]; then
		_perfvet_offer "$(_perfvet_options)"
	elif [[ $command == explain ]]; then
		_perfvet_offer_checks
	else
		_filedir
	fi
}

complete -F _perfvet perfvet
