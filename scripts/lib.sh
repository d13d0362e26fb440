# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Sourced by every host script.

set -euo pipefail
shopt -s inherit_errexit nullglob

top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
scripts=$top/scripts
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tagheap
mkdir -p "$cache" "$top/build"

# depmod and modinfo are not on an ordinary user's path.
PATH=$PATH:/usr/sbin:/sbin
# The options and variables of a calling make must not reach kbuild.
unset MAKEFLAGS MAKELEVEL MFLAGS

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# A short digest of standard input, to name a cache entry after what made it.
digest() {
	sha256sum | cut -c1-8
}

# Take the lock of a cache entry, and keep it until this shell exits.
lock_entry() {
	exec 8>"$1.lock"
	flock -n 8 && return
	say "waiting for another process to prepare $1"
	flock 8
}

# Take the lock of build/, and keep it until this shell exits.
lock_build() {
	exec 9>"$top/build/.lock"
	flock 9
}

# make in the top directory, printing only diagnostics.
build() {
	make -s -C "$top" -j"$(nproc)" "$@" >&2
}

# The Debian mirror that apt is configured to use.
mirror() {
	# shellcheck disable=SC2016 # apt expands it
	apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p
}

# has_option KERNEL-DIR CONFIG_NAME
has_option() {
	grep -q "^$2=" "$1/build/.config"
}

# total COUNTS: print a test run's last line, and fail unless all went well.
total() {
	awk '{ passed += $1; failed += $2 }
		END { print passed + 0 " passed, " failed + 0 " failed"; exit failed || !passed }' "$1"
}

# The names of the KUnit suites in the sources.
kunit_suites() {
	sed -sn '/struct kunit_suite /,/};/s/.*\.name\s*=\s*"\([^"]*\)".*/\1/p' \
		/dev/null "$top"/module/tests/*.c
}
