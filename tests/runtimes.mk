# make test-runtimes [PYTHON=python3.12]
#     records real C, C++, Java, Node, Python, Go, Rust and .NET programs with perf, and applies each
#     remedy to see it cure its finding. A runtime that is not installed is skipped by name.
#     next_step.bats counts how often one next step makes a careless recording clean.

PYTHON ?= python3

.PHONY: test-runtimes

test-runtimes: $(BUILD)/perfvet
	@PERFVET=$(abspath $<) PYTHON='$(PYTHON)' $(BATS) --print-output-on-failure $(BATS_FLAGS) \
		tests/runtimes
