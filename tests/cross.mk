# make cross-test [ARCHES='arm64 s390x'] [TESTS=...]   builds for other processors, and runs the unit
#                                                      tests under qemu-user; see docs/architecture.md

ARCHES ?= arm64 s390x

# Debian's name for an architecture, and the compiler's and qemu's.
CPU_arm64 := aarch64
CPU_s390x := s390x

CROSS_TESTS := cross-test-arm64 cross-test-s390x
CROSS_TRIPLET = $(CPU_$*)-linux-gnu
SYSROOT = $(abspath $(BUILD)/$*/sysroot)
SYSROOT_LIBS = $(SYSROOT)/usr/lib/$(CROSS_TRIPLET)
# With qemu's own -L, the tests would find the sysroot's files in place of / and /dev.
CROSS_RUNNER = qemu-$(CPU_$*) -E GCONV_PATH=$(SYSROOT_LIBS)/gconv $(SYSROOT)/lib/ld*.so.1 \
	--library-path $(SYSROOT)/lib/$(CROSS_TRIPLET):$(SYSROOT_LIBS)

.PHONY: cross-test $(CROSS_TESTS)

cross-test: $(ARCHES:%=cross-test-%)

$(CROSS_TESTS): cross-test-%:
	@tests/cross/prepare $* $(CPU_$*) $(SYSROOT)
	@PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_PATH= \
	PKG_CONFIG_LIBDIR=$(SYSROOT_LIBS)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig \
	$(MAKE) --no-print-directory --keep-going --output-sync=target BUILD=$(BUILD)/$* \
		CC='$(CROSS_TRIPLET)-gcc --sysroot=$(SYSROOT)' AR=$(CROSS_TRIPLET)-ar \
		TEST_RUNNER='$(CROSS_RUNNER)' all unit-test
