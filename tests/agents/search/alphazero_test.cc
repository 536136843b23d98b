#include <cmath>
#include <map>

#include "agents/games/game_learner.h"
#include "agents/registry.h"
#include "agents/search/trainer.h"
#include "core/team.h"
#include "tests/agents/learners.h"
#include "tests/agents/search/games.h"

namespace rlserve {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

std::vector<float> Labels(const Game& game, const GameRecord& record, double lambda = 1,
                          double discount = 1) {
  ExampleMaker maker(game, discount, lambda);
  std::vector<uint8_t> view(game.spec().spaces.observation.size());
  std::vector<float> labels;
  for (int index = 0; index < record.positions(); ++index) {
    Example example;
    maker.Make(record, index, game.spec().board->symmetries[0], view, example);
    labels.push_back(example.value);
  }
  return labels;
}

TEST(Example, LabelsBothPositionsOfAWinnerWhoMovedTwice) {
  const auto game = ExtraTurnGame();
  EXPECT_THAT(Labels(*game, RecordOf(*game, {1, 1})), ElementsAre(1, 1));
}

TEST(Example, LabelsEveryPositionOfADrawWithZero) {
  const auto game = GameNamed("TicTacToe-v0");
  EXPECT_EQ(Labels(*game, RecordOf(*game, {0, 1, 2, 4, 3, 5, 7, 6, 8})), std::vector<float>(9));
}

TEST(Example, MixesLaterSearchesWithTheResult) {
  const auto game = GameNamed("TicTacToe-v0");
  GameRecord record = RecordOf(*game, {0, 3, 1, 4, 2});
  EXPECT_THAT(Labels(*game, record), ElementsAre(1, -1, 1, -1, 1));
  EXPECT_THAT(Labels(*game, record, 1, 0.5), ElementsAre(0.0625, -0.125, 0.25, -0.5, 1));
  record.values = {0, 0.5, 0.5, -1, 1};
  EXPECT_THAT(Labels(*game, record, 0.5), ElementsAre(0.0625, -0.125, 0.75, -1, 1));
}

TEST(Example, UnderASymmetryIsThatOfTheTurnedGame) {
  const auto game = GameNamed("TicTacToe-v0");
  ExampleMaker maker(*game, 1, 1);
  const std::vector<Symmetry>& symmetries = game->spec().board->symmetries;
  for (const Symmetry& symmetry : symmetries) {
    const std::vector<Move> moves = {0, 3, 1, 4, 2};
    std::vector<Move> turned;
    for (const Move move : moves) turned.push_back(symmetry.moves[move]);
    std::vector<uint8_t> view(game->spec().spaces.observation.size());
    std::vector<uint8_t> expected_view = view;
    Example example;
    Example expected;
    maker.Make(RecordOf(*game, moves), 3, symmetry, view, example);
    maker.Make(RecordOf(*game, turned), 3, symmetries[0], expected_view, expected);
    EXPECT_EQ(view, expected_view);
    EXPECT_EQ(example.owners, expected.owners);
    EXPECT_EQ(example.owners[turned[3]], 1);
    EXPECT_TRUE(std::ranges::is_permutation(example.moves, expected.moves));
    EXPECT_EQ(example.policy[std::ranges::find(example.moves, turned[3]) - example.moves.begin()],
              1);
  }
}

TEST(Losses, IgnoreIllegalMoves) {
  const float log3 = std::log(3.0F);
  const Example example{.moves = {1, 2}, .policy = {0.5, 0.5}, .value = 0, .owners = {1, -1}};
  const std::vector<float> outputs = {100, 0, log3, log3, 0, log3};
  std::vector<float> gradient(6, NAN);
  GameLosses losses;
  AddLosses(example, 3, {.policy = 1, .value = 2, .ownership = 4}, outputs, gradient, losses);
  EXPECT_THAT(gradient, Pointwise(FloatNear(1e-6), {0.0, -0.25, 0.25, 0.5, -1.0, 1.5}));
  EXPECT_NEAR(losses.policy, -(std::log(0.25) + std::log(0.75)) / 2, 1e-6);
  EXPECT_NEAR(losses.value, -(std::log(0.25) + std::log(0.75)) / 2, 1e-6);
  EXPECT_NEAR(losses.ownership, -(std::log(0.5) + std::log(0.25)) / 2, 1e-6);
}

TEST(Window, GrowsWithTheGamesWithinItsBounds) {
  const auto game = GameNamed("TicTacToe-v0");
  Window window(*game, {.share = 0.5, .min_positions = 20, .max_positions = 100});
  std::map<int, int64_t> sizes;
  for (int games = 1; games <= 100; ++games) {
    window.Add(RecordOf(*game, {0, 3, 1, 4, 2}));
    sizes[games] = window.positions();
  }
  EXPECT_EQ(sizes[3], 15);
  EXPECT_EQ(sizes[7], 20);
  EXPECT_EQ(sizes[20], 50);
  EXPECT_EQ(sizes[100], 100);
  EXPECT_EQ(window.begin(), 80);
}

TEST(Window, DrawsEveryPositionAlike) {
  const auto game = GameNamed("TicTacToe-v0");
  Window window(*game, {.min_positions = 4, .max_positions = 4});
  for (const std::vector<Move>& moves : {std::vector<Move>{8, 7}, {0}, {1, 2, 3}}) {
    window.Add({.moves = moves});
  }
  Random random(0);
  std::vector<int> counts(9);
  for (int draw = 0; draw < 8000; ++draw) {
    const Window::Draw drawn = window.Sample(random);
    ++counts[drawn.game.moves[drawn.index]];
  }
  for (int move = 0; move < 9; ++move) EXPECT_NEAR(counts[move], move < 4 ? 2000 : 0, 120);
}

class AlphaZero : public ::testing::Test {
 protected:
  absl::StatusOr<std::unique_ptr<Learner>> Make(const std::string& json, Team* team = nullptr) {
    return MakeLearner("alphazero", {.spaces = game_->spec().spaces, .team = team, .game = game_},
                       {R"({"seed": 1, "blocks": 1, "channels": 16})", json});
  }

