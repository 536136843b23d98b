// What every registered algorithm must do. A new one gets these tests by being registered.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "agents/registry.h"
#include "core/archive.h"
#include "core/settings.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;

constexpr int kStates = 4;
constexpr int kActions = 3;

Spaces Small() { return {Space::Discrete(kStates), Space::Discrete(kActions)}; }

// An algorithm with some settings changed, and small spaces that it takes.
struct Variant {
  std::string algorithm;
  std::string settings;
  Spaces spaces = Small();
};

const AlgorithmRegistry& Algorithms() {
  static const AlgorithmRegistry kAlgorithms = BuiltinAlgorithms();
  return kAlgorithms;
}

absl::StatusOr<std::unique_ptr<Learner>> Make(const Variant& variant, const Spaces& spaces) {
  ASSIGN_OR_RETURN(const Algorithm* algorithm, Algorithms().Find(variant.algorithm));
  const auto settings = algorithm->defaults(spaces);
  RETURN_IF_ERROR(OverlayJson(R"({"seed": 1, "discount": 0.5})", *settings));
  RETURN_IF_ERROR(OverlayJson(variant.settings, *settings));
  return algorithm->make(*settings, {spaces});
}
auto Make(const Variant& variant) { return Make(variant, variant.spaces); }

void AppendRandom(Batch& batch, Random& random) {
  const Space& space = batch.space();
  std::vector<double> numbers(space.size());
  for (const Space::Leaf& leaf : space.leaves()) {
    for (int i = leaf.offset; i < leaf.offset + leaf.size; ++i) {
      const double low = std::max(space.low()[i], -5000.0);
      const double high = std::min(space.high()[i], 5000.0);
      numbers[i] = IsReal(leaf.dtype) ? random.Uniform(low, high)
                                      : low + random.Below(static_cast<uint32_t>(high - low) + 1);
    }
  }
  batch.Resize(batch.rows() + 1);
  batch.Write(batch.rows() - 1, numbers);
}

// Random episodes in two alternating lanes, long enough to get any learner past its warm-up.
Transitions Wander(const Spaces& spaces = Small(), int rows = 2400) {
  Random random(7);
  Transitions data(spaces);
  for (int row = 0; row < rows; ++row) {
    if (row < 2 || data.ends_episode(row - 2)) {
      AppendRandom(data.observations, random);
    } else {
      data.observations.Append(data.next_observations, row - 2);
    }
    AppendRandom(data.actions, random);
    AppendRandom(data.next_observations, random);
    data.rewards.push_back(random.Uniform(1, 2));
    data.terminated.push_back(random.Below(8) == 0);
    data.truncated.push_back(!data.terminated.back() && random.Below(8) == 0);
    data.behavior_probabilities.push_back(1 / std::min(spaces.action.Count(), 100.0));
    data.lanes.push_back(row % 2);
  }
  return data;
}

Batch AllStates() {
  Batch states(Small().observation, kStates);
  std::iota(states.leaf<int64_t>().begin(), states.leaf<int64_t>().end(), 0);
  return states;
}

// Everything that a policy believes about some observations, as one list.
std::vector<double> Beliefs(const Policy& policy, const Batch& observations = AllStates()) {
  Estimates estimates = policy.Estimate({observations, {}});
  for (const auto* part : {&estimates.state_values, &estimates.probabilities}) {
    estimates.action_values.insert(estimates.action_values.end(), part->begin(), part->end());
  }
  return estimates.action_values;
}

void Teach(Learner& learner, const Transitions& data) {
  ASSERT_OK(learner.Check(data));
  ASSERT_OK(learner.Learn(data));
}

// It needs the rules of a game, and not only spaces. tests/agents/search has its tests.
bool LearnsGames(const Algorithm& algorithm) {
  return absl::StrContains(Make({algorithm.name, "{}"}).status().message(), "rules of a game");
}

