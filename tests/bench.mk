# make bench [JUNO=FILE] [SPE='FILE ROOT'] [HOSTS='FOLDER...']
#     all benchmarks; make bench-PART runs one of the parts below. docs/performance.md has the method and the figures

JUNO ?= $(wildcard ../shared/corpus/silicon/juno-cc1.data)
SPE ?= $(wildcard ../shared/corpus/hwtrace/spe.data ../shared/corpus/made/right)
HOSTS ?= $(wildcard $(BUILD)/host/amd64/hosts ../shared/corpus/hosts)
PATCHES ?= 200

BENCH_TOOLS := $(addprefix $(BUILD)/tests/bench/,parse_packets repeat_trace patch_trial many)
BENCH_PROGRAMS := $(BUILD)/perfvet $(BUILD)/make-recording $(BENCH_TOOLS)

.PHONY: bench bench-trace bench-samples bench-patches bench-scaling

# One after the other, so that they do not share the processor.
bench:
	@for part in hosts trace spe pt pt-patches samples workloads stacks stack-truth large large-trace patches \
		scaling report; do \
		$(MAKE) --no-print-directory bench-$$part || exit; done

bench-trace: $(BENCH_PROGRAMS)
	@tests/bench/trace $(BUILD) $(JUNO)

bench-samples: $(BENCH_PROGRAMS)
	@tests/bench/samples $(BUILD)

.PHONY: bench-hosts
bench-hosts: $(BUILD)/perfvet
	@tests/bench/hosts $(BUILD) $(HOSTS)

.PHONY: bench-workloads
bench-workloads: $(BENCH_PROGRAMS)
	@tests/bench/workloads $(BUILD)

.PHONY: bench-spe
bench-spe: $(BENCH_PROGRAMS)
	@tests/bench/spe $(BUILD) $(SPE)

bench-scaling: $(BENCH_PROGRAMS)
	@tests/bench/scaling $(BUILD)

bench-patches: $(BENCH_PROGRAMS)
	@tests/bench/patches $(BUILD) $(PATCHES)

$(BENCH_TOOLS): %: %.o $(BUILD)/libtests.a $(BUILD)/libperfvet.a
	$(LINK) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS)

$(BUILD)/tests/bench/parse_packets $(BUILD)/tests/bench/repeat_trace: $(BUILD)/tests/bench/traced.o
$(BUILD)/tests/bench/patch_trial: $(BUILD)/tests/bench/emulated.o $(BUILD)/tests/bench/answer.o
