// The T-maze of Bakker (2002). A sign at the start of a corridor says which way to turn at its end.
#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include "core/picture.h"
#include "core/settings.h"
#include "envs/batched.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

constexpr double kPrize = 4;
constexpr double kPenalty = -0.1;

struct TMaze : Dynamics {
  enum Direction : uint8_t { kUp, kRight, kDown, kLeft };

  struct State {
    int32_t position;  // From 0 at the start to `length` at the junction.
    int32_t goal;      // The arm that pays: -1 for the upper, and 1 for the lower.
    int32_t arm;       // The one taken, or 0.

    void Serialize(Archive& archive) { archive(position, goal, arm); }
  };

  void Reset(State& state, const Start&, Random& random) const {
    state = {0, random.Below(2) == 0 ? -1 : 1, 0};
  }

  StepResult Step(State& state, Action action, Random&) const {
    if (action == kUp || action == kDown) {
      if (state.position < length) return {kPenalty};
      state.arm = action == kUp ? -1 : 1;
      return {state.arm == state.goal ? kPrize : kPenalty, true};
    }
    const int next = state.position + (action == kRight ? 1 : -1);
    if (next < 0 || next > length) return {kPenalty};
    state.position = next;
    return {};
  }

  void Observe(const State& state, Observations& observations, int row) const {
    std::array<int8_t, 3> bits = {1, 0, 1};
    if (state.position == 0) bits = {state.goal > 0, 1, state.goal < 0};
    if (state.position == length) bits = {0, 1, 0};
    std::ranges::copy(bits, &observations.values.leaf<int8_t>()[row * bits.size()]);
  }

  bool Valid(const State& state, bool live) const {
    const auto is_arm = [](int32_t arm) { return arm == -1 || arm == 1; };
    return state.position >= 0 && state.position <= length && is_arm(state.goal) &&
           (state.arm == 0 || (!live && is_arm(state.arm) && state.position == length));
  }

  Picture Draw(const State& state) const {
    constexpr double kMargin = 12, kSide = 28, kLongest = 588;
    // A long corridor has narrow cells between its two ends.
    const double step = std::min(kSide, kLongest / length);
    const auto center = [&](int position, int arm) {
      return Spot{kMargin + kSide / 2 + position * step, kMargin + (1.5 + arm) * kSide};
    };
    Picture picture(2 * kMargin + kSide + length * step, 2 * kMargin + 3 * kSide);
    const Spot half = {kSide / 2, kSide / 2};
    picture.Rectangle(center(0, 0) - half, center(length, 0) + half, Color::kFaint, 4);
    picture.Rectangle(center(length, -1) - half, center(length, 1) + half, Color::kFaint, 4);
    const Spot goal = center(length, state.goal);
    picture.Rectangle(goal - half, goal + half, Color::kGreen, 4);
    const Spot sign = center(0, -1), reach = {0, 0.35 * kSide * state.goal};
    picture.Arrow(sign - reach, sign + reach, 3, Color::kGreen);
    picture.Circle(center(state.position, state.arm), 0.35 * kSide, Color::kBlue);
    return picture;
  }

  int length;
};

std::shared_ptr<const Env> MakeTMaze(const v1::TMazeOptions& options, EnvSpec spec) {
  spec.spaces = {Space::MultiBinary({3}), Space::Discrete(4)};
  return Batched(std::move(spec), TMaze{{}, options.length()});
}

}  // namespace

void RegisterTMaze(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "TMaze-v0",
          .summary = "Remember a sign all the way down a corridor, and turn as it said",
          .max_episode_steps = 200,
          .pass_mark = 3.9},
         Preset<v1::TMazeOptions>(R"({"length": 20})"), MakeTMaze);
}

}  // namespace rlserve