// Each algorithm as it comes, and with each of these that it accepts.
std::vector<Variant> Variants(bool (*applies)(Learner&, const Spaces&)) {
  std::vector<Variant> variants;
  for (const Algorithm& algorithm : Algorithms().entries()) {
    if (LearnsGames(algorithm)) continue;
    Spaces spaces = Small();
    if (!Make({algorithm.name, "{}"}).ok()) spaces.action = Space::Box({-1}, {3});
    for (const char* settings :
         {"{}", R"({"n_step": 3})", R"({"lambda": 0.8})", R"({"memory": 8})"}) {
      const auto learner = Make({algorithm.name, settings, spaces});
      const bool is_default = settings[1] == '}';
      if (learner.ok() ? applies(**learner, spaces) : is_default)
        variants.push_back({algorithm.name, settings, spaces});
    }
  }
  return variants;
}

bool Any(Learner&, const Spaces&) { return true; }
bool Chooses(Learner&, const Spaces& spaces) { return spaces == Small(); }
// The others, such as a planner's solution, only serve a policy.
bool Learns(Learner& learner, const Spaces& spaces) {
  return learner.Check(Wander(spaces, 4)).ok();
}
bool LearnsATable(Learner& learner, const Spaces& spaces) {
  return Learns(learner, spaces) &&
         learner.SetValues(AllStates(), {.action_values = std::vector<double>(kStates * kActions)})
             .ok();
}

std::string NameOf(const ::testing::TestParamInfo<Variant>& info) {
  std::string name =
      absl::StrReplaceAll(info.param.algorithm + info.param.settings, {{"{\"", "_"}, {"-", "_"}});
  std::erase_if(name, [](char c) { return !std::isalnum(c) && c != '_'; });
  return name;
}

class Registered : public ::testing::TestWithParam<Variant> {
 protected:
  std::unique_ptr<Learner> Trained(const Transitions& data) {
    std::unique_ptr<Learner> learner =
        Must(Make(GetParam(), {data.observations.space(), data.actions.space()}));
    Teach(*learner, data);
    return learner;
  }
  std::vector<double> After(const Transitions& data) { return Beliefs(Trained(data)->policy()); }
};
class EveryAlgorithm : public Registered {};
class EveryChooser : public Registered {};
class EveryLearner : public Registered {};
class EveryTable : public Registered {};
INSTANTIATE_TEST_SUITE_P(, EveryAlgorithm, ::testing::ValuesIn(Variants(Any)), NameOf);
INSTANTIATE_TEST_SUITE_P(, EveryChooser, ::testing::ValuesIn(Variants(Chooses)), NameOf);
INSTANTIATE_TEST_SUITE_P(, EveryLearner, ::testing::ValuesIn(Variants(Learns)), NameOf);
INSTANTIATE_TEST_SUITE_P(, EveryTable, ::testing::ValuesIn(Variants(LearnsATable)), NameOf);

TEST(Algorithms, HaveTheCommonSettingsAndExplainAllOfTheirOwn) {
  for (const Algorithm& algorithm : Algorithms().entries()) {
    SCOPED_TRACE(algorithm.name);
    const auto settings = algorithm.defaults(Small());
    EXPECT_OK(OverlayJson(R"({"discount": 0.9, "learning_rate": 0.1, "seed": 0})", *settings));
    EXPECT_OK(Overlay(ToStruct(*settings), *settings));
    EXPECT_FALSE(OverlayJson(R"({"discount": 1.5})", *settings).ok());
    for (const v1::SettingInfo& setting : DescribeSettings(*settings)) {
      EXPECT_NE(setting.description(), "") << setting.name();
    }
  }
}

