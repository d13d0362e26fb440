# SPDX-License-Identifier: GPL-2.0
# selftests/docs_test.sh takes its command lines from these pages, in the guest.

.PHONY: guest-docs

guest-tests: guest-docs
guest-docs:
	$(call guest_install,docs,docs/diagnosing.md docs/drivers.md docs/man/tagheap.1)
