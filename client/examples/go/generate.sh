#!/bin/sh
# Writes the package rlservev1 from the protos, which name no Go import path of their own.
set -eu
protos=../../../proto
module=$(go list -m)
options=module=$module
for file in "$protos"/rlserve/v1/*.proto; do
  options="$options,M${file#"$protos"/}=$module/rlservev1"
done
rm -rf rlservev1
protoc -I "$protos" "$protos"/rlserve/v1/*.proto \
  --plugin=protoc-gen-go="$(go tool -n protoc-gen-go)" --go_out="$options:." \
  --plugin=protoc-gen-go-grpc="$(go tool -n protoc-gen-go-grpc)" --go-grpc_out="$options:."
