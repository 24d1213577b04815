VERSION := $(shell sed -n 's/.*BTPLUG_VERSION "\(.*\)"/\1/p' include/btplug/version.h)
# The API's structures may change with each minor version, so the soname has both numbers.
SONAME := libbtplug.so.$(basename $(VERSION))

all: $(BUILD)/$(SONAME)

$(BUILD)/$(SONAME): $(call objects,$(CORE_SOURCES)) packaging/libbtplug.map
	@echo "  LD  $@"
	@$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=packaging/libbtplug.map \
		$(filter-out %.map,$^) -Wl,--as-needed $(LIBS) -o $@

# Make hands the scripts PREFIX, DESTDIR and the like in the environment, where spaces are safe.
PACKAGING := BUILD=$(BUILD) VERSION=$(VERSION) SONAME=$(SONAME)

.PHONY: install uninstall deb dist
install deb: all

install uninstall:
	@$(PACKAGING) packaging/install $@

deb:
	@$(PACKAGING) packaging/deb

dist:
	@git ls-files --error-unmatch Makefile >/dev/null 2>&1 || \
		{ echo "make dist: it packs the last commit, so it needs git and a clone" >&2; exit 1; }
	@mkdir -p $(BUILD)
	git archive --prefix=btplug-$(VERSION)/ -o $(BUILD)/btplug-$(VERSION).tar.gz HEAD
