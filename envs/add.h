// All that the file of an environment or a game without options must include.
// CONTRIBUTING.md has an example of each.
#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "envs/batched.h"
#include "envs/games/board.h"
#include "envs/games/rules.h"
#include "envs/registry.h"

namespace rlserve {

// Adds `type`, which has `make` or `make_game`, as one that takes no options of its own.
void AddWithoutOptions(EnvRegistry& registry, EnvType type);

// Whether a `Row`, which is a number or an array of them, is an element of `space`.
template <class Row>
bool IsRowOf(const Space& space) {
  const auto holds = []<class Number>(Number) {
    if constexpr (requires { typename Row::value_type; }) {
      return std::is_same_v<typename Row::value_type, Number>;
    } else {
      return std::is_same_v<Row, Number>;
    }
  };
  if (space.leaves().size() != 1) return false;
  const DType dtype = space.leaves()[0].dtype;
  return VisitDType(dtype, holds) && sizeof(Row) == space.size() * SizeOf(dtype);
}

// `rules` are as dynamics.h describes, and also have `EnvSpec Spec() const`, which gives `spaces`
// and perhaps `masked`, `info_keys`, `slow` and `frames_per_second`.
template <class Rules>
void AddEnv(EnvRegistry& registry, EnvType type, Rules rules) {
  type.make = [rules = std::move(rules)](
                  const google::protobuf::Message&,
                  EnvSpec spec) -> absl::StatusOr<std::shared_ptr<const Env>> {
    EnvSpec own = rules.Spec();
    if (!IsRowOf<typename Rules::Action>(own.spaces.action)) {
      return Invalid("the Action of its rules must be one element of ",
                     own.spaces.action.ToString(),
                     ": a number of that type, or a std::array of them");
    }
    spec.spaces = std::move(own.spaces);
    spec.masked = own.masked;
    spec.info_keys = std::move(own.info_keys);
    spec.slow = own.slow;
    spec.frames_per_second = own.frames_per_second;
    return Batched(std::move(spec), rules);
  };
  AddWithoutOptions(registry, std::move(type));
}

// `rules` are as games/rules.h describes.
template <class Rules>
void AddGame(EnvRegistry& registry, EnvType type, Rules rules) {
  type.make_game = [rules = std::move(rules)](const google::protobuf::Message&, std::string id) {
    return GameWith(std::move(id), rules);
  };
  AddWithoutOptions(registry, std::move(type));
}

}  // namespace rlserve
