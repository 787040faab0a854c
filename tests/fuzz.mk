# make fuzz [FUZZ_TARGETS='reader trace pt spe message config symbols unwind'] [FUZZ_SECONDS=900]
#     runs each libFuzzer target for that long, and goes on from where the last run stopped
# make fuzz-quick
#     the same few runs each time, from the seeds and from the old crashes
#
# A crash is left in build/fuzz/crashes. Once it is fixed, move it to tests/fuzz/crashes/TARGET.

FUZZ_TARGETS ?= reader trace pt spe message config symbols unwind
FUZZ_SECONDS ?= 900
FUZZ_RUNS ?= 1000
FUZZ_CC ?= clang

FUZZ_FLAGS := -fno-omit-frame-pointer -fsanitize=fuzzer-no-link,address,undefined \
	-fno-sanitize-recover=all
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,tests/support/configured.c \
	$(filter-out tests/fuzz/fuzz_% tests/builder/test_%,$(wildcard tests/fuzz/*.c tests/builder/*.c))) \
	$(filter-out $(addprefix $(BUILD)/daemon/,cli/% report/% spool/%),$(OBJECTS))

.PHONY: fuzz fuzz-quick

fuzz:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) CFLAGS='-O1 -g' \
		VARIANT_FLAGS='$(FUZZ_FLAGS)' FUZZ_LIMIT=-max_total_time=$(FUZZ_SECONDS) \
		$(addprefix fuzz/,$(FUZZ_TARGETS))

# Optimising would take longer than the runs do. The values that the code compares include addresses
# and times, so mutating with them would make every run different.
fuzz-quick:
	@$(RM) -r $(BUILD)/fuzz-quick/corpus
	@$(MAKE) --no-print-directory --output-sync=target BUILD=$(BUILD)/fuzz-quick CC=$(FUZZ_CC) \
		CFLAGS='-O0 -gline-tables-only' VARIANT_FLAGS='$(FUZZ_FLAGS)' \
		FUZZ_LIMIT='-seed=1 -runs=$(FUZZ_RUNS) -reload=0 -use_cmp=0 -use_memmem=0' \
		FUZZ_QUIET=1 $(addprefix fuzz/,$(FUZZ_TARGETS))

fuzz/%: $(BUILD)/fuzz_% FORCE
	@echo '== fuzz $*'
	@mkdir -p $(BUILD)/corpus/$* $(BUILD)/crashes
	@$(TEST_ENVIRONMENT) FUZZ_SEEDS=$(BUILD)/corpus/$* $< $(FUZZ_LIMIT) -timeout=20 \
		-print_funcs=0 -artifact_prefix=$(BUILD)/crashes/$*- \
		$(BUILD)/corpus/$* $(wildcard tests/fuzz/crashes/$*) \
		$(if $(FUZZ_QUIET),2>$<.log || { tail -n 100 $<.log; false; })

$(BUILD)/libfuzz.a: $(FUZZ_OBJECTS)
	$(RM) $@
	$(AR) rcsT $@ $^

# leaks.supp matches only where the sanitizer has replaced operator new.
$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/libfuzz.a
	$(LINK) -fsanitize=fuzzer -fsanitize-link-c++-runtime -o $@ $^ $(LIBS)
