# SPDX-License-Identifier: GPL-2.0

subdir-ccflags-y := -I$(src)/include -I$(src)/module -I$(obj)

left-out := module/tests/% %.mod.c $(if $(CONFIG_DMA_SHARED_BUFFER),,module/client/dmabuf.c)
sources := $(patsubst $(src)/%,%,$(wildcard $(src)/module/*.c $(src)/module/*/*.c))

obj-m := tagheap.o
tagheap-y := $(patsubst %.c,%.o,$(filter-out $(left-out),$(sources)))

ifeq ($(TAGHEAP_TESTS),y)
test-kbuilds := module/tests/Kbuild selftests/*/Kbuild selftests/*/*/Kbuild docs/examples/*/Kbuild
test-dirs := $(patsubst $(src)/%/Kbuild,%,$(wildcard $(addprefix $(src)/,$(test-kbuilds))))
obj-m += $(test-dirs:%=%/)
endif

# What this kernel has, for module/compat.h.
quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $(src)/scripts/probe $< $(CC) $(filter-out -Wp%,$(c_flags)) >$@

targets += probed.h
$(obj)/probed.h: $(src)/scripts/probes.c FORCE
	$(call if_changed,probe)

$(addprefix $(obj)/,$(tagheap-y) $(test-dirs)): | $(obj)/probed.h
