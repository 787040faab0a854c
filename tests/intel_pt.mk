# make bench-pt           Intel PT against perf
# make bench-pt-patches   how often one patched x86 instruction is noticed and located

PT_PATCHES ?= 200
PT_TOOLS := $(addprefix $(BUILD)/tests/bench/,repeat_pt pt_patch_trial)

.PHONY: bench-pt bench-pt-patches

bench-pt: $(BUILD)/perfvet $(BUILD)/make-recording $(PT_TOOLS)
	@tests/bench/pt $(BUILD)

bench-pt-patches: $(BUILD)/perfvet $(PT_TOOLS)
	@tests/bench/pt_patches $(BUILD) $(PT_PATCHES)

$(PT_TOOLS): %: %.o $(BUILD)/tests/bench/emulated_x86.o $(BUILD)/libtests.a $(BUILD)/libperfvet.a
	$(LINK) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS)

$(BUILD)/tests/bench/pt_patch_trial: $(BUILD)/tests/bench/answer.o

# libipt is the oracle of a test. Debian has it for x86 only.
ifneq ($(filter /%,$(shell $(CC) -print-file-name=libipt.so)),)
$(BUILD)/tests/intel_pt/test_agreement.o: private DAEMON_FLAGS += -DHAVE_LIBIPT
$(BUILD)/tests/intel_pt/test_agreement.test: private LIBS += -lipt
endif
