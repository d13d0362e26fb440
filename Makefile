# SPDX-License-Identifier: GPL-2.0
# Kbuild describes the module. docs/testing.md describes the targets.

KDIR ?= /lib/modules/$(shell uname -r)/build

# Where user-space output goes.
BUILD := build
VERSION := 0.1.0

.PHONY: all module tool library run test fuzz kunit kselftest native bench lint clean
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

fuzz:
	@TAGHEAP_SOAK=1 scripts/test $@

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
