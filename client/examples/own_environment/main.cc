// rlserve, with an environment and a game that it does not ship.
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>

#include "client/program/program.h"

namespace {

using namespace rlserve;

// Switch a heater off (0) or on (1). Each step that ends between 19 and 21 degrees pays 1.
struct Thermostat : Dynamics {
  struct State {
    float inside, outside;

    void Serialize(Archive& archive) { archive(inside, outside); }
  };

  EnvSpec Spec() const { return {.spaces = {Space::Box({0, 0}, {40, 10}), Space::Discrete(2)}}; }

  void Reset(State& state, const Start&, Random& random) const {
    state.inside = random.Uniform(17, 23);
    state.outside = random.Uniform(0, 10);
  }

  StepResult Step(State& state, Action heat, Random&) const {
    state.inside += 0.04f * (state.outside - state.inside) + 1.1f * heat;
    return {.reward = std::abs(state.inside - 20) <= 1 ? 1.0 : 0.0};
  }

  void Observe(const State& state, Observations& observations, int row) const {
    const std::span<float> seen = observations.values.leaf<float>().subspan(2 * row, 2);
    seen[0] = state.inside;
    seen[1] = state.outside;
  }

  // A client may restore any snapshot.
  bool Valid(const State& state, bool /*live*/) const {
    return state.inside >= 0 && state.inside <= 40 && state.outside >= 0 && state.outside <= 10;
  }
};

// Take turns to put a king where it touches no other. Whoever places the last one wins.
struct Kings {
  static constexpr int kSide = 5;
  static constexpr int kCells = kSide * kSide;
  static constexpr int kPlanes = Board::kPlayableCells + 1;

  struct State {
    std::array<uint32_t, 2> kings = {};  // For each seat, a bit for each cell.
    uint32_t free = (1 << kCells) - 1;
    int turn = 0;

    bool Has(int seat, int cell) const { return kings[seat] >> cell & 1; }
  };

  GameSpec Spec() const {
    return BoardGameSpec(SquareBoard(kSide, kPlanes, kCells), kCells, /*max_length=*/9);
  }

  int Mover(const State& state) const { return state.free == 0 ? kGameOver : state.turn; }
  bool Allows(const State& state, Move cell) const { return state.free >> cell & 1; }

  void Play(State& state, Move cell) const {
    state.kings[state.turn] |= 1 << cell;
    state.turn = 1 - state.turn;
    for (int other = 0; other < kCells; ++other) {
      const int down = other / kSide - cell / kSide, right = other % kSide - cell % kSide;
      if (std::abs(down) <= 1 && std::abs(right) <= 1) state.free &= ~(1u << other);
    }
  }

  double Payoff(const State& state, int seat) const { return seat == state.turn ? -1 : 1; }

  void Observe(const State& state, int seat, std::span<uint8_t> view) const {
    const PlaneWriter<kPlanes> planes(view);
    for (int cell = 0; cell < kCells; ++cell) {
      planes.Set(Board::kOwnPieces, cell, state.Has(seat, cell));
      planes.Set(Board::kOtherPieces, cell, state.Has(1 - seat, cell));
      planes.Set(Board::kPlayableCells, cell, Allows(state, cell));
    }
  }

  std::string MoveName(Move cell) const {
    return {static_cast<char>('A' + cell % kSide), static_cast<char>('1' + cell / kSide)};
  }

  std::string ToString(const State& state) const {
    const auto draw = [&](int cell) {
      return state.Has(0, cell) ? 'X' : state.Has(1, cell) ? 'O' : Allows(state, cell) ? '.' : ' ';
    };
    return DrawBoard(kSide, kSide, draw, [](int row) { return std::to_string(row + 1); }, "ABCDE");
  }
};

void Register(EnvRegistry& envs) {
  AddEnv(envs,
         {.name = "Thermostat-v0",
          .summary = "Keep a room near 20 degrees",
          .max_episode_steps = 50,
          .pass_mark = 45},
         Thermostat());
  AddGame(envs, {.name = "Kings-v0", .summary = "Place the last king that touches no other"},
          Kings());
}

}  // namespace

int main(int argc, char** argv) { return rlserve::Main(argc, argv, Register); }
