# The kernels, whose sources are compiled once for each element type and instruction set.

# Rarer types go without the wider sets, since each build adds to the program's size. isa.c has the
# same lists.
TYPES_avx512 := f32 f64 i8 u8
TYPES_avx2 := $(TYPES_avx512) i16 u16 i32 i64
TYPES_baseline := $(TYPES_avx2) u32 u64
# ISAS=baseline builds only the portable kernels.
MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null)
ISAS := baseline $(if $(filter x86_64%,$(MACHINE)),avx2 avx512)
COMMON += $(if $(filter avx2,$(ISAS)),-DHAS_AVX_KERNELS)
ISA_avx2 := -mavx2 -mfma -mf16c
ISA_avx512 := $(ISA_avx2) -mavx512f -mavx512bw -mavx512dq -mavx512vl

# Only the quantized kernels gain from dot products of bytes.
DOT_ISAS := $(if $(filter avx2,$(ISAS)),avxvnni avx512vnni) \
            $(if $(filter aarch64%,$(MACHINE)),$(if $(findstring linux,$(MACHINE)),armdot))
COMMON += $(if $(filter armdot,$(DOT_ISAS)),-DHAS_ARM_DOT_KERNELS)
ISA_avxvnni := $(ISA_avx2) -mavxvnni
ISA_avx512vnni := $(ISA_avx512) -mavx512vnni
ISA_armdot := -march=armv8.2-a+dotprod

# The flags for one build of the kernels, named like f32_avx2.
kernel_type = $(firstword $(subst _, ,$1))
kernel_bits = $(subst f,,$(subst i,,$(subst u,,$(call kernel_type,$1))))
kernel_flags = $(ISA_$(lastword $(subst _, ,$1))) -DKERNELS=sp_$1 \
               -DLANE_BITS=$(call kernel_bits,$1) \
               "-DLANE_KIND='$(subst $(call kernel_bits,$1),,$(call kernel_type,$1))'"
KERNEL_OPTIMIZE ?= -O2 -ftree-vectorize -g1

KERNEL_BUILDS := $(foreach isa,$(ISAS),$(TYPES_$(isa):%=%_$(isa)))
# The graph's kernels for float32 math are compiled once for each instruction set.
MATH_BUILDS := $(ISAS)
math_flags = $(call kernel_flags,f32_$1) -DMATH_KERNELS=sp_math_$1
QUANTIZED_BUILDS := $(ISAS) $(DOT_ISAS)
quantized_flags = $(call kernel_flags,i32_$1) -DQUANTIZED_KERNELS=sp_quantized_$1
QUANTIZED_OBJECTS := $(QUANTIZED_BUILDS:%=$(BUILD)/obj/quantized/%.o)
KERNEL_OBJECTS := $(QUANTIZED_OBJECTS) $(KERNEL_BUILDS:%=$(BUILD)/obj/kernels/%.o) $(MATH_BUILDS:%=$(BUILD)/obj/math/%.o)

define compile_kernels
@echo "CC   $< ($*)" && mkdir -p $(@D)
@$(CC) $(C_ONLY) $(COMMON) $(CPPFLAGS) $(CFLAGS) $(KERNEL_OPTIMIZE) $1 -MMD -MP -c -o $@ $<
endef

$(KERNEL_BUILDS:%=$(BUILD)/obj/kernels/%.o): $(BUILD)/obj/kernels/%.o: core/kernels/kernels_tmpl.c
	$(call compile_kernels,$(call kernel_flags,$*))

$(MATH_BUILDS:%=$(BUILD)/obj/math/%.o): $(BUILD)/obj/math/%.o: core/kernels/math_tmpl.c
	$(call compile_kernels,$(call math_flags,$*))

$(QUANTIZED_OBJECTS): $(BUILD)/obj/quantized/%.o: core/kernels/quantized_tmpl.c
	$(call compile_kernels,$(call quantized_flags,$*))

# ---- Lint ----

# One build of each kind of lane and each instruction set.
TIDIED_KERNELS := $(filter f32_avx2 f64_baseline i8_avx512 u64_baseline,$(KERNEL_BUILDS))

.PHONY: lint-kernels
lint-kernels: $(KERNEL_BUILDS:%=lint-kernels/%) $(MATH_BUILDS:%=lint-math/%) \
              $(QUANTIZED_BUILDS:%=lint-quantized/%)

lint-kernels/%:
	@echo "LINT kernels ($*)"
	@gcc $(LINT_FLAGS) $(call kernel_flags,$*) -fsyntax-only core/kernels/kernels_tmpl.c
	@clang $(LINT_FLAGS) $(call kernel_flags,$*) -fsyntax-only core/kernels/kernels_tmpl.c
	@$(if $(filter $*,$(TIDIED_KERNELS)),$(call tidy,core/kernels/kernels_tmpl.c,$(call kernel_flags,$*)))

lint-math/%:
	@echo "LINT math ($*)"
	@$(call tidy,core/kernels/math_tmpl.c,$(call math_flags,$*))

lint-quantized/%:
	@echo "LINT quantized ($*)"
	@$(call tidy,core/kernels/quantized_tmpl.c,$(call quantized_flags,$*))
