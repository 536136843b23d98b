// Sutton and Barto's example 5.1, dealt from an endless deck as Gymnasium deals it.
#include <algorithm>
#include <compare>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/settings.h"
#include "envs/batched.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/state_map.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

enum BlackjackAction { kStick, kHit };

constexpr int kDealerSticksAt = 17;

int DrawCard(Random& random) { return std::min(static_cast<int>(random.Below(13)) + 1, 10); }
double CardProbability(int card) { return (card == 10 ? 4.0 : 1.0) / 13; }

struct Hand {
  static Hand Of(int first, int second) {
    Hand hand = Hand().With(first).With(second);
    hand.natural = hand.sum == 21;
    return hand;
  }

  Hand With(int card) const {
    const int hard_sum = sum - 10 * usable_ace + card;
    const bool usable = (usable_ace || card == 1) && hard_sum <= 11;
    return {usable, hard_sum + 10 * usable};
  }
  bool bust() const { return sum > 21; }

  auto operator<=>(const Hand&) const = default;
  void Serialize(Archive& archive) { archive(usable_ace, sum, natural); }

  bool usable_ace = false;  // An ace counts 11.
  int32_t sum = 0;
  bool natural = false;  // An ace and a ten, and nothing else.
};

// The hands that a player can act on. With the dealer's card, they are the model's states.
std::vector<Hand> LiveHands() {
  std::vector<Hand> hands;
  for (int sum = 4; sum <= 21; ++sum) hands.push_back({false, sum});
  for (int sum = 12; sum <= 21; ++sum) hands.push_back({true, sum});
  hands.push_back(Hand::Of(1, 10));
  return hands;
}

// The probability of each hand that the dealer can end with.
std::map<Hand, double> DealerEndings(int shown) {
  std::map<Hand, double> drawing;
  std::map<Hand, double> endings;
  const auto reach = [&](Hand hand, double probability) {
    (hand.sum < kDealerSticksAt ? drawing : endings)[hand] += probability;
  };
  for (int card = 1; card <= 10; ++card) reach(Hand::Of(shown, card), CardProbability(card));
  while (!drawing.empty()) {
    const auto [hand, probability] = *drawing.begin();
    drawing.erase(drawing.begin());
    for (int card = 1; card <= 10; ++card) {
      reach(hand.With(card), probability * CardProbability(card));
    }
  }
  return endings;
}

// Face down if it has no label.
void AddCard(Picture& picture, Spot center, const std::string& label) {
  picture.Rectangle(center - Spot{41, 56}, center + Spot{41, 56}, Color::kGray, 9);
  picture.Rectangle(center - Spot{40, 55}, center + Spot{40, 55}, Color::kWhite, 8);
  if (label.empty())
    picture.Rectangle(center - Spot{33, 48}, center + Spot{33, 48}, Color::kRed, 4);
  picture.Text(center, label, 44, Color::kBlack);
}

struct Blackjack : Dynamics {
  struct State {
    Hand player;
    int32_t shown;
    int32_t hidden;

    void Serialize(Archive& archive) { archive(player, shown, hidden); }
  };

  void Reset(State& state, const Start&, Random& random) const {
    state.shown = DrawCard(random);
    state.hidden = DrawCard(random);
    const int first = DrawCard(random);
    state.player = Hand::Of(first, DrawCard(random));
    // Gymnasium draws the suit and the face to render.
    random.Below(4);
    if (state.shown == 10) random.Below(3);
  }
  void Enter(State& state, int model_state, Random& random) const {
    state = {hands[model_state / 10], model_state % 10 + 1, DrawCard(random)};
  }

  StepResult Step(State& state, Action action, Random& random) const {
    if (action == kHit) {
      state.player = state.player.With(DrawCard(random));
      return {state.player.bust() ? -1.0 : 0.0, state.player.bust()};
    }
    Hand dealer = Hand::Of(state.shown, state.hidden);
    while (dealer.sum < kDealerSticksAt) dealer = dealer.With(DrawCard(random));
    return {Payoff(state.player, dealer), true};
  }

  double Payoff(Hand player, Hand dealer) const {
    if (natural_wins && player.natural && !dealer.natural) return 1;
    if (dealer.bust() || player.sum > dealer.sum) return player.natural ? natural_payoff : 1;
    return player.sum == dealer.sum ? 0 : -1;
  }

  static void Show(Hand player, int shown, Batch& values, int row) {
    values.leaf<int64_t>(0)[row] = player.sum;
    values.leaf<int64_t>(1)[row] = shown;
    values.leaf<int64_t>(2)[row] = player.usable_ace;
  }
  void Observe(const State& state, Observations& observations, int row) const {
    Show(state.player, state.shown, observations.values, row);
  }

