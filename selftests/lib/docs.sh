# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# The examples of a page, for the tests that run them.

# blocks PAGE LANGUAGE [N | FIRST-LAST]: the lines of its code blocks in that language, or
# of some of them. A man page's examples are in any language.
blocks() {
	set -- "$1" "$2" "${3:-1-999}"
	awk -v language="$2" -v first="${3%-*}" -v last="${3#*-}" '
		/^(```|\.EE)$/ { inside = 0 }
		inside && man { gsub(/\\-/, "-") }
		inside && count >= first && count <= last
		$0 ~ "^```" language "$" || $0 == ".EX" { inside = 1; count++; man = /EX/ }' "$1"
}
