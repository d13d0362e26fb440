#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The built libraries, as a program that links with them finds them.

top=$(realpath "$(dirname "$0")/../..")
# shellcheck source=selftests/lib/tap.sh
. "$top/selftests/lib/tap.sh"

shared=$top/build/libtagheap.so
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# declared HEADER...
declared() {
	(cd "$top/include" && grep -hoP '^(?!static)\w.*?\K\btagheap_\w+(?=\()' "$@") | sort
}

exports_what_the_headers_declare() {
	equal "$(declared tagheap.h tagheap_objects.h | sed 's/$/@@TAGHEAP_0/' | sort)" \
		"$(nm -D --defined-only "$shared" | awk '$2 != "A" { print $3 }' | sort)"
}

has_a_soname_and_needs_only_libc() {
	matches 'SONAME +libtagheap.so.0$' "$(objdump -p "$shared")"
	equal libc.so.6 "$(objdump -p "$shared" | awk '$1 == "NEEDED" && $2 !~ /^ld-/ { print $2 }')"
}

archive_keeps_to_its_prefixes() {
	equal 'tagheap thl' "$(nm -g --defined-only "$top/build/libtagheap.a" |
		awk 'NF == 3 { sub(/_.*/, "", $3); print $3 }' | sort -u | xargs)"
}

documented() {
	equal '' "$(comm -23 <(declared tagheap.h) <(grep -oE 'tagheap_\w+' "$top/$1" | sort -u))"
}

# builds COMPILER LANGUAGE STANDARD LIBRARY
builds() {
	cat >"$scratch/program" <<-'EOF'
		#include <stdio.h>
		#include <tagheap.h>
		int main(void)
		{
			return !tagheap_open("", 0, 0) && puts(tagheap_error()) < 0;
		}
	EOF
	"$1" -x "$2" -std="$3" -Wall -Wextra -pedantic -Werror -I"$top/include/uapi" -I"$top/include" \
		"$scratch/program" -x none "$top/build/$4" -o "$scratch/a.out"
	equal 'a name must have 1 to 63 bytes, not 0' "$(LD_LIBRARY_PATH=$top/build "$scratch/a.out")"
}

check "exports what the headers declare, with a version" exports_what_the_headers_declare
check "has a soname and needs only libc" has_a_soname_and_needs_only_libc
check "the archive keeps to its prefixes" archive_keeps_to_its_prefixes
check "C99 links with the archive" builds cc c c99 libtagheap.a
check "C++11 links with the shared library" builds c++ c++ c++11 libtagheap.so
check "the guide has every call" documented docs/library.md
check "the man page has every call" documented docs/man/libtagheap.3
finish
