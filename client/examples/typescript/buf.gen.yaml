version: v2
clean: true
inputs:
  - directory: ../../..
    paths: [../../../proto/rlserve]
plugins:
  - local: protoc-gen-es
    out: src/gen
    opt: [target=ts, import_extension=js]
