// The slips that the author of an environment or a game can make in its spec.
#include "envs/add.h"

#include <array>

#include "rlserve/v1/env.pb.h"
#include "tests/envs/driver.h"

namespace rlserve {
namespace {

struct Still : Dynamics {
  struct State {
    void Serialize(Archive&) {}
  };

  EnvSpec Spec() const { return {.spaces = {Space::Discrete(1), actions}, .frames_per_second = 7}; }
  void Reset(State&, const Start&, Random&) const {}
  StepResult Step(State&, Action, Random&) const { return {}; }
  void Observe(const State&, Observations&, int) const {}
  bool Valid(const State&, bool) const { return true; }

  Space actions;
};

struct Over {
  struct State {};

  GameSpec Spec() const { return spec; }
  int Mover(const State&) const { return kGameOver; }
  bool Allows(const State&, Move) const { return false; }
  void Play(State&, Move) const {}
  double Payoff(const State&, int) const { return 0; }
  void Observe(const State&, int, std::span<uint8_t>) const {}
  std::string ToString(const State&) const { return ""; }

  GameSpec spec;
};

absl::StatusOr<std::shared_ptr<const Env>> MakeOnly(const EnvRegistry& registry) {
  v1::EnvConfig config;
  config.set_id(registry.entries().front().name);
  return MakeEnv(registry, config);
}

TEST(AddEnv, NeedsAnActionThatIsAnElementOfItsSpace) {
  const Space plane = Space::Box({0, 0}, {1, 1});
  EXPECT_TRUE((IsRowOf<std::array<float, 2>>(plane)));
  EXPECT_FALSE(IsRowOf<float>(plane));
  EXPECT_FALSE(IsRowOf<int64_t>(Space::Tuple({Space::Discrete(2), Space::Discrete(2)})));

  EnvRegistry right, wrong;
  AddEnv(right, {.name = "Still"}, Still{.actions = Space::Discrete(2)});
  AddEnv(wrong, {.name = "Still"}, Still{.actions = plane});
  EXPECT_EQ(Must(MakeOnly(right))->spec().frames_per_second, 7);
  EXPECT_THAT(MakeOnly(wrong), Fails(kInvalid, "Still: the Action of its rules"));
}

TEST(AddGame, NeedsAViewOfBytesAndAnActionForEachMove) {
  const auto make = [](int max_length, const Spaces& spaces) {
    EnvRegistry registry;
    AddGame(registry, {.name = "Over"},
            Over{{.moves = 2, .max_length = max_length, .spaces = spaces}});
    return MakeOnly(registry);
  };
  const Space bits = Space::MultiBinary({3}), two = Space::Discrete(2);
  EXPECT_OK(make(1, {bits, two}));
  EXPECT_THAT(make(1, {two, two}), Fails(kInvalid, "a Box of bytes"));
  EXPECT_THAT(make(1, {bits, Space::Discrete(3)}), Fails(kInvalid, "Discrete(moves)"));
  EXPECT_THAT(make(0, {bits, two}), Fails(kInvalid, "max_length"));
}

}  // namespace
}  // namespace rlserve
