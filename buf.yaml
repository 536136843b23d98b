version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
    - COMMENT_RPC
    - COMMENT_SERVICE
  # Standards that are not ours to rename.
  ignore:
    - proto/dm_env_rpc
    - proto/grpc
breaking:
  use:
    - FILE
  # Only the web page reads these, and it ships with the server.
  ignore:
    - proto/rlserve/v1/page.proto
