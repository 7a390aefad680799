# Tests, linters and benchmarks. Each public target first installs what it lacks, and then builds in
# a second make, which sees the newly installed tools.

# The distribution's, since that is where its NumPy and pytest are.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
export SAMEPAD_BINARY = $(abspath $(BUILD))/samepad
export PYTHONPATH = $(CURDIR)/tests

# The Python of a cached environment with tests/requirements/$1.txt, in the shell variable $python.
venv = python=$$(mk/venv tests/requirements/$1.txt $(PYTHON))/bin/python &&

.PHONY: test seeds run-tests test-asan test-tsan lint run-lint format

# ---- Tests ----

UNIT_SOURCES := $(wildcard tests/unit/*.c) server/settings/resources.c tests/fuzz/harness.c

# Wrapping arena_alloc() lets a test fail each allocation in turn.
$(BUILD)/unit-tests: $(call objects,$(UNIT_SOURCES)) $(API_OBJECTS) $(BUILD)/libsamepad.a
	@echo "LINK $@"
	@$(LINK) -Wl,--wrap=arena_alloc -o $@ $^ $(SERVICE_LIBS) $(shell $(PKG_CONFIG) --libs criterion)

test:
	@mk/need build test
	@$(MAKE) run-tests

seeds:
	@$(PYTHON) tests/fuzz/seeds.py $(BUILD)/corpus

# These read the clock, so they run alone.
TIMED_TESTS := $(addprefix tests/http/test_,lifecycle.py limits.py scheduling.py)

run-tests: $(BUILD)/samepad $(BUILD)/unit-tests seeds
	TEST_REQUESTS='$(BUILD)/corpus/request/seed-*' $(BUILD)/unit-tests
	$(PYTHON) -m pytest tests/http -n $(shell nproc) $(TIMED_TESTS:%=--ignore=%)
	$(PYTHON) -m pytest $(TIMED_TESTS)

sanitized = BUILD=$(BUILD)/$1 SANITIZE="$2" CFLAGS="-O1 -g" KERNEL_OPTIMIZE="-O1 -g1 -DSANITIZED"
ASAN := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all

test-asan:
	@$(MAKE) test $(call sanitized,asan,$(ASAN))

test-tsan:
	@mk/need build test
	@$(MAKE) $(BUILD)/tsan/samepad ISAS=baseline $(call sanitized,tsan,-fsanitize=thread)
	SAMEPAD_BINARY=$(abspath $(BUILD))/tsan/samepad $(PYTHON) -m pytest \
	    tests/http/test_concurrency.py tests/http/test_lifecycle.py

.PHONY: test-browser test-arm

ARM_SOURCES := $(addprefix tests/unit/,compare.c draw.c kernels_test.c options_test.c winograd_test.c \
                                       large_filters_test.c quantized_draw.c quantized_kernels_test.c)

$(BUILD)/kernel-tests: $(call objects,$(ARM_SOURCES)) $(BUILD)/libsamepad.a
	@$(CC) -pthread -o $@ $^ $(CORE_LIBS)

# A Neoverse N1 has dot products of bytes, and a Cortex-A53 has none.
QEMU = qemu-aarch64 -L /usr/aarch64-linux-gnu

test-arm:
	@mk/need build arm
	@$(MAKE) $(BUILD)/arm/kernel-tests BUILD=$(BUILD)/arm CC=aarch64-linux-gnu-gcc \
	    AR=aarch64-linux-gnu-ar SERVICE_CFLAGS=-Itests/arm
	$(QEMU) -cpu neoverse-n1 $(BUILD)/arm/kernel-tests
	TEST_SUITE=quantized_kernels $(QEMU) -cpu cortex-a53 $(BUILD)/arm/kernel-tests

test-browser:
	@mk/need build test python browser
	@$(MAKE) $(BUILD)/samepad
	$(call venv,browser) $$python -m pytest tests/browser $(ARGS)

# ---- Fuzzing ----

.PHONY: fuzz run-fuzzers
FUZZ_TARGETS ?= request json npy safetensors multipart gzip query headers pipeline onnx tflite inference image \
                npz text layer ports
FUZZ_SECONDS ?= 600

fuzz:
	@mk/need build test fuzz
	@$(MAKE) run-fuzzers CC=clang CXX=clang++ $(call sanitized,fuzz,$(ASAN) -fsanitize=fuzzer-no-link)

$(BUILD)/fuzzer: $(call objects,$(wildcard tests/fuzz/*.c) server/http/access.c) $(API_OBJECTS) $(BUILD)/libsamepad.a
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(SERVICE_LIBS)

run-fuzzers: $(FUZZ_TARGETS:%=run-fuzzer/%)

run-fuzzer/%: $(BUILD)/fuzzer seeds
	@ln -sf fuzzer $(BUILD)/$*
	@$(BUILD)/$* $(BUILD)/corpus/$* -dict=$(BUILD)/corpus/words -max_total_time=$(FUZZ_SECONDS) \
	    -timeout=20 -artifact_prefix=$(BUILD)/$*- $(ARGS) \
	    2> $(BUILD)/$*.log || { tail -n 60 $(BUILD)/$*.log; exit 1; }
	@echo "FUZZ $*: $$(tail -n 1 $(BUILD)/$*.log)"

# ---- Lint ----

C_FILES := $(shell find $(wildcard core api server tests) -name '*.[ch]' -o -name '*.cc')
PLAIN_SOURCES := $(filter-out %_tmpl.c,$(filter %.c,$(C_FILES)))
LINT_FLAGS = $(C_ONLY) $(COMMON) -Werror $(SERVICE_CFLAGS)

lint:
	@mk/need build test lint python
	@$(MAKE) run-lint

run-lint: $(BUILD)/samepad $(PLAIN_SOURCES:%=lint-source/%) lint-kernels \
          $(patsubst %,lint-cxx/%,$(filter %.cc,$(C_FILES)))
	mk/check-layers $(BUILD)/obj
	@clang-format --dry-run --Werror $(C_FILES)
	shellcheck mk/check-layers mk/need mk/venv mk/embed docker/build docker/gather .ci/run \
	    $(addprefix mk/packaging/,deb launcher libraries notices tarball) \
	    $(addprefix mk/packaging/completion/,candidates samepad.bash)
	NODE_PATH=/usr/share/nodejs eslint --format unix server/web
	tsc -p server/jsconfig.json
	$(call venv,lint) $$python -m ruff check tests && $$python -m ruff format --check tests

# clang-tidy reports clang's own warnings too. It counts the ones in system headers on stderr. Its
# analyzer follows fewer paths than by default, since those would take ten minutes.
ANALYZER := -Xclang -analyzer-config -Xclang max-nodes=30000
tidy = clang-tidy --quiet --checks='clang-diagnostic-*' $1 -- $(LINT_FLAGS) $(ANALYZER) -fno-caret-diagnostics $2

lint-source/%: | $(SCHEMA_HEADERS)
	@echo "LINT $*"
	@gcc $(LINT_FLAGS) -fsyntax-only $*
	@$(call tidy,$*)

CXX_LINT_FLAGS = $(CXX_ONLY) $(COMMON) -Werror -isystem $(SCHEMAS)

lint-cxx/%: | $(SCHEMA_HEADERS)
	@echo "LINT $*"
	@g++ $(CXX_LINT_FLAGS) -fsyntax-only $*
	@clang-tidy --quiet --checks='clang-diagnostic-*' $* -- $(CXX_LINT_FLAGS) -fno-caret-diagnostics

format:
	clang-format -i $(C_FILES)
	$(call venv,lint) $$python -m ruff check --fix tests && $$python -m ruff format tests

# ---- Against the real frameworks ----

.PHONY: conformance
PYTHON39 ?= python3.9

conformance:
	@mk/need build python
	@$(MAKE) $(BUILD)/samepad
	old=$$(mk/venv tests/requirements/old-mindspore.txt $(PYTHON39)) && \
	    $(call venv,frameworks) $$python -m conformance --old-mindspore $$old/bin/python $(ARGS)
	$(call venv,frameworks) $$python -m conformance.tflite

# ---- Deployment ----

.PHONY: docker test-deploy stress

docker:
	docker/build $(if $(BASE),--build-arg BASE=$(BASE))

test-deploy:
	@mk/need build python balancer
	@$(MAKE) $(BUILD)/samepad
	$(call venv,deploy) $$python -m pytest tests/deploy $(ARGS)

stress:
	@mk/need build test
	@$(MAKE) $(BUILD)/samepad
	$(PYTHON) tests/stress.py $(ARGS)

# ---- Benchmarks ----

.PHONY: bench

# Fused here, since the peak that it measures is that of fused multiply-adds.
$(BUILD)/bench-shim.so: tests/bench/shim.c $(CORE_OBJECTS)
	@$(CC) $(C_ONLY) $(COMMON) $(CFLAGS) -ffp-contract=fast -shared -o $@ $^ $(CORE_LIBS)

bench:
	@mk/need build python bench
	@$(MAKE) $(BUILD)/samepad $(BUILD)/bench-shim.so
	@$(call venv,servers) export PEER_PYTHON=$$python && $(call venv,frameworks) \
	    SAMEPAD_SHIM=$(abspath $(BUILD))/bench-shim.so $$python -m bench $(ARGS)
