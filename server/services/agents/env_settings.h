// What an environment's table says about the settings of an agent that is made for it.
#pragma once

#include "absl/status/statusor.h"
#include "envs/env.h"
#include "google/protobuf/struct.pb.h"

namespace rlserve {

// Gives a control problem the discount 1, unless one is set, since its own rate is in the table. In
// a `policy` list, turns actions' names into numbers, and refuses an action that its state lacks.
absl::StatusOr<google::protobuf::Struct> SettingsFor(const Env& env,
                                                     google::protobuf::Struct settings);

}  // namespace rlserve
