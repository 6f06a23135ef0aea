# shellcheck shell=bash
# Completion for covtrace. Commands, options and formats are read from the program's own --help.

# The first words of the indented lines below a heading.
_covtrace_listed() {
	sed -n "/^$1/,\$s/^  \([a-z][a-z0-9-]*\) .*/\1/p" <<<"$2"
}

# The name of the value that an option takes; nothing for a flag.
_covtrace_value_of() {
	[[ $1 =~ ^--?[a-z-]+$ ]] || return 0
	sed -nE "s/^  ($1, --[a-z-]+|(-.,|   ) $1) ([^ ]+) .*/\3/p" <<<"$2"
}

_covtrace_offer() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@")
}

_covtrace_offer_value() {
	local value=$1 word=$2 help=$3
	case $value in
	FORMAT) _covtrace_offer -W "$(_covtrace_listed Formats "$help")" -- "$word" ;;
	*\|*) _covtrace_offer -W "$(tr '|' '\n' <<<"$value" | grep '^[a-z]')" -- "$word" ;;
	DIR) compopt -o dirnames 2>/dev/null ;;
	FILE | OUT | TO | PATH) compopt -o default 2>/dev/null ;;
	esac
}

# When recording, the index of the program among the words so far; fails if it is yet to come.
_covtrace_program_index() {
	local i word
	for ((i = 1; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $word == -- ]]; then
			echo $((i + 1)) && return
		elif [[ $word != -* ]]; then
			echo "$i" && return
		elif [[ ${COMP_WORDS[i + 1]} == = ]]; then
			((i += 2))
		elif [[ $(_covtrace_value_of "$word" "$1") ]]; then
			((i += 1))
		fi
	done
	return 1
}

_covtrace() {
	local program=${1/#\~/$HOME} word=$2 previous=$3 help commands command='' value index
	COMPREPLY=()
	help=$("$program" --help 2>/dev/null) || return
	commands=$(_covtrace_listed Commands "$help")
	if ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then
		command=${COMP_WORDS[1]}
		help=$("$program" "$command" --help)
	elif index=$(_covtrace_program_index "$help"); then
		((index < COMP_CWORD)) || _covtrace_offer -c -- "$word"
		compopt -o default 2>/dev/null
		return
	fi
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	value=$(_covtrace_value_of "$previous" "$help")
	if [[ $value ]]; then
		_covtrace_offer_value "$value" "$word" "$help"
	elif [[ $word == -* ]]; then
		_covtrace_offer -W "$(sed -nE 's/^  (-.,|   ) (--[a-z-]+).*/\2/p' <<<"$help")" -- "$word"
	else
		((COMP_CWORD > 1)) || _covtrace_offer -W "$commands" -- "$word"
		[[ $command || ${#COMPREPLY[@]} -gt 0 || $word == */* ]] || _covtrace_offer -c -- "$word"
		compopt -o default 2>/dev/null
	fi
}

complete -F _covtrace covtrace
