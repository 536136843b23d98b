// Leduc hold'em (Southey et al., 2005): a private card each and a public one, from two suits of
// three ranks, with a round of betting after each. The moves and views are those of OpenSpiel's
// leduc_poker.
#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "core/picture.h"
#include "envs/add.h"
#include "envs/games/card_table.h"

namespace rlserve {
namespace {

constexpr int kSeats = 2;
constexpr int kDeck = 6;
constexpr int kRounds = 2;
constexpr int kMaxRaises = 2;
// Check, raise, raise and call.
constexpr int kMaxRoundLength = 4;
constexpr std::array<int, kRounds> kRaiseSizes = {2, 4};
// Where the public card is, after the seats' own.
constexpr int kPublic = kSeats;

enum Action : uint8_t { kFold, kCall, kRaise, kActions };

int Rank(int card) { return card / 2; }
std::string CardName(int card) { return {"JQK"[Rank(card)], "sh"[card % 2]}; }

struct LeducPoker {
  struct Round {
    std::array<uint8_t, kMaxRoundLength> actions = {};
    uint8_t length = 0;

    bool EndsIn(Action action) const { return length >= 2 && actions[length - 1] == action; }
  };

  struct State {
    std::array<uint8_t, kSeats + 1> cards = {};
    uint8_t dealt = 0;
    std::array<Round, kRounds> rounds = {};
    std::array<uint8_t, kSeats> stakes = {1, 1};

    int round() const { return dealt > kPublic ? 1 : 0; }
    const Round& betting() const { return rounds[round()]; }
  };

  // A view is the seat, its card and the public one, all one-hot, and then for each turn of each
  // round whether it was a call and whether a raise.
  GameSpec Spec() const {
    return {.moves = kActions,
            .max_length = kSeats + 1 + kRounds * kMaxRoundLength,
            .spaces = {Space::MultiBinary({kSeats + 2 * kDeck + 2 * kRounds * kMaxRoundLength}),
                       Space::Discrete(kActions)},
            .chance_moves = kDeck,
            .hidden = true};
  }

  int Mover(const State& state) const {
    if (state.dealt < kSeats) return kChance;
    const Round& betting = state.betting();
    if (betting.EndsIn(kFold)) return kGameOver;
    if (betting.EndsIn(kCall)) return state.round() == 0 ? kChance : kGameOver;
    return betting.length % kSeats;
  }

  bool Allows(const State& state, Move move) const {
    if (Mover(state) == kChance) {
      return std::ranges::count(std::span(state.cards).first(state.dealt), move) == 0;
    }
    if (move == kFold) return state.stakes[0] != state.stakes[1];
    return move == kCall || std::ranges::count(state.betting().actions, kRaise) < kMaxRaises;
  }

  void Play(State& state, Move move) const {
    const int mover = Mover(state);
    if (mover == kChance) {
      state.cards[state.dealt++] = move;
      return;
    }
    Round& betting = state.rounds[state.round()];
    betting.actions[betting.length++] = move;
    if (move == kFold) return;
    state.stakes[mover] =
        state.stakes[1 - mover] + (move == kRaise ? kRaiseSizes[state.round()] : 0);
  }

  // A pair beats any single card, and equal hands split the pot.
  double Payoff(const State& state, int seat) const {
    const auto strength = [&](int of) {
      const int rank = Rank(state.cards[of]);
      // Whoever folded has the smaller stake.
      return std::array<int, 3>{state.stakes[of], rank == Rank(state.cards[kPublic]), rank};
    };
    if (strength(seat) == strength(1 - seat)) return 0;
    return strength(seat) > strength(1 - seat) ? state.stakes[1 - seat] : -state.stakes[seat];
  }

  void Observe(const State& state, int seat, std::span<uint8_t> view) const {
    view[seat] = 1;
    if (seat < state.dealt) view[kSeats + state.cards[seat]] = 1;
    if (kPublic < state.dealt) view[kSeats + kDeck + state.cards[kPublic]] = 1;
    std::span<uint8_t> turns = view.subspan(kSeats + 2 * kDeck);
    for (const Round& betting : state.rounds) {
      for (int i = 0; i < betting.length; ++i) {
        turns[2 * i] = betting.actions[i] == kCall;
        turns[2 * i + 1] = betting.actions[i] == kRaise;
      }
      turns = turns.subspan(2 * kMaxRoundLength);
    }
  }

  CardTable Table(const State& state, int seat) const {
    CardTable table = {.viewer = seat,
                       .offers = Offers(*this, state, seat, kActions),
                       .public_card = kPublic < state.dealt ? CardName(state.cards[kPublic]) : ""};
    for (int owner = 0; owner < kSeats; ++owner) {
      CardTable::Place& place = table.places.emplace_back();
      if (owner == seat && owner < state.dealt) place.card = CardName(state.cards[owner]);
      place.stake = state.stakes[owner];
      for (int round = 0; round <= state.round(); ++round) {
        if (round > 0) place.actions.emplace_back("/");
        for (int i = owner; i < state.rounds[round].length; i += kSeats) {
          place.actions.push_back(MoveName(state.rounds[round].actions[i]));
        }
      }
    }
    return table;
  }
  std::string ToString(const State& state, int seat) const { return Table(state, seat).ToString(); }
  Picture Draw(const State& state, int seat) const { return Table(state, seat).Draw(); }
  std::string MoveName(Move move) const { return std::array{"fold", "call", "raise"}[move]; }
};

}  // namespace

void RegisterLeducPoker(EnvRegistry& registry) {
  AddGame(registry,
          {.name = "LeducPoker-v0", .summary = "Bet twice, on a hidden card and a public one"},
          LeducPoker());
}

}  // namespace rlserve
