#include "agents/planning/solution_agent.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/synchronization/mutex.h"
#include "agents/enumeration.h"
#include "agents/export/choice.h"
#include "agents/given_values.h"
#include "agents/greedy.h"
#include "agents/registry.h"
#include "core/archive.h"
#include "core/settings.h"
#include "rlserve/v1/solution_settings.pb.h"

namespace rlserve {
namespace {

constexpr int64_t kMaxEntries = 1 << 25;

template <class Vector>
auto Row(Vector& table, int64_t row, size_t width) {
  return std::span(table).subspan(row * width, width);
}

// The policy is stored beside the values because it does not follow from them: an action can tie
// with the best and yet go round in circles, and an evaluated policy need not be greedy at all.
class SolutionPolicy final : public Policy {
 public:
  SolutionPolicy(const Enumeration& states, const Enumeration& actions)
      : states_(states), actions_(actions), width_(actions.count()) {
    tables_.action_values.resize(states.count() * width_);
    tables_.state_values.resize(states.count());
    tables_.probabilities.resize(states.count() * width_);
  }

  std::unique_ptr<Policy> Copy() const {
    auto copy = std::make_unique<SolutionPolicy>(states_, actions_);
    absl::ReaderMutexLock lock(&mutex_);
    copy->tables_ = tables_;
    return copy;
  }

  int64_t parameters() const { return states_.count() * static_cast<int64_t>(2 * width_ + 1); }

  void Act(const Query& query, Random& random, Decisions& decisions) const override {
    const int rows = query.observations.rows();
    decisions.Resize(rows);
    std::vector<double> probabilities(width_);
    absl::ReaderMutexLock lock(&mutex_);
    for (int row = 0; row < rows; ++row) {
      Distribution(query, row, probabilities);
      const int action = SampleAction(probabilities, random);
      actions_.Write(action, decisions.actions, row);
      decisions.probabilities[row] = probabilities[action];
    }
  }

  Estimates Estimate(const Query& query) const override {
    const int rows = query.observations.rows();
    Estimates estimates = {std::vector<double>(rows * width_), std::vector<double>(rows),
                           std::vector<double>(rows * width_)};
    absl::ReaderMutexLock lock(&mutex_);
    for (int row = 0; row < rows; ++row) {
      const int64_t state = states_.Index(query.observations, row);
      std::ranges::copy(Row(tables_.action_values, state, width_),
                        Row(estimates.action_values, row, width_).begin());
      estimates.state_values[row] = tables_.state_values[state];
      Distribution(query, row, Row(estimates.probabilities, row, width_));
    }
    return estimates;
  }

  absl::Status Export(PolicyGraph& graph) const override {
    absl::ReaderMutexLock lock(&mutex_);
    const Symbol values = graph.Constant(tables_.action_values, {states_.count(), actions_.count()})
                              .Rows(Enumerate(graph.observations()));
    ChooseFromTable(graph, tables_.probabilities, values);
    graph.SetActionValues(values);
    return absl::OkStatus();
  }

  absl::Status Set(const Batch& observations, const Estimates& values) {
    const int rows = observations.rows();
    RETURN_IF_ERROR(CheckGivenCount("action_values", values.action_values, rows, actions_.count()));
    RETURN_IF_ERROR(CheckGivenCount("state_values", values.state_values, rows, 1));
    RETURN_IF_ERROR(CheckGivenProbabilities(values.probabilities, rows, actions_.count()));
    const auto copy = [&](const std::vector<double>& given, std::vector<double>& table,
                          size_t width) {
      for (int row = 0; row < given.size() / width; ++row) {
        std::ranges::copy(Row(given, row, width),
                          Row(table, states_.Index(observations, row), width).begin());
      }
    };
    absl::MutexLock lock(&mutex_);
    copy(values.action_values, tables_.action_values, width_);
    copy(values.state_values, tables_.state_values, 1);
    copy(values.probabilities, tables_.probabilities, width_);
    return absl::OkStatus();
  }

  void Serialize(Archive& archive) override {
    archive(std::span(tables_.action_values), std::span(tables_.state_values),
            std::span(tables_.probabilities));
  }

