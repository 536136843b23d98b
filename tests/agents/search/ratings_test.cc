#include <cmath>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "agents/games/elo.h"
#include "agents/search/ladder.h"
#include "agents/search/match.h"
#include "agents/search/organizer.h"
#include "tests/envs/games/games.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using Pairings = std::vector<EloFit::Pairing>;
using testing::ElementsAre;

constexpr double kNoPrior = 1e9;

std::vector<std::string> Names(std::span<const Entrant> entrants) {
  std::vector<std::string> names;
  for (const Entrant& entrant : entrants) names.push_back(entrant.name());
  return names;
}

bool Never() { return false; }

// 400 log10(3) is 190.85, and 1.96 * 173.72 / sqrt(4 * 3/4 * 1/4) is 393.15.
TEST(EloFit, TurnsThreePointsOfFourInto191) {
  for (const Score& score : {Score{3, 0, 1}, Score{2, 2, 0}}) {
    const EloFit fit(std::vector{0, 0}, Pairings{{1, 0, score}}, kNoPrior);
    EXPECT_EQ(fit.elo(0), 0);
    EXPECT_EQ(fit.margin(0), 0);
    EXPECT_NEAR(fit.elo(1), 190.85, 0.01);
    EXPECT_NEAR(fit.margin(1), 393.15, 0.01);
  }
}

TEST(EloFit, AddsLeadsAndVariancesAlongALadder) {
  const EloFit fit(std::vector{0, 0, 1}, Pairings{{0, 1, {1, 0, 3}}, {2, 1, {3, 0, 1}}}, kNoPrior);
  EXPECT_NEAR(fit.elo(2), 2 * 190.85, 0.02);
  EXPECT_NEAR(fit.margin(2), std::sqrt(2) * 393.15, 0.02);
}

// 10 / (1 + e^d) = d (173.72 / 600)^2 at d = 3.4992, which is 607.9.
TEST(EloFit, KeepsCleanSweepsFiniteWithoutFlatteningALadderOfThem) {
  std::vector<int> peers = {0};
  Pairings pairings;
  for (int player = 1; player <= 30; ++player) {
    peers.push_back(player - 1);
    pairings.push_back({player, player - 1, {10, 0, 0}});
  }
  const EloFit fit(peers, pairings);
  EXPECT_NEAR(fit.elo(1), 607.9, 0.1);
  EXPECT_NEAR(fit.elo(30), 30 * 607.9, 3);
}

TEST(EloFit, PutsAPlayerWithoutGamesBesideItsPeer) {
  const EloFit fit(std::vector{0, 0, 1}, Pairings{{1, 0, {30, 0, 10}}});
  EXPECT_NEAR(fit.elo(2), fit.elo(1), 1e-6);
  EXPECT_GT(fit.margin(2), 1.96 * 600);
}

// The share of 1,000 simulated ladders whose top player's interval holds its true rating.
double Coverage(double draws) {
  constexpr int kTrials = 1000;
  const std::vector<double> truth = {0, 250, 450, 600, 700, 750};
  Random random(1);
  int covered = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    Pairings pairings;
    for (int player = 1; player < truth.size(); ++player) {
      for (int opponent = std::max(player - 2, 0); opponent < player; ++opponent) {
        const double points = 1 / (1 + std::pow(10, (truth[opponent] - truth[player]) / 400));
        const double band = draws * (1 - points);
        Score score;
        for (int game = 0; game < 40; ++game) {
          const double luck = random.Uniform();
          score.Count(luck < points - band ? 1 : luck < points + band ? 0 : -1);
        }
        pairings.push_back({player, opponent, score});
      }
    }
    const EloFit fit(std::vector{0, 0, 1, 2, 3, 4}, pairings);
    covered += std::abs(fit.elo(5) - truth[5]) <= fit.margin(5);
  }
  return static_cast<double>(covered) / kTrials;
}

TEST(EloFit, IntervalsHoldTheTruthAsOftenAsTheySay) {
  EXPECT_NEAR(Coverage(0), 0.95, 0.02);
  EXPECT_GT(Coverage(0.5), 0.95);
}

TEST(EloFit, GainIsWhatGamesWithTheExpectedScoreTakeOffTheVariances) {
  const std::vector peers = {0, 0, 1};
  const auto variances = [](const EloFit& fit) {
    return std::pow(fit.margin(1) / 1.959964, 2) + std::pow(fit.margin(2) / 1.959964, 2);
  };
  Pairings pairings = {{1, 0, {3, 0, 1}}, {2, 1, {3, 0, 1}}};
  const EloFit before(peers, pairings, kNoPrior);
  pairings.push_back({2, 0, {9, 0, 1}});
  EXPECT_NEAR(before.Gain(2, 0, 10),
              variances(before) - variances(EloFit(peers, pairings, kNoPrior)), 0.01);
}

