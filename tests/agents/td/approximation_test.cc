// Every value method with every approximator.
#include <cmath>

#include "core/archive.h"
#include "tests/agents/td/student.h"

namespace rlserve {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;

// Those that can give each of a few states a value of its own.
const std::string kKinds[] = {"table",  "polynomial", "fourier", "coarse", "tiles",
                              "radial", "network",    "nearest", "kernel"};

std::string Small(const std::string& kind) {
  return R"("approximator": {"hidden": [16], "neighbors": 1, "kind": ")" + kind + "\"}";
}

TEST(Prediction, FindsTheValuesOfTheRandomWalkWithEveryApproximator) {
  for (const std::string& kind : kKinds) {
    for (const auto& [name, more] : std::vector<std::pair<std::string, std::string>>{
             {"td", ""},
             {"td", R"("n_step": 3, )"},
             {"td", R"("lambda": 0.7, )"},
             {"monte-carlo", R"("policy": "uniform", )"}}) {
      Student student(name, more + R"("discount": 1, )" + Small(kind), Discrete(7, 1));
      Random random(5);
      // Constant steps leave noise, so the estimates of the later episodes are averaged.
      std::vector<double> means(5);
      for (int episode = 0; episode < 1500; ++episode) {
        student.Learn(RandomWalk(random));
        for (int i = 0; i < 5 && episode >= 500 && episode % 10 == 0; ++i)
          means[i] += student.Value(i + 1) / 100;
      }
      EXPECT_THAT(means, Pointwise(DoubleNear(0.08), {1 / 6., 2 / 6., 3 / 6., 4 / 6., 5 / 6.}))
          << name << " " << more << kind;
    }
  }
}

// Stopping pays 0.3, 0.2 or 2 in states 0, 1 and 2, and going on from the last pays nothing.
void PlayStopping(Student& student, Random& random) {
  constexpr double kPay[] = {0.3, 0.2, 2};
  for (int state = 0; state < 3; ++state) {
    const double chance = student.Ask(state).probabilities[0];
    if (random.Uniform() < chance) {
      return student.Learn({{1.0 * state, 0, kPay[state], 0, kTerminated, 0, -1, chance}});
    }
    student.Learn({{1.0 * state, 1, 0, (state + 1) % 3 * 1.0, state == 2 ? kTerminated : kGoesOn, 0,
                    -1, 1 - chance}});
  }
}

TEST(Control, FindsWhereToStopWithEveryApproximator) {
  for (const std::string& kind : kKinds) {
    for (const auto& [name, more] : std::vector<std::pair<std::string, std::string>>{
             {"sarsa", ""},
             {"sarsa", R"("n_step": 2, )"},
             {"sarsa", R"("lambda": 0.7, )"},
             {"expected-sarsa", ""},
             {"q-learning", ""},
             {"double-q", ""},
             {"monte-carlo", ""},
             {"monte-carlo", R"("importance_sampling": "weighted", )"}}) {
      Student student(name, more + R"("discount": 0.9, "epsilon": 0.5, )" + Small(kind),
                      Discrete(3, 2));
      Random random(6);
      const int episodes = kind == "network" ? 2500 : 600;
      for (int episode = 0; episode < episodes; ++episode) PlayStopping(student, random);
      std::vector<double> stops;
      for (const int state : {0, 1, 2}) {
        stops.push_back(student.Ask(state, {}, /*greedy=*/true).probabilities[0]);
      }
      EXPECT_THAT(stops, ElementsAre(0, 0, 1)) << name << " " << more << kind;
    }
  }
}

// States 1 and 2 have the features 1 and 2, and the first leads to the second.
LearnerContext OneFeature() { return {{Space::Box({0}, {2}), Space::Discrete(1)}}; }

TEST(LinearTd, TakesTheTextbooksStep) {
  Student student(
      "td",
      R"("discount": 0.5, "learning_rate": 0.1, "approximator": {"kind": "linear", "raw_steps": true})",
      OneFeature());
  student.Learn({{2, 0, 5, 0, kTerminated}, {1, 0, 3, 2}});
  EXPECT_NEAR(student.Value(1), 1 + 0.1 * (3 + 0.5 * 2 - 1), 1e-12);
}

// Baird's counterexample at its smallest: updating only the first state feeds w back as 2w.
TEST(LinearTd, SaysWhenItDiverges) {
  for (const char* name : {"td", "q-learning"}) {
    Student student(name, R"("learning_rate": 0.1, "approximator": {"kind": "linear"})",
                    OneFeature());
    absl::Status status;
    for (int i = 0; i < 1000 && status.ok(); ++i)
      status = student.TryToLearn({1, 0, 1, 2, kGoesOn, -1});
    EXPECT_THAT(status, Fails(absl::StatusCode::kFailedPrecondition, "diverged"));
    EXPECT_TRUE(std::isfinite(student.Value(2)));
  }
}

