#include "agents/search/trainer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/archive.h"
#include "core/team.h"

namespace rlserve {
namespace {

constexpr int kShardRows = 32;
// The reported losses are means over about so many batches.
constexpr int64_t kReportedBatches = 50;
// No sound network comes near this loss.
constexpr double kHopelessLoss = 1e4;

// The cross-entropy of a logit against a `target` from -1 to 1, and its derivative.
std::pair<float, float> BinaryLoss(float logit, float target) {
  const float wanted = (1 + target) / 2;
  const float odds = std::exp(-std::min(std::abs(logit), 60.0F));
  const float chance = (logit >= 0 ? 1 : odds) / (1 + odds);
  return {std::max(logit, 0.0F) + std::log(1 + odds) - wanted * logit, chance - wanted};
}

}  // namespace

void GameLosses::Serialize(Archive& archive) { archive(policy, value, ownership); }

void AddLosses(const Example& example, int moves, const LossWeights& weights,
               std::span<const float> outputs, std::span<float> gradient, GameLosses& losses) {
  std::ranges::fill(gradient, 0);
  float highest = outputs[example.moves.front()];
  for (const Move move : example.moves) highest = std::max(highest, outputs[move]);
  float sum = 0;
  for (const Move move : example.moves) {
    sum += gradient[move] = std::exp(std::max(outputs[move] - highest, -30.0F));
  }
  losses.policy += highest + std::log(sum);
  for (size_t i = 0; i < example.moves.size(); ++i) {
    const Move move = example.moves[i];
    losses.policy -= example.policy[i] * outputs[move];
    gradient[move] = weights.policy * (gradient[move] / sum - example.policy[i]);
  }

  const auto [value_loss, value_slope] = BinaryLoss(outputs[moves], example.value);
  losses.value += value_loss;
  gradient[moves] = weights.value * value_slope;

  const auto cells = static_cast<float>(example.owners.size());
  for (size_t cell = 0; cell < example.owners.size(); ++cell) {
    const auto [loss, slope] = BinaryLoss(outputs[moves + 1 + cell], example.owners[cell]);
    losses.ownership += loss / cells;
    gradient[moves + 1 + cell] = weights.ownership * slope / cells;
  }
}

GameTrainer::GameTrainer(const Game& game, ResidualNetwork network, const Options& options,
                         Random& random)
    : spec_(game.spec()),
      network_(std::move(network)),
      options_(options),
      parameters_(network_.parameter_count()),
      optimizer_(network_.hidden_matrices(), network_.parameter_count()) {
  network_.Initialize(parameters_, random);
  for (int row = 0; row < options.batch_size; row += kShardRows) {
    shards_.push_back({ExampleMaker(game, options.discount, options.lambda),
                       std::vector<Example>(std::min(kShardRows, options.batch_size - row))});
  }
}

void GameTrainer::Differentiate(const Window& window, Shard& shard) const {
  const auto rows = static_cast<int>(shard.examples.size());
  const size_t inputs = network_.inputs();
  const size_t outputs = network_.outputs();
  const std::vector<Symmetry>& symmetries = spec_.board->symmetries;
  const auto pass = network_.Prepare(rows, ResidualNetwork::Use::kTraining, shard.workspace);
  for (int row = 0; row < rows; ++row) {
    const Window::Draw draw = window.Sample(shard.random);
    shard.maker.Make(draw.game, draw.index, symmetries[shard.random.Below(symmetries.size())],
                     pass.inputs.subspan(row * inputs, inputs), shard.examples[row]);
  }
  network_.Forward(kernels_, pass);
  const double share = 1.0 / options_.batch_size;
  const LossWeights weights{static_cast<float>(share),
                            static_cast<float>(share * options_.value_weight),
                            static_cast<float>(share * options_.ownership_weight)};
  shard.losses = {};
  for (int row = 0; row < rows; ++row) {
    AddLosses(shard.examples[row], spec_.moves, weights,
              pass.outputs.subspan(row * outputs, outputs),
              pass.output_gradient.subspan(row * outputs, outputs), shard.losses);
  }
  shard.gradient.resize(parameters_.size());
  network_.Backward(kernels_, pass, shard.gradient);
}

bool GameTrainer::Update(const Window& window, double learning_rate, Random& random) {
  network_.Compile(parameters_, ResidualNetwork::Use::kTraining, kernels_);
  for (Shard& shard : shards_) shard.random = Random(random.Next());
  RunShards(options_.team, static_cast<int>(shards_.size()),
            [&](int shard) { Differentiate(window, shards_[shard]); });

  Floats& gradient = shards_.front().gradient;
  for (const Shard& shard : std::span(shards_).subspan(1)) Blend(1, gradient, 1, shard.gradient);
  GameLosses recent = losses_;
  const double weight = 1.0 / static_cast<double>(std::min(updates() + 1, kReportedBatches));
  for (const auto part : {&GameLosses::policy, &GameLosses::value, &GameLosses::ownership}) {
    double sum = 0;
    for (const Shard& shard : shards_) sum += shard.losses.*part;
    if (!(sum / options_.batch_size < kHopelessLoss)) return false;
    recent.*part += weight * (sum / options_.batch_size - recent.*part);
  }
  losses_ = recent;
  return optimizer_.Step(parameters_, gradient, learning_rate, options_.weight_decay) &&
         AllFinite(parameters_);
}

void GameTrainer::Serialize(Archive& archive) {
  archive(std::span(parameters_), optimizer_, losses_);
}

}  // namespace rlserve
