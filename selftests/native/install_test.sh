#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make install into a staging directory. 'make test-install' covers a live system.

top=$(realpath "$(dirname "$0")/../..")
# shellcheck source=selftests/lib/tap.sh
. "$top/selftests/lib/tap.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
stage="$work/a stage" prefix=$work/link/opt/th
mkdir "$stage"
ln -s "$stage" "$work/link"
export PKG_CONFIG_PATH="$prefix/lib/pkgconfig" PKG_CONFIG_SYSROOT_DIR="$work/link"

staged_make() {
	flock "$top/build/.lock" make -s -C "$top" DESTDIR="$stage" PREFIX=/opt/th "$1"
}

installs_under_prefix() {
	umask 077
	staged_make install
	equal '' "$(find "$stage" -type f ! -path "$stage/opt/th/*")"
	equal '' "$(find "$stage/opt" ! -perm -o+r)"
	equal "tagheap $(pkg-config --modversion tagheap)" "$("$prefix/bin/tagheap" --version)"
}

examples_build() {
	for example in "$top"/docs/examples/*.c; do
		# shellcheck disable=SC2046 # a list of options
		cc -o "$work/example" "$example" $(pkg-config --cflags --libs tagheap)
	done
}

symbols_have_versions() {
	matches 'SONAME +libtagheap\.so\.0$' "$(objdump -p "$prefix/lib/libtagheap.so")"
	equal TAGHEAP_0 "$(nm -Dj --defined-only "$prefix/lib/libtagheap.so" | grep -v '^tagheap_.*@@')"
}

uninstalls() {
	staged_make uninstall
	equal '' "$(find "$stage" ! -type d)"
}

check 'install stays under the prefix, readable by all' installs_under_prefix
check 'the examples build with pkg-config alone' examples_build
check 'the library exports only versioned tagheap_ symbols' symbols_have_versions
check 'uninstall removes every file' uninstalls
finish
