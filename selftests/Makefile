# SPDX-License-Identifier: GPL-2.0
# Selftests, native tests and benchmarks. The top Makefile includes this file.

GUEST_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard selftests/*_test.c))
HELPERS_32 := $(patsubst %.c,$(BUILD)/%,$(wildcard selftests/*32.c))
NATIVE_TESTS := $(patsubst selftests/%.c,$(BUILD)/%,$(wildcard selftests/native/*_test.c))
BENCHMARKS := $(patsubst selftests/%.c,$(BUILD)/%,$(wildcard selftests/bench/*.c))
TRACE_FILES := $(patsubst selftests/%.xz,$(BUILD)/%,$(wildcard selftests/traces/*.rep.xz))

TEST_LIB_SRC := $(wildcard selftests/lib/*.c)
BENCH_LIB_SRC := $(wildcard selftests/bench/lib/*.c)
HARNESS := $(BUILD)/kselftest/kselftest_harness.h
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

sanitized = $(patsubst %.c,$(BUILD)/asan/%.o,$(1))

.PHONY: guest-programs native-programs bench-programs guest-tool guest-tests

guest-programs: $(GUEST_TESTS) $(HELPERS_32)
native-programs: tool $(NATIVE_TESTS) $(TRACE_FILES)
bench-programs: tool $(BENCHMARKS) $(TRACE_FILES)

# Debian ships the harness only in the kernel's source.
$(HARNESS):
	@mkdir -p $(@D)
	source=$$(scripts/kernel-source) && \
		cp "$$source"/tools/testing/selftests/kselftest.h \
		   "$$source"/tools/testing/selftests/kselftest_harness.h $(@D)

$(call objects,$(wildcard selftests/*_test.c) $(TEST_LIB_SRC)): | $(HARNESS)
$(call sanitized,$(wildcard selftests/native/*_test.c)): | $(HARNESS)
$(BUILD)/obj/selftests/%.o $(BUILD)/asan/selftests/%.o: \
	INCLUDES += -isystem $(dir $(HARNESS)) -iquote tools/cli -iquote tools

$(GUEST_TESTS): $(BUILD)/%: $(call objects,%.c $(TEST_LIB_SRC) $(LIB_SRC))
	@mkdir -p $(@D)
	$(LINK)

$(HELPERS_32): $(BUILD)/%: %.c
	@mkdir -p $(@D) $(BUILD)/obj
	$(COMPILE) -MF $(BUILD)/obj/$(@F).d -m32 -static -o $@ $<

$(BUILD)/asan/%.o: %.c tools/Makefile selftests/Makefile
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZE) -c -o $@ $<

$(NATIVE_TESTS): $(BUILD)/%: $(call sanitized,selftests/%.c $(TOOL_SRC))
	@mkdir -p $(@D)
	$(LINK) $(SANITIZE) $(JSON_LIBS)

$(BENCHMARKS): $(BUILD)/%: $(call objects,selftests/%.c $(BENCH_LIB_SRC) $(TOOL_SRC))
	@mkdir -p $(@D)
	$(LINK) $(JSON_LIBS) -lm

$(BUILD)/traces/%: selftests/traces/%.xz
	@mkdir -p $(@D)
	xz -dc $< >$@

# What scripts/vm puts in the guest, whose root is DESTDIR.
guest_install = $(if $(strip $(2)),install -D -t '$(DESTDIR)/$(1)' $(2))

guest-tool: tool $(TRACE_FILES)
	$(call guest_install,usr/local/bin,$(BUILD)/tagheap)
	$(call guest_install,traces,$(TRACE_FILES))

guest-tests: guest-programs bench-programs
	$(call guest_install,usr/local/bin,$(GUEST_TESTS) $(HELPERS_32) $(BENCHMARKS))
	$(call guest_install,usr/local/bin,$(wildcard selftests/*_test.sh))
	$(call guest_install,usr/local/bin/lib,$(wildcard selftests/lib/*.sh))
