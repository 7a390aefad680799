UNIT_SOURCES := $(wildcard tests/unit/*.c)
$(BUILD)/unit-tests: $(call objects,$(UNIT_SOURCES)) $(BUILD)/libsamepad.a
	@$(LINK) -o $@ $^ $(SERVICE_LIBS) $(shell $(PKG_CONFIG) --libs criterion)
