// Kuhn's poker: a card each from a deck with one to spare, an ante of 1 and at most one bet of 1.
// The moves and views are those of OpenSpiel's kuhn_poker.
#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "core/picture.h"
#include "core/settings.h"
#include "envs/games/card_table.h"
#include "envs/games/rules.h"
#include "envs/registry.h"
#include "rlserve/v1/game_options.pb.h"

namespace rlserve {
namespace {

constexpr int kMaxSeats = 3;
// To pass is to check, or to fold after a bet. To bet after a bet is to call.
enum Action : uint8_t { kPass, kBet, kActions };

struct KuhnPoker {
  struct State {
    std::array<uint8_t, kMaxSeats> cards = {};
    std::array<uint8_t, 2 * kMaxSeats - 1> actions = {};
    std::array<bool, kMaxSeats> has_bet = {};
    uint8_t dealt = 0;
    uint8_t length = 0;
    // Those before the first bet. Each of these seats gets to answer it.
    uint8_t checks = 0;
  };

  // A view is the seat, its card and each action so far, all one-hot.
  GameSpec Spec() const {
    const int actions = 2 * seats - 1;
    return {.seats = seats,
            .moves = kActions,
            .max_length = seats + actions,
            .spaces = {Space::MultiBinary({seats + deck() + kActions * actions}),
                       Space::Discrete(kActions)},
            .chance_moves = deck(),
            .hidden = true};
  }

  int Mover(const State& state) const {
    if (state.dealt < seats) return kChance;
    const bool over = state.checks == seats || state.length == seats + state.checks;
    return over ? kGameOver : state.length % seats;
  }

  bool Allows(const State& state, Move move) const {
    return state.dealt == seats ||
           std::ranges::count(std::span(state.cards).first(state.dealt), move) == 0;
  }

  void Play(State& state, Move move) const {
    if (state.dealt < seats) {
      state.cards[state.dealt++] = move;
      return;
    }
    if (move == kBet) state.has_bet[state.length % seats] = true;
    if (move == kPass && state.checks == state.length) ++state.checks;
    state.actions[state.length++] = move;
  }

  // The best card wins, among those who bet if anyone did.
  double Payoff(const State& state, int seat) const {
    const auto strength = [&](int of) { return std::pair(state.has_bet[of], state.cards[of]); };
    int pot = 0;
    bool wins = true;
    for (int other = 0; other < seats; ++other) {
      pot += Stake(state, other);
      wins &= strength(other) <= strength(seat);
    }
    return (wins ? pot : 0) - Stake(state, seat);
  }

  void Observe(const State& state, int seat, std::span<uint8_t> view) const {
    view[seat] = 1;
    if (seat < state.dealt) view[seats + state.cards[seat]] = 1;
    for (int i = 0; i < state.length; ++i) {
      view[seats + deck() + kActions * i + state.actions[i]] = 1;
    }
  }

  CardTable Table(const State& state, int seat) const {
    CardTable table = {.viewer = seat, .offers = Offers(*this, state, seat, kActions)};
    for (int owner = 0; owner < seats; ++owner) {
      CardTable::Place& place = table.places.emplace_back();
      if (owner == seat && owner < state.dealt) place.card = "JQKA"[state.cards[owner]];
      place.stake = Stake(state, owner);
    }
    for (int i = 0; i < state.length; ++i) {
      table.places[i % seats].actions.push_back(MoveName(state.actions[i]));
    }
    return table;
  }
  std::string ToString(const State& state, int seat) const { return Table(state, seat).ToString(); }
  Picture Draw(const State& state, int seat) const { return Table(state, seat).Draw(); }
  std::string MoveName(Move move) const { return move == kPass ? "pass" : "bet"; }

  int deck() const { return seats + 1; }
  static int Stake(const State& state, int seat) { return 1 + state.has_bet[seat]; }

  int seats;
};

}  // namespace

void RegisterKuhnPoker(EnvRegistry& registry) {
  AddGame(registry, {.name = "KuhnPoker-v0", .summary = "Bet or pass on one hidden card"},
          Preset<v1::KuhnPokerOptions>(R"({"players": 2})"),
          [](const v1::KuhnPokerOptions& options, std::string id) {
            return GameWith(std::move(id), KuhnPoker{options.players()});
          });
}

}  // namespace rlserve
