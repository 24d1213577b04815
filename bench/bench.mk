# bench/lib.sh lists the variables that may be given to make, such as ROWS=REGEX.
.PHONY: bench
bench: all $(addprefix $(BUILD)/tests/tools/,libipt_decode make_lbr derive) $(BUILD)/bench/memchr
	@BUILD=$(BUILD) bench/run.sh

$(BUILD)/bench/memchr: $(call objects,bench/memchr.c tests/fixture/perf_reader.c)
	@mkdir -p $(@D)
	@$(LINK) $^ -o $@
