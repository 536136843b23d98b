// One throw of rock, paper, scissors, and optionally of lizard and Spock.
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "core/picture.h"
#include "envs/games/card_table.h"
#include "envs/games/rules.h"
#include "envs/registry.h"
#include "rlserve/v1/game_options.pb.h"

namespace rlserve {
namespace {

enum Sign : uint8_t { kRock, kPaper, kScissors, kLizard, kSpock };

constexpr std::array<const char*, 5> kNames = {"rock", "paper", "scissors", "lizard", "spock"};
constexpr std::array<std::array<Sign, 2>, 5> kVictims = {{{kScissors, kLizard},
                                                          {kRock, kSpock},
                                                          {kPaper, kLizard},
                                                          {kPaper, kSpock},
                                                          {kRock, kScissors}}};

int Beats(int sign, int other) { return kVictims[sign][0] == other || kVictims[sign][1] == other; }

struct RockPaperScissors {
  struct State {
    std::array<uint8_t, 2> signs = {};
    uint8_t chosen = 0;

    bool Shows(int owner, int seat) const {
      return chosen == 2 || (owner == seat && owner < chosen);
    }
  };

  // A view is the seat, its own sign and the other's, each one-hot.
  GameSpec Spec() const {
    return {.moves = signs,
            .max_length = 2,
            .spaces = {Space::MultiBinary({2 + 2 * signs}), Space::Discrete(signs)},
            .hidden = true};
  }

  int Mover(const State& state) const { return state.chosen == 2 ? kGameOver : state.chosen; }
  bool Allows(const State&, Move) const { return true; }
  void Play(State& state, Move sign) const { state.signs[state.chosen++] = sign; }

  double Payoff(const State& state, int seat) const {
    const int own = state.signs[seat], other = state.signs[1 - seat];
    return Beats(own, other) - Beats(other, own);
  }

  void Observe(const State& state, int seat, std::span<uint8_t> view) const {
    view[seat] = 1;
    if (state.Shows(seat, seat)) view[2 + state.signs[seat]] = 1;
    if (state.Shows(1 - seat, seat)) view[2 + signs + state.signs[1 - seat]] = 1;
  }

  CardTable Table(const State& state, int seat) const {
    CardTable table = {.viewer = seat, .offers = Offers(*this, state, seat, signs)};
    for (const int owner : {0, 1}) {
      table.places.push_back({state.Shows(owner, seat) ? kNames[state.signs[owner]] : ""});
    }
    return table;
  }
  std::string ToString(const State& state, int seat) const { return Table(state, seat).ToString(); }
  Picture Draw(const State& state, int seat) const { return Table(state, seat).Draw(); }
  std::string MoveName(Move sign) const { return kNames[sign]; }

  int signs;
};

}  // namespace

void RegisterRockPaperScissors(EnvRegistry& registry) {
  AddGame(registry,
          {.name = "RockPaperScissors-v0", .summary = "Choose a sign at the same time as another"},
          v1::RockPaperScissorsOptions(),
          [](const v1::RockPaperScissorsOptions& options, std::string id) {
            return GameWith(std::move(id), RockPaperScissors{options.lizard_spock() ? 5 : 3});
          });
}

}  // namespace rlserve
