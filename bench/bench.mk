# bench/run.sh lists the BENCH_ variables, which may be given to make.
.PHONY: bench
bench: all $(BUILD)/tests/tools/libipt_decode
	@BUILD=$(BUILD) bench/run.sh
	@BUILD=$(BUILD) bench/replay.sh
