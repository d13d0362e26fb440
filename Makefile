# SPDX-License-Identifier: GPL-2.0
# Kbuild describes the module. docs/testing.md describes the targets.

KDIR ?= /lib/modules/$(shell uname -r)/build

# Where user-space output goes.
BUILD := build
VERSION := 0.1.0

.PHONY: all module tool library run bench lint clean
.PHONY: test kunit kselftest native test-matrix soak fuzz coverage
.DELETE_ON_ERROR:
.SECONDARY:

all: module tool library

module:
	@test -f '$(KDIR)/Makefile' || { \
		echo 'No kernel build directory at $(KDIR).'; \
		echo "Install your kernel's headers, name them with KDIR=, or try 'make run'."; \
		exit 1; } >&2
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' modules

run:
	@scripts/vm --no-tests $(KERNEL:%=--kernel %) -- tagheap replay --show /traces/cc1.rep

# KERNEL, TEST, CASE and TRACES reach the scripts through the environment.
test:
	@scripts/test kselftest kunit native fuzz

kunit kselftest native:
	@scripts/test $@

test-matrix:
	@scripts/setup arm64
	@KERNEL='7.3 6.12 rt arm64 bare' scripts/lint module
	@scripts/test 'kselftest:7.3 arm64 rt debug 6.12 6.1' 'kunit:7.3 debug bare'

soak:
	@TAGHEAP_SOAK=1 scripts/test races checked kselftest:6.12 'kunit:debug kcsan' native

fuzz:
	@TAGHEAP_SOAK=1 scripts/test fuzz

coverage:
	@scripts/coverage

bench:
	@scripts/setup bench
	@flock $(BUILD)/.lock $(MAKE) -s -j"$$(nproc)" bench-programs
	@selftests/bench/run

lint:
	@scripts/lint

clean:
	rm -rf $(BUILD)
	test ! -f '$(KDIR)/Makefile' || $(MAKE) -C '$(KDIR)' M='$(CURDIR)' clean

include tools/Makefile
include selftests/Makefile
include $(wildcard */*/rules.mk)