TEST_P(EveryChooser, DrawsLegalActionsAsOftenAsItSays) {
  constexpr int kRows = 3000;
  const std::unique_ptr<Learner> learner = Must(Make(GetParam()));
  if (Learns(*learner, Small())) Teach(*learner, Wander());
  const Batch observations(Small().observation, kRows);
  for (int illegal = 0; illegal < kActions; ++illegal) {
    Masks masks{kActions, Flags(kRows * kActions, 1)};
    for (int row = 0; row < kRows; ++row) masks.mutable_row(row)[illegal] = 0;
    for (const bool greedy : {false, true}) {
      const Query query{observations, masks, greedy};
      const std::vector<double> stated = learner->policy().Estimate(query).probabilities;
      Random random(illegal);
      Decisions decisions(Small().action);
      learner->policy().Act(query, random, decisions);
      std::vector<double> seen(kActions);
      for (int row = 0; row < kRows; ++row) {
        const int64_t action = decisions.actions.leaf<int64_t>()[row];
        seen[action] += 1.0 / kRows;
        ASSERT_NEAR(decisions.probabilities[row], stated[row * kActions + action], 1e-6);
      }
      EXPECT_EQ(seen[illegal], 0);
      EXPECT_EQ(stated[illegal], 0);
      for (int action = 0; action < kActions; ++action)
        EXPECT_NEAR(seen[action], stated[action], 0.04);
    }
  }
}

TEST_P(EveryAlgorithm, ActsInTheCallersOwnRange) {
  for (const Space& actions : {Space::Discrete(3, -1), Space::MultiDiscrete({2, 3}, {5, -9}),
                               Space::Box({-1, 100}, {0.5, 300})}) {
    const auto learner = Make(GetParam(), {Small().observation, actions});
    const auto real = [](const Space& space) { return space.kind() == Space::Kind::kBox; };
    const bool foreign = real(actions) != real(GetParam().spaces.action);
    if (foreign && absl::IsInvalidArgument(learner.status())) continue;
    ASSERT_OK(learner);
    Random random(0);
    Decisions decisions(actions);
    (*learner)->policy().Act({Batch(Small().observation, 200), {}}, random, decisions);
    std::vector<double> numbers(actions.size());
    for (int row = 0; row < 200; ++row) {
      decisions.actions.Read(row, numbers);
      for (int i = 0; i < actions.size(); ++i) {
        ASSERT_EQ(numbers[i], std::clamp(numbers[i], actions.low()[i], actions.high()[i]));
      }
    }
  }
}

TEST_P(EveryLearner, IgnoresWhatFollowsATerminationEvenIfItIsAlsoATruncation) {
  const Transitions data = Wander(GetParam().spaces);
  Transitions changed = data;
  for (int row = 0; row < data.rows(); ++row) {
    if (!data.terminated[row]) continue;
    changed.next_observations.leaf<int64_t>()[row] = 0;
    changed.truncated[row] = 1;
  }
  EXPECT_EQ(After(changed), After(data));
}

TEST_P(EveryLearner, BootstrapsThroughATimeLimit) {
  const Transitions data = Wander(GetParam().spaces);
  Transitions ended = data;
  for (int row = 0; row < data.rows(); ++row) ended.terminated[row] |= data.truncated[row];
  EXPECT_NE(After(ended), After(data));
}

TEST_P(EveryLearner, LearnsTheSameHoweverRowsAreBatched) {
  const Transitions data = Wander(GetParam().spaces);
  const std::unique_ptr<Learner> whole = Trained(data);
  EXPECT_GT(whole->Report().updates, 0);
  for (const int size : {1, 4, 75}) {
    const std::unique_ptr<Learner> split = Must(Make(GetParam()));
    for (int row = 0; row < data.rows(); row += size) Teach(*split, data.Slice(row, row + size));
    EXPECT_EQ(Beliefs(split->policy()), Beliefs(whole->policy())) << size;
    EXPECT_EQ(split->Report().updates, whole->Report().updates);
  }
}

