# The unit tests link the views, and those write their files through the capture layer.
$(BUILD)/tests/unit: $(CAPTURE)
