// An algorithm's settings and an environment's options: commented protobuf messages, which users
// write as JSON. settings.proto gives the spelling.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"
#include "google/protobuf/struct.pb.h"
#include "rlserve/v1/settings.pb.h"

namespace rlserve {

// Lays `overrides` over `settings`. Objects merge, lists and maps replace, and null clears a field
// that is `optional` or in a oneof. An unknown key, a wrong type or a number outside the field's
// `range` is INVALID_ARGUMENT, and leaves `settings` partly changed. A field of type
// google.protobuf.Value takes anything. An enum that is still zero is written "auto".
absl::Status Overlay(const google::protobuf::Struct& overrides,
                     google::protobuf::Message& settings);

// The same for a JSON object.
absl::Status OverlayJson(absl::string_view json, google::protobuf::Message& settings);

// Every field, in the spelling that Overlay reads.
google::protobuf::Struct ToStruct(const google::protobuf::Message& settings);

// Every field of `defaults`, described by its comment in the .proto file.
std::vector<v1::SettingInfo> DescribeSettings(const google::protobuf::Message& defaults);

// OverlayJson for a literal in the program: it aborts on an error.
void OverlayLiteral(absl::string_view json, google::protobuf::Message& settings);

template <class Settings>
Settings Preset(absl::string_view json, Settings base = {}) {
  OverlayLiteral(json, base);
  return base;
}

}  // namespace rlserve
