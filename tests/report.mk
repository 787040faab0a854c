# make bench-report [ENTRIES=1000000]   how fast `perfvet report` reads; see docs/performance.md

ENTRIES ?= 1000000

REPORT_TOOLS := $(BUILD)/tests/report/simulate $(BUILD)/tests/report/parse_only

.PHONY: bench-report

bench-report: $(BUILD)/perfvet $(REPORT_TOOLS)
	@tests/report/bench $(BUILD) $(ENTRIES)

$(addprefix run/,$(wildcard tests/report/*.bats)): $(BUILD)/tests/report/simulate

$(REPORT_TOOLS): %: %.o $(BUILD)/libperfvet.a
	$(LINK) -o $@ $^ $(LIBS)
