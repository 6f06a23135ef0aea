# `make` builds build/covtrace. BUILD names another folder, as for a build with sanitizers.
BUILD ?= build
PREFIX ?= /usr/local
# Optimising at link time takes 5% off a start-up, but another compiler may lack its plug-in.
CFLAGS ?= $(if $(filter default,$(origin CC)),-O3 -flto=auto,-O2) -g
CLANG ?= clang
GCC ?= gcc
OBJCOPY ?= objcopy
# Any bpftool will do, but Ubuntu's on PATH only runs one that was built for the running kernel.
BPFTOOL ?= $(or $(shell for tool in bpftool /usr/sbin/bpftool /usr/lib/linux-tools*/bpftool \
	/usr/lib/linux-tools/*/bpftool; do $$tool version >/dev/null 2>&1 && echo $$tool && break; done), \
	$(error no bpftool works; install Debian's bpftool or Ubuntu's linux-tools-generic, or set BPFTOOL))

WARNINGS := -Wall -Wextra -Werror
COMPILE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Iuser -Iinclude -isystem $(BUILD)/gen $(WARNINGS)
# Code that runs outside covtrace takes none of the user's flags.
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -Iinclude -idirafter /usr/include/$(shell $(GCC) -print-multiarch) \
	$(WARNINGS) -Wno-unused-parameter
# The runtime may use no register that entry.S does not save, nor the stack below its pointer.
RUNTIME_FLAGS := -std=gnu11 -O2 -Iuser -Iinclude $(WARNINGS) -ffreestanding -fPIE -fvisibility=hidden \
	-mgeneral-regs-only -mno-red-zone -fno-stack-protector -fcf-protection=none \
	-fno-asynchronous-unwind-tables -fno-jump-tables -fno-strict-aliasing -fomit-frame-pointer \
	-ffixed-rbx -ffixed-rbp -ffixed-r12 -ffixed-r13 -ffixed-r14 -ffixed-r15
LIBS := -lbpf -ldw -lelf -lZydis -liberty -linih -lyajl -lz -lm -pthread

SHARED_HEADERS := $(wildcard include/shared/*.h)
RUNTIME_SOURCES := user/runtime/entry.S $(wildcard user/runtime/*.c)
SOURCES := $(filter-out $(RUNTIME_SOURCES),$(wildcard user/*/*.c user/*/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/user/cli/main.o
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))
EXERCISES := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/exercise_*.c))
FUZZ_TARGETS := $(patsubst tests/fuzz/%_fuzzer.c,%,$(wildcard tests/fuzz/*_fuzzer.c))

.PHONY: all unit-tests install uninstall deb clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/covtrace $(BUILD)/covtrace.1
unit-tests: $(UNIT_TESTS) $(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/%_replay) $(FUZZ_TARGETS:%=$(BUILD)/seeds/%)

$(BUILD)/covtrace: $(MAIN) $(BUILD)/libcovtrace.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/libcovtrace.a: $(filter-out $(MAIN),$(OBJECTS))
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(UNIT_SUPPORT) $(EXERCISES) $(BUILD)/libcovtrace.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

# A fuzzer needs the compiler and flags of scripts/fuzz. A replay is the same target in any build.
$(BUILD)/tests/fuzz/%_fuzzer: $(BUILD)/tests/fuzz/%_fuzzer.o $(EXERCISES) $(BUILD)/libcovtrace.a
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

$(BUILD)/tests/fuzz/%_replay: $(BUILD)/tests/fuzz/%_fuzzer.o $(BUILD)/tests/fuzz/replay.o $(EXERCISES) \
		$(BUILD)/libcovtrace.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/tests/fuzz/seeds/profiles: $(BUILD)/tests/fuzz/seeds/profiles.o $(BUILD)/tests/unit/profiles.o \
		$(BUILD)/libcovtrace.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/seeds/profile: $(BUILD)/tests/fuzz/seeds/profiles $(wildcard tests/profiles/*.data)
	$(RM) -r $@ && mkdir -p $@.new
	$< $@.new && cp $(filter %.data,$^) $@.new && mv $@.new $@

$(BUILD)/seeds/elf: tests/fuzz/seeds/programs tests/fuzz/seeds/program.c include/covtrace.h
	$(RM) -r $@ && mkdir -p $@.new
	$< $@.new && mv $@.new $@

$(BUILD)/seeds/source: $(wildcard $(addprefix tests/e2e/programs/,*.c *.cpp *.rs lines/*))
	$(RM) -r $@ && mkdir -p $@.new
	cp -f $^ $@.new && mv $@.new $@

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(filter $(BUILD)/user/backend/bpf/%,$(OBJECTS)): $(BUILD)/gen/covtrace.skel.h
$(BUILD)/user/backend/arena.o: $(BUILD)/gen/runtime.bin
$(BUILD)/user/backend/arena.o: COMPILE_FLAGS += -Wa,-I$(BUILD)/gen
$(BUILD)/user/backend/arena.o: override CFLAGS += -fno-lto

$(BUILD)/gen/covtrace.bpf.o: bpf/covtrace.bpf.c $(wildcard bpf/*.h) $(SHARED_HEADERS)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $@.full $<
	$(BPFTOOL) gen object $@ $@.full

$(BUILD)/gen/covtrace.skel.h: $(BUILD)/gen/covtrace.bpf.o
	$(BPFTOOL) gen skeleton $< name covtrace_bpf >$@

$(BUILD)/gen/runtime.bin: $(wildcard user/runtime/*) $(SHARED_HEADERS)
	@mkdir -p $(@D)
	$(GCC) $(RUNTIME_FLAGS) -nostdlib -static -Wl,-T,user/runtime/runtime.ld,--build-id=none \
		-o $(@:.bin=.elf) $(RUNTIME_SOURCES)
	$(OBJCOPY) -O binary -j .text $(@:.bin=.elf) $@

# The HTML report's page, as rows of { name, text }. The folder changes when a file goes.
PAGE_FILES := $(sort $(wildcard $(addprefix user/report/html/page/*.,html css js)))
$(BUILD)/user/report/html/html.o: $(BUILD)/gen/page_files.h
$(BUILD)/gen/page_files.h: $(PAGE_FILES) user/report/html/page
	@mkdir -p $(@D)
	for file in $(PAGE_FILES); do \
		echo "{ \"$${file##*/}\","; \
		od -An -v -tx1 $$file | sed 's/ /\\x/g; s/.*/"&"/'; \
		echo "},"; \
	done >$@

$(BUILD)/covtrace.1: $(BUILD)/covtrace $(wildcard scripts/packaging/manual*)
	scripts/packaging/manual $< >$@

# Each is MODE:SOURCE:TARGET, with the target below the prefix.
INSTALLED := 755:$(BUILD)/covtrace:bin/covtrace \
	644:include/covtrace.h:include/covtrace.h \
	644:$(BUILD)/covtrace.1:share/man/man1/covtrace.1 \
	644:scripts/packaging/completion.bash:share/bash-completion/completions/covtrace \
	644:scripts/packaging/completion.zsh:share/zsh/site-functions/_covtrace
field = $(word $(1),$(subst :, ,$(2)))
target_of = "$(DESTDIR)$(PREFIX)/$(call field,3,$(1))"

install: $(foreach file,$(INSTALLED),$(call field,2,$(file)))
	set -e; $(foreach file,$(INSTALLED), \
		install -D -m $(call field,1,$(file)) $(call field,2,$(file)) $(call target_of,$(file));)

uninstall:
	$(RM) $(foreach file,$(INSTALLED),$(call target_of,$(file)))

deb: $(BUILD)/covtrace $(BUILD)/covtrace.1
	$(RM) -r $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/covtrace PREFIX=/usr
	scripts/packaging/deb $(BUILD)/deb $(BUILD)

clean:
	$(RM) -r $(BUILD)

-include $(wildcard $(BUILD)/*/*/*.d $(BUILD)/*/*/*/*.d)
