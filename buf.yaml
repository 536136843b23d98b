version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
    - COMMENT_RPC
    - COMMENT_SERVICE
  # A standard that is not ours to rename.
  ignore:
    - proto/grpc
