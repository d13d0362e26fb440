# SPDX-License-Identifier: GPL-2.0
# What is installed, and where. docs/install.md describes it.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
UDEVDIR ?= $(PREFIX)/lib/udev
SRCDIR := $(PREFIX)/src/tagheap-$(VERSION)

MODULE_FILES := Kbuild $(filter-out module/tests/% %.mod.c,$(wildcard \
	module/*.[ch] module/*/*.[ch] include/linux/*.h include/uapi/linux/*.h scripts/probes.c))

# Installing and uninstalling go through this one list. $(1) is called with the
# mode, the directory and the files.
define manifest
$(call $(1),755,$(BINDIR),$(BUILD)/tagheap)
$(call $(1),644,$(LIBDIR),$(BUILD)/libtagheap.a $(BUILD)/$(SONAME))
$(call $(1),644,$(LIBDIR)/pkgconfig,$(BUILD)/generated/tagheap.pc)
$(call $(1),644,$(INCLUDEDIR),$(wildcard include/*.h))
$(call $(1),644,$(INCLUDEDIR)/linux,$(wildcard include/uapi/linux/*.h))
$(call $(1),644,$(DATADIR)/man/man1,$(wildcard docs/man/*.1))
$(call $(1),644,$(DATADIR)/man/man3,$(wildcard docs/man/*.3))
$(call $(1),644,$(DATADIR)/bash-completion/completions,tools/cli/tagheap.bash)
$(call $(1),644,$(UDEVDIR)/rules.d,scripts/install/60-tagheap.rules)
$(call $(1),644,$(PREFIX)/lib/sysusers.d,scripts/install/tagheap.conf)
$(call $(1),644,$(SRCDIR),$(BUILD)/generated/dkms.conf)
$(call $(1),755,$(SRCDIR),scripts/install/keep-symvers)
$(call $(1),755,$(SRCDIR)/scripts,scripts/probe)
endef

put = install -D -m $(1) -t '$(DESTDIR)$(2)' $(3)
take = rm -f $(foreach file,$(notdir $(3)),'$(DESTDIR)$(2)/$(file)')

# Tell the running system. A package's scripts do that for a staged tree.
live = $(if $(DESTDIR),,$(filter 0,$(shell id -u)))

.PHONY: install uninstall modules_install deb test-install FORCE

install: tool library $(BUILD)/generated/tagheap.pc $(BUILD)/generated/dkms.conf
	$(call manifest,put)
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libtagheap.so'
	@$(foreach file,$(MODULE_FILES),install -D -m 644 $(file) '$(DESTDIR)$(SRCDIR)/$(file)' &&) true
	$(if $(live),ldconfig)
	$(if $(live),groupadd --force --system tagheap)

uninstall:
	$(call manifest,take)
	rm -f '$(DESTDIR)$(LIBDIR)/libtagheap.so'
	rm -rf '$(DESTDIR)$(SRCDIR)'
	$(if $(live),ldconfig)

modules_install: module
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' $(DESTDIR:%=INSTALL_MOD_PATH='%') modules_install
# kbuild leaves this out where the headers have no System.map, as Debian's do not.
	$(if $(live),depmod "$$(cut -d'"' -f2 '$(KDIR)/include/generated/utsrelease.h')")

$(BUILD)/generated/%: scripts/install/%.in FORCE
	@mkdir -p $(@D)
	sed $(foreach name,VERSION PREFIX LIBDIR INCLUDEDIR,-e 's|@$(name)@|$($(name))|') $< >$@

deb:
	@scripts/deb $(VERSION)

test-install: deb
	@scripts/test-install
