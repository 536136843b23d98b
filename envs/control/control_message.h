// A control problem that a client sends.
#pragma once

#include "absl/status/statusor.h"
#include "core/allowance.h"
#include "envs/finite/mdp.h"

namespace rlserve {
namespace v1 {
class ControlProblem;
}

// Checks the whole message, and gives its discretisation.
absl::StatusOr<Mdp> ControlFromProto(const v1::ControlProblem& message, Allowance allowance = {});

}  // namespace rlserve
