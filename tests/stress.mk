# make stress [PARTS='burst speed idle disk damage']   the daemon under load; see docs/performance.md

PARTS ?= burst speed idle disk damage

STRESS_PROGRAMS := $(addprefix $(BUILD)/,perfvet make-recording tests/stress/damage \
	tests/stress/seed_ledger)

.PHONY: stress

stress: $(STRESS_PROGRAMS)
	@$(TEST_ENVIRONMENT) STRESS_TOOLS=$(abspath $(BUILD)/tests/stress) \
		$(BATS) --tap --timing $(PARTS:%=tests/stress/%.bats)

$(BUILD)/tests/stress/damage $(BUILD)/tests/stress/seed_ledger: %: %.o $(BUILD)/libperfvet.a
	$(LINK) -o $@ $^ $(LIBS)
