#include <atomic>
#include <cmath>
#include <thread>

#include "core/archive.h"
#include "tests/agents/td/student.h"

namespace rlserve {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

auto Near(const std::vector<double>& expected) { return Pointwise(DoubleNear(1e-12), expected); }

std::vector<double> Flat(const Student& student, double value) {
  return std::vector<double>(student->traits().predicts ? 1 : 3, value);
}

TEST(OneStep, BootstrapsThroughATimeLimitButNotThroughAnEnd) {
  for (const char* name : {"q-learning", "sarsa", "expected-sarsa", "td", "monte-carlo"}) {
    Student student(name, kByHand);
    student.Set(2, Flat(student, 10));
    student.Learn({{0, 0, 1, 2, kTruncated, -1}, {1, 0, 1, 2, kTerminated, -1}});
    EXPECT_EQ(student.Value(0), 6) << name;
    EXPECT_EQ(student.Value(1), 1) << name;
  }
}

TEST(QLearning, IgnoresIllegalActionsInTheTarget) {
  Student student("q-learning", kByHand);
  student.Set(1, {100, 2, 4});
  student.Learn({{.reward = 1, .next_state = 1, .next_mask = {0, 1, 1}}});
  EXPECT_EQ(student.Value(0), 3);
  student.Learn({{.reward = 1, .next_state = 1, .end = kTerminated, .next_mask = {0, 0, 0}}});
  EXPECT_EQ(student.Value(0), 1);
}

TEST(QLearning, SharesEpsilonAmongLegalActionsAndTheRestAmongTheBest) {
  Student student("q-learning", R"("epsilon": 0.2)");
  student.Set(0, {9, 3, 1});
  student.Set(1, {5, 1, 5});
  EXPECT_THAT(student.Ask(0, {0, 1, 1}).probabilities, Near({0, 0.9, 0.1}));
  EXPECT_THAT(student.Ask(1, {}, /*greedy=*/true).probabilities, Near({0.5, 0, 0.5}));
}

TEST(QLearning, DecaysItsRatesForEachEntryAndState) {
  Student student("q-learning", R"("learning_rate": {"start": 1, "end": 0, "power": 1},
                                   "epsilon": {"start": 0.9, "end": 0, "power": 1, "visits": 2})");
  student.Learn({{0, 0, 2, 0, kTerminated},
                 {0, 0, 4, 0, kTerminated},
                 {0, 0, 9, 0, kTerminated},
                 {0, 1, 3, 0, kTerminated},
                 {1, 0, 7, 0, kTerminated}});
  EXPECT_THAT(student.Ask(0).action_values, Near({5, 3, 0}));
  EXPECT_THAT(student.Ask(0).probabilities, Near({0.8, 0.1, 0.1}));
  EXPECT_THAT(student.Ask(1).probabilities, Near({0.6, 0.2, 0.2}));
}

// A MultiDiscrete of one part goes through the general loops, and a Discrete through the fast ones.
TEST(QLearning, ActsAndLearnsAlikeOnAPlainTableAndAnyOther) {
  for (const int width : {1, 2, 6, 8, 17}) {
    for (const bool masked : {false, true}) {
      std::vector<std::string> outcomes;
      for (const Space& states : {Space::Discrete(7, -3), Space::MultiDiscrete({7}, {-3})}) {
        const Spaces spaces = {states, Space::Discrete(width, -1)};
        Student student("q-learning", "", {spaces});
        Random random(1);
        Decisions decisions(spaces.action);
        Transitions rows(spaces);
        const auto draw = [&](Batch& batch, Masks& masks) {
          batch.Resize(300);
          for (int64_t& state : batch.leaf<int64_t>()) state = int64_t{random.Below(7)} - 3;
          masks = {width, Flags(masked ? 300 * width : 0)};
          for (int i = 0; i < masks.legal.size(); ++i)
            masks.legal[i] = i % width == 0 || random.Below(2);
        };
        for (int batch = 0; batch < 5; ++batch) {
          rows.Clear();
          draw(rows.observations, rows.masks);
          draw(rows.next_observations, rows.next_masks);
          student->policy().Act({rows.observations, rows.masks}, random, decisions);
          rows.actions = decisions.actions;
          for (const double probability : decisions.probabilities) {
            rows.rewards.push_back(probability + random.Normal());
            rows.terminated.push_back(random.Below(9) == 0);
            rows.truncated.push_back(0);
          }
          ASSERT_OK(student->Learn(rows));
        }
        outcomes.push_back(SaveToBytes(*student));
      }
      EXPECT_TRUE(outcomes[0] == outcomes[1]) << width << " " << masked;
    }
  }
}

TEST(Sarsa, TakesItsNextActionFromTheColumnOrTheLaneOrTheMean) {
  Student student("sarsa", kByHand + R"(, "epsilon": 0.3)");
  student.Set(5, {2, 4, 12});
  student.Learn({{.state = 0, .reward = 1, .next_state = 5, .lane = -1, .next_action = 1},
                 {.state = 1, .reward = 1, .next_state = 5, .lane = 1},
                 {.state = 2, .reward = 1, .next_state = 5, .lane = 2}});
  EXPECT_EQ(student.Value(0), 3);
  EXPECT_EQ(student.Value(1), 0);
  ASSERT_OK(student->CutLane(2));
  EXPECT_NEAR(student.Value(2), 1 + 0.5 * (0.1 * 2 + 0.1 * 4 + 0.8 * 12), 1e-12);
  student.Learn({{.state = 5, .action = 0, .reward = 50, .end = kTerminated, .lane = 1}});
  EXPECT_EQ(student.Value(1), 2);
}

TEST(ExpectedSarsa, AveragesOverLegalActions) {
  Student student("expected-sarsa", kByHand + R"(, "epsilon": 0.2)");
  student.Set(1, {9, 3, 1});
  student.Learn({{.reward = 1, .next_state = 1, .lane = -1, .next_mask = {0, 1, 1}}});
  EXPECT_NEAR(student.Value(0), 1 + 0.5 * 2.8, 1e-12);
}

TEST(DoubleQ, UpdatesOneEstimateAtATime) {
  Student student("double-q", kByHand);
  student.Set(1, {100, 2, 4});
  student.Learn({{.reward = 1, .next_state = 1, .next_mask = {0, 1, 1}}});
  EXPECT_EQ(student.Value(0), 3.0 / 2);
}

TEST(DoubleQ, HasNoMaximisationBias) {
  const auto estimate = [](const char* name) {
    Student student(name, R"("discount": 1, "learning_rate": 0.5)", Discrete(2, 8));
    Random random(3);
    double sum = 0;
    for (int i = 0; i < 4000; ++i) {
      student.Learn({{1, i % 8, random.Normal(), 0, kTerminated}, {0, 0, 0, 1}});
      sum += student.Value(0);
    }
    return sum / 4000;
  };
  EXPECT_GT(estimate("q-learning"), 0.6);
  EXPECT_NEAR(estimate("double-q"), 0, 0.15);
}

TEST(NStep, EndsItsWindowWithTheEpisode) {
  for (const char* name : {"td", "sarsa", "expected-sarsa", "q-learning"}) {
    for (const End end : {kTruncated, kTerminated}) {
      Student student(name, kByHand + R"(, "n_step": 3)");
      student.Set(2, Flat(student, 8));
      student.Learn({{0, 0, 1, 1}, {1, 0, 2, 2, end}, {3, 0, 100, 4, kTerminated}});
      EXPECT_EQ(student.Value(0), end == kTruncated ? 4 : 2) << name;
      EXPECT_EQ(student.Value(1), end == kTruncated ? 6 : 2) << name;
    }
  }
}

TEST(NStep, SlidesItsWindowInEachLane) {
  for (const char* name : {"td", "sarsa", "expected-sarsa", "q-learning"}) {
    Student student(name, kByHand + R"(, "n_step": 2)", Discrete(20, 3));
    for (double t = 0; t < 8; ++t) {
      student.Learn({{t, 0, t, t + 1, kGoesOn, 0}, {10 + t, 0, 100, 11 + t, kGoesOn, 1}});
    }
    for (int t = 0; t < 6; ++t) {
      EXPECT_EQ(student.Value(t), t + (t + 1) / 2.0) << name;
      EXPECT_EQ(student.Value(10 + t), 150) << name;
    }
  }
}

TEST(QLearning, LooksNoFurtherThanAnExploratoryAction) {
  for (const char* horizon : {R"(, "n_step": 3)", R"(, "lambda": 1)"}) {
    for (const int action : {0, 1}) {
      Student student("q-learning", kByHand + horizon);
      student.Set(1, {4, 0, 0});
      student.Learn({{0, 0, 1, 1}, {1, action, -20, 2, kTerminated}});
      EXPECT_EQ(student.Value(0), action == 0 ? -9 : 3) << horizon;
    }
  }
}

TEST(Lambda, TracesEndWithTheEpisodeAndKeepToTheirLane) {
  for (const char* name : {"td", "sarsa", "expected-sarsa", "q-learning"}) {
    Student student(name, R"("discount": 1, "lambda": 1, "learning_rate": 0.5)");
    student.Learn({{0, 0, 0, 1, kTruncated}, {3, 0, 0, 4, kGoesOn, 1}, {2, 0, 1, 5, kTerminated}});
    EXPECT_EQ(student.Value(2), 0.5) << name;
    EXPECT_EQ(student.Value(0), 0) << name;
    EXPECT_EQ(student.Value(3), 0) << name;
  }
}

TEST(Lambda, TracesFadeAndAccumulateOrAreReplaced) {
  for (const std::string traces : {"accumulating", "replacing"}) {
    Student student("td", kByHand + R"(, "lambda": 0.5, "traces": ")" + traces + '"');
    student.Learn({{0, 0, 0, 1}, {1, 0, 0, 0}, {0, 0, 16, 2, kTerminated}});
    EXPECT_EQ(student.Value(1), 4);
    EXPECT_EQ(student.Value(0), traces == "replacing" ? 16 : 17);
  }
}

TEST(Td, CorrectsForActionsChosenByAnotherPolicy) {
  const std::string settings =
      R"("discount": 1, "learning_rate": 0.1, "policy": [0, [0.5, 0.5], 1])";
  const std::vector<Row> episode = {{.state = 0, .next_state = 1, .probability = 0.5},
                                    {1, 1, 10, 2, kTerminated, 0, -1, 0.25}};
  for (const char* horizon : {R"(, "n_step": 2)", R"(, "lambda": 1)"}) {
    Student student("td", settings + horizon, Discrete(3, 2));
    student.Learn(episode);
    EXPECT_NEAR(student.Value(0), 4, 1e-12);
    EXPECT_NEAR(student.Value(1), 2, 1e-12);
    student.Learn({{0, 1, 1000, 2, kTerminated, 0, -1, 0.5}});
    EXPECT_NEAR(student.Value(0), 4, 1e-12);
  }
}

TEST(Td, FollowsAnotherAgentsPolicy) {
  Student teacher("q-learning", R"("epsilon": 0.3)");
  teacher.Set(0, {1, 3, 2});
  LearnerContext context = Discrete(6, 3);
  context.borrow_policy = [&](const std::string&) {
    return std::shared_ptr<const Policy>(teacher->Freeze());
  };
  const Student greedy("td", R"("policy": "teacher")", context);
  EXPECT_THAT(greedy.Ask(0).probabilities, Near({0, 1, 0}));
  EXPECT_THAT(greedy.Ask(0, {1, 0, 1}).probabilities, Near({0, 0, 1}));
  const Student exploring("td", R"("policy": {"agent": "teacher", "explore": true})", context);
  EXPECT_THAT(exploring.Ask(0).probabilities, Near({0.1, 0.8, 0.1}));
}

TEST(Bandit, AveragesOrTracksItsRewards) {
  Student averages("epsilon-greedy", R"("initial_value": 5)", Discrete(1, 2));
  Student tracks("epsilon-greedy", R"("initial_value": 5, "learning_rate": 0.5)", Discrete(1, 2));
  for (Student* student : {&averages, &tracks}) student->Learn({{0, 0, 1}, {0, 0, 2}, {0, 0, 6}});
  EXPECT_THAT(averages.Ask(0).action_values, Near({3, 5}));
  EXPECT_THAT(tracks.Ask(0).action_values, Near({4.25, 5}));
}

TEST(Ucb, TriesEveryArmAndThenTheHighestBound) {
  Student student("ucb", R"("confidence": 2)", Discrete(1, 3));
  student.Learn({{0, 0, 2}});
  EXPECT_THAT(student.Ask(0).probabilities, ElementsAre(0, 0.5, 0.5));
  EXPECT_THAT(student.Ask(0, {1, 0, 0}).probabilities, ElementsAre(1, 0, 0));
  student.Learn({{0, 1, 1}, {0, 2, -5}, {0, 0, 2}});
  // 2 + 2 sqrt(ln 5 / 2) = 3.79 beats 1 + 2 sqrt(ln 5) = 3.54, but then 3.55 loses to 3.68.
  EXPECT_THAT(student.Ask(0).probabilities, ElementsAre(1, 0, 0));
  student.Learn({{0, 0, 2}});
  EXPECT_THAT(student.Ask(0).probabilities, ElementsAre(0, 1, 0));
  EXPECT_THAT(student.Ask(0, {}, /*greedy=*/true).probabilities, ElementsAre(1, 0, 0));
}

TEST(Ucb, FitsItsConfidenceToTheRewardsUnlessTold) {
  for (const double unit : {1e-3, 1.0, 1e3}) {
    Student student("ucb", "", Discrete(1, 2));
    // The deviation is 1 after two pulls, and less from then on.
    student.Learn({{0, 0, 100 * unit}, {0, 1, 102 * unit}});
    // sqrt(2 ln(n + 2)) * (1 - 1 / sqrt(n)) first passes the gap of 2 at n = 23.
    int pulls = 1;
    for (; pulls < 100 && student.Ask(0).probabilities[1] == 1; ++pulls) {
      student.Learn({{0, 1, 102 * unit}});
    }
    EXPECT_EQ(pulls, 23) << unit;
  }
}

TEST(ValueLearners, AskForWhatTheyLack) {
  const Row alone = {.lane = -1};
  EXPECT_THAT(Student("sarsa", "").TryToLearn(alone), Fails(kInvalid, "next_actions or lanes"));
  EXPECT_THAT(Student("td", R"("n_step": 2)").TryToLearn(alone), Fails(kInvalid, "lanes"));
  EXPECT_THAT(Student("q-learning", R"("lambda": 0.5)").TryToLearn(alone),
              Fails(kInvalid, "lanes"));
  EXPECT_THAT(Student("monte-carlo", "").TryToLearn(alone), Fails(kInvalid, "lanes"));
  EXPECT_THAT(Student("monte-carlo", R"("importance_sampling": "weighted")").TryToLearn({}),
              Fails(kInvalid, "behavior_probabilities"));
  EXPECT_THAT(Student("sarsa", "").TryToLearn({.reward = 1e200}), Fails(kInvalid, "rewards[0]"));
}

TEST(ValueLearners, RefuseSettingsThatMakeNoSense) {
  for (const auto& [name, settings, message] : std::vector<std::array<const char*, 3>>{
           {"td", R"("n_step": 2, "lambda": 0.5)", "only one"},
           {"td", R"("policy": [0])", "2 states"},
           {"td", R"("policy": [0, 2])", "policy[1]"},
           {"td", R"("policy": [[0.5, 0.6], 0])", "sum to 1.1"},
           {"td", R"("policy": 7)", "policy must be"},
           {"td", R"("learning_rate.end": 0.1)", "start"},
           {"sarsa", R"("policy": "uniform")", "its own policy"},
           {"lstd", R"("approximator.kind": "network")", "linear features"},
           {"ucb", R"("approximator.kind": "tiles")", "table"}}) {
    EXPECT_THAT(TryStudent(name, settings, Discrete(2, 2)), Fails(kInvalid, message)) << settings;
  }
}

TEST(ValueLearners, AnswerInTheMiddleOfALargeBatch) {
  constexpr int kRows = 1'000'000;
  const LearnerContext context = Discrete(1, 1);
  // With these settings the value counts the rows learned.
  Student student("expected-sarsa", R"("discount": 1, "learning_rate": 1)", context);
  Transitions rows(context.spaces);
  for (Batch* batch : {&rows.observations, &rows.actions, &rows.next_observations})
    batch->Resize(kRows);
  rows.rewards.assign(kRows, 1);
  rows.terminated = rows.truncated = Flags(kRows);
  std::atomic<bool> answered = false;
  std::thread reader([&] {
    while (std::fmod(student.Value(0), kRows) == 0 && student.Value(0) < 500.0 * kRows) continue;
    answered = true;
  });
  int batches = 0;
  for (; !answered; ++batches) EXPECT_OK(student->Learn(rows));
  reader.join();
  EXPECT_LT(batches, 500);
}

TEST(Traces, OfANetworkAreReportedForEachLane) {
  Student student("q-learning", R"("lambda": 0.5, "approximator.kind": "network")");
  student.Learn({{.reward = 1, .lane = 9}});
  // A little more is the room for the one step.
  EXPECT_NEAR(student->Report().lane_bytes, 2 * 10 * 4 * student->Report().parameters + 64, 64);
}

TEST(HeldSteps, AreReportedUntilTheirLaneIsCut) {
  Student student("sarsa", R"("n_step": 100)");
  student.Learn({{.lane = 0}});
  const int64_t step_bytes = student->Report().lane_bytes;
  EXPECT_GT(step_bytes, 0);
  student.Learn({{.lane = 0}, {.lane = 0}, {.lane = 1}, {.lane = 1}});
  EXPECT_EQ(student->Report().lane_bytes, 5 * step_bytes);
  ASSERT_OK(student->CutLane(0));
  EXPECT_EQ(student->Report().lane_bytes, 2 * step_bytes);
}

}  // namespace
}  // namespace rlserve
