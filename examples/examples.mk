.PHONY: profile-demo
SCRIPTS += examples/profile-demo examples/synthesize examples/steps.sh

profile-demo: all $(BUILD)/tests/tools/make_lbr
	@BUILD=$(BUILD) examples/profile-demo
