UNIT_SOURCES := $(wildcard tests/unit/*.c)
FIXTURE_SOURCES := $(wildcard tests/fixture/*.c)
TOOL_SOURCES := $(wildcard tests/tools/*.c)
FIXTURES := $(BUILD)/tests/libfixture.a
TOOLS := $(patsubst %.c,$(BUILD)/%,$(TOOL_SOURCES))

.PHONY: test test-install test-programs sanitize lint lint-format lint-shell lint-includes

# One fixture drives the stub.
$(FIXTURES): $(call objects,$(FIXTURE_SOURCES) $(wildcard gdb/replay/*.c) gdb/bridge/anon_file.c plugin/text/text.c)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcs $@ $^

$(TOOLS): $(BUILD)/%: $(BUILD)/obj/%.o $(FIXTURES) $(CORE)
	@mkdir -p $(@D)
	@$(LINK) $^ $(LIBS) -o $@

$(BUILD)/tests/unit: $(call objects,$(UNIT_SOURCES) $(VIEW_SOURCES)) $(FIXTURES) $(CAPTURE) $(CORE)
	@$(LINK) $^ $(LIBS) -lcunit -o $@

test-programs: all $(TOOLS) $(BUILD)/tests/unit

test: test-programs
	@BUILD=$(BUILD) CORPUS='$(CORPUS)' tests/run

# These change the system for a moment, and make a build of their own.
test-install:
	@BUILD=. tests/run tests/install/system.sh

# This empty library starts the preloaded sanitizer before any other. Started from inside
# newlocale, which a library of Debian's GDB calls first, it leaves the locale's lock broken.
EARLY_START := $(abspath $(BUILD))/sanitize/early_start.so

sanitize:
	@mkdir -p $(dir $(EARLY_START))
	@$(CC) -shared -fPIC -fsanitize=address -Wl,-z,initfirst -x c /dev/null -o $(EARLY_START)
	@+SANITIZER_RUNTIME=$$($(CC) -print-file-name=libasan.so):$(EARLY_START) \
		$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitize test \
		CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'

# libFuzzer comes with clang. What it finds is left in $(BUILD)/fuzz.
FUZZ_SECONDS ?= 300
FUZZ_TARGETS ?= recording text pt jitdump stub
.PHONY: fuzz
fuzz:
	@+$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang $(addprefix fuzz/,$(FUZZ_TARGETS)) \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

fuzz/%: $(FIXTURES) $(CORE) $(BUILD)/tests/tools/write_seeds
	@$(LINK) $(PROJECT_FLAGS) -fsanitize=fuzzer -DEXERCISE=exercise_$(*:text=recording) tests/fuzz/target.c \
		$(FIXTURES) $(CORE) $(LIBS) -o $(BUILD)/$*
	@mkdir -p $(BUILD)/$*.inputs
	@cd $(BUILD)/$*.inputs && ../tests/tools/write_seeds $*
	@cd $(BUILD) && ./$* $*.inputs -max_total_time=$(FUZZ_SECONDS) -timeout=10 -rss_limit_mb=2048 \
		-artifact_prefix=$*- -verbosity=0 -print_funcs=0 -print_final_stats=1

OTHER_C := $(wildcard tests/*/*.c tests/*/*/*.c examples/*.c bench/*.c)
HEADERS := $(wildcard $(addsuffix *.h,$(sort $(dir $(SOURCES) $(RECORDER_SOURCES) $(OTHER_C))) include/*/))
CXX_SOURCES := $(wildcard tests/programs/*.cc)
SCRIPTS := .ci/run $(wildcard tests/*.sh tests/*/*.sh examples/*.sh bench/*.sh) \
	$(shell grep -rlsE '^.!(/usr/bin/env |/bin/)(ba)?sh' bench examples packaging scripts tests)
TIDY := $(addprefix tidy/,$(SOURCES) $(RECORDER_SOURCES) $(OTHER_C))
STRICTLY := $(addprefix strict/,$(SOURCES) $(RECORDER_SOURCES))
$(addprefix tidy/,$(RECORDER_SOURCES)) $(addprefix strict/,$(RECORDER_SOURCES)): \
	PROJECT_FLAGS += $(RECORDER_CPPFLAGS)

.PHONY: $(TIDY) $(STRICTLY)
lint: lint-format lint-shell lint-includes $(STRICTLY) $(TIDY)

lint-format:
	@clang-format --dry-run -Werror $(SOURCES) $(RECORDER_SOURCES) $(OTHER_C) $(HEADERS) $(CXX_SOURCES)

lint-shell:
	@shellcheck -x -P SCRIPTDIR $(sort $(SCRIPTS))

lint-includes:
	@scripts/check-includes

$(STRICTLY): strict/%:
	@$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(STRICT) -Werror -O2 -c $* -o /dev/null

$(TIDY): tidy/%:
	@said=$$(clang-tidy --quiet $* -- $(PROJECT_FLAGS) 2>&1) || { echo "$$said"; exit 1; }
