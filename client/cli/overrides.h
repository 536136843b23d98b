// Settings and options as the command line gives them. The server checks them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "google/protobuf/struct.pb.h"

namespace rlserve::cli {

// Takes KEY=VALUE, where VALUE is JSON if it parses as such and text otherwise.
Reader Assignments(std::vector<std::string>& target);

// Lays one key, which may be a path, over `object`.
void Put(const std::string& key, const google::protobuf::Value& value,
         google::protobuf::Struct& object);

// Lays each of `assignments` over `base`, in order.
google::protobuf::Struct Assign(const std::vector<std::string>& assignments,
                                google::protobuf::Struct base = {});

// INVALID_ARGUMENT, as "discount is 0.99, not 0.9", if `overrides` would change `settings`, which
// has every key. NOT_FOUND for a key that it lacks.
absl::Status CheckUnchanged(const google::protobuf::Struct& overrides,
                            const google::protobuf::Struct& settings);

// The flags that give an agent's settings.
class SettingFlags {
 public:
  // Adds --seed, --config and --set. It keeps a reference to `algorithm`.
  void Describe(std::vector<Parameter>& parameters, const std::string& algorithm);
  absl::StatusOr<google::protobuf::Struct> Read() const;

 private:
  std::optional<uint64_t> seed_;
  std::string config_;
  std::vector<std::string> assignments_;
};

}  // namespace rlserve::cli
