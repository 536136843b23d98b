#include "agents/td/value_policy.h"

#include <cmath>

#include "agents/greedy.h"
#include "agents/td/given_policy.h"
#include "agents/td/table_loops.h"
#include "core/archive.h"

namespace rlserve {

ValuePolicy::ValuePolicy(Options options, std::unique_ptr<Approximator> approximator, int outputs)
    : options_(std::move(options)),
      values_(std::move(approximator), outputs),
      action_count_(options_.actions ? static_cast<int>(options_.actions->count()) : 1),
      confidence_unit_(options_.relative_confidence ? 0 : 1) {}

void ValuePolicy::NoteRewards(std::span<const double> rewards) {
  if (!options_.relative_confidence) return;
  ShortLock::Writing hold(values_.lock());
  for (size_t row = 0; row < rewards.size(); ++row, hold.Pause()) {
    rewards_.Add(rewards[row]);
    confidence_unit_ = std::max(confidence_unit_, rewards_.deviation());
  }
}

void ValuePolicy::Serialize(Archive& archive) {
  archive(values_);
  if (options_.relative_confidence) archive(rewards_, confidence_unit_);
}

// `outputs` may view `means`, which therefore only ever grows here.
std::span<const double> ValuePolicy::MeanOfHalves(std::span<const double> outputs,
                                                  std::vector<double>& means) const {
  means.resize(outputs.size());
  for (int action = 0; action < action_count_; ++action) {
    means[action] = (outputs[action] + outputs[action_count_ + action]) / 2;
  }
  return std::span(means).first(action_count_);
}

std::span<const double> ValuePolicy::UpperBounds(Input& input) const {
  const std::span<const double> values = ActionValues(input);
  const double log_time = std::log(values_.visits(input) + 1);
  const double confidence = options_.confidence * confidence_unit_;
  input.numbers.resize(action_count_);
  for (int action = 0; action < action_count_; ++action) {
    const double pulls = values_.visits(input, action);
    input.numbers[action] =
        pulls > 0 ? values[action] + confidence * std::sqrt(log_time / pulls) : HUGE_VAL;
  }
  return input.numbers;
}

inline double ValuePolicy::Exploration(const Query& query, int row, const Input& input) const {
  if (query.greedy) return 0;
  return options_.exploring_starts && !query.starts.empty() && query.starts[row] ? 1
                                                                                 : Epsilon(input);
}

inline std::span<const double> ValuePolicy::Preferences(const Query& query, Input& input) const {
  return options_.confidence > 0 && !query.greedy ? UpperBounds(input) : ActionValues(input);
}

std::vector<double> ValuePolicy::Epsilons(const Query& query) const {
  if (query.greedy || (options_.epsilon.start == 0 && options_.epsilon.end == 0)) return {};
  std::vector<double> epsilons;
  Input input;
  ShortLock::Reading hold(values_.lock());
  for (int row = 0; row < query.observations.rows(); ++row, hold.Pause()) {
    if (values_.table()) values_.Encode(query.observations, row, input);
    epsilons.push_back(Epsilon(input));
  }
  return epsilons;
}

void ValuePolicy::Act(const Query& query, Random& random, Decisions& decisions) const {
  if (options_.given) return options_.given->Act(query, Epsilons(query), random, decisions);
  const int rows = query.observations.rows();
  decisions.Resize(rows);
  if (options_.confidence == 0 && !options_.exploring_starts &&
      IsPlainTable(values_, query.observations.space(), decisions.actions.space())) {
    return ActOnPlainTable(values_, options_.epsilon, query, random, decisions);
  }
  const Enumeration& actions = *options_.actions;
  Input input;
  Flags scratch;
  ShortLock::Reading hold(values_.lock());
  for (int row = 0; row < rows; ++row, hold.Pause()) {
    values_.Encode(query.observations, row, input);
    const EpsilonGreedy choice(Preferences(query, input), actions.Legal(query.masks, row, scratch),
                               Exploration(query, row, input));
    const int action = choice.Sample(random);
    actions.Write(action, decisions.actions, row);
    decisions.probabilities[row] = choice.Probability(action);
  }
}

Estimates ValuePolicy::Estimate(const Query& query) const {
  Estimates estimates;
  if (options_.given)
    estimates.probabilities = options_.given->Probabilities(query, Epsilons(query));
  Input input;
  Flags scratch;
  ShortLock::Reading hold(values_.lock());
  for (int row = 0; row < query.observations.rows(); ++row, hold.Pause()) {
    values_.Encode(query.observations, row, input);
    const std::span<const double> values = ActionValues(input);
    if (options_.given) {
      estimates.state_values.push_back(values[0]);
      continue;
    }
    const std::span<const uint8_t> legal = options_.actions->Legal(query.masks, row, scratch);
    estimates.action_values.insert(estimates.action_values.end(), values.begin(), values.end());
    estimates.state_values.push_back(
        EpsilonGreedy(values, legal, options_.on_policy ? Epsilon(input) : 0).MeanValue());
    const EpsilonGreedy choice(Preferences(query, input), legal, Exploration(query, row, input));
    for (int action = 0; action < action_count_; ++action) {
      estimates.probabilities.push_back(choice.Probability(action));
    }
  }
  return estimates;
}

}  // namespace rlserve