TEST_P(EveryLearner, IsUntouchedByActingAndItsFrozenPolicyByLearning) {
  const std::unique_ptr<Learner> learner = Trained(Wander(GetParam().spaces));
  const std::string before = SaveToBytes(*learner);
  const std::unique_ptr<Policy> frozen = learner->Freeze();
  const std::vector<double> beliefs = Beliefs(learner->policy());
  Random random(0);
  Decisions decisions(GetParam().spaces.action);
  for (const bool greedy : {false, true})
    learner->policy().Act({AllStates(), {}, greedy}, random, decisions);
  EXPECT_EQ(SaveToBytes(*learner), before);

  Teach(*learner, Wander(GetParam().spaces, 1000));
  EXPECT_NE(Beliefs(learner->policy()), beliefs);
  EXPECT_EQ(Beliefs(*frozen), beliefs);
  const std::unique_ptr<Policy> thawed = Must(Make(GetParam()))->Freeze();
  ASSERT_OK(LoadFromBytes(SaveToBytes(*frozen), *thawed));
  EXPECT_EQ(Beliefs(*thawed), beliefs);
}

TEST_P(EveryLearner, StaysFiniteOnEveryKindOfObservationThatItAccepts) {
  const Space depot = Space::Dict(
      {{"stock", Space::Box({0, -INFINITY}, {900, INFINITY})}, {"day", Space::Discrete(3, 1)}});
  const Space switches =
      Space::Tuple({Space::MultiBinary({2}), Space::MultiDiscrete({2, 3}, {-1, 4})});
  for (const Space& observations : {switches, depot}) {
    const Spaces spaces{observations, GetParam().spaces.action};
    // A method that counts visits may refuse real numbers, if it says so.
    if (observations == depot && absl::IsInvalidArgument(Make(GetParam(), spaces).status()))
      continue;
    Transitions data = Wander(spaces);
    for (double& reward : data.rewards) reward *= 1e4;
    const std::vector<double> beliefs =
        Beliefs(Trained(data)->policy(), data.Slice(0, 20).observations);
    EXPECT_THAT(beliefs, Each(DoubleNear(0, 1e7)));
  }
}

TEST_P(EveryTable, IgnoresIllegalActionsInTheTarget) {
  Transitions data = Wander(Small(), 200);
  data.masks = {kActions, Flags(data.rows() * kActions, 1)};
  for (int row = 0; row < data.rows(); ++row) {
    data.masks.mutable_row(row)[0] = 0;
    data.actions.leaf<int64_t>()[row] = 1 + row / 2 % 2;
  }
  data.next_masks = data.masks;
  const auto legal_values = [&](double illegal_value) {
    Estimates values{.action_values = std::vector<double>(kStates * kActions)};
    for (int state = 0; state < kStates; ++state)
      values.action_values[state * kActions] = illegal_value;
    const std::unique_ptr<Learner> learner = Must(Make(GetParam()));
    EXPECT_OK(learner->SetValues(AllStates(), values));
    Teach(*learner, data);
    values = learner->policy().Estimate({AllStates(), {}});
    for (int state = 0; state < kStates; ++state) values.action_values[state * kActions] = 0;
    return values.action_values;
  };
  EXPECT_EQ(legal_values(100), legal_values(0));
}

TEST_P(EveryTable, KeepsInterleavedLanesApart) {
  // Lane 0 stays in states 0 and 1, where nothing is ever paid.
  Transitions data = Wander(Small(), 200);
  for (int row = 0; row < data.rows(); ++row) {
    for (Batch* states : {&data.observations, &data.next_observations}) {
      int64_t& state = states->leaf<int64_t>()[row];
      state = state % 2 + 2 * data.lanes[row];
    }
    data.rewards[row] *= data.lanes[row];
  }
  const std::vector<double> values =
      Trained(data)->policy().Estimate({AllStates(), {}}).action_values;
  EXPECT_THAT(std::vector(values.begin(), values.begin() + 2 * kActions), Each(0));
  EXPECT_GT(values.back(), 0);
}

}  // namespace
}  // namespace rlserve
