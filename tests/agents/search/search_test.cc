#include "agents/search/search.h"

#include <cmath>
#include <numeric>
#include <set>

#include "agents/search/priors.h"
#include "tests/agents/search/games.h"

namespace rlserve {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;
using Root = SearchOptions::Root;

SearchResult Thought(const Game& game, const Position& position, const Player& player,
                     uint64_t seed = 0) {
  Random random(seed);
  return Must(Think(game, position, player, random, [] { return false; }));
}

// Searches with a network that always has the same opinion.
SearchResult WithOpinion(Search& search, const SearchOptions& options, const Opinion& fixed,
                         Random& random) {
  const auto ask = [&](const Position&, Opinion& opinion) {
    opinion = fixed;
    return true;
  };
  search.Begin(options, true);
  while (!search.Advance(ask, random)) continue;
  return search.Result(random);
}

std::vector<float> RootPriors(const Search& search) {
  std::vector<float> priors;
  for (const Node& child : search.tree().children(search.tree()[Tree::kRoot])) {
    priors.push_back(child.prior);
  }
  return priors;
}

class EitherRoot : public ::testing::TestWithParam<Root> {};
INSTANTIATE_TEST_SUITE_P(, EitherRoot, ::testing::Values(Root::kPuct, Root::kGumbel),
                         [](const auto& info) { return info.index == 0 ? "Puct" : "Gumbel"; });

TEST_P(EitherRoot, TakesAMoveThatKeepsTheTurnAndThenWins) {
  const auto game = ExtraTurnGame();
  for (const auto& model : {RandomModel(*game, 0), std::shared_ptr<const Model>()}) {
    const SearchResult result =
        Thought(*game, *game->Start(), {model, {.simulations = 20, .root = GetParam()}});
    EXPECT_EQ(result.move, 1);
    EXPECT_EQ(result.value, 1);
    EXPECT_TRUE(result.proven);
    EXPECT_THAT(result.policy, ElementsAre(0, 1, 0, 0));
  }
}

TEST_P(EitherRoot, ProvesOnlyWhatMinimaxFinds) {
  const auto game = GameNamed("TicTacToe-v0");
  int positions = 0;
  int proofs = 0;
  ForEachPosition(*game, [&](const Position& position, const std::vector<int>& outcomes) {
    const SearchOptions options{.simulations = 300, .root = GetParam()};
    const SearchResult result = Thought(*game, position, {nullptr, options}, positions++);
    if (!result.proven) return;
    ++proofs;
    EXPECT_EQ(result.value, std::ranges::max(outcomes)) << position.ToString();
    EXPECT_EQ(outcomes[result.move], result.value) << position.ToString();
  });
  EXPECT_EQ(positions, 4520);
  EXPECT_GT(proofs, 4000);
}

TEST_P(EitherRoot, BlocksAThreatThatItsPriorsOverlook) {
  const auto game = GameNamed("ConnectFour-v0");
  Search search(*game);
  search.Reset(*After(*game, {0, 3, 0, 3, 0}));
  Random random(0);
  const SearchResult result = WithOpinion(search, {.simulations = 8, .root = GetParam()},
                                          {-20, 0, 0, 5, 0, 0, 0, 0}, random);
  EXPECT_EQ(result.move, 0);
  EXPECT_NEAR(result.policy[0], 1, 1e-6);
}

TEST_P(EitherRoot, SpendsExactlyItsSimulations) {
  const auto game = GameNamed("ConnectFour-v0");
  for (const int simulations : {1, 2, 7, 33, 300}) {
    for (const int pending : {1, 8}) {
      const SearchOptions options{
          .simulations = simulations, .root = GetParam(), .pending_leaves = pending};
      const auto counts =
          Thought(*game, *game->Start(), {RandomModel(*game, 0), options}).visit_counts;
      EXPECT_EQ(std::reduce(counts.begin(), counts.end()), simulations);
    }
  }
}

TEST_P(EitherRoot, CountsTheSameVisitsWithItsCacheOnOrOff) {
  const auto game = GameNamed("ConnectFour-v0");
  const auto model = RandomModel(*game, 0);
  std::vector<std::vector<int32_t>> counts;
  int hits = 0;
  for (const int entries : {0, 4096}) {
    Evaluator evaluator(game->spec(), entries);
    const auto ask = [&](const Position& position, Opinion& opinion) {
      const bool hit = evaluator.Ask(*model, position, opinion);
      hits += hit;
      return hit;
    };
    Search search(*game);
    Random random(5);
    search.Begin({.simulations = 600, .root = GetParam(), .noise = true, .pending_leaves = 4},
                 true);
    while (!search.Advance(ask, random)) evaluator.Run();
    counts.push_back(search.Result(random).visit_counts);
    EXPECT_EQ(hits > 0, entries > 0);
  }
  EXPECT_EQ(counts[0], counts[1]);
}

TEST(Evaluator, ServesNoOpinionOfOlderWeights) {
  const auto game = GameNamed("TicTacToe-v0");
  const auto older = RandomModel(*game, 0);
  const auto newer = RandomModel(*game, 1);
  Evaluator evaluator(game->spec(), 64);
  Opinion first;
  Opinion again;
  Opinion later;
  EXPECT_FALSE(evaluator.Ask(*older, *game->Start(), first));
  evaluator.Run();
  EXPECT_TRUE(evaluator.Ask(*older, *game->Start(), again));
  EXPECT_EQ(again, first);
  EXPECT_FALSE(evaluator.Ask(*newer, *game->Start(), later));
  evaluator.Run();
  EXPECT_NE(later, first);
}

TEST(Search, SharesThePriorsAmongTheLegalMovesAndMixesInNoise) {
  const auto game = GameNamed("TicTacToe-v0");
  Search search(*game);
  search.Reset(*After(*game, {0, 4, 8, 5, 3, 6, 7}));
  Opinion opinion(10);
  std::ranges::transform(std::array{0.6F, 0.1F, 0.3F}, opinion.begin(), logf);
  Random random(0);
  const std::vector<float> priors = WithOpinion(search, {.simulations = 0}, opinion, random).priors;
  EXPECT_THAT(std::vector(priors.begin(), priors.begin() + 3),
              Pointwise(FloatNear(1e-6), {0.0, 0.25, 0.75}));
  EXPECT_NEAR(MixNoise(priors[1], 1, 0.25), 0.4375, 1e-6);
  EXPECT_NEAR(MixNoise(priors[2], 0, 0.25), 0.5625, 1e-6);
}

TEST(Search, KeepsTheSubtreeOfItsMoveAndGivesTheNewRootNewNoise) {
  const auto game = GameNamed("ConnectFour-v0");
  Search search(*game);
  Random random(0);
  const SearchOptions noisy{.simulations = 100, .noise = true};
  const SearchResult first = WithOpinion(search, noisy, Opinion(8), random);
  const std::vector<float> first_priors = RootPriors(search);
  search.Play(first.move);
  EXPECT_THAT(RootPriors(search), Each(FloatNear(1.0F / 7, 1e-6)));

  const SearchResult second = WithOpinion(search, noisy, Opinion(8), random);
  EXPECT_EQ(std::reduce(second.visit_counts.begin(), second.visit_counts.end()),
            100 + first.visit_counts[first.move] - 1);
  EXPECT_NE(RootPriors(search), first_priors);
  EXPECT_GT(std::ranges::max(RootPriors(search)), 1.0F / 7 + 0.01);
  EXPECT_THAT(second.priors, Each(FloatNear(1.0F / 7, 1e-6)));

  WithOpinion(search, {.simulations = 1}, Opinion(8), random);
  EXPECT_THAT(RootPriors(search), Each(FloatNear(1.0F / 7, 1e-6)));
}

TEST(Search, SendsFourPendingLeavesToFourMovesAndThenLiftsTheirLosses) {
  const auto game = GameWith(
      "fan",
      Script{{{0, {1, 2, 3, 4}}, {1, {5}}, {1, {5}}, {1, {5}}, {1, {5}}, {kGameOver, {}, 0}}});
  std::multiset<std::string> asked;
  const auto ask = [&](const Position& position, Opinion& opinion) {
    asked.insert(position.ToString());
    opinion.assign(5, 0);
    return false;
  };
  Search search(*game);
  Random random(0);
  search.Begin({.simulations = 4, .pending_leaves = 4}, true);
  EXPECT_FALSE(search.Advance(ask, random));
  EXPECT_FALSE(search.Advance(ask, random));
  EXPECT_THAT(asked, ElementsAre("0", "1", "2", "3", "4"));
  EXPECT_EQ(search.tree()[Tree::kRoot].pending, 4);

  EXPECT_TRUE(search.Advance(ask, random));
  for (uint32_t index = 0; index <= 4; ++index) {
    EXPECT_EQ(search.tree()[index].pending, 0);
    EXPECT_EQ(search.tree()[index].value, 0);
    EXPECT_EQ(search.tree()[index].visits, index == 0 ? 5 : 1);
  }
}

TEST(Search, TriesEveryMoveOfTheRootIfItCanAffordTo) {
  const auto game = GameNamed("ConnectFour-v0");
  for (const int simulations : {34, 35}) {
    Search search(*game);
    Random random(0);
    const auto counts =
        WithOpinion(search, {.simulations = simulations}, {-20, 0, 0, 0, 0, 0, 0, 0}, random)
            .visit_counts;
    EXPECT_EQ(counts[0], simulations == 35);
  }
}

TEST(Search, LooksPastAProvenDrawAndFallsBackOnIt) {
  // Move 0 draws at once. Move 1, which the priors scorn, leads through two forced moves to
  // `payoff`.
  for (const int payoff : {1, -1}) {
    const auto game = GameWith(
        "hidden",
        Script{{{0, {1, 2}}, {kGameOver, {}, 0}, {1, {3}}, {1, {4}}, {kGameOver, {}, payoff}}});
    Search search(*game);
    Random random(0);
    const SearchResult result = WithOpinion(search, {.simulations = 4}, {20, 0, 0, 0, 2}, random);
    EXPECT_EQ(result.move, payoff == 1 ? 1 : 0);
    EXPECT_EQ(result.value, std::max(payoff, 0));
    EXPECT_EQ(result.visit_counts[0], 1);
  }
}

TEST(Search, MixesRolloutsWithTheNetworksValue) {
  // Every game is seat 0's, and the network gives the mover 2 * 0.75 - 1.
  const auto game = GameWith("forced", Script{{{0, {1}}, {1, {2}}, {kGameOver, {}, 1}}});
  for (const auto& [weight, value] : {std::pair(0.0, -0.5), {0.5, 0.25}, {1.0, 1.0}}) {
    Search search(*game);
    Random random(0);
    const SearchOptions options{.simulations = 1, .rollout_weight = weight};
    EXPECT_NEAR(WithOpinion(search, options, {0, 0, 0, 0, std::log(3.0F)}, random).value, value,
                1e-6);
  }
}

TEST(Search, HalvesItsCandidatesRoundByRound) {
  const auto game = GameNamed("Go-v0");
  auto counts = Thought(*game, *game->Start(),
                        {RandomModel(*game, 0), {.simulations = 24, .root = Root::kGumbel}})
                    .visit_counts;
  std::ranges::sort(counts, std::greater());
  counts.resize(7);
  // Six get 1 each, three 2 more, two 4 more, and what is left goes to those two.
  EXPECT_THAT(counts, ElementsAre(9, 9, 3, 1, 1, 1, 0));
}

TEST(Search, DrawsGumbelMovesAsOftenAsTheirFlattenedPriorsWhenValuesAreEqual) {
  const auto game = GameNamed("ConnectFour-v0");
  Random random(0);
  int favourite = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    Search search(*game);
    const SearchOptions options{.simulations = 2, .root = Root::kGumbel, .noise = true};
    favourite +=
        WithOpinion(search, options, {0, 0, 0, 1.4F * std::log(4.0F), 0, 0, 0, 0}, random).move ==
        3;
  }
  EXPECT_NEAR(favourite / 4000.0, 0.4, 0.025);
}

TEST(Search, StopsWhenCancelled) {
  const auto game = GameNamed("ConnectFour-v0");
  Random random(0);
  const Player endless{nullptr, {.simulations = INT32_MAX / 2}};
  EXPECT_THAT(Think(*game, *game->Start(), endless, random, [] { return true; }),
              Fails(absl::StatusCode::kCancelled, "search"));
}

TEST(Dirichlet, HasTheVarianceOfItsConcentration) {
  Random random(0);
  for (const double concentration : {0.03, 1.0, 5.0}) {
    std::vector<float> shares(4);
    double squares = 0;
    for (int draw = 0; draw < 20000; ++draw) {
      DrawDirichlet(concentration, random, shares);
      squares += std::pow(shares[0] - 0.25, 2);
    }
    EXPECT_NEAR(squares / 20000 / (0.25 * 0.75 / (4 * concentration + 1)), 1, 0.04);
  }
}

}  // namespace
}  // namespace rlserve
