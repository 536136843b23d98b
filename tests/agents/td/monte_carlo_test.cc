#include "core/archive.h"
#include "tests/agents/td/student.h"

namespace rlserve {
namespace {

using ::testing::ElementsAre;

TEST(MonteCarlo, AveragesTheFirstVisitOrEveryOne) {
  for (const std::string every : {"false", "true"}) {
    Student student("monte-carlo",
                    R"("discount": 1, "policy": "uniform", "every_visit": )" + every);
    student.Learn({{0, 0, 3, 0}, {0, 1, 2, 0}});
    EXPECT_EQ(student.Value(0), 0);
    student.Learn({{0, 0, 1, 1, kTerminated}, {0, 0, 10, 1, kTerminated}});
    EXPECT_DOUBLE_EQ(student.Value(0), every == "true" ? (6 + 3 + 1 + 10) / 4.0 : (6 + 10) / 2.0);
  }
}

TEST(MonteCarlo, CountsAFirstVisitForEachActionAndKeepsLanesApart) {
  Student student("monte-carlo", kByHand);
  student.Learn(
      {{0, 0, 1, 0}, {1, 0, 100, 2, kTerminated, 1}, {0, 1, 2, 0}, {0, 0, 4, 2, kTerminated}});
  EXPECT_THAT(student.Ask(0).action_values, ElementsAre(3, 4, 0));
}

TEST(MonteCarlo, ScalesOrWeighsReturnsByTheirRatios) {
  const auto estimate = [](const std::string& sampling) {
    Student student("monte-carlo",
                    R"("discount": 1, "policy": [0, 0], "importance_sampling": ")" + sampling + '"',
                    Discrete(2, 2));
    student.Learn({{0, 0, 1, 1, kGoesOn, 0, -1, 0.5},
                   {1, 0, 2, 0, kTerminated, 0, -1, 0.25},  // Ratio 8.
                   {0, 0, 8, 1, kTerminated, 0, -1, 0.5},   // Ratio 2.
                   {0, 0, 4, 1, kGoesOn, 0, -1, 0.5},
                   {1, 1, 99, 0, kTerminated, 0, -1, 0.75}});  // Ratio 0.
    return student.Value(0);
  };
  EXPECT_DOUBLE_EQ(estimate("ordinary"), (8 * 3 + 2 * 8 + 0) / 3.0);
  EXPECT_DOUBLE_EQ(estimate("weighted"), (8 * 3 + 2 * 8) / 10.0);
  EXPECT_DOUBLE_EQ(estimate("per_decision"), (2 * 1 + 8 * 2 + 2 * 8 + 2 * 4) / 3.0);
}

TEST(MonteCarlo, LearnsOffPolicyBackToTheLastActionThatWasNotGreedy) {
  for (const bool better_is_legal : {true, false}) {
    Student student("monte-carlo", R"("discount": 1, "importance_sampling": "weighted")");
    student.Set(1, {0, 50, -50});
    student.Learn({{.reward = 1, .next_state = 1, .probability = 0.5},
                   {1, 0, 2, 2, kGoesOn, 0, -1, 0.5, {1, better_is_legal, 1}},
                   {2, 0, 4, 3, kTerminated, 0, -1, 0.5}});
    EXPECT_EQ(student.Value(2), 4);
    EXPECT_EQ(student.Value(1), 6);
    EXPECT_EQ(student.Value(0), better_is_legal ? 0 : 7);
  }
}

TEST(MonteCarlo, LearnsOffPolicyFromAnEndingThatRepeatsEarlierVisits) {
  Student student("monte-carlo", R"("discount": 1, "importance_sampling": "weighted")");
  student.Set(1, {0, 50, 0});
  student.Learn({{0, 0, 1, 1, kGoesOn, 0, -1, 0.5},
                 {1, 0, 2, 0, kGoesOn, 0, -1, 0.5},
                 {0, 0, 4, 2, kTerminated, 0, -1, 0.5}});
  EXPECT_EQ(student.Value(0), 4);
}

TEST(MonteCarlo, DoesNotCallAnActionGreedyForTheLuckOfThisEpisode) {
  Student student("monte-carlo", R"("discount": 1, "importance_sampling": "weighted")");
  student.Set(1, {0, 5, 0});
  student.Learn({{0, 0, 1, 1, kGoesOn, 0, -1, 0.5}, {1, 0, 9, 2, kTerminated, 0, -1, 0.5}});
  EXPECT_EQ(student.Value(1), 9);
  EXPECT_EQ(student.Value(0), 0);
}

TEST(MonteCarlo, ForgetsAHugeRatioAsFastAsItsReturn) {
  Student student("monte-carlo",
                  R"("learning_rate": 0.5, "policy": [0, 0], "importance_sampling": "weighted")",
                  Discrete(2, 2));
  student.Learn({{0, 0, 100, 1, kTerminated, 0, -1, 1e-6}});
  EXPECT_NEAR(student.Value(0), 100, 1e-3);
  student.Learn(std::vector<Row>(40, {0, 0, 1, 1, kTerminated, 0, -1, 1}));
  EXPECT_NEAR(student.Value(0), 1, 1e-3);
}

TEST(MonteCarlo, ExploresAtStartsAlone) {
  Student student("monte-carlo", R"("exploring_starts": true, "epsilon": 0)");
  EXPECT_TRUE(student->traits().exploring_starts);
  student.Set(0, {9, 3, 1});
  const Batch states = Column(Space::Discrete(6), {0, 0});
  const Masks masks = {3, {1, 1, 0, 1, 1, 0}};
  const Flags starts = {1, 0};
  EXPECT_THAT(student->policy().Estimate({states, masks, false, starts}).probabilities,
              ElementsAre(0.5, 0.5, 0, 1, 0, 0));
}

TEST(MonteCarlo, LearnsAnEndlessEpisodeInBoundedMemory) {
  Student student("monte-carlo", R"("discount": 0.5, "max_episode_steps": 10)");
  student.Learn(std::vector<Row>(15, {.reward = 1}));
  const size_t size = SaveToBytes(*student).size();
  student.Learn(std::vector<Row>(1000, {.reward = 1}));
  EXPECT_EQ(SaveToBytes(*student).size(), size);
  EXPECT_NEAR(student.Value(0), 2, 1e-3);
}

}  // namespace
}  // namespace rlserve
