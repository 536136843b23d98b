#include "client/cli/env_flags.h"

#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/cli/completion.h"
#include "client/cli/overrides.h"
#include "envs/finite/mdp_file.h"

namespace rlserve::cli {
namespace {

// An id, such as Taxi-v4, stays one even beside a file of that name.
bool IsPath(const std::string& name) {
  if (name.find_first_of("./") != std::string::npos) return true;
  const bool is_versioned =
      absl::EndsWith(name.substr(0, name.find_last_not_of("0123456789") + 1), "-v");
  std::error_code ignored;
  return !is_versioned && std::filesystem::is_regular_file(name, ignored);
}

// A state's label stays as it was typed: 1.10 is not 1.1.
google::protobuf::Struct FileOptions(std::vector<std::string> assignments) {
  for (std::string& assignment : assignments) {
    const auto [key, text] =
        std::pair<std::string, std::string>(absl::StrSplit(assignment, absl::MaxSplits('=', 1)));
    double number = 0;
    if ((key == "start" || key == "terminal_states") && absl::SimpleAtod(text, &number)) {
      assignment = absl::StrCat(key, "=\"", absl::StripAsciiWhitespace(text), "\"");
    }
  }
  return Assign(assignments);
}

}  // namespace

Parameter EnvFlags::Name(std::string spelling, Parameter::Count count) {
  return {std::move(spelling), "An id from `rlserve list envs`, or the path of an MDP file",
          Text(name), count, OfferEnvs};
}

Parameter EnvFlags::Options() {
  return {"--env-set KEY=VALUE", "An option of the environment; see `rlserve list envs ID`",
          Assignments(assignments), Parameter::kRepeated, OfferOptionsOf(name)};
}

absl::StatusOr<v1::EnvConfig> EnvFlags::Read() const {
  if (IsPath(name)) return ReadMdpFile(name, FileOptions(assignments));
  v1::EnvConfig config;
  config.set_id(name);
  *config.mutable_options() = Assign(assignments);
  return config;
}

}  // namespace rlserve::cli
