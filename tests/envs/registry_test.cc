// What every registered environment must do.
#include "envs/registry.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "absl/strings/ascii.h"
#include "core/archive.h"
#include "core/team.h"
#include "envs/snapshot.h"
#include "tests/envs/driver.h"

namespace rlserve {
namespace {

struct Variant {
  std::string id;
  std::string options;  // The inside of a JSON object.
};

// Every environment as registered, and options that take other paths through their code.
std::vector<Variant> Variants() {
  std::vector<Variant> variants = {
      {"Taxi-v4", R"("is_rainy": true, "fickle_passenger": true, "fickle_probability": 0.8)"},
      {"Blackjack-v1", R"("natural": true, "sab": false)"},
      {"CliffWalking-v1", R"("is_slippery": true)"},
      {"KuhnPoker-v0", R"("players": 3)"},
      {"Bandit-v0", R"("drift": 0.1)"},
      {"Gridworld-v0", R"("slip": 0.2, "map": ["S.H", "#.G"])"},
      {"WindyGridworld-v0", R"("king_moves": true, "can_stay": true, "stochastic_wind": true)"},
      {"RandomWalk-v0", R"("states": 20, "jump": 8, "left_reward": -1)"}};
  const EnvRegistry registry = BuiltinEnvs();
  for (const EnvType& type : registry.entries()) variants.push_back({type.name, ""});
  return variants;
}

std::shared_ptr<const Env> WithLimit(const Variant& variant, int steps) {
  return Must(
      Make(variant.id, absl::StrCat("{", variant.options, variant.options.empty() ? "" : ",",
                                    R"("max_episode_steps": )", steps, "}")));
}

std::string NameOfTest(const testing::TestParamInfo<Variant>& info) {
  std::string name = info.param.id + (info.param.options.empty() ? "" : "WithOptions");
  std::erase_if(name, [](char c) { return !absl::ascii_isalnum(c); });
  return name;
}

class EveryEnv : public testing::TestWithParam<Variant> {
 protected:
  static constexpr int kLimit = 7;

  const std::shared_ptr<const Env> env_ = WithLimit(GetParam(), kLimit);
};

TEST_P(EveryEnv, ACopyDependsOnlyOnItsSeedAndActions) {
  Team team(3);
  for (const Autoreset mode : {Autoreset::kNextStep, Autoreset::kSameStep}) {
    Driver many(*env_, {.size = 1030, .autoreset = mode, .team = &team});
    ASSERT_OK(many.Reset(100));
    const auto histories = many.Play(kLimit + 2, 5);
    Driver one(*env_, {.autoreset = mode});
    for (const int row : {0, 1023, 1029}) {
      ASSERT_OK(one.Reset(100 + row));
      EXPECT_EQ(one.Play(kLimit + 2, 5 + row)[0], histories[row]);
    }
  }
}

TEST_P(EveryEnv, StaysInItsSpaceAndTruncatesAtTheLimit) {
  Driver driver(*env_, {.autoreset = Autoreset::kSameStep});
  ASSERT_OK(driver.Reset(1));
  const Space& space = driver.spec.spaces.observation;
  for (int step = 0, length = 1; step < 200; ++step, ++length) {
    driver.Play(1, step);
    const Timestep& last = driver.last;
    for (int i = 0; const double number : Row(last.observations.values)) {
      ASSERT_GE(number, space.low()[i]);
      ASSERT_LE(number, space.high()[i++]);
    }
    ASSERT_EQ(last.observations.masks.legal.size(),
              driver.spec.masked ? driver.spec.spaces.action.mask_width() : 0);
    ASSERT_EQ(last.truncated[0], length == kLimit);
    const bool ended = last.terminated[0] || last.truncated[0];
    ASSERT_EQ(last.final_observations.values.rows(), ended);
    if (ended) length = 0;
  }
}

TEST_P(EveryEnv, ContinuesFromASnapshotAsItWouldHave) {
  for (const Autoreset mode : {Autoreset::kNextStep, Autoreset::kSameStep}) {
    for (const int steps : {0, 3, kLimit}) {
      Driver original(*env_, {.size = 5, .autoreset = mode});
      ASSERT_OK(original.Reset(3));
      original.Play(steps, 0);
      Driver restored(*env_, {.size = 5, .autoreset = mode});
      ASSERT_OK(restored.batch->Restore(original.batch->Snapshot(), restored.last.observations));
      EXPECT_EQ(Row(restored.last.observations.values, 4),
                Row(original.last.observations.values, 4));
      EXPECT_EQ(restored.last.observations.infos, original.last.observations.infos);
      EXPECT_EQ(restored.Play(20, 1), original.Play(20, 1));
    }
  }
}

TEST_P(EveryEnv, RefusesOrSurvivesAnEditedSnapshot) {
  Driver driver(*env_);
  ASSERT_OK(driver.Reset(3));
  const std::string snapshot = driver.batch->Snapshot();
  const std::string body = snapshot.substr(0, snapshot.size() - sizeof(uint32_t));
  for (size_t i = 0; i < body.size(); ++i) {
    for (const char byte : {'\0', '\x0f', '\x7f', '\xff'}) {
      std::string edited = body;
      edited[i] = byte;
      uint32_t checksum = Checksum(edited);
      const std::string before = driver.batch->Snapshot();
      const absl::Status status =
          driver.batch->Restore(edited + SaveToBytes(checksum), driver.last.observations);
      if (!status.ok()) {
        ASSERT_EQ(status.code(), kInvalid);
        ASSERT_EQ(driver.batch->Snapshot(), before);
        continue;
      }
      // The flag that says whether it has been reset may be the one that was edited.
      if (driver.batch->Render(0).status().code() == kNotNow) continue;
      const auto histories = driver.Play(2, i);
      for (const double number : histories[0]) ASSERT_TRUE(std::isfinite(number)) << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryEnv, testing::ValuesIn(Variants()), NameOfTest);

void ExpectWellFormed(const FiniteModel& model, const EnvSpec& spec) {
  const Mdp& mdp = model.mdp;
  EXPECT_EQ(mdp.action_count, spec.spaces.action.Count());
  EXPECT_EQ(model.observations.rows(), mdp.state_count());
  EXPECT_NEAR(std::accumulate(mdp.start.begin(), mdp.start.end(), 0.0), 1, 1e-12);
  int faults = 0;
  for (int state = 0; state < mdp.state_count(); ++state) {
    faults += mdp.IsTerminal(state) && mdp.start[state] > 0;
    for (int choice = mdp.first_choice[state]; choice < mdp.first_choice[state + 1]; ++choice) {
      faults += mdp.FindChoice(state, mdp.actions[choice]) != choice;
      double sum = 0;
      for (int i = mdp.first_outcome[choice]; i < mdp.first_outcome[choice + 1]; ++i) {
        sum += mdp.probabilities[i];
        faults += mdp.IsTerminal(mdp.next_states[i]) && !mdp.terminated[i];
      }
      faults += std::abs(sum - 1) > 1e-12;
    }
  }
  EXPECT_EQ(faults, 0);
}

// Follows one arbitrary policy for some steps, exactly through the model and by sampling, and
// compares how often each observation is seen and what is earned. Hidden state is no obstacle.
class TableAgainstSampling {
 public:
  static constexpr int kCopies = 3000;

  TableAgainstSampling(const Env& env, bool exploring_starts)
      : model_(*env.model()),
        driver_(env, {.size = kCopies, .exploring_starts = exploring_starts}),
        distribution_(model_.mdp.start),
        live_(kCopies, true) {
    EXPECT_OK(driver_.Reset(0));
    if (!exploring_starts) return;
    int count = 0;
    for (int state = 0; state < distribution_.size(); ++state) {
      count += static_cast<int>(distribution_[state] = !model_.mdp.IsTerminal(state));
    }
    for (double& probability : distribution_) probability /= count;
  }

  void CompareObservations() const {
    std::map<uint64_t, std::pair<double, int>> cells;
    for (int state = 0; state < distribution_.size(); ++state) {
      cells[Key(model_.observations, state)].first += distribution_[state] * kCopies;
    }
    for (int row = 0; row < kCopies; ++row) {
      cells[Key(driver_.last.observations.values, row)].second += live_[row];
    }
    for (const auto& [key, cell] : cells) {
      const auto [expected, seen] = cell;
      ASSERT_NEAR(seen, expected, expected == 0 ? 0 : 5 * std::sqrt(expected) + 3) << key;
    }
  }

  void StepAndCompareRewards() {
    ++step_;
    const Observations& shown = driver_.last.observations;
    std::vector<double> actions(kCopies);
    for (int row = 0; row < kCopies; ++row) {
      actions[row] = driver_.spec.spaces.action.low()[0] + Choose(shown.values, shown.masks, row);
    }
    ASSERT_OK(driver_.Step(actions));
    double sum = 0;
    double squares = 0;
    for (int row = 0; row < kCopies; ++row) {
      if (!live_[row]) continue;
      sum += driver_.last.rewards[row];
      squares += std::pow(driver_.last.rewards[row], 2);
      live_[row] = !driver_.last.terminated[row];
    }
    const auto [mean, mean_square] = StepExactly();
    const double variance = std::max(squares, mean_square * kCopies) - mean * mean * kCopies;
    EXPECT_NEAR(sum, mean * kCopies, 5 * std::sqrt(std::max(variance, 0.0)) + 1e-6);
  }

 private:
  static uint64_t Key(const Batch& observations, int row) {
    uint64_t key = 0;
    for (const double number : Row(observations, row))
      key = key * 10007 + std::lround(number * 100);
    return key;
  }

  int Choose(const Batch& observations, const Masks& masks, int row) const {
    const int count = model_.mdp.action_count;
    int action =
        static_cast<int>(((Key(observations, row) + step_) * 0x9e3779b97f4a7c15 >> 40) % count);
    while (!masks.empty() && !masks.row(row)[action]) action = (action + 1) % count;
    return action;
  }

  // Returns the mean of the reward, and of its square.
  std::pair<double, double> StepExactly() {
    const Mdp& mdp = model_.mdp;
    std::pair<double, double> moments;
    std::vector<double> next(distribution_.size());
    for (int state = 0; state < next.size(); ++state) {
      if (distribution_[state] == 0) continue;
      const int choice = mdp.FindChoice(state, Choose(model_.observations, model_.masks, state));
      for (int i = mdp.first_outcome.at(choice); i < mdp.first_outcome[choice + 1]; ++i) {
        const double probability = distribution_[state] * mdp.probabilities[i];
        moments.first += probability * mdp.rewards[i];
        moments.second += probability * mdp.rewards[i] * mdp.rewards[i];
        if (!mdp.terminated[i]) next[mdp.next_states[i]] += probability;
      }
    }
    distribution_ = next;
    return moments;
  }

  const FiniteModel& model_;
  Driver driver_;
  std::vector<double> distribution_;
  std::vector<bool> live_;
  int step_ = 0;
};

TEST(EveryFiniteEnv, HasATableThatAgreesWithItsSampling) {
  for (const Variant& variant : Variants()) {
    SCOPED_TRACE(variant.id + variant.options);
    const auto env = WithLimit(variant, 0);
    if (env->model() == nullptr) continue;
    ExpectWellFormed(*env->model(), env->spec());
    for (const bool exploring_starts : {false, true}) {
      TableAgainstSampling comparison(*env, exploring_starts);
      for (int step = 0; step < 4; ++step) {
        comparison.CompareObservations();
        comparison.StepAndCompareRewards();
      }
    }
  }
}

TEST(MakeEnv, SaysWhatIsWrong) {
  EXPECT_THAT(Make("Cartpole-v1"), Fails(absl::StatusCode::kNotFound, "'CartPole-v1'?"));
  EXPECT_THAT(Make(""), Fails(kInvalid, "either an id or an mdp"));
  EXPECT_THAT(Make("Taxi-v4", R"({"is_rainey": true})"), Fails(kInvalid, "'is_rainy'?"));
  for (const char* id : {"Acrobot-v1", "Taxi-v4", "Go-v0"}) {
    EXPECT_THAT(Make(id, R"({"max_episode_step": 9})"), Fails(kInvalid, "'max_episode_steps'?"));
  }
  EXPECT_OK(Make("Taxi-v4", R"({"Is-Rainy": true})"));
  EXPECT_THAT(Make("Gambler-v0", R"({"goal": 1e9})"), Fails(kInvalid, "goal"));
  for (const std::string steps : {"-2", "1.5", "1e10", "\"many\""}) {
    EXPECT_THAT(Make("Taxi-v4", R"({"max_episode_steps": )" + steps + "}"),
                Fails(kInvalid, "max_episode_steps must be a whole number"));
  }
}

TEST(MakeEnv, KeepsThePassMarkOnlyForTheRegisteredProblem) {
  const auto mark = [](const char* options) {
    return Must(Make("CartPole-v1", options))->spec().pass_mark;
  };
  EXPECT_EQ(mark("{}"), 475);
  EXPECT_EQ(mark(R"({"max_episode_steps": 500, "sutton_barto_reward": false})"), 475);
  EXPECT_EQ(mark(R"({"max_episode_steps": 200})"), std::nullopt);
  EXPECT_EQ(mark(R"({"sutton_barto_reward": true})"), std::nullopt);
  EXPECT_EQ(Must(Make("Taxi-v4"))->spec().pass_mark, std::nullopt);
}

}  // namespace
}  // namespace rlserve
