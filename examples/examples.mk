.PHONY: profile-demo

profile-demo: all $(BUILD)/tests/tools/make_lbr
	@BUILD=$(BUILD) examples/profile-demo
