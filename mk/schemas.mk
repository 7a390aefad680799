# The readers of model files, which protoc-c and flatc generate from our schemas.

SCHEMAS := $(BUILD)/schemas
ONNX_SCHEMA := api/models/onnx/onnx.proto
TFLITE_SCHEMA := api/models/tflite/tflite.fbs
SCHEMA_HEADERS := $(SCHEMAS)/onnx.pb-c.h $(SCHEMAS)/tflite_generated.h
SCHEMA_OBJECTS := $(SCHEMAS)/onnx.pb-c.o

$(SCHEMAS)/onnx.pb-c.h: $(ONNX_SCHEMA)
	@echo "GEN  $<" && mkdir -p $(@D)
	@protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(SCHEMAS)/onnx.pb-c.o: $(SCHEMAS)/onnx.pb-c.h
	@$(CC) -std=c11 $(SANITIZE) -fPIC $(SERVICE_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $(@:.o=.c)

$(SCHEMAS)/tflite_generated.h: $(TFLITE_SCHEMA)
	@echo "GEN  $<" && mkdir -p $(@D)
	@flatc --cpp -o $(@D) $<

# Generated headers count as system headers, which the compiler's lists of dependencies leave out.
$(call objects,$(wildcard api/models/onnx/*.c api/models/tflite/*.cc)): $(SCHEMA_HEADERS)
