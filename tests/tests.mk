UNIT_SOURCES := $(wildcard tests/unit/*.c)
FIXTURE_SOURCES := $(wildcard tests/fixture/*.c)
TOOL_SOURCES := $(wildcard tests/tools/*.c)
FIXTURES := $(BUILD)/tests/libfixture.a
TOOLS := $(patsubst %.c,$(BUILD)/%,$(TOOL_SOURCES))

.PHONY: check test test-install test-programs sanitize

# One fixture drives the stub.
$(FIXTURES): $(call objects,$(FIXTURE_SOURCES) $(wildcard gdb/replay/*.c) gdb/bridge/anon_file.c \
		$(wildcard plugin/text/*.c) plugin/view/call_frames.c plugin/view/place_text.c \
		plugin/view/truncation.c)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcs $@ $^

$(TOOLS): $(BUILD)/%: $(BUILD)/obj/%.o $(FIXTURES) $(CORE)
	@mkdir -p $(@D)
	@$(LINK) $^ $(LIBS) -o $@

$(BUILD)/tests/unit: $(call objects,$(UNIT_SOURCES) $(VIEW_SOURCES)) $(FIXTURES) $(CAPTURE) $(CORE)
	@$(LINK) $^ $(LIBS) -lcunit -o $@

# The btplug command, with an allocator that fails on request.
ALLOCATORS := malloc calloc realloc reallocarray posix_memalign strdup strndup asprintf vasprintf mmap
$(BUILD)/tests/btplug-failing: $(call objects,tests/failing/allocator.c $(COMMAND_SOURCES) $(VIEW_SOURCES)) \
		$(CAPTURE) $(CORE)
	@mkdir -p $(@D)
	@$(LINK) $(ALLOCATORS:%=-Wl,--wrap=%) $^ $(LIBS) $(NCURSES_LIBS) -o $@

test-programs: all $(TOOLS) $(BUILD)/tests/unit $(BUILD)/tests/btplug-failing

# These need no package beyond those of `make deps check`, and write only to temporary folders.
QUICK_TESTS := $(patsubst %,tests/e2e/%.sh,history profile_counts gdb perf_hook lbr bad_input)

check: test-programs
	@BUILD=$(BUILD) tests/run unit $(QUICK_TESTS)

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
FUZZ_TARGETS ?= recording text pt jitdump stub values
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
