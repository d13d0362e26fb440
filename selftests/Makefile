# SPDX-License-Identifier: GPL-2.0
# Selftests, native tests, fuzzers, benchmarks and examples. The top Makefile
# includes this file. docs/testing.md tells what goes where.

sources = $(wildcard $(1).c $(1).cpp)
programs = $(patsubst %,$(BUILD)/$(1)%,$(notdir $(basename $(call sources,$(2)))))

GUEST_TESTS := $(call programs,selftests/,selftests/*_test)
HELPERS := $(call programs,selftests/helpers/,selftests/helpers/*)
HELPERS_32 := $(call programs,selftests/,selftests/*32)
EXAMPLES := $(call programs,examples/example-,docs/examples/*)
NATIVE_TESTS := $(call programs,native/,selftests/native/*_test)
FUZZERS := $(call programs,fuzz/,selftests/fuzz/*)
BENCHMARKS := $(call programs,bench/,selftests/bench/*)
TRACE_FILES := $(patsubst selftests/%.xz,$(BUILD)/%,$(wildcard selftests/traces/*.rep.xz))

TEST_LIB_SRC := $(call sources,selftests/lib/*)
NATIVE_LIB_SRC := $(call sources,selftests/native/lib/*)
BENCH_LIB_SRC := $(call sources,selftests/bench/lib/*)
HARNESS := $(BUILD)/kselftest/kselftest_harness.h
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZ_CC := clang

sanitized = $(patsubst %.c,$(BUILD)/asan/%.o,$(1))
fuzzed = $(patsubst %.c,$(BUILD)/libfuzzer/%.o,$(1))

.PHONY: guest-programs native-programs fuzz-programs bench-programs
.PHONY: guest-tool guest-tests guest-benchmarks

guest-programs: $(GUEST_TESTS) $(HELPERS) $(HELPERS_32) $(EXAMPLES)
native-programs: tool library $(NATIVE_TESTS) $(HELPERS) $(TRACE_FILES)
fuzz-programs: $(FUZZERS)
bench-programs: tool $(BENCHMARKS) $(TRACE_FILES)

# Debian ships the harness only in the kernel's source.
$(HARNESS):
	@mkdir -p $(@D)
	source=$$(scripts/kernel-source) && \
		cp "$$source"/tools/testing/selftests/kselftest.h \
		   "$$source"/tools/testing/selftests/kselftest_harness.h $(@D)

$(call objects,$(call sources,selftests/*) $(call sources,selftests/*/*)): | $(HARNESS)
$(call sanitized,$(wildcard selftests/*/*.c) $(NATIVE_LIB_SRC)): | $(HARNESS)
$(foreach dir,obj asan libfuzzer,$(BUILD)/$(dir)/selftests/%.o): \
	INCLUDES += -isystem $(dir $(HARNESS)) -iquote selftests -iquote tools/cli

$(BUILD)/asan/%.o: %.c tools/Makefile
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZE) -c -o $@ $<

$(BUILD)/libfuzzer/%.o $(FUZZERS): override CC := $(FUZZ_CC)
$(BUILD)/libfuzzer/%.o: %.c tools/Makefile
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZE) -fsanitize=fuzzer-no-link -c -o $@ $<

# From an archive, a program takes only what it calls.
$(BUILD)/obj/support.a: $(call objects,$(TEST_LIB_SRC) $(TOOL_SRC))
$(BUILD)/asan/support.a: $(call sanitized,$(NATIVE_LIB_SRC) $(TEST_LIB_SRC))
$(BUILD)/libfuzzer/support.a: $(call fuzzed,$(NATIVE_LIB_SRC) $(TOOL_SRC))

$(GUEST_TESTS) $(HELPERS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/support.a
	@mkdir -p $(@D)
	$(LINK) $(TOOL_LIBS)

# The package that would link <asm/> for -m32 conflicts with the cross compilers.
$(HELPERS_32): $(BUILD)/%: %.c
	@mkdir -p $(@D) $(BUILD)/obj
	$(COMPILE) -MF $(BUILD)/obj/$(@F).d -m32 -static \
		-idirafter /usr/include/x86_64-linux-gnu -o $@ $<

$(call objects,$(call sources,docs/examples/*)): INCLUDES := -Iinclude/uapi -Iinclude
$(EXAMPLES): $(BUILD)/examples/example-%: $(BUILD)/obj/docs/examples/%.o $(BUILD)/libtagheap.a
	@mkdir -p $(@D)
	$(LINK) -lstdc++

$(NATIVE_TESTS): $(BUILD)/%: $(call sanitized,selftests/%.c $(TOOL_SRC)) $(BUILD)/asan/support.a
	@mkdir -p $(@D)
	$(LINK) $(SANITIZE) $(TOOL_LIBS)

$(FUZZERS): $(BUILD)/%: $(call fuzzed,selftests/%.c) $(BUILD)/libfuzzer/support.a
	@mkdir -p $(@D)
	$(LINK) $(SANITIZE) -fsanitize=fuzzer $(TOOL_LIBS)

$(BUILD)/traces/%: selftests/traces/%.xz
	@mkdir -p $(@D)
	xz -dc $< >$@

# A benchmark also takes the sources in a directory of its name.
.SECONDEXPANSION:
$(BENCHMARKS): $(BUILD)/%: $(call objects,selftests/%.c $(BENCH_LIB_SRC) $(TOOL_SRC)) \
		$$(call objects,$$(call sources,selftests/$$*/*)) $(BUILD)/obj/support.a
	@mkdir -p $(@D)
	$(LINK) $(TOOL_LIBS) -lgc -lstdc++

# What scripts/vm puts in the guest, whose root is DESTDIR.
guest_install = $(if $(strip $(2)),install -D -t '$(DESTDIR)/$(1)' $(2))

guest-tool: tool $(TRACE_FILES)
	$(call guest_install,usr/local/bin,$(BUILD)/tagheap)
	$(call guest_install,traces,$(TRACE_FILES))

guest-tests: guest-programs
	$(call guest_install,usr/local/bin,$(GUEST_TESTS) $(HELPERS) $(HELPERS_32) $(EXAMPLES))
	$(call guest_install,usr/local/bin,$(wildcard selftests/*_test.sh))
	$(call guest_install,usr/local/bin/lib,$(wildcard selftests/lib/*.sh))

guest-benchmarks: bench-programs
	$(call guest_install,usr/local/bin,$(BENCHMARKS))
