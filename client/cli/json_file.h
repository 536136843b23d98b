// JSON files that users write.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "google/protobuf/struct.pb.h"

namespace rlserve::cli {

// Reads a file that holds one object. An error names the file and, for bad syntax, the line.
absl::StatusOr<google::protobuf::Struct> ReadJsonFile(const std::string& path);

// Reads `value` as the protobuf JSON of `message`. An error begins with `name`.
absl::Status ReadJsonMessage(const google::protobuf::Value& value, const std::string& name,
                             google::protobuf::Message& message);

}  // namespace rlserve::cli
