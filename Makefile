# make              build/btplug, build/btplug.so, build/btplug.gdb and the software recorder
# make deps [GOAL]  install the Debian packages that GOAL needs, or that all goals do
# make demo         record an example, and show its history in GDB and through perf
# make profile-demo the profile views, on an example with synthetic timings
# make install      into PREFIX (/usr/local), under DESTDIR; make uninstall undoes it
# make deb, dist    a Debian package, and a source archive
# make check        the unit tests and a few end-to-end ones, in about a minute
# make test         unit and end-to-end tests; CORPUS='DIR...' adds real recordings
# make test-install installs the package and a fresh clone, tries and removes them; needs root
# make sanitize     the same under AddressSanitizer and UndefinedBehaviorSanitizer
# make lint         clang-format, clang-tidy, shellcheck, strict compiler checks, the order of
#                   folders, and the released names
# make test-hardware live tracing on this machine's own PT or LBR
# make fuzz         libFuzzer on each parser; needs clang
# make bench        speed, as ratios to libipt and perf
# make compile_commands.json  for clangd and other editor tools

# What is installed decides what is built, so the other goals get a make of their own.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
LATER := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps $(LATER)
deps:
	scripts/install-deps $(LATER)
	$(if $(LATER),+$(MAKE) --no-print-directory -j$(shell nproc) $(LATER))
$(LATER): deps
	@:
else

BUILD ?= build
CFLAGS ?= -O2 -g
# A -j on the command line wins.
MAKEFLAGS += $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))

PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -Iinclude
WARNINGS := -Wall -Wextra
STRICT := -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings
COMPILE = $(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread
LIBS := -lipt -ldw -lelf -lcapstone -lZydis -lzstd -ldeflate -lz -llzma -liberty

sources_in = $(wildcard $(foreach top,$(1),$(top)/*.c $(top)/*/*.c $(top)/*/*/*.c))
CORE_SOURCES := $(call sources_in,decoder)
CAPTURE_SOURCES := $(filter-out capture/recorder/%,$(call sources_in,capture))
COMMAND_SOURCES := $(call sources_in,cli)
VIEW_SOURCES := $(call sources_in,plugin)
HOST_SOURCES := $(call sources_in,gdb perfhook)
SOURCES := $(CORE_SOURCES) $(CAPTURE_SOURCES) $(COMMAND_SOURCES) $(VIEW_SOURCES) $(HOST_SOURCES)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
CORE := $(BUILD)/libbtplug.a
CAPTURE := $(BUILD)/libcapture.a

.PHONY: all clean demo
all:

-include capture/recorder/recorder.mk

all: $(BUILD)/btplug $(BUILD)/btplug.so $(BUILD)/btplug.gdb $(RECORDER)

$(call objects,$(SOURCES)): WARNINGS += $(STRICT)
$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -fPIC -fno-semantic-interposition -c $< -o $@

$(CORE): $(call objects,$(CORE_SOURCES))
$(CAPTURE): $(call objects,$(CAPTURE_SOURCES))
$(CORE) $(CAPTURE):
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/btplug: $(call objects,$(COMMAND_SOURCES) $(VIEW_SOURCES)) $(CAPTURE) $(CORE)
	@echo "  LD  $@"
	@$(LINK) $^ $(LIBS) -o $@

# Both hosts carry their own libiberty, which must not stand in for ours.
$(BUILD)/btplug.so: $(call objects,$(HOST_SOURCES) $(VIEW_SOURCES)) $(CAPTURE) $(CORE) plugin/exports.map
	@echo "  LD  $@"
	@$(LINK) -shared -Wl,--version-script=plugin/exports.map $(filter-out %.map,$^) $(LIBS) -o $@

$(BUILD)/btplug.gdb: gdb/btplug.gdb.in
	@mkdir -p $(@D)
	@scripts/fill-in MODULE="$$(cd $(BUILD) && pwd)/btplug.so" <$< >$@

demo: all
	@BUILD=$(BUILD) examples/demo

clean:
	rm -rf $(BUILD)

include tests/tests.mk
include scripts/lint.mk
include packaging/packaging.mk
-include bench/bench.mk examples/examples.mk cli/cli.mk cli/top/top.mk $(wildcard tests/*/*.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
endif
