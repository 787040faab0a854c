# make bench-large-trace   trace over 25 and 250 MiB of code, and one recording on all cores

.PHONY: bench-large-trace

bench-large-trace: $(BUILD)/perfvet $(BUILD)/make-recording $(BUILD)/tests/bench/spread_trace \
		$(BUILD)/tests/bench/serial_share
	@tests/bench/large_trace $(BUILD)

$(BUILD)/tests/bench/spread_trace: %: %.o $(BUILD)/libtests.a $(BUILD)/libperfvet.a
	$(LINK) -o $@ $^ $(LIBS)
