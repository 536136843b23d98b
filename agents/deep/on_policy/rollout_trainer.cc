#include "agents/deep/on_policy/rollout_trainer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/archive.h"
#include "core/team.h"

namespace rlserve {
namespace {

// The units of the values follow the targets of about this many of the latest steps.
constexpr int64_t kUnitsMemory = 10'000;
// Waking another thread pays for an update with at least this many rows times parameters.
constexpr int64_t kMinSharedWork = 1 << 21;
// Keeps one freak row from overflowing a gradient.
constexpr double kMaxLogRatio = 20;
// Advantages this small beside the values are the critic's rounding errors.
constexpr double kRoundingShare = 1e-8;

struct Moments {
  explicit Moments(std::span<const double> numbers) {
    const auto count = static_cast<double>(numbers.size());
    mean = std::reduce(numbers.begin(), numbers.end()) / count;
    for (const double number : numbers) variance += (number - mean) * (number - mean);
    variance /= count;
  }

  double mean;
  double variance = 0;
};

}  // namespace

RolloutTrainer::RolloutTrainer(const Options& options, const ActorCritic& model,
                               const Space& observations, uint64_t seed, Team* team)
    : options_(options),
      team_(team),
      actor_descent_(options.optimizer, static_cast<int>(model.actor_parameters.size()),
                     observations, Random(seed)),
      critic_descent_(options.optimizer, model.critic.parameter_count(), observations,
                      Random(seed)) {
  if (!model.gru) return;
  memory_descent_.emplace(options.optimizer, options.sequence_steps, *model.gru, observations,
                          Random(seed), team);
}

auto RolloutTrainer::CriticSlopes(double& loss) const {
  return [this, &loss](const Pass& pass, std::span<const int> rows, double share,
                       std::span<float> /*extra_gradient*/) {
    for (int i = 0; i < pass.rows; ++i) {
      const double error = pass.outputs[i] - targets_[rows[i]];
      pass.output_gradient[i] = static_cast<float>(share * error);
      loss += share * error * error / 2;
    }
  };
}

bool RolloutTrainer::Update(RolloutBuffer& rollout, const Rates& rates, ActorCritic& model) {
  // Values that had to climb from 0 would make steps look better or worse for where in the rollout
  // they fell, and a policy that has seen no reward yet would be ruined by following that.
  if (options_.normalize_values && rows_seen_ == 0) {
    model.units.origin = rollout.BalancedValue(options_.discount);
  }
  const bool large = int64_t{rollout.rows()} * model.critic.parameter_count() >= kMinSharedWork;
  const auto side_by_side = [&](auto for_actor, auto for_critic) {
    RunShards(large ? team_ : nullptr, 2,
              [&](int side) { side == 0 ? for_actor() : for_critic(); });
  };
  std::span<const float> states, end_states;
  if (memory_descent_) {
    memory_descent_->Replay(rollout, model);
    states = memory_descent_->states();
    end_states = memory_descent_->end_states();
  }
  side_by_side(
      [&] { WeighSteps(rollout, states, model); },
      [&] {
        model.Evaluate({rollout.observations(), states}, critic_descent_.workspace(), values_);
        model.Evaluate({rollout.ends(), end_states}, critic_descent_.workspace(), end_values_);
      });
  Statistics statistics;
  SetTargets(rollout, statistics);
  if (options_.normalize_values) NormalizeValues(model);
  if (!std::isfinite(model.units.unit) || !std::isfinite(statistics.explained_variance)) {
    return false;
  }
  for (double& target : targets_) target = model.units.ToOutput(target);

  if (memory_descent_) {
    if (!TrainWithMemory(rollout, rates, model, statistics)) return false;
  } else {
    bool actor_is_sound = false, critic_is_sound = false;
    side_by_side(
        [&] { actor_is_sound = TrainActor(rollout, rates, model, statistics.actor); },
        [&] { critic_is_sound = TrainCritic(rollout, rates, model, statistics.value_loss); });
    if (!actor_is_sound || !critic_is_sound) return false;
  }
  statistics_ = statistics;
  return true;
}

void RolloutTrainer::Differentiate(const RolloutBuffer& rollout, const ActorCritic& model,
                                   const Pass& pass, std::span<const int> rows) {
  model.distribution.Differentiate(
      {pass.outputs, model.log_spreads(), rows, rollout.masks(), rollout.actions()}, likelihoods_);
}

void RolloutTrainer::WeighSteps(const RolloutBuffer& rollout, std::span<const float> states,
                                const ActorCritic& model) {
  log_probabilities_.resize(rollout.rows());
  importances_.resize(rollout.rows());
  const auto weigh = [&](int row, const ActionDistribution::Likelihood& now) {
    const double then = rollout.behavior_probability(row);
    const double chance = std::exp(ActionDistribution::Representable(now.log_probability));
    log_probabilities_[row] = now.log_probability;
    // The density of a lost sample cannot be compared with the chance of a bound.
    importances_[row] = Importance::Of(then > 0 && !now.clipped ? chance / then : 1,
                                       options_.max_importance_weight, options_.max_trace_weight);
  };
  const auto weigh_piece = [&](int first, const Pass& pass) {
    piece_rows_.resize(pass.rows);
    std::iota(piece_rows_.begin(), piece_rows_.end(), first);
    Differentiate(rollout, model, pass, piece_rows_);
    for (int i = 0; i < pass.rows; ++i) weigh(first + i, likelihoods_.rows[i]);
  };
  model.ForEachPiece({rollout.observations(), states}, /*greedy=*/false, actor_descent_.workspace(),
                     weigh_piece);
}

void RolloutTrainer::SetTargets(RolloutBuffer& rollout, Statistics& statistics) {
  advantages_.resize(rollout.rows());
  targets_.resize(rollout.rows());
  rollout.Appraise({values_, end_values_, importances_, options_.discount, options_.lambda},
                   advantages_, targets_);
  const Moments advantages(advantages_);
  const Moments targets(targets_);
  statistics.explained_variance =
      targets.variance == 0 ? 0 : std::max(1 - advantages.variance / targets.variance, -1.0);

  if (options_.normalize_advantages) {
    const double deviation = std::sqrt(advantages.variance);
    const double factor = deviation > kRoundingShare * std::abs(targets.mean) ? 1 / deviation : 0;
    for (double& advantage : advantages_) advantage = (advantage - advantages.mean) * factor;
  }
  double weights = 0;
  for (int row = 0; row < rollout.rows(); ++row) {
    const double weight = importances_[row].weight;
    advantages_[row] = WeightedAdvantage(advantages_[row], weight, options_.anchor);
    weights += weight;
  }
  statistics.importance_weight = weights / rollout.rows();
}

void RolloutTrainer::NormalizeValues(ActorCritic& model) {
  const auto rows = static_cast<int64_t>(targets_.size());
  rows_seen_ = std::min(rows_seen_ + rows, std::max(kUnitsMemory, rows));
  target_moments_.Observe(targets_, static_cast<double>(rows) / static_cast<double>(rows_seen_));
  model.ChangeUnits(target_moments_.Standard());
}

bool RolloutTrainer::ImproveActor(const RolloutBuffer& rollout, const Rates& rates,
                                  const Minibatches& minibatches, ActorCritic& model,
                                  ActorStatistics& statistics) {
  const size_t outputs = model.actor.outputs();
  ActorStatistics sums;
  const auto slopes = [&](const Pass& pass, std::span<const int> rows, double share,
                          std::span<float> spread_gradient) {
    Differentiate(rollout, model, pass, rows);
    const size_t width = outputs + spread_gradient.size();
    for (int i = 0; i < pass.rows; ++i) {
      const int row = rows[i];
      const auto [log_probability, entropy, on_bound] = likelihoods_.rows[i];
      const double* score = &likelihoods_.scores[i * width];
      const double* entropy_gradient = &likelihoods_.entropy_gradients[i * width];
      const double log_ratio = std::min(log_probability - log_probabilities_[row], kMaxLogRatio);
      const double ratio = std::exp(log_ratio);
      const Gain gain = options_.clipped ? ClippedGain(ratio, advantages_[row], rates.clip_range)
                                         : PlainGain(log_probability, advantages_[row]);
      const auto slope = [&](size_t index) {
        return static_cast<float>(
            -share * (gain.slope * score[index] + rates.entropy_bonus * entropy_gradient[index]));
      };
      for (size_t j = 0; j < outputs; ++j) pass.output_gradient[i * outputs + j] = slope(j);
      for (size_t j = 0; j < spread_gradient.size(); ++j) spread_gradient[j] += slope(outputs + j);

      sums.loss -= share * (gain.value + rates.entropy_bonus * entropy);
      sums.entropy += share * entropy;
      sums.divergence += share * (ratio - 1 - log_ratio);
      sums.clipped_share += share * (options_.clipped && std::abs(ratio - 1) > rates.clip_range);
    }
  };

  const auto log_spreads = std::span(model.actor_parameters).subspan(model.actor.parameter_count());
  const auto least = static_cast<float>(std::log(options_.min_spread));
  const auto most = static_cast<float>(std::log(options_.max_spread));
  int count = 0;
  bool far = false;
  for (int epoch = 0; epoch < options_.epochs && !far; ++epoch) {
    const int dealt = minibatches.deal();
    for (int minibatch = 0; minibatch < dealt && !far; ++minibatch, ++count) {
      const double before = sums.divergence;
      minibatches.differentiate(minibatch, slopes);
      far = options_.max_divergence > 0 && sums.divergence - before > options_.max_divergence;
      if (far) continue;
      if (!actor_descent_.Step(model.actor_parameters, rates.learning_rate)) return false;
      for (float& log_spread : log_spreads) log_spread = std::clamp(log_spread, least, most);
      if (!minibatches.step_the_rest()) return false;
    }
  }
  statistics = {sums.loss / count, sums.entropy / count, sums.divergence / count,
                sums.clipped_share / count};
  return std::isfinite(sums.loss) && std::isfinite(sums.divergence);
}

bool RolloutTrainer::TrainActor(const RolloutBuffer& rollout, const Rates& rates,
                                ActorCritic& model, ActorStatistics& statistics) {
  const auto deal = [&] { return actor_descent_.Deal(rollout.rows(), options_.batch_size); };
  const auto differentiate = [&](int minibatch, MinibatchDescent::Slopes slopes) {
    actor_descent_.ComputeGradient(model, model.actor, model.actor_parameters,
                                   rollout.observations(), minibatch, slopes);
  };
  return ImproveActor(rollout, rates, {deal, differentiate, [] { return true; }}, model,
                      statistics);
}

bool RolloutTrainer::TrainCritic(const RolloutBuffer& rollout, const Rates& rates,
                                 ActorCritic& model, double& loss) {
  double sum = 0;
  int count = 0;
  for (int epoch = 0; epoch < options_.epochs; ++epoch) {
    const int minibatches = critic_descent_.Deal(rollout.rows(), options_.batch_size);
    for (int minibatch = 0; minibatch < minibatches; ++minibatch, ++count) {
      critic_descent_.ComputeGradient(model, model.critic, model.critic_parameters,
                                      rollout.observations(), minibatch, CriticSlopes(sum));
      if (!critic_descent_.Step(model.critic_parameters, rates.critic_learning_rate)) return false;
    }
  }
  loss = sum / count;
  return true;
}

// The critic's steps move the policy too, through the memory, so they end with the actor's.
bool RolloutTrainer::TrainWithMemory(const RolloutBuffer& rollout, const Rates& rates,
                                     ActorCritic& model, Statistics& statistics) {
  double sum = 0;
  int count = 0;
  const auto deal = [&] { return memory_descent_->Deal(options_.batch_size); };
  const auto differentiate = [&](int minibatch, MinibatchDescent::Slopes slopes) {
    memory_descent_->ComputeGradient(
        model, rollout.observations(), minibatch,
        {model.actor, model.actor_parameters, actor_descent_, slopes},
        {model.critic, model.critic_parameters, critic_descent_, CriticSlopes(sum)});
    statistics.value_loss = sum / ++count;
  };
  const auto step_the_rest = [&] {
    return critic_descent_.Step(model.critic_parameters, rates.critic_learning_rate) &&
           memory_descent_->Step(model.gru_parameters, rates.learning_rate);
  };
  return ImproveActor(rollout, rates, {deal, differentiate, step_the_rest}, model,
                      statistics.actor) &&
         std::isfinite(sum);
}

void RolloutTrainer::Serialize(Archive& archive) {
  ActorStatistics& actor = statistics_.actor;
  archive(actor_descent_, critic_descent_, target_moments_, rows_seen_, actor.loss, actor.entropy,
          actor.divergence, actor.clipped_share, statistics_.value_loss,
          statistics_.explained_variance, statistics_.importance_weight);
  if (memory_descent_) archive(*memory_descent_);
  archive.Require(rows_seen_ >= 0, "the count of steps");
}

}  // namespace rlserve
