# `make` builds build/covtrace. BUILD names another folder, as for a build with sanitizers.
BUILD ?= build
CFLAGS ?= -O2 -g
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)

WARNINGS := -Wall -Wextra -Werror
COMPILE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Iuser -Iinclude -isystem $(BUILD)/gen $(WARNINGS)
LIBS := -lbpf -ldw -lelf -lZydis -liberty -lz -lm -pthread

SOURCES := $(wildcard user/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/user/cli/main.o
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))

.PHONY: all unit-tests clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/covtrace
unit-tests: $(UNIT_TESTS)

$(BUILD)/covtrace: $(MAIN) $(BUILD)/libcovtrace.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/libcovtrace.a: $(filter-out $(MAIN),$(OBJECTS))
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(UNIT_SUPPORT) $(BUILD)/libcovtrace.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

clean:
	$(RM) -r $(BUILD)

-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)
