#include "agents/deep/sac/sac_trainer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "agents/greedy.h"
#include "core/archive.h"
#include "core/team.h"

namespace rlserve {
namespace {

// With fewer multiplications in a critic's pass, another thread costs more than it saves.
constexpr int64_t kMinSharedProducts = 1 << 18;
// The first guess at the values looks no more steps ahead than this.
constexpr double kMaxHorizon = 1000;
// Targets that differ by less than this share of their size differ by rounding.
constexpr double kRounding = 1e-9;
// Where actions make no difference the temperature would fall for ever, and take as long to return.
constexpr float kMaxLogWarming = 15;
// States seem alike if values that look this many steps ahead vary by less than this share of what
// rewards do. A wrong verdict is costly: a scout can drive a system far from its useful range.
constexpr double kTellingLookahead = 10;
constexpr double kAimlessShare = 0.5;

double Mean(std::span<const double> numbers) {
  return std::reduce(numbers.begin(), numbers.end()) / static_cast<double>(numbers.size());
}

double Deviation(std::span<const double> numbers) {
  const double mean = Mean(numbers);
  const double squares = std::transform_reduce(numbers.begin(), numbers.end(), 0.0, std::plus(),
                                               [=](double x) { return (x - mean) * (x - mean); });
  return std::sqrt(squares / static_cast<double>(numbers.size()));
}

}  // namespace

SacTrainer::SacTrainer(const Options& options, SacModel model, Random& random)
    : options_(options),
      model_(std::move(model)),
      second_critic_(model_.critic),
      twins_(2, {model_.critic, {options.optimizer, model_.critic.network.parameter_count()}}),
      actor_optimizer_(options.optimizer, model_.actor.parameter_count()),
      temperature_optimizer_(
          {.kind = options.optimizer.kind, .square_decay = options.optimizer.square_decay}, 1),
      temperature_unit_(options.normalize_values ? 0 : 1),
      actor_gradient_(model_.actor.parameter_count()) {
  // A mean of 0 and a spread of 1 are close to uniform once they are squashed.
  model_.actor.Initialize(model_.actor_parameters, random, 0);
  for (int twin = 0; twin < 2; ++twin) {
    Critic& critic = online(twin);
    // While the units of the rewards are unknown, the only neutral first value is 0.
    critic.network.Initialize(critic.parameters, random, options.normalize_values ? 0 : 1);
    twins_[twin].target = critic;
    twins_[twin].gradient.resize(critic.parameters.size());
  }
}

double SacTrainer::temperature() const {
  return temperature_unit_ * options_.temperature * std::exp(double{log_warming_});
}

void SacTrainer::SideBySide(int rows, absl::FunctionRef<void(int)> work) const {
  const bool large = int64_t{rows} * model_.critic.network.parameter_count() >= kMinSharedProducts;
  RunShards(large ? options_.team : nullptr, 2, work);
}

void SacTrainer::Evaluate(const Critic& critic, Floats& inputs, Twin& twin) {
  const auto rows = static_cast<int>(inputs.size() / critic.network.inputs());
  twin.pass = critic.network.Prepare(rows, twin.workspace);
  twin.pass.inputs = inputs;
  critic.network.Forward(critic.parameters, twin.pass);
}

// Starts the critics at the constant that best fits the batch, which their slow targets would take
// thousands of updates to reach, and measures the rewards by how far off that is. Returns false if
// it fits exactly: then no action is better than another, and there is nothing to update.
bool SacTrainer::Calibrate(const Experience& batch) {
  const double value = Mean(batch.returns) / std::max(1 - Mean(batch.discounts), 1 / kMaxHorizon);
  for (int row = 0; row < batch.rows(); ++row) {
    targets_[row] = batch.returns[row] + batch.discounts[row] * value;
  }
  const double deviation = Deviation(targets_);
  if (!(deviation <= kRounding * std::abs(value))) temperature_unit_ = deviation;
  for (int twin = 0; twin < 2; ++twin) {
    online(twin).units = twins_[twin].target.units = {value, deviation > 0 ? deviation : 1};
  }
  aimless_ = temperature_unit_ == 0;
  return !aimless_;
}

// The noise has been drawn.
void SacTrainer::Propose(const Batch& observations, Proposals& proposals) const {
  const size_t rows = observations.rows(), count = model_.controls.size();
  proposals.draws.resize(rows * count);
  proposals.log_densities.assign(rows, 0);
  proposals.critic_inputs.resize(rows * model_.critic.network.inputs());
  proposals.pass = model_.Forward(observations, 0, observations.rows(), proposals.workspace);
  model_.ShowToCritic(proposals.pass, proposals.critic_inputs);
  Squash(proposals.pass.outputs, count, proposals.noise, proposals.draws);
  const SquashedDraw* draw = proposals.draws.data();
  for (size_t row = 0; row < rows; ++row) {
    for (float& action : model_.ActionOf(proposals.critic_inputs, row)) {
      action = draw->action;
      proposals.log_densities[row] += draw++->log_density;
    }
  }
}

void SacTrainer::ShowTakenActions(const Experience& batch) {
  taken_inputs_ = present_.critic_inputs;
  action_.resize(batch.actions.space().size());
  for (int row = 0; row < batch.rows(); ++row) {
    batch.actions.Read(row, action_);
    float* input = model_.ActionOf(taken_inputs_, row).data();
    for (const auto& [number, axis] : model_.controls) {
      *input++ = static_cast<float>(std::clamp(axis.InUnits(action_[number]), -1.0, 1.0));
    }
  }
}

void SacTrainer::ComputeTargets(const Experience& batch) {
  const int rows = batch.rows();
  SideBySide(rows,
             [&](int twin) { Evaluate(twins_[twin].target, next_.critic_inputs, twins_[twin]); });
  const ValueUnits& units = twins_[0].target.units;
  const double worth = temperature();
  for (int row = 0; row < rows; ++row) {
    next_values_[row] =
        units.ToValue(std::min(twins_[0].pass.outputs[row], twins_[1].pass.outputs[row]));
    const double discount = batch.discounts[row];
    targets_[row] = OneStepTarget(batch.returns[row], discount, discount == 0,
                                  next_values_[row] - worth * next_.log_densities[row]);
  }
  const double lookahead = static_cast<double>(actor_optimizer_.steps()) * options_.target_rate;
  aimless_ = lookahead >= kTellingLookahead &&
             Deviation(next_values_) < kAimlessShare * Deviation(batch.returns);
}

// As in dqn, the origin carries the drift that all values share.
void SacTrainer::FollowTargets(const Experience& batch) {
  range_.Observe(batch, targets_, 0);
  const ValueUnits units = range_.Standard();
  for (int twin = 0; twin < 2; ++twin) {
    online(twin).ChangeUnit(units.unit);
    online(twin).units = units;
  }
}

void SacTrainer::Fit(Critic& critic, double learning_rate, Twin& twin) {
  Evaluate(critic, taken_inputs_, twin);
  const int rows = twin.pass.rows;
  double squares = 0;
  for (int row = 0; row < rows; ++row) {
    const double error = twin.pass.outputs[row] - critic.units.ToOutput(targets_[row]);
    squares += error * error;
    twin.pass.output_gradient[row] = static_cast<float>(error / rows);
  }
  critic.network.Backward(critic.parameters, twin.pass, twin.gradient);
  const bool stepped = twin.optimizer.Step(critic.parameters, twin.gradient, learning_rate);
  twin.loss = stepped ? squares / (2 * rows) : INFINITY;
  twin.target.MoveToward(critic, options_.target_rate);
}

// It leaves each twin's pass with its new values of the actor's proposals.
bool SacTrainer::UpdateCritics(double learning_rate) {
  SideBySide(present_.pass.rows, [&](int twin) {
    Fit(online(twin), learning_rate, twins_[twin]);
    Evaluate(online(twin), present_.critic_inputs, twins_[twin]);
  });
  const double loss = twins_[0].loss + twins_[1].loss;
  if (!std::isfinite(loss) || !std::isfinite(model_.critic.units.unit)) return false;
  statistics_.critic_loss = loss;
  return true;
}

bool SacTrainer::UpdateActor(double learning_rate) {
  Pass& pass = present_.pass;
  const int rows = pass.rows;
  const auto lesser = [&](int row) -> Twin& {
    return twins_[twins_[1].pass.outputs[row] < twins_[0].pass.outputs[row]];
  };
  SideBySide(rows, [&](int side) {
    Twin& twin = twins_[side];
    for (int row = 0; row < rows; ++row) twin.pass.output_gradient[row] = &twin == &lesser(row);
    twin.input_gradient.resize(present_.critic_inputs.size());
    online(side).network.Backward(online(side).parameters, twin.pass, {}, twin.input_gradient);
  });

  const size_t count = model_.controls.size();
  const auto worth = static_cast<float>(temperature() / model_.critic.units.unit);
  const float share = 1 / static_cast<float>(rows);
  double loss = 0;
  for (int row = 0; row < rows; ++row) {
    Twin& twin = lesser(row);
    loss += worth * present_.log_densities[row] - twin.pass.outputs[row];
    const std::span<const float> value_slopes = model_.ActionOf(twin.input_gradient, row);
    float* const derivatives = &pass.output_gradient[2 * count * row];
    for (size_t i = 0; i < count; ++i) {
      const auto slopes = present_.draws[row * count + i].Differentiate(worth, value_slopes[i]);
      derivatives[i] = share * slopes.mean;
      derivatives[count + i] = share * slopes.log_spread;
    }
  }
  if (!std::isfinite(loss)) return false;
  statistics_.actor_loss = loss / rows;
  statistics_.entropy = -Mean(present_.log_densities) / static_cast<double>(count);
  pass.team = options_.team;
  model_.actor.Backward(model_.actor_parameters, pass, actor_gradient_);
  return actor_optimizer_.Step(model_.actor_parameters, actor_gradient_, learning_rate);
}

bool SacTrainer::UpdateTemperature(const Rates& rates) {
  const auto excess = static_cast<float>(static_cast<double>(model_.controls.size()) *
                                         (statistics_.entropy - rates.target_entropy));
  const bool stepped = temperature_optimizer_.Step({&log_warming_, 1}, {&excess, 1},
                                                   rates.temperature_learning_rate);
  log_warming_ = std::clamp(log_warming_, -kMaxLogWarming, kMaxLogWarming);
  return stepped;
}

bool SacTrainer::Update(const Experience& batch, const Rates& rates, Random& random) {
  next_values_.resize(batch.rows());
  targets_.resize(batch.rows());
  if (temperature_unit_ != 0 || Calibrate(batch)) {
    for (Proposals* proposals : {&next_, &present_}) {
      proposals->noise.resize(batch.rows() * model_.controls.size());
      FillWithNormals(random, proposals->noise);
    }
    SideBySide(batch.rows(), [&](int side) {
      if (side == 1) return Propose(batch.next_observations, next_);
      Propose(batch.observations, present_);
      ShowTakenActions(batch);
    });
    ComputeTargets(batch);
    if (options_.normalize_values) FollowTargets(batch);
    if (!UpdateCritics(rates.learning_rate) || !UpdateActor(rates.learning_rate) ||
        !UpdateTemperature(rates)) {
      return false;
    }
  }
  ++updates_;
  return true;
}

void SacTrainer::Serialize(Archive& archive) {
  archive(model_, second_critic_, actor_optimizer_, temperature_optimizer_, range_,
          temperature_unit_, log_warming_, updates_, aimless_, statistics_.critic_loss,
          statistics_.actor_loss, statistics_.entropy);
  for (Twin& twin : twins_) archive(twin.target, twin.optimizer);
  archive.Require(updates_ >= 0, "the count of updates");
}

}  // namespace rlserve
