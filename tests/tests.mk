# make test [TESTS='FILE|FOLDER...']   unit and bats tests, under ASan and UBSan
# make unit-test [TEST_RUNNER=...]     unit tests alone, built with the flags and into the folder given
# make lint [FILES='FILE...']          clang-format, clang-tidy and shellcheck

BATS ?= bats
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
SHELLCHECK ?= shellcheck
JOBS ?= $(shell nproc)

SANITIZE_FLAGS := -O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
# A sanitizer's report must not pass for exit status 1, which means "there are findings".
TEST_ENVIRONMENT := G_SLICE=always-malloc G_DEBUG=fatal-criticals \
	ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
	LSAN_OPTIONS=suppressions=$(CURDIR)/tests/support/leaks.supp:print_suppressions=0 \
	PERFVET=$(abspath $(BUILD)/perfvet) MAKE_RECORDING=$(abspath $(BUILD)/make-recording)

ALL_TESTS := $(filter-out $(addprefix tests/,stress/% converters/% runtimes/% host/%), \
	$(sort $(wildcard tests/*/test_*.c tests/*/*.bats)))
TESTS ?= $(ALL_TESTS)
tests_named = $(or $(filter $1 $(1:%/=%)/%,$(ALL_TESTS)),$(error no test is named by $1))
CHOSEN_TESTS = $(sort $(foreach name,$(TESTS),$(call tests_named,$(name))))

objects_in = $(patsubst %.c,$(BUILD)/%.o,$(filter-out $(ALL_TESTS),$(sort $(wildcard $1/*.c))))
BUILDER_OBJECTS := $(call objects_in,tests/builder)
SCENARIO_OBJECTS := $(call objects_in,tests/builder/tool)
SUPPORT_OBJECTS := $(call objects_in,tests/support)
BUILDER_LIBS = $(shell $(PKG_CONFIG) --libs glib-2.0 libzstd)

.PHONY: test sanitized-test unit-test lint lint-format lint-tidy lint-shell

test:
	@$(MAKE) --no-print-directory --keep-going --output-sync=target BUILD=$(BUILD)/sanitize \
		VARIANT_FLAGS='$(SANITIZE_FLAGS)' sanitized-test

# Runs a test file, and keeps its output to be counted.
logged = mkdir -p $(BUILD)/$(dir $(@:run/%=%)) && bash -o pipefail -c \
	'$(TEST_ENVIRONMENT) $1 2>&1 | tee $(@:run/%=$(BUILD)/%.log)'
COUNT_TESTS = awk '/^\[       OK \]|^ok / { if (/ \# skip/) skipped++; else passed++ } \
	/^\[  SKIPPED \] [0-9]+ test/ { skipped += $$4 } \
	END { printf "%d passed, 0 failed, %d skipped\n", passed, skipped }' $(^:run/%=$(BUILD)/%.log)

sanitized-test: $(addprefix run/,$(CHOSEN_TESTS))
	@$(COUNT_TESTS)

unit-test: $(addprefix run/,$(filter %.c,$(CHOSEN_TESTS)))
	@$(COUNT_TESTS)

run/%.c: $(BUILD)/%.test FORCE
	@echo '== $*.c'
	@$(call logged,$(TEST_RUNNER) $<)

run/%.bats: $(BUILD)/perfvet $(BUILD)/make-recording FORCE
	@echo '== $*.bats'
	@$(call logged,$(BATS) --print-output-on-failure $*.bats)

run/tests/builder/%.bats: $(BUILD)/make-recording FORCE
	@echo '== tests/builder/$*.bats'
	@$(call logged,$(BATS) --print-output-on-failure tests/builder/$*.bats)

$(BUILD)/tests/%.o: tests/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(DAEMON_FLAGS) -Itests -c -o $@ $<

$(BUILD)/libtests.a: $(SUPPORT_OBJECTS) $(BUILDER_OBJECTS)
	@mkdir -p $(@D)
	$(RM) $@
	$(AR) rcsT $@ $^

$(BUILD)/%.test: $(BUILD)/%.o $(BUILD)/libtests.a $(BUILD)/libperfvet.a
	$(LINK) -rdynamic -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

$(BUILD)/make-recording: $(SCENARIO_OBJECTS) $(BUILDER_OBJECTS)
	$(LINK) -o $@ $^ $(BUILDER_LIBS)

-include $(wildcard $(BUILD)/tests/*/*.d $(BUILD)/tests/builder/tool/*.d)

FILES ?= $(sort $(shell find .ci checks configs contrib daemon include tests -type f 2>/dev/null))
LINT_C = $(filter %.c %.h,$(FILES))
LINT_SHELL = $(sort $(filter %.sh %.bash %.bats,$(FILES)) \
	$(shell grep -lE '^.!.*[/ ](ba)?sh\b' /dev/null $(filter-out %.c %.h %.md,$(FILES))))

lint: lint-format lint-shell lint-tidy

lint-format:
	@echo '== clang-format'
	@echo $(LINT_C) | xargs -r $(CLANG_FORMAT) --dry-run --Werror

# Without carets, clang does not count aloud the warnings that it hid in system headers. The
# analyzer's usual budget per function would take several times as long. Tests do without it, since
# the sanitizers follow every path that they have.
tidy = echo $1 | xargs -r -n 1 | xargs -r -P $(JOBS) -I {} $(CLANG_TIDY) --quiet $2 {} \
	-- -std=gnu17 -Iinclude -Itests $(DAEMON_FLAGS) $(WARNINGS) -fno-caret-diagnostics \
	-Wno-unused-parameter -Xclang -analyzer-config -Xclang max-nodes=20000

lint-tidy:
	@echo '== clang-tidy'
	@$(call tidy,$(filter-out tests/%,$(filter %.c,$(LINT_C))))
	@$(call tidy,$(filter tests/%.c,$(LINT_C)),'--checks=-clang-analyzer-*')

lint-shell:
	@echo '== shellcheck'
	@echo $(LINT_SHELL) | xargs -r $(SHELLCHECK) --external-sources --source-path=SCRIPTDIR
