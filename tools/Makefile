# SPDX-License-Identifier: GPL-2.0
# The tagheap command, the library, and the rules for all user-space code. The
# top Makefile includes this file, so paths start there.

CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)
PKG_CONFIG ?= pkg-config

# In this order, <linux/tagheap.h> is the uapi header and not the kernel API.
INCLUDES := -Iinclude/uapi -Iinclude -Imodule -Itools/include -iquote tools
WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare -Wno-missing-field-initializers
DEFINES := -D_GNU_SOURCE -DTAGHEAP_VERSION='"$(VERSION)"'

TOOL_PACKAGES := json-c ncursesw zlib
TOOL_CFLAGS := $(shell $(PKG_CONFIG) --cflags-only-I $(TOOL_PACKAGES) 2>/dev/null)
TOOL_LIBS = $(shell $(PKG_CONFIG) --libs $(TOOL_PACKAGES)) -lm

COMMON_FLAGS = -pthread -MMD -MP $(DEFINES) $(WARNINGS) $(INCLUDES) $(TOOL_CFLAGS) $(CPPFLAGS)
COMPILE = $(CC) -std=gnu11 $(COMMON_FLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $(filter %.o %.a,$^) $(LDLIBS)

CORE_SRC := $(wildcard module/core/*.c module/objects/*.c)
LIB_SRC := $(wildcard tools/lib/*.c)
DUMP_SRC := $(wildcard tools/dump/*.c)
CLI_SRC := $(filter-out tools/cli/main.c,$(wildcard tools/cli/*.c tools/cli/*/*.c))
# Everything in the command but main().
TOOL_SRC := $(CLI_SRC) $(DUMP_SRC) $(LIB_SRC) $(CORE_SRC)

SONAME := libtagheap.so.0
SYMBOL_MAP := $(wildcard tools/lib/*.map)

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))
pic_objects = $(patsubst %.c,$(BUILD)/pic/%.o,$(1))

tool: $(BUILD)/tagheap
library: $(if $(SYMBOL_MAP),$(BUILD)/libtagheap.a $(BUILD)/libtagheap.so)

$(BUILD)/tagheap: $(call objects,tools/cli/main.c $(TOOL_SRC))
	$(LINK) $(TOOL_LIBS)

$(BUILD)/libtagheap.a: $(call objects,$(LIB_SRC))

# A thread may exit, and run the library's destructor, after dlclose().
$(BUILD)/$(SONAME): $(call pic_objects,$(LIB_SRC)) $(SYMBOL_MAP)
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script,$(SYMBOL_MAP),-z,defs,-z,nodelete

$(BUILD)/libtagheap.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

$(BUILD)/%.a:
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/obj/%.o: %.c tools/Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/obj/%.o: %.cpp tools/Makefile
	@mkdir -p $(@D)
	$(CXX) -std=gnu++17 $(COMMON_FLAGS) $(CXXFLAGS) -c -o $@ $<

$(BUILD)/pic/%.o: %.c tools/Makefile
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -fno-semantic-interposition -c -o $@ $<

-include $(shell find $(addprefix $(BUILD)/,obj pic asan libfuzzer) -name '*.d' 2>/dev/null)
