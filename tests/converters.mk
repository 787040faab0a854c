# make converter-trial   holds `check --for` and `repair --for` to the real perf2bolt, llvm-profgen
#                        and create_gcov; `contrib/quickstart converters` installs them first

RECORD_STACKS := $(BUILD)/tests/converters/record_stacks

.PHONY: converter-trial

converter-trial: $(BUILD)/perfvet $(RECORD_STACKS)
	@$(TEST_ENVIRONMENT) RECORD_STACKS=$(abspath $(RECORD_STACKS)) \
		$(BATS) --tap --print-output-on-failure tests/converters

$(RECORD_STACKS): %: %.o $(BUILD)/tests/converters/taken_branches.o $(BUILD)/libtests.a \
		$(BUILD)/libperfvet.a
	$(LINK) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS)
