# SPDX-License-Identifier: GPL-2.0
# The tool carries the library that "tagheap record" preloads, so that it works
# from wherever it is copied to.

PRELOAD := $(BUILD)/record/preload.so
PRELOAD_USERS := $(foreach dir,obj asan libfuzzer,$(BUILD)/$(dir)/tools/cli/record.o)

$(PRELOAD): tools/record/preload.c tools/record/ring.h tools/record/rules.mk
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		-fno-builtin -fPIC -shared -s -pthread -o $@ $< -ldl

$(PRELOAD_USERS): $(PRELOAD)
$(PRELOAD_USERS): private DEFINES += -DPRELOAD_FILE='"$(PRELOAD)"'
