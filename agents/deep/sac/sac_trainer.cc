#include "agents/deep/sac/sac_trainer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <utility>

#include "agents/greedy.h"
#include "core/archive.h"
#include "core/team.h"

namespace rlserve {
namespace {

// With fewer multiplications in a critic's pass, another thread costs more than it saves.
constexpr int64_t kMinSharedProducts = 1 << 20;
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

// Box and Muller's method, on the top 24 bits of each half of a draw. It takes a quarter of the
// time of Random::Normal.
void FillWithNormals(Random& random, std::span<float> numbers) {
  for (size_t i = 0; i < numbers.size(); i += 2) {
    const uint64_t bits = random.Next();
    const float radius = std::sqrt(-2 * std::log(1 - static_cast<int32_t>(bits >> 40) * 0x1p-24F));
    const float angle =
        static_cast<int32_t>(bits >> 8 & 0xffffff) * 0x1p-23F * std::numbers::pi_v<float>;
    const float sine = std::sin(angle), cosine = std::cos(angle);
    numbers[i] = radius * cosine;
    if (i + 1 < numbers.size()) numbers[i + 1] = radius * sine;
  }
}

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

template <class Work>
void SacTrainer::ForEachTwin(int rows, Work work) {
  const bool large = int64_t{rows} * model_.critic.network.parameter_count() >= kMinSharedProducts;
  RunShards(large ? options_.team : nullptr, 2,
            [&](int twin) { work(online(twin), twins_[twin]); });
}

void SacTrainer::Evaluate(const Critic& critic, int rows, Twin& twin) {
  twin.pass = critic.network.Prepare(rows, twin.workspace);
  twin.pass.inputs = critic_inputs_;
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

// Draws an action for each row of the actor's pass, into the critics' inputs.
void SacTrainer::DrawActions(const Pass& pass, Random& random) {
  const size_t count = model_.controls.size();
  FillWithNormals(random, noise_);
  for (size_t row = 0; row < pass.rows; ++row) {
    const float* outputs = &pass.outputs[2 * count * row];
    const std::span<float> action = model_.ActionOf(critic_inputs_, row);
    log_densities_[row] = 0;
    for (size_t i = 0; i < count; ++i) {
      const SquashedDraw draw(outputs[i], outputs[count + i], noise_[row * count + i]);
      action[i] = draw.action();
      log_densities_[row] += draw.log_density();
      draws_[row * count + i] = draw;
    }
  }
}

void SacTrainer::ComputeTargets(const Experience& batch, Random& random) {
  const int rows = batch.rows();
  const Pass pass = model_.Forward(batch.next_observations, 0, rows, actor_workspace_);
  model_.ShowToCritic(pass, critic_inputs_);
  DrawActions(pass, random);
  ForEachTwin(rows, [&](Critic& /*critic*/, Twin& twin) { Evaluate(twin.target, rows, twin); });
  const ValueUnits& units = twins_[0].target.units;
  const double worth = temperature();
  for (int row = 0; row < rows; ++row) {
    next_values_[row] =
        units.ToValue(std::min(twins_[0].pass.outputs[row], twins_[1].pass.outputs[row]));
    const double discount = batch.discounts[row];
    targets_[row] = OneStepTarget(batch.returns[row], discount, discount == 0,
                                  next_values_[row] - worth * log_densities_[row]);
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

bool SacTrainer::UpdateCritics(const Experience& batch, double learning_rate) {
  const int rows = batch.rows();
  action_.resize(batch.actions.space().size());
  for (int row = 0; row < rows; ++row) {
    batch.actions.Read(row, action_);
    float* input = model_.ActionOf(critic_inputs_, row).data();
    for (const auto& [number, axis] : model_.controls) {
      *input++ = static_cast<float>(std::clamp(axis.InUnits(action_[number]), -1.0, 1.0));
    }
  }
  ForEachTwin(rows, [&](Critic& critic, Twin& twin) {
    Evaluate(critic, rows, twin);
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
  });
  const double loss = twins_[0].loss + twins_[1].loss;
  if (!std::isfinite(loss) || !std::isfinite(model_.critic.units.unit)) return false;
  statistics_.critic_loss = loss;
  return true;
}

bool SacTrainer::UpdateActor(const Pass& pass, double learning_rate, Random& random) {
  const int rows = pass.rows;
  DrawActions(pass, random);
  ForEachTwin(rows, [&](Critic& critic, Twin& twin) { Evaluate(critic, rows, twin); });
  const auto lesser = [&](int row) -> Twin& {
    return twins_[twins_[1].pass.outputs[row] < twins_[0].pass.outputs[row]];
  };
  ForEachTwin(rows, [&](Critic& critic, Twin& twin) {
    for (int row = 0; row < rows; ++row) twin.pass.output_gradient[row] = &twin == &lesser(row);
    critic.network.Backward(critic.parameters, twin.pass, {}, twin.input_gradient);
  });

  const size_t count = model_.controls.size();
  const auto worth = static_cast<float>(temperature() / model_.critic.units.unit);
  const float share = 1 / static_cast<float>(rows);
  double loss = 0;
  for (int row = 0; row < rows; ++row) {
    Twin& twin = lesser(row);
    loss += worth * log_densities_[row] - twin.pass.outputs[row];
    const std::span<const float> value_slopes = model_.ActionOf(twin.input_gradient, row);
    float* const derivatives = &pass.output_gradient[2 * count * row];
    for (size_t i = 0; i < count; ++i) {
      const auto slopes = draws_[row * count + i].Differentiate(worth, value_slopes[i]);
      derivatives[i] = share * slopes.mean;
      derivatives[count + i] = share * slopes.log_spread;
    }
  }
  if (!std::isfinite(loss)) return false;
  statistics_.actor_loss = loss / rows;
  statistics_.entropy = -Mean(log_densities_) / static_cast<double>(count);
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
  const size_t rows = batch.rows();
  critic_inputs_.resize(rows * model_.critic.network.inputs());
  for (Twin& twin : twins_) twin.input_gradient.resize(critic_inputs_.size());
  noise_.resize(rows * model_.controls.size());
  draws_.resize(noise_.size());
  log_densities_.resize(rows);
  next_values_.resize(rows);
  targets_.resize(rows);

  if (temperature_unit_ != 0 || Calibrate(batch)) {
    ComputeTargets(batch, random);
    if (options_.normalize_values) FollowTargets(batch);
    const Pass pass = model_.Forward(batch.observations, 0, batch.rows(), actor_workspace_);
    model_.ShowToCritic(pass, critic_inputs_);
    if (!UpdateCritics(batch, rates.learning_rate) ||
        !UpdateActor(pass, rates.learning_rate, random) || !UpdateTemperature(rates)) {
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