TEST(Match, GivesEachSideHalfAPointForADraw) {
  Arena arena(GameNamed("TicTacToe-v0"));
  const std::vector<GamePlan> plans = {{.opening = {0, 1, 2, 4, 3, 5, 7, 6}}};
  const Score score = PlayMatch(arena, plans, Never).value();
  EXPECT_EQ(score.games(), 1);
  EXPECT_EQ(score.points(), 0.5);
  EXPECT_EQ(EloFit(std::vector{0, 0}, Pairings{{1, 0, score}}).elo(1), 0);
}

TEST(Match, CreditsAWinToWhoeverHadTheSeat) {
  Arena arena(GameNamed("TicTacToe-v0"));
  // Seat 0 wins with the last cell.
  const std::vector<Move> opening = {0, 1, 4, 2, 5, 3, 7, 6};
  EXPECT_EQ(PlayMatch(arena, std::vector<GamePlan>{{0, {}, opening}}, Never)->wins, 1);
  EXPECT_EQ(PlayMatch(arena, std::vector<GamePlan>{{1, {}, opening}}, Never)->losses, 1);
}

TEST(Match, PlaysEachOpeningWithBothColoursAndNoNoise) {
  Random random(1);
  const std::vector<GamePlan> plans =
      PlanMatch(*GameNamed("ConnectFour-v0"), {nullptr, {.simulations = 1, .noise = true}},
                {nullptr, {.simulations = 2, .noise = true}}, 8, random);
  ASSERT_EQ(plans.size(), 16);
  std::set<std::vector<Move>> openings;
  for (int number = 0; number < 16; ++number) {
    const GamePlan& plan = plans[number];
    EXPECT_EQ(plan.number, number);
    EXPECT_EQ(plan.seats[number % 2].search.simulations, 1);
    EXPECT_EQ(plan.seats[1 - number % 2].search.simulations, 2);
    EXPECT_EQ(plan.opening, plans[number ^ 1].opening);
    EXPECT_FALSE(plan.seats[0].search.noise || plan.seats[1].search.noise);
    EXPECT_EQ(plan.sampled_moves, 0);
    openings.insert(plan.opening);
  }
  EXPECT_GT(openings.size(), 4);
}

TEST(Match, HasNoScoreIfItIsStopped) {
  const auto game = GameNamed("TicTacToe-v0");
  Arena arena(game);
  Random random;
  EXPECT_FALSE(PlayMatch(arena, PlanMatch(*game, {}, {}, 2, random), [] { return true; }));
}

TEST(Ladder, HasCheaperOpponentsOnALargeBoard) {
  EXPECT_THAT(Names(Ladder({7, 7}).entrants()),
              ElementsAre("random", "rollouts-100", "rollouts-1000"));
  EXPECT_THAT(Names(Ladder({19, 19}).entrants()),
              ElementsAre("random", "rollouts-10", "rollouts-100"));
}

TEST(Ladder, ThinsTheMostCrowdedVersionsWithTheirGames) {
  Ladder ladder({3, 3});
  for (const int64_t count : {100, 110, 1000, 1100, 1200, 10'000, 10'001}) {
    ladder.AddVersion({.version = count, .transitions = count});
    ladder.AddScore(absl::StrCat("version-", count), "random", {1, 0, 0});
  }
  ladder.Thin(4);
  EXPECT_THAT(Names(ladder.versions()),
              ElementsAre("version-100", "version-1000", "version-1200", "version-10001"));
  EXPECT_EQ(ladder.games(0), 4);
}

class OrganizerTest : public testing::Test {
 protected:
  OrganizerTest() { ladder_.AddVersion({.version = 7}); }

  absl::Status Hold(double seconds, absl::FunctionRef<bool()> stop) {
    const auto load = [&](int64_t) { return stored_; };
    return organizer_.Hold(ladder_, load, seconds, random_, stop);
  }

  const std::shared_ptr<const Game> game_ = GameNamed("TicTacToe-v0");
  const ResidualNetwork network_ = NetworkFor(game_->spec(), 1, 16).value();
  absl::StatusOr<std::shared_ptr<const Model>> stored_ =
      std::make_shared<const Model>(network_, Floats(network_.parameter_count()), 7);
  Ladder ladder_{*game_->spec().board};
  Organizer organizer_{game_, **stored_};
  Random random_;
};

TEST_F(OrganizerTest, FindsThatSearchBeatsRandomPlayAndEndsWithTimeToSpare) {
  EXPECT_OK(Hold(1e6, Never));
  const EloFit fit = ladder_.Fit();
  EXPECT_GE(ladder_.games(ladder_.newest()), 256);
  EXPECT_GT(fit.elo(ladder_.newest()) - fit.margin(ladder_.newest()), 0);
}

TEST_F(OrganizerTest, PlaysNothingWithoutTimeOrWhenStopped) {
  EXPECT_OK(Hold(0, Never));
  EXPECT_OK(Hold(1e6, [] { return true; }));
  EXPECT_TRUE(ladder_.results().empty());
}

TEST_F(OrganizerTest, PassesOnTheErrorOfADamagedVersion) {
  stored_ = absl::DataLossError("damaged");
  EXPECT_THAT(Hold(1e6, Never), Fails(absl::StatusCode::kDataLoss, "damaged"));
}

}  // namespace
}  // namespace rlserve
