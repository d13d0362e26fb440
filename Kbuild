# SPDX-License-Identifier: GPL-2.0

subdir-ccflags-y := -I$(src)/include -I$(src)/module

obj-m := tagheap.o
tagheap-sources := $(filter-out $(src)/module/tests/% %.mod.c,$(wildcard $(src)/module/*.c $(src)/module/*/*.c))
tagheap-y := $(tagheap-sources:$(src)/%.c=%.o)

ifeq ($(TAGHEAP_TESTS),y)
obj-m += $(patsubst $(src)/%Kbuild,%,$(wildcard $(addprefix $(src)/,module/tests/Kbuild selftests/*/Kbuild selftests/*/*/Kbuild docs/examples/*/Kbuild)))
endif
