#include <cmath>
#include <map>

#include "agents/games/exploitability.h"
#include "agents/league/member.h"
#include "agents/league/mixture.h"
#include "agents/league/standings.h"
#include "tests/agents/nn/allocation_counter.h"
#include "tests/envs/games/games.h"

namespace rlserve {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

// With no hidden layer, so that weights can be set and gradients read by hand.
std::shared_ptr<const ViewNetwork> LinearNetwork(const std::string& game,
                                                 const std::string& options = "{}") {
  return Must(ViewNetwork::Make(GameNamed(game, options), {}));
}

// The same outputs in every view.
std::shared_ptr<const Floats> Constant(const ViewNetwork& network, std::vector<float> outputs) {
  Floats weights(network.layers().parameter_count());
  std::ranges::copy(outputs, weights.begin() + network.layers().layers()[0].biases);
  return std::make_shared<const Floats>(std::move(weights));
}

TEST(ViewTable, NumbersViewsAsAMapDoes) {
  const auto game = GameNamed("TicTacToe-v0");
  ViewTable table(game->spec());
  Random random(0);
  for (int use = 0; use < 2; ++use, table.Clear()) {
    std::map<std::vector<uint8_t>, int> twin;
    for (int played = 0; played < 300; ++played) {
      for (auto position = game->Start(); position->mover() != kGameOver;
           position->Play(position->RandomMove(random))) {
        const std::vector<uint8_t> view = View(*game, *position, position->mover());
        const int number = table.Add(*position);
        ASSERT_EQ(number, twin.try_emplace(view, twin.size()).first->second);
        ASSERT_TRUE(std::ranges::equal(table.view(number), view));
        ASSERT_EQ(std::ranges::count(table.legal(number), 1), Legal(*game, *position).size());
      }
    }
    EXPECT_GT(table.size(), 1000);
  }
}

TEST(ViewTable, KeepsApartOneViewWithOtherLegalMoves) {
  ViewTable table(GameNamed("KuhnPoker-v0")->spec());
  const std::vector<uint8_t> view(11);
  EXPECT_EQ(table.Add(view, {}), 0);
  EXPECT_EQ(table.Add(view, Flags{0, 1}), 1);
  EXPECT_EQ(table.Add(view, Flags{1, 1}), 0);
}

TEST(Court, PlaysEachSeatByItsOwnPlayer) {
  for (const int seats : {2, 3}) {
    const auto network = LinearNetwork("KuhnPoker-v0", seats == 2 ? "{}" : R"({"players": 3})");
    const auto bettor = Constant(*network, {0, 99});
    const auto passer = Constant(*network, {99, 0});
    Court court(*network);
    Random random(0);
    std::vector<int> taken(seats);
    court.Begin(*bettor);
    court.Play(*passer, 600, random, [&](const PlayedGame& game) {
      ++taken[game.seat];
      // The others fold, and lose their antes.
      EXPECT_EQ(game.margin(), seats - 1);
      for (const Turn& turn : game.turns)
        EXPECT_EQ(turn.view != Turn::kNotOwn, turn.seat == game.seat);
    });
    EXPECT_THAT(taken, Each(600 / seats));
  }
}

TEST(Court, DealsAndDrawsWithTheRightOdds) {
  const auto network = LinearNetwork("LeducPoker-v0");
  const auto weights = Constant(*network, {-1, 0, 1});
  const auto ground = std::make_shared<const MixtureGround>(network);
  const GameTree& tree = *ground->tree();
  const Profile profile =
      Mixture(ground, {{weights, 1}}).Estimate(tree.views, tree.masks).probabilities;
  Court court(*network);
  Random random(0);
  Tally tally;
  court.Begin(*weights);
  court.Play({}, 100'000, random, [&](const PlayedGame& game) { tally.Count(game.payoffs[0]); });
  EXPECT_EQ(tally.games, 100'000);
  EXPECT_NEAR(tally.mean(), ExpectedPayoffs(tree, profile)[0], 3 * tally.standard_error());
  EXPECT_EQ(court.playbook().views().size(), 936);
}

// In Kuhn poker, a king checks and then calls a jack's bet, and wins 2.
class OneHand : public ::testing::Test {
 protected:
  // The derivatives by the biases of pass, bet and the value, for a member in the king's seat.
  std::vector<float> Gradient(std::vector<float> probabilities, const Lesson::Anchor& anchor) {
    Lesson lesson(*network_, court_.playbook(), {.discount = 1, .lambda = 0.5});
    court_.Begin(*weights_);
    court_.Replay({.moves = {2, 0, 0, 1, 1}, .league = LeagueGame{0, 1, 0, probabilities}}, false,
                  [&](const PlayedGame& game) { lesson.AddPlayed(game); });
    EXPECT_EQ(lesson.moves(), 2);
    const std::span<const float> biases = lesson.Gradient(*weights_, &anchor).last(3);
    return {biases.begin(), biases.end()};
  }

  const std::shared_ptr<const ViewNetwork> network_ = LinearNetwork("KuhnPoker-v0");
  const std::shared_ptr<const Floats> weights_ = Constant(*network_, {0, 0, 0.25});
  Court court_{*network_};
  const double surprise_ = 2 / network_->payoff_scale() - 0.25;
  // Of an advantage at even odds: half of it, over the root of the two moves.
  const double step_ = 0.5 / std::sqrt(2);
};

TEST_F(OneHand, CreditsAnEarlierMoveByLambda) {
  // The call has the whole surprise, and the check half of it.
  EXPECT_THAT(Gradient({0.5, 0.5}, {}),
              Pointwise(FloatNear(1e-5), {0.5 * surprise_ * step_, -0.5 * surprise_ * step_,
                                          -1.5 * surprise_ / std::sqrt(2)}));
}

TEST_F(OneHand, CutsTheTraceOfAMoveThatItWouldNowMakeLessOften) {
  // The call's ratio is 0.5, which also halves what the check gets. The check's 2 is clipped to 1.
  EXPECT_THAT(Gradient({0.25, 1}, {}),
              Pointwise(FloatNear(1e-5), {0.25 * surprise_ * step_, -0.25 * surprise_ * step_,
                                          -0.75 * surprise_ / std::sqrt(2)}));
}

TEST_F(OneHand, IsPulledTowardTheMagnet) {
  const auto magnet = Constant(*network_, {1, 0, 0});
  // In each of two views, passing is drawn with a probability of 0.5 and worth 0.1 more.
  EXPECT_NEAR(Gradient({0.5, 0.5}, {.pull = 0.1, .magnet = *magnet})[0],
              Gradient({0.5, 0.5}, {})[0] - 2 * 0.05 * step_, 1e-5);
}

TEST(OpponentPriority, IsTheSquaredChanceOfNotLeading) {
  EXPECT_NEAR(OpponentPriority(0), 0.25, 1e-9);
  EXPECT_NEAR(OpponentPriority(1), 0.158655 * 0.158655, 1e-6);
  EXPECT_NEAR(OpponentPriority(-10), 1, 1e-9);
  EXPECT_GT(OpponentPriority(1000), 0);
}

TEST(Member, SeeksOutThoseThatBeatItAndAllocatesNothing) {
  const auto network = LinearNetwork("KuhnPoker-v0");
  const std::map<int64_t, std::shared_ptr<const Floats>> opponents = {
      {1, Constant(*network, {99, 0})}, {2, Constant(*network, {0, 99})}};
  Member member(0, LeagueRole::kMain, *network, {.games_per_round = 4000, .self_play = 0.25},
                Random(0));
  for (const auto& [number, weights] : opponents) member.Meet(number);
  std::vector<int> drawn(3);
  const auto play = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      member.DrawOpponent();
      ++drawn[member.opponent()];
      const bool alone = member.opponent() == 0;
      member.PlayRound(alone ? std::span<const float>() : *opponents.at(member.opponent()), {},
                       [] { return false; });
      member.FinishRound({.learning_rate = 0});
    }
  };
  play(20);
  EXPECT_EQ(AllocationsDuring([&] { play(100); }), 0);
  // Uniform play wins 0.5 from one who always passes, and loses 0.375 to one who always bets.
  EXPECT_NEAR(member.records().at(2).mean(), -0.375, 0.05);
  EXPECT_LE(drawn[1], 1);
  EXPECT_NEAR(drawn[0], 30, 12);
}

TEST(Mixture, CountsAPartByTheChanceThatItGetsToAView) {
  const auto network = LinearNetwork("KuhnPoker-v0");
  // They pass 3 times in 4, and once in 4.
  const Mixture mixture(std::make_shared<const MixtureGround>(network),
                        {{Constant(*network, {std::log(3.F), 0, 1}), 0.5},
                         {Constant(*network, {0, std::log(3.F), 0}), 0.5}});
  const auto estimate = [&](const std::vector<uint8_t>& view, const Masks& masks = {}) {
    Batch views(network->game().spec().spaces.observation, 1);
    std::ranges::copy(view, views.leaf<uint8_t>().begin());
    return mixture.Estimate(views, masks);
  };
  const auto after = [&](const std::vector<Move>& moves) {
    return View(network->game(), *After(network->game(), moves), 0);
  };
  EXPECT_THAT(estimate(after({2, 0})).probabilities, Each(DoubleNear(0.5, 1e-6)));
  EXPECT_NEAR(estimate(after({2, 0})).state_values[0], 0.5 * network->payoff_scale(), 1e-6);
  // Having passed, it is the first by 3 to 1: 3/4 * 3/4 + 1/4 * 1/4.
  EXPECT_THAT(estimate(after({2, 0, 0, 1})).probabilities,
              Pointwise(DoubleNear(1e-6), {0.625, 0.375}));
  EXPECT_THAT(estimate(after({2, 0, 0, 1}), {2, {0, 1}}).probabilities, ElementsAre(0, 1));
  // No game gives this view.
  EXPECT_THAT(estimate(std::vector<uint8_t>(11, 1)).probabilities, Each(DoubleNear(0.5, 1e-6)));
}

class Payoffs : public ::testing::Test {
 protected:
  void Add(int64_t round, LeagueRole role = LeagueRole::kMain) {
    standings_.Add(
        {.number = standings_.versions().back().number + 1, .role = role, .round = round});
  }
  std::vector<double> Shares() const {
    std::vector<double> shares;
    for (const Version& version : standings_.versions()) shares.push_back(version.share);
    return shares;
  }

