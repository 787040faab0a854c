# make host-trial [ARCH=arm64] [TRIALS='profile units']   the Debian package on a whole host, which
#                                                         QEMU emulates
# make slurm-trial                                        check-shard as a job array under Slurm
#
# Both need root on Debian, and install the packages that they lack. host-trial runs on x86-64.

ARCH ?= amd64
TRIALS ?= profile units

CPU_amd64 := x86_64
TOOLS_amd64 := qemu-system-x86
TOOLS_arm64 := qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user fakeroot kmod cpio
APT_GET := DEBIAN_FRONTEND=noninteractive apt-get -qq --yes --no-install-recommends \
	-o DPkg::Lock::Timeout=300

TRIAL := $(abspath $(BUILD)/host/$(ARCH))
GUEST_CPU = $(or $(CPU_$(ARCH)),$(error ARCH must be amd64 or arm64))
GUEST_CC = $(GUEST_CPU)-linux-gnu-gcc
GUEST_PROGRAMS := $(addprefix $(TRIAL)/files/,shop billing ledger mail mail-next cart stock search)
GUEST_SCRIPTS := $(addprefix $(TRIAL)/files/,start-services service.js)
PACKAGED_FILES := Makefile $(shell find checks configs contrib daemon include -type f)

.PHONY: host-trial host-trial-files slurm-trial

# The second make finds the libraries that the first has installed.
host-trial: $(TRIAL)/tools
	@$(MAKE) --no-print-directory host-trial-files
	@$(TEST_ENVIRONMENT) ARCH=$(ARCH) TRIAL=$(TRIAL) GUEST_CC=$(GUEST_CC) \
		$(BATS) --tap --timing --print-output-on-failure $(BATS_FLAGS) $(TRIALS:%=tests/host/%.bats)

host-trial-files: $(TRIAL)/perfvet.deb $(GUEST_PROGRAMS) $(GUEST_SCRIPTS) $(BUILD)/make-recording
	@tests/host/make-image $(ARCH) $(TRIAL)/image $$(dpkg-deb --field $< Depends Recommends | \
		sed -E 's/^\w+: //; s/ *[:(|][^,]*//g; s/,/ /g')

slurm-trial: $(BUILD)/host/slurm-tools
	@$(MAKE) --no-print-directory $(BUILD)/perfvet $(BUILD)/make-recording
	@$(TEST_ENVIRONMENT) unshare --net --mount --uts --pid --fork --kill-child --mount-proc \
		$(BATS) --tap --timing --print-output-on-failure tests/host/slurm.bats

$(TRIAL)/tools: TOOLS = mmdebstrap e2fsprogs xz-utils $(TOOLS_$(ARCH))
$(BUILD)/host/slurm-tools: TOOLS = slurmctld slurmd slurm-client munge iproute2

$(TRIAL)/tools $(BUILD)/host/slurm-tools: tests/host.mk contrib/debian/control
	@test "$$(id -u)" = 0 || { echo 'This trial needs root.' >&2; exit 1; }
	@$(APT_GET) update || echo 'Some package lists could not be updated; trying with those at hand.'
	@$(APT_GET) build-dep --build-profiles nocheck ./contrib
	@$(APT_GET) install --no-upgrade bats jq systemd $(TOOLS)
	@mkdir -p $(@D) && touch $@

$(TRIAL)/perfvet.deb: $(PACKAGED_FILES)
	@tests/host/build-package $(ARCH) $(GUEST_CPU) $(TRIAL)

$(GUEST_PROGRAMS): GUEST_FLAGS = -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer
$(addprefix $(TRIAL)/files/,billing search): GUEST_FLAGS = -fomit-frame-pointer
$(TRIAL)/files/ledger: GUEST_FLAGS += -s

# The linker would give one build-id to programs that differ only in a symbol's name.
$(GUEST_PROGRAMS): tests/host/service.c
	@mkdir -p $(@D)
	$(GUEST_CC) -O2 $(GUEST_FLAGS) -DWORK=$(subst -,_,$(@F))_work -Wl,--build-id=uuid -o $@ $<

$(GUEST_SCRIPTS): $(TRIAL)/files/%: tests/host/%
	install -D $< $@
