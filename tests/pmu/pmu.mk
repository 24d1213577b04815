SIMULATOR := $(BUILD)/tests/pmu/simulator.so
SIMULATOR_SOURCES := $(addprefix tests/pmu/,buffers.c calls.c cpu.c packets.c stepper.c threads.c) \
	capture/pmu/ring.c capture/pmu/source.c capture/common/proc.c \
	capture/recorder/trace/classify.c

# It stands for the kernel, so it is built without the sanitizers that CFLAGS may name.
$(SIMULATOR): $(SIMULATOR_SOURCES) $(wildcard tests/pmu/*.h capture/*.h capture/*/*.h)
	@mkdir -p $(@D)
	@$(CC) $(PROJECT_FLAGS) $(WARNINGS) -O2 -g -shared -fPIC -fvisibility=hidden -pthread \
		$(SIMULATOR_SOURCES) -ldl -o $@

$(BUILD)/tests/pmu/trace_process: $(BUILD)/obj/tests/pmu/trace_process.o $(CAPTURE) $(CORE)
	@mkdir -p $(@D)
	@$(LINK) $^ $(LIBS) -o $@

test-programs: $(SIMULATOR) $(BUILD)/tests/pmu/trace_process

.PHONY: test-hardware
test-hardware: test-programs
	@BUILD=$(BUILD) tests/pmu/on-hardware
