## Building
##   make               build/samepad, and libsamepad as a static and a shared library
##   make run           build, then start the server with the flags in ARGS
##   make clean         remove the build folder, which BUILD names
##
## Installing (docs/install.md)
##   make install       into PREFIX (/usr/local), under DESTDIR; also BINDIR, LIBDIR and the like
##   make uninstall     remove what make install put there, given the same variables
##   make dist          a .deb, and a tarball that needs no libraries, in build/dist
##   make docker        the container image, with docker, podman or buildah
##
## Checking
##   make test          unit and HTTP tests
##   make test-asan     the same under AddressSanitizer and UBSan
##   make test-tsan     the concurrency tests under ThreadSanitizer
##   make test-arm      the kernels' tests on an emulated 64-bit Arm
##   make test-browser  the playground in Chromium
##   make test-deploy   the packages, the deployment files and outside clients
##   make lint          formatting and static analysis
##   make format        rewrite the sources in the project's format
##   make fuzz          run each fuzz target for FUZZ_SECONDS (600)
##   make conformance   compare with the real frameworks
##   make stress        a million requests over loopback
##   make bench         timings against the peers
##
## Targets that need more than the compiler install the system packages that they lack, after
## naming them. Plain make, make install and make uninstall never do.

BUILD ?= build
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)
PKG_CONFIG ?= pkg-config

VERSION := $(shell sed -n 's/^\#define SP_VERSION "\(.*\)"/\1/p' core/include/samepad.h)
SONAME := libsamepad.so.$(basename $(VERSION))
MAKEFLAGS += --no-print-directory $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wno-missing-field-initializers $(if $(WERROR),-Werror)
# Without -ffp-contract=off a compiler may fuse operations of the reference on some CPUs only.
COMMON := $(WARNINGS) $(SANITIZE) -D_GNU_SOURCE -Icore/include -I. -pthread -fPIC \
          -fvisibility=hidden -ffp-contract=off -ffunction-sections -fdata-sections
C_ONLY := -std=c11 -Wstrict-prototypes -Wmissing-prototypes
CXX_ONLY := -std=c++17 -fno-exceptions

# ---- The library ----

include mk/kernels.mk

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $1))
CORE_SOURCES := $(filter-out %_tmpl.c,$(wildcard core/*/*.c core/*/*/*.c))
CORE_OBJECTS := $(KERNEL_OBJECTS) $(call objects,$(CORE_SOURCES))
CORE_LIBS := -pthread -lm

# ---- The service ----

include mk/schemas.mk

PACKAGES := libmicrohttpd libuv libcjson zlib minizip spng libjpeg libexif libwebp libwebpmux \
            libprotobuf-c
SERVICE_CFLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))) \
                 -isystem $(SCHEMAS)
SERVICE_LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lunistring $(CORE_LIBS)
API_SOURCES := $(wildcard api/*.c api/*/*.c api/*/*/*.c api/*/*.cc api/*/*/*.cc)
API_OBJECTS := $(call objects,$(API_SOURCES)) $(SCHEMA_OBJECTS) $(BUILD)/obj/assets.o
SERVER_SOURCES := $(wildcard server/*.c server/*/*.c)
ASSETS := api/routes/openapi.json $(wildcard api/models/builtin/*.json server/web/*)

LINK = $(CXX) $(CXXFLAGS) $(SANITIZE) -pthread -Wl,--as-needed $(LDFLAGS)

.DEFAULT_GOAL := all
.PHONY: all help run clean
.DELETE_ON_ERROR:

all: $(BUILD)/samepad $(BUILD)/libsamepad.a $(BUILD)/libsamepad.so

help:
	@sed -n 's/^## \{0,1\}//p' Makefile

run:
	@mk/need build
	@$(MAKE) $(BUILD)/samepad
	$(BUILD)/samepad $(ARGS)

$(BUILD)/samepad: $(call objects,$(SERVER_SOURCES)) $(API_OBJECTS) $(BUILD)/libsamepad.a
	@echo "LINK $@"
	@$(LINK) -Wl,--gc-sections -o $@ $^ $(SERVICE_LIBS)

$(BUILD)/libsamepad.a: $(CORE_OBJECTS)
	@echo "AR   $@"
	@rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/libsamepad.so: $(CORE_OBJECTS)
	@echo "LINK $@"
	@$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) -o $@ $^ $(CORE_LIBS)

$(BUILD)/obj/%.o: %.c
	@echo "CC   $<" && mkdir -p $(@D)
	@$(CC) $(C_ONLY) $(COMMON) $(if $(filter core/%,$<),,$(SERVICE_CFLAGS)) $(CPPFLAGS) $(CFLAGS) \
	    -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.o: %.cc
	@echo "CXX  $<" && mkdir -p $(@D)
	@$(CXX) $(CXX_ONLY) $(COMMON) -isystem $(SCHEMAS) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/assets.o: mk/embed $(ASSETS) api/base/assets.h
	@echo "CC   assets" && mkdir -p $(@D)
	@mk/embed $(ASSETS) > $(BUILD)/assets.c
	@$(CC) $(C_ONLY) $(COMMON) $(CPPFLAGS) $(CFLAGS) -c -o $@ $(BUILD)/assets.c

clean:
	rm -rf $(BUILD)

include mk/install.mk mk/dist.mk mk/checks.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