// A step of 1 on a feature of 2 turns an error of e into -3e, though the target stays at 1.
TEST(LinearSteps, SayWhenTheyOvershootEverFurther) {
  for (const char* name : {"monte-carlo", "epsilon-greedy", "sarsa"}) {
    Student student(name,
                    R"("learning_rate": 1, "approximator": {"kind": "linear", "raw_steps": true})",
                    OneFeature());
    absl::Status status;
    for (int i = 0; i < 100 && status.ok(); ++i)
      status = student.TryToLearn({2, 0, 1, 0, kTerminated});
    EXPECT_THAT(status, Fails(absl::StatusCode::kFailedPrecondition, "diverged")) << name;
  }
}

// As above, only the first state is updated, and the second lies further out.
TEST(NetworkTd, BootstrapsFromNoMoreThanItsRewardsAddUpTo) {
  for (const char* name : {"td", "sarsa", "expected-sarsa", "q-learning", "double-q"}) {
    Student student(name, R"("discount": 0.99, "learning_rate": 0.01, )" + Small("network"),
                    OneFeature());
    for (int i = 0; i < 1000; ++i) {
      student.Learn({{0, 0, 0, 0, kTerminated}, {1, 0, 1, 2, kGoesOn, -1, 0}});
    }
    EXPECT_NEAR(student.Value(1), 100, 20) << name;
  }
}

TEST(Lstd, SolvesForTheFixedPoint) {
  Student student("lstd", R"("discount": 0.25, "approximator": {"kind": "linear"})", OneFeature());
  student.Learn({{1, 0, 3, 2, kTruncated}, {2, 0, 3, 2, kTerminated}});
  // (1 * (1 - 0.25 * 2) + 2 * 2) w = 1 * 3 + 2 * 3
  EXPECT_NEAR(student.Value(1), 2, 1e-8);
}

TEST(Lstd, IsWhereLinearTdEnds) {
  // Two groups of states, so the fixed point is far from the true values.
  const std::string settings =
      R"("discount": 0.9, "approximator": {"kind": "tiles", "tilings": 1, "tiles": 2})";
  Student lstd("lstd", settings, Discrete(7, 1));
  Student td("td", settings + R"(, "learning_rate": {"start": 1, "power": 1, "visits": 10})",
             Discrete(7, 1));
  Random random(2);
  for (int episode = 0; episode < 4000; ++episode) {
    const std::vector<Row> rows = RandomWalk(random);
    lstd.Learn(rows);
    td.Learn(rows);
  }
  EXPECT_EQ(lstd.Value(3), lstd.Value(5));
  EXPECT_GT(lstd.Value(5), lstd.Value(1) + 0.1);
  for (const int state : {1, 5}) EXPECT_NEAR(td.Value(state), lstd.Value(state), 0.01);
}

TEST(ValueLearners, ResumeInTheMiddleOfEpisodesWithEveryApproximator) {
  for (const std::string kind : {"table", "linear", "polynomial", "fourier", "coarse", "tiles",
                                 "radial", "network", "nearest", "kernel"}) {
    for (const auto& [name, more] : std::vector<std::pair<std::string, std::string>>{
             {"sarsa", R"("lambda": 0.8, )"},
             {"expected-sarsa", R"("n_step": 4, )"},
             {"q-learning", ""},
             {"double-q", R"("lambda": 0.5, )"},
             {"monte-carlo", R"("importance_sampling": "weighted", )"}}) {
      const std::string settings = more + R"("approximator.kind": ")" + kind + '"';
      const LearnerContext context = Discrete(kind == "table" ? 1 << 30 : 6, 3);
      Student unbroken(name, settings, context);
      Student resumed(name, settings, context);
      Random random(7);
      for (int step = 0; step < 200; ++step) {
        if (step == 100) {
          ASSERT_OK(LoadFromBytes(SaveToBytes(*unbroken), *resumed));
        }
        const Row row = {1.0 * random.Below(6),
                         static_cast<int>(random.Below(3)),
                         random.Normal(),
                         1.0 * random.Below(6),
                         step % 23 == 22 ? kTruncated : kGoesOn,
                         step % 2,
                         -1,
                         0.5};
        unbroken.Learn({row});
        if (step >= 100) resumed.Learn({row});
      }
      EXPECT_NE(unbroken.Ask(3).action_values, std::vector<double>(3)) << name << " " << kind;
      EXPECT_TRUE(SaveToBytes(*unbroken) == SaveToBytes(*resumed)) << name << " " << kind;
    }
  }
}

}  // namespace
}  // namespace rlserve
