# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for tagheap. Commands and options come from its --help.

# A heap whose name would need quoting is offered by its id.
_tagheap_heaps() {
	local id name
	"$1" list 2>/dev/null | tail -n +2 | while read -r id _ _ _ _ _ _ _ name; do
		if [[ $name =~ ^[[:alpha:]_][[:alnum:]_.-]*$ ]]; then echo "$name"; else echo "$id"; fi
	done
}

# _tagheap PROGRAM WORD PREVIOUS-WORD
_tagheap() {
	local program=${1/#\~/$HOME} command=${COMP_WORDS[1]} option=$3 help words=

	[[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $command == help ]] || help=$("$program" "$command" --help 2>/dev/null)

	if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
		words=$("$program" --help | awk '/^Examples/ { exit } /^  [a-z]/ { print $1 }')
		[[ $2 != -* ]] || words='--help --version'
	elif [[ $option == -* && $help =~ \ $option(,\ --[a-z]+)?\ ([A-Z]+) ]]; then
		case ${BASH_REMATCH[2]} in
		P) words='segregated explicit implicit all' ;;
		WHAT) words='state owner' ;;
		KEY) words='used growth blocks fragmentation name' ;;
		FILE) ;;
		*) compopt +o default ;;
		esac
	elif [[ $2 == -* ]]; then
		words=$(sed -n '/^Options/,/^$/s/^ *\(-., \)\?\(--[a-z]*\).*/\2/p' <<<"$help")
	elif [[ $command == record && $option == -- ]]; then
		mapfile -t COMPREPLY < <(compgen -c -- "$2")
		return
	elif [[ $command == dump && $option != dump && $option != --json ]]; then
		: "the second operand is a file"
	elif [[ ${help%%$'\n'*} == *HEAP* && ! " ${COMP_WORDS[*]} " =~ map.*\ (-d|--dump)\  ]]; then
		words=$(_tagheap_heaps "$program")
		compopt +o default
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}

complete -o default -F _tagheap tagheap
