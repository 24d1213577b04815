# The linters, and the compilation database that editors use to run them.

OTHER_C := $(wildcard tests/*/*.c tests/*/*/*.c examples/*.c bench/*.c)
HEADERS := $(wildcard $(addsuffix *.h,$(sort $(dir $(SOURCES) $(RECORDER_SOURCES) $(OTHER_C))) include/*/))
CXX_SOURCES := $(wildcard tests/programs/*.cc)
SCRIPTS := .ci/run $(wildcard tests/*.sh tests/*/*.sh examples/*.sh bench/*.sh) \
	$(shell grep -rlsE '^.!(/usr/bin/env |/bin/)(ba)?sh' bench examples packaging scripts tests)
TIDY := $(addprefix tidy/,$(SOURCES) $(RECORDER_SOURCES) $(OTHER_C))
STRICTLY := $(addprefix strict/,$(SOURCES) $(RECORDER_SOURCES))
$(addprefix tidy/,$(RECORDER_SOURCES)) $(addprefix strict/,$(RECORDER_SOURCES)): \
	PROJECT_FLAGS += $(RECORDER_CPPFLAGS)

.PHONY: lint lint-format lint-shell lint-layers lint-released $(TIDY) $(STRICTLY)
lint: lint-format lint-shell lint-layers lint-released $(STRICTLY) $(TIDY)

lint-format:
	@clang-format --dry-run -Werror $(SOURCES) $(RECORDER_SOURCES) $(OTHER_C) $(HEADERS) $(CXX_SOURCES)

lint-shell:
	@shellcheck -x -P SCRIPTDIR $(sort $(SCRIPTS))

lint-layers: $(call objects,$(SOURCES))
	@scripts/check-layers $(BUILD)/obj $(SOURCES)

lint-released: all
	@scripts/list-public-names $(BUILD) >$(BUILD)/public-names.txt
	@! LC_ALL=C comm -23 tests/released/names.txt $(BUILD)/public-names.txt | \
		sed 's/^/released, and missing from this build: /' | grep .

$(STRICTLY): strict/%:
	@$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(STRICT) -Werror -O2 -c $* -o /dev/null

$(TIDY): tidy/%:
	@said=$$(clang-tidy --quiet $* -- $(PROJECT_FLAGS) 2>&1) || { echo "$$said"; exit 1; }

# Each file's entry comes from a rule of its own, which sees the flags that are set for that file.
ENTRIES := $(addprefix entry/,$(SOURCES) $(RECORDER_SOURCES) $(OTHER_C))
.PHONY: compile_commands.json $(ENTRIES)
$(addprefix entry/,$(RECORDER_SOURCES)): PROJECT_FLAGS += $(RECORDER_CPPFLAGS)

$(ENTRIES): entry/%:
	@printf '{ "directory": "%s", "file": "%s", "command": "%s" },\n' \
		"$$PWD" $* '$(CC) $(PROJECT_FLAGS) $(WARNINGS) -c $*'

compile_commands.json:
	@{ echo '['; $(MAKE) -s --no-print-directory $(ENTRIES) | sed '$$s/,$$//'; echo ']'; } >$@
