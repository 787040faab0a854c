VERSION := 0.3.0

# Every variant (sanitizers, another architecture) builds into a folder of its own.
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

PACKAGES := glib-2.0 json-c libarchive libcjson libdw libelf libseccomp libsystemd libxxhash libzstd \
	sqlite3 yaml-0.1 zlib
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wvla -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wundef -Wwrite-strings $(if $(WERROR),-Werror)

# The libraries' headers are not ours to warn about.
PACKAGE_FLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))
DAEMON_FLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPERFVET_VERSION='"$(VERSION)"' -Idaemon \
	-Ichecks $(PACKAGE_FLAGS)
COMPILE = $(CC) -std=gnu17 -Iinclude -fvisibility=hidden $(WARNINGS) $(CPPFLAGS) $(CFLAGS) \
	$(VARIANT_FLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(VARIANT_FLAGS) $(LDFLAGS) -Wl,--as-needed,-z,now
# libopencsd.pc leaves out the C API. Zydis has no .pc file, and needs a little-endian host.
ZYDIS := $(if $(filter 4321,$(shell echo __BYTE_ORDER__ | $(CC) -E -P -)),,-lZydis)
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lopencsd_c_api -lopencsd $(ZYDIS) -liberty -lm

CHECK_SOURCES := $(sort $(wildcard checks/*.c))
COMMON_SOURCES := $(sort $(wildcard checks/common/*.c))
DAEMON_SOURCES := $(sort $(wildcard daemon/*/*.c daemon/*/*/*.c))
OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(CHECK_SOURCES) $(COMMON_SOURCES) $(DAEMON_SOURCES)) \
	$(BUILD)/builtin_checks.o
MAIN_OBJECT := $(BUILD)/daemon/cli/main.o

.PHONY: all clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/perfvet

# Plug-ins find the pv_ functions in the program itself.
$(BUILD)/perfvet: $(OBJECTS)
	$(LINK) -rdynamic -o $@ $^ $(LIBS)

# Everything but main(), for tests and benchmarks.
$(BUILD)/libperfvet.a: $(filter-out $(MAIN_OBJECT),$(OBJECTS))
	$(RM) $@
	$(AR) rcsT $@ $^

# A check sees include/ and checks/common/, and nothing of daemon/. Its callbacks need not use
# all their parameters.
$(BUILD)/checks/%.o: checks/%.c
	@mkdir -p $(@D)
	$(COMPILE) -Ichecks -Wno-unused-parameter -c -o $@ $<

$(BUILD)/daemon/%.o: daemon/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(DAEMON_FLAGS) -c -o $@ $<

# A new VERSION has to reach the objects that state it.
$(patsubst %.c,$(BUILD)/%.o,$(shell grep -l PERFVET_VERSION $(DAEMON_SOURCES))): Makefile

# checks/NAME.c defines pv_check_NAME. The list is rewritten only when it changes.
CHECK_SYMBOLS := $(patsubst checks/%.c,pv_check_%,$(CHECK_SOURCES))
$(BUILD)/builtin_checks.c: FORCE
	@mkdir -p $(@D)
	@{ echo '#include "engine/engine.h"'; \
	   $(foreach s,$(CHECK_SYMBOLS),echo 'extern const struct pv_check $s;';) \
	   echo 'const struct pv_check *const builtin_checks[] = {'; \
	   echo '$(foreach s,$(CHECK_SYMBOLS),&$s,) NULL };'; } >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/builtin_checks.o: $(BUILD)/builtin_checks.c
	$(COMPILE) $(DAEMON_FLAGS) -c -o $@ $<

clean:
	$(RM) -r $(BUILD)

-include $(OBJECTS:.o=.d)
include $(sort $(wildcard tests/*.mk contrib/*.mk))
