# The software recorder, a Valgrind tool. It links Valgrind's core statically and has no
# C library, so it takes none of CFLAGS. Without Valgrind's files, RECORDER is empty.

valgrind_variable = $(shell pkg-config --variable=$(1) valgrind 2>/dev/null)
VALGRIND_ARCHIVES := $(call valgrind_variable,libdir)/valgrind

ifeq ($(wildcard $(VALGRIND_ARCHIVES)/libcoregrind-amd64-linux.a),)
RECORDER :=
RECORDER_SOURCES :=
else
RECORDER := $(BUILD)/btplug-recorder
RECORDER_SOURCES := $(wildcard capture/recorder/*.c capture/recorder/*/*.c)
RECORDER_SHARED := capture/common/image_walk.c
RECORDER_CPPFLAGS := -I. -Iinclude -isystem $(call valgrind_variable,includedir) \
	-DVGA_amd64=1 -DVGO_linux=1 -DVGP_amd64_linux=1 -DVGPV_amd64_linux_vanilla=1
RECORDER_CFLAGS := -std=gnu11 -O2 -g -Wall -Wextra -Wconversion \
	-fno-stack-protector -fno-builtin -fno-pie -fno-strict-aliasing
# Every function of Valgrind's for which the sources define a __wrap_ function.
RECORDER_WRAPPED := $(sort $(shell grep -ohP '\b__wrap_\K\w+' $(RECORDER_SOURCES)))
RECORDER_LDFLAGS := -static -nodefaultlibs -nostartfiles -fno-lto -u _start \
	-Wl,-Ttext-segment=$(call valgrind_variable,valt_load_address) \
	$(RECORDER_WRAPPED:%=-Wl,--wrap=%)
RECORDER_LIBS := -L$(VALGRIND_ARCHIVES) -lcoregrind-amd64-linux -lvex-amd64-linux -lgcc \
	$(wildcard $(VALGRIND_ARCHIVES)/libgcc-sup-amd64-linux.a)

$(RECORDER): $(RECORDER_SOURCES) $(RECORDER_SHARED) $(wildcard capture/recorder/*.h capture/recorder/*/*.h) \
		capture/software/spool_format.h include/support/value_log.h capture/common/image_walk.h \
		capture/software/link_format.h capture/common/mapping.h capture/recorder/recorder.mk
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CC) $(RECORDER_CPPFLAGS) $(RECORDER_CFLAGS) $(RECORDER_LDFLAGS) -o $@ \
		$(RECORDER_SOURCES) $(RECORDER_SHARED) $(RECORDER_LIBS)
endif
