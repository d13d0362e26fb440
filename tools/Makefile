# SPDX-License-Identifier: GPL-2.0
# The tagheap command, and the rules for all user-space code. The top Makefile
# includes this file, so paths start there.

CFLAGS ?= -O2 -g

# -iquote keeps <linux/tagheap.h> on the uapi header, away from the kernel API.
INCLUDES := -iquote include -Imodule -Iinclude/uapi -Itools/include
WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare
JSON_CFLAGS = $(shell pkg-config --cflags json-c)
JSON_LIBS = $(shell pkg-config --libs json-c)

COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -pthread -MMD -MP $(WARNINGS) $(INCLUDES) \
	$(JSON_CFLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

CORE_SRC := $(wildcard module/core/*.c)
LIB_SRC := $(wildcard tools/lib/*.c)
CLI_SRC := $(filter-out tools/cli/main.c,$(wildcard tools/cli/*.c))
# Everything in the command but main().
TOOL_SRC := $(CLI_SRC) $(LIB_SRC) $(CORE_SRC)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

tool: $(BUILD)/tagheap

$(BUILD)/tagheap: $(call objects,tools/cli/main.c $(TOOL_SRC))
	$(LINK) $(JSON_LIBS)

$(BUILD)/obj/%.o: %.c tools/Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

-include $(shell find $(BUILD)/obj $(BUILD)/asan -name '*.d' 2>/dev/null)