 private:
  // The stored policy over the legal actions. If it has none of them, the best by value.
  void Distribution(const Query& query, int row, std::span<double> probabilities) const {
    Flags scratch;
    const std::span<const uint8_t> legal = actions_.Legal(query.masks, row, scratch);
    const int64_t state = states_.Index(query.observations, row);
    const std::span<const double> stored = Row(tables_.probabilities, state, width_);
    double total = 0;
    for (size_t action = 0; action < width_; ++action) {
      total += IsLegal(legal, action) ? stored[action] : 0;
    }
    const EpsilonGreedy<double> greedy(Row(tables_.action_values, state, width_), legal);
    for (int action = 0; action < width_; ++action) {
      const double share = IsLegal(legal, action) ? stored[action] : 0;
      probabilities[action] = total > 0 ? share / total : greedy.Probability(action);
    }
  }

  const Enumeration states_;
  const Enumeration actions_;
  const size_t width_;
  mutable absl::Mutex mutex_;
  Estimates tables_;
};

class SolutionAgent final : public Learner {
 public:
  SolutionAgent(const Enumeration& states, const Enumeration& actions) : policy_(states, actions) {}

  LearnerTraits traits() const override { return {.predicts = true}; }

  absl::Status Check(const Transitions& /*transitions*/) const override {
    return Invalid("this agent holds a planner's solution, and does not learn");
  }
  absl::Status Learn(const Transitions& /*transitions*/) override { return absl::OkStatus(); }
  absl::Status CutLane(int /*lane*/) override { return absl::OkStatus(); }

  const Policy& policy() const override { return policy_; }
  std::unique_ptr<Policy> Freeze() const override { return policy_.Copy(); }
  absl::Status SetValues(const Batch& observations, const Estimates& values) override {
    return policy_.Set(observations, values);
  }
  LearnerReport Report() const override { return {.parameters = policy_.parameters()}; }
  void Serialize(Archive& archive) override { archive(policy_); }

 private:
  SolutionPolicy policy_;
};

absl::StatusOr<std::unique_ptr<Learner>> MakeSolution(const v1::SolutionSettings& /*settings*/,
                                                      const LearnerContext& context) {
  ASSIGN_OR_RETURN(const Enumeration actions,
                   Enumeration::Of(context.spaces.action, Enumeration::kMaxActions, "actions"));
  ASSIGN_OR_RETURN(
      const Enumeration states,
      Enumeration::Of(context.spaces.observation, kMaxEntries / actions.count(), "observations"));
  RETURN_IF_ERROR(context.allowance.Reserve(
      kBytesPerParameter * static_cast<double>(states.count() * actions.count()), "its table"));
  return std::make_unique<SolutionAgent>(states, actions);
}

}  // namespace

absl::Status LoadSolution(const Mdp& mdp, const Batch& observations, const Plan& plan,
                          std::span<const double> given_policy, Learner& learner) {
  // Numbers on the wire must be finite.
  constexpr double kUnavailable = std::numeric_limits<float>::lowest();
  ASSIGN_OR_RETURN(const Enumeration looks,
                   Enumeration::Of(observations.space(), kMaxEntries, "observations"));
  std::vector<int32_t> first_rows(looks.count(), -1);
  const size_t width = mdp.action_count;
  Batch live(observations.space());
  Estimates values;
  for (int state = 0; state < mdp.state_count(); ++state) {
    if (mdp.IsTerminal(state)) continue;
    const int row = live.rows();
    live.Append(observations, state);
    values.state_values.push_back(plan.values[state]);
    values.action_values.resize(live.rows() * width, kUnavailable);
    values.probabilities.resize(live.rows() * width);
    const std::span<double> probabilities = Row(values.probabilities, row, width);
    for (int choice = mdp.first_choice[state]; choice < mdp.first_choice[state + 1]; ++choice) {
      const int action = mdp.actions[choice];
      Row(values.action_values, row, width)[action] = plan.action_values[choice];
      probabilities[action] =
          given_policy.empty() ? action == plan.policy[state] : given_policy[choice];
    }
    int32_t& first = first_rows[looks.Index(observations, state)];
    if (first < 0) first = row;
    if (!std::ranges::equal(probabilities, Row(values.probabilities, first, width))) {
      return Invalid("the policy tells apart states that look alike, so no agent can play it");
    }
  }
  return learner.SetValues(live, values);
}

void RegisterSolution(AlgorithmRegistry& registry) {
  registry.Add(Algorithm::Of(
      kSolutionAlgorithm, "Serves the answer of `rlserve solve --name`, and does not learn",
      [](const Spaces&) { return Preset<v1::SolutionSettings>(R"({"discount": 0.99})"); },
      MakeSolution));
}

}  // namespace rlserve