  absl::Status Teach(Learner& learner, int games) {
    for (int i = 0; i < games; ++i) {
      learner.games()->Add({.moves = {4, 0, 1, 8, 7}, .result = 1});
      while (learner.games()->update_due()) RETURN_IF_ERROR(learner.games()->Update());
    }
    return absl::OkStatus();
  }

  Estimates AtTheStart(const Policy& policy, const Masks& masks = {}) {
    Batch observations(game_->spec().spaces.observation, 1);
    game_->Start()->Observe(0, observations.leaf<uint8_t>());
    return policy.Estimate({observations, masks});
  }

  const std::shared_ptr<const Game> game_ = GameNamed("TicTacToe-v0");
};

TEST_F(AlphaZero, ImitatesRecordedGames) {
  const auto learner = Must(Make(R"({"batch_size": 20, "publish_interval": 1})"));
  const std::unique_ptr<Policy> untaught = learner->Freeze();
  ASSERT_OK(Teach(*learner, 150));
  EXPECT_GT(AtTheStart(learner->policy()).probabilities[4], 0.9);
  EXPECT_GT(AtTheStart(learner->policy()).state_values[0], 0.9);
  EXPECT_THAT(AtTheStart(*untaught).probabilities, Each(::testing::DoubleNear(1.0 / 9, 1e-6)));
  EXPECT_THAT(AtTheStart(learner->policy(), {9, {1, 0, 0, 0, 0, 0, 0, 0, 0}}).probabilities,
              ElementsAre(1, 0, 0, 0, 0, 0, 0, 0, 0));
}

TEST_F(AlphaZero, PacesItsUpdatesByThePositionsThatArrive) {
  const auto learner =
      Must(Make(R"({"batch_size": 8, "samples_per_position": 2, "publish_interval": 10})"));
  EXPECT_FALSE(learner->games()->update_due());
  for (int i = 0; i < 19; ++i) learner->games()->Add({.moves = {4, 0, 1, 8, 7}});
  ASSERT_OK(Teach(*learner, 1));
  EXPECT_EQ(learner->Report().updates, 25);
  // After each of the first ten, the twentieth, and the last that was due.
  EXPECT_EQ(learner->games()->edition().version, 12);
}

TEST_F(AlphaZero, OwesNoUpdatesForGamesThatHaveLeftItsWindow) {
  const auto learner =
      Must(Make(R"({"batch_size": 5, "samples_per_position": 1, "max_window": 20})"));
  for (int i = 0; i < 100; ++i) learner->games()->Add({.moves = {4, 0, 1, 8, 7}});
  ASSERT_OK(Teach(*learner, 1));
  EXPECT_EQ(learner->Report().updates, 4);
}

TEST_F(AlphaZero, LearnsTheSameOnAnyThreadsAndAcrossASave) {
  const std::string settings = R"({"batch_size": 70, "min_window": 20, "publish_interval": 1})";
  const auto whole = Must(Make(settings));
  ASSERT_OK(Teach(*whole, 60));

  Team team(3);
  const auto first = Must(Make(settings, &team));
  ASSERT_OK(Teach(*first, 31));
  const auto second = Must(Make(settings, &team));
  RecordLog& log = *first->log();
  Archive writer;
  log.SerializeRecords(log.begin(), log.end(), writer);
  writer(*first);
  const std::string bytes = writer.Take();
  Archive reader(bytes);
  second->log()->SerializeRecords(log.begin(), log.end(), reader);
  reader(*second);
  ASSERT_OK(reader.Finish());
  ASSERT_OK(Teach(*second, 29));
  EXPECT_EQ(SaveToBytes(*second), SaveToBytes(*whole));
}

TEST_F(AlphaZero, KeepsASoundPolicyWhenItDiverges) {
  const auto learner = Must(Make(R"({"batch_size": 8, "learning_rate": 1e6})"));
  EXPECT_THAT(Teach(*learner, 100), Fails(absl::StatusCode::kFailedPrecondition, "learning_rate"));
  EXPECT_TRUE(std::isfinite(AtTheStart(learner->policy()).state_values[0]));
}

TEST_F(AlphaZero, SaysWhatItNeeds) {
  EXPECT_THAT(Make(R"({"channels": 20})"), Fails(absl::StatusCode::kInvalidArgument, "16"));
  EXPECT_THAT(Must(Make("{}"))->Check(Transitions(game_->spec().spaces)),
              Fails(absl::StatusCode::kInvalidArgument, "whole games"));
}

}  // namespace
}  // namespace rlserve
