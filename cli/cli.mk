# The command writes its own man page and completion, from its tables.
all: $(BUILD)/btplug.1 $(BUILD)/btplug.bash

$(BUILD)/btplug.1: DOCUMENT := --man
$(BUILD)/btplug.bash: DOCUMENT := --bash-completion
$(BUILD)/btplug.1 $(BUILD)/btplug.bash: $(BUILD)/btplug
	@echo "  GEN $@"
	@$< help $(DOCUMENT) >$@.new && mv $@.new $@
