// The parameters that name an environment.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "rlserve/v1/env.pb.h"

namespace rlserve::cli {

struct EnvFlags {
  // For `spelling`, which is "ENV" or "--env ENV".
  Parameter Name(std::string spelling, Parameter::Count count = Parameter::kOptional);
  // --env-set
  Parameter Options();

  // Reads the MDP file, if `name` is one.
  absl::StatusOr<v1::EnvConfig> Read() const;

  std::string name;
  std::vector<std::string> assignments;
};

}  // namespace rlserve::cli
