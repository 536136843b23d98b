// Spaces, their elements and settings, in dm_env_rpc's terms.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/space.h"
#include "dm_env_rpc/v1/environment.pb.h"
#include "google/protobuf/struct.pb.h"

namespace rlserve::dm {

namespace pb = ::dm_env_rpc::v1;

using Settings = google::protobuf::Map<std::string, pb::Tensor>;

// One named array that a world takes or shows.
struct Slot {
  pb::TensorSpec Spec() const;

  // `bytes` is one element, as a Batch stores it.
  void Write(absl::string_view bytes, pb::Tensor& tensor) const;
  // Its numbers, if it has this slot's type, shape and bounds.
  absl::StatusOr<std::vector<double>> Read(const pb::Tensor& tensor) const;

  std::string name;
  DType dtype = DType::kFloat64;
  std::vector<int64_t> shape = {};
  // One for each number, or empty. They point into a Space, which must outlive this.
  std::span<const double> low = {};
  std::span<const double> high = {};
};

// One for each leaf, named `root`, or for example `root.0` in a Tuple and `root.key` in a Dict.
std::vector<Slot> SlotsOf(const Space& space, const std::string& root);

// Scalars and lists as JSON, and a tensor with no payload as null. A whole number that a double
// cannot hold becomes text.
absl::StatusOr<google::protobuf::Struct> ReadSettings(const Settings& settings);

}  // namespace rlserve::dm
