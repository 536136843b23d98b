// Finite MDPs as protobuf messages.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "envs/env.h"
#include "envs/finite/mdp.h"
#include "google/protobuf/struct.pb.h"
#include "rlserve/v1/mdp.pb.h"

namespace rlserve {

// The id in the spec of every MDP that a client sends.
inline constexpr char kUploadedMdpId[] = "mdp";
// Its time limit, unless its options give another.
inline constexpr int kUploadedMdpSteps = 200;

// Checks the message whole, in linear time and memory. `options` are those of v1::MdpOptions, and
// `max_episode_steps`.
absl::StatusOr<Mdp> MdpFromProto(const v1::Mdp& message,
                                 const google::protobuf::Struct& options = {});

// The message has no place for `start`, which is an option.
v1::Mdp MdpToProto(Mdp mdp);

// States and actions whose names are consecutive numbers go by those numbers in its spaces, and
// others by their positions.
absl::StatusOr<std::shared_ptr<const Env>> MakeMdpEnv(const v1::Mdp& message,
                                                      const google::protobuf::Struct& options);

}  // namespace rlserve
