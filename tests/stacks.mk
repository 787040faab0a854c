# make bench-stacks        the speed of judging and folding call stacks, beside perf script
# make bench-stack-truth   the verdict on each stack and its frames, against perf's unwinding and against QEMU

STACK_TOOLS := $(addprefix $(BUILD)/tests/bench/stacks_against_,perf qemu)

.PHONY: bench-stacks bench-stack-truth

bench-stacks: $(BUILD)/perfvet
	@tests/bench/stacks $(BUILD)

bench-stack-truth: $(STACK_TOOLS)
	@tests/bench/stack-truth $(BUILD)

$(STACK_TOOLS): %: %.o $(BUILD)/tests/bench/stack_score.o $(BUILD)/libtests.a $(BUILD)/libperfvet.a
	$(LINK) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS)
