// The options that an environment takes beside its own.
#pragma once

#include "absl/status/statusor.h"
#include "google/protobuf/message.h"
#include "google/protobuf/struct.pb.h"

namespace rlserve {

// Lays `given` over `options`, but for `max_episode_steps`, which it returns: `default_steps` if it
// is not given, and 0 for no limit.
absl::StatusOr<int> OverlayEnvOptions(google::protobuf::Struct given, int default_steps,
                                      google::protobuf::Message& options);

// Moves the keys that name fields of `shared` out of `given`, and lays them over it. A key that
// `own` does not take either is an error, which suggests the fields of both.
absl::Status TakeOptions(google::protobuf::Struct& given, google::protobuf::Message& shared,
                         const google::protobuf::Message& own);

}  // namespace rlserve
