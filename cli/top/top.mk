# Only the command links ncurses. Without it, btplug top says what is missing.
NCURSES_LIBS := $(shell pkg-config --libs ncursesw 2>/dev/null)
SCREEN := cli/top/screen.c

$(BUILD)/btplug: LIBS += $(NCURSES_LIBS)
$(call objects,$(SCREEN)) tidy/$(SCREEN) strict/$(SCREEN) entry/$(SCREEN): \
	PROJECT_FLAGS += $(if $(NCURSES_LIBS),-DHAVE_NCURSES $(shell pkg-config --cflags-only-I ncursesw))

# So that installing it later is noticed.
NCURSES_STAMP := $(BUILD)/obj/ncurses.$(if $(NCURSES_LIBS),found,missing)
$(call objects,$(SCREEN)): $(NCURSES_STAMP)
$(NCURSES_STAMP):
	@mkdir -p $(@D)
	@rm -f $(@D)/ncurses.*
	@touch $@
