# make bench-large   branch stacks of large programs, on one core and on two

.PHONY: bench-large

bench-large: $(BUILD)/perfvet $(BUILD)/tests/bench/large_program
	@tests/bench/large $(BUILD)

# Each of these also shows what a second core gives.
bench-large bench-samples bench-stacks bench-trace bench-pt: $(BUILD)/tests/bench/serial_share

$(BUILD)/tests/bench/large_program: %: %.o $(BUILD)/libtests.a $(BUILD)/libperfvet.a
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/tests/bench/serial_share: %: %.o $(BUILD)/libperfvet.a
	$(LINK) -Wl,--wrap=thread_pool_start,--wrap=thread_pool_run_ordered -o $@ $^ $(LIBS)