  Standings standings_{*LinearNetwork("RockPaperScissors-v0"), 0};
};

TEST_F(Payoffs, MixesEqualVersionsByTheSquareOfTime) {
  for (const int round : {9, 19, 29}) Add(round);
  Add(30, LeagueRole::kMainExploiter);
  standings_.Mix(0.1);
  EXPECT_THAT(Shares(), Pointwise(DoubleNear(1e-9), {0.0, 1 / 9.0, 3 / 9.0, 5 / 9.0, 0.0}));
}

TEST_F(Payoffs, MixesACycleEvenlyAndLeavesOutWhatItBeats) {
  for (const int round : {9, 19, 29, 39}) Add(round);
  for (const int player : {1, 2, 3}) {
    standings_.Record(player, player % 3 + 1, {100, 50, 100});
    standings_.Record(player, 4, {100, 50, 100});
  }
  standings_.Mix(0.03);
  EXPECT_THAT(Shares(), Pointwise(DoubleNear(0.06), {0.0, 1 / 3.0, 1 / 3.0, 1 / 3.0, 0.0}));
  EXPECT_EQ(Shares().back(), 0);
}

TEST_F(Payoffs, RatesAPayoffAsAShareOfAWin) {
  Add(1);
  // Three wins to a loss.
  standings_.Record(1, 0, {40'000, 20'000, 40'000});
  EXPECT_NEAR(standings_.Fit().elo(1), 400 * std::log10(3), 0.1);
  EXPECT_EQ(standings_.tally(0, 1).mean(), -0.5);
  EXPECT_NEAR(standings_.tally(0, 1).standard_error(), std::sqrt(0.75 / 39'999), 1e-12);
  EXPECT_EQ(standings_.games(0), 40'000);
}

TEST_F(Payoffs, PairsThoseThatHavePlayedLeast) {
  Add(1);
  Add(2);
  EXPECT_EQ(standings_.NextMatch(100), std::pair(2, 0));
  standings_.Record(2, 1, {10});
  standings_.Record(0, 2, {30});
  standings_.Record(1, 0, {5});
  EXPECT_EQ(standings_.NextMatch(100), std::pair(1, 0));
  EXPECT_EQ(standings_.NextMatch(5), std::nullopt);
}

TEST_F(Payoffs, ThinsTheCrowdedAndTheOldestExploiters) {
  for (const int round : {10, 20, 22, 24}) Add(round);
  EXPECT_EQ(standings_.Surplus(4), std::nullopt);
  Add(25, LeagueRole::kLeagueExploiter);
  EXPECT_EQ(standings_.Surplus(4), 3);
  standings_.Remove(3);
  Add(26, LeagueRole::kMainExploiter);
  EXPECT_EQ(standings_.Surplus(4), 4);
}

}  // namespace
}  // namespace rlserve