  // The state keeps only the sum of the player's cards.
  Picture Draw(const State& state) const {
    const Hand player = state.player;
    Picture picture(400, 400);
    picture.Rectangle({0, 0}, {400, 400}, Rgb(0x1d6b45), 16);
    picture.Text({200, 28}, "Dealer", 20, Color::kWhite);
    AddCard(picture, {152, 105}, state.shown == 1 ? "A" : absl::StrCat(state.shown));
    AddCard(picture, {248, 105}, "");
    picture.Text({200, 204}, "Player's sum", 20, Color::kWhite);
    AddCard(picture, {190, 281}, " ");
    AddCard(picture, {210, 287}, absl::StrCat(player.sum));
    const char* note = player.bust()       ? "Bust"
                       : player.natural    ? "Blackjack"
                       : player.usable_ace ? "An ace counts 11"
                                           : "";
    picture.Text({200, 370}, note, 20, Color::kYellow);
    return picture;
  }

  bool Valid(const State& state, bool live) const {
    const auto is_card = [](int card) { return card >= 1 && card <= 10; };
    return is_card(state.shown) && is_card(state.hidden) &&
           (state.player.bust() ? !live && state.player.sum <= 31
                                : std::ranges::binary_search(hands, state.player));
  }

  bool natural_wins;
  double natural_payoff;
  std::vector<Hand> hands = LiveHands();
};

// The charts of Sutton and Barto's figure 5.2.
StateMap MapHands(const std::vector<Hand>& hands) {
  StateMap map = MapPairs({10, "dealer's card", 1, 10}, {18, "player's sum", 4, 21});
  map.panels = {"No usable ace", "Usable ace"};
  map.state = [hands](int panel, int row, int column) {
    const auto hand = std::ranges::find(hands, Hand{panel == 1, 21 - row});
    return hand == hands.end() ? -1 : static_cast<int>(hand - hands.begin()) * 10 + column;
  };
  return map;
}

// One last state stands for every bust.
std::shared_ptr<const FiniteModel> ModelOf(const Blackjack& game, const Space& space) {
  const int bust = static_cast<int>(game.hands.size()) * 10;
  const auto state_of = [&](Hand hand, int shown) {
    if (hand.bust()) return bust;
    return static_cast<int>(std::ranges::find(game.hands, hand) - game.hands.begin()) * 10 + shown -
           1;
  };
  MdpBuilder builder(bust + 1, 2);
  std::vector<std::map<Hand, double>> endings(11);
  for (int shown = 1; shown <= 10; ++shown) {
    endings[shown] = DealerEndings(shown);
    for (int first = 1; first <= 10; ++first) {
      for (int second = 1; second <= 10; ++second) {
        builder.AddStart(state_of(Hand::Of(first, second), shown),
                         CardProbability(shown) * CardProbability(first) * CardProbability(second));
      }
    }
  }

  FiniteModel model = {.observations = Batch(space, bust + 1)};
  std::vector<std::string> names;
  for (int state = 0; state < bust; ++state) {
    const Hand hand = game.hands[state / 10];
    const int shown = state % 10 + 1;
    std::map<double, double> payoffs;
    for (const auto& [dealer, probability] : endings[shown]) {
      payoffs[game.Payoff(hand, dealer)] += probability;
    }
    for (const auto& [payoff, probability] : payoffs) {
      builder.Add(state, kStick, {state, probability, payoff, true});
    }
    for (int card = 1; card <= 10; ++card) {
      const int next = state_of(hand.With(card), shown);
      builder.Add(state, kHit, {next, CardProbability(card), next == bust ? -1.0 : 0.0});
    }
    Blackjack::Show(hand, shown, model.observations, state);
    const char* kind = hand.natural ? "natural " : hand.usable_ace ? "soft " : "hard ";
    names.push_back(absl::StrCat(kind, hand.sum, " against ", shown));
  }
  Blackjack::Show({.sum = 22}, 0, model.observations, bust);
  names.emplace_back("bust");

  model.mdp = std::move(builder).Build();
  model.mdp.state_names = std::move(names);
  model.mdp.action_names = {"stick", "hit"};
  model.map = std::make_shared<const StateMap>(MapHands(game.hands));
  return std::make_shared<const FiniteModel>(std::move(model));
}

std::shared_ptr<const Env> MakeBlackjack(const v1::BlackjackOptions& options, EnvSpec spec) {
  const Space space = Space::Tuple({Space::Discrete(32), Space::Discrete(11), Space::Discrete(2)});
  spec.spaces = {space, Space::Discrete(2)};
  const Blackjack game = {.natural_wins = options.sab(),
                          .natural_payoff = options.natural() && !options.sab() ? 1.5 : 1};
  return Batched(std::move(spec), game, ModelOf(game, space));
}

}  // namespace

void RegisterBlackjack(EnvRegistry& registry) {
  AddEnv(registry, {.name = "Blackjack-v1", .summary = "Get closer to 21 than the dealer does"},
         Preset<v1::BlackjackOptions>(R"({"sab": true})"), MakeBlackjack);
}

}  // namespace rlserve
