#include "agents/league/lesson.h"

#include <algorithm>
#include <cmath>

#include "core/archive.h"

namespace rlserve {
namespace {

float EntropyOf(std::span<const float> probabilities) {
  float entropy = 0;
  for (const float share : probabilities) entropy -= share > 0 ? share * std::log(share) : 0;
  return entropy;
}

}  // namespace

Lesson::Lesson(const ViewNetwork& network, const Playbook& playbook, const Options& options)
    : network_(network),
      playbook_(playbook),
      options_(options),
      width_(network.moves() + kColumns),
      futures_(network.game().spec().seats),
      magnet_outputs_(ViewNetwork::kRowsPerPass * network.layers().outputs()),
      part_(network.layers().parameter_count()),
      gradient_(part_.size()) {}

void Lesson::Begin() {
  sums_.clear();
  moves_ = 0;
  squared_errors_ = 0;
}

void Lesson::Prepare(const PlayedGame& game) {
  sums_.resize(playbook_.views().size() * width_);
  for (size_t seat = 0; seat < futures_.size(); ++seat) {
    futures_[seat] = {.reward = game.payoffs[seat] / network_.payoff_scale()};
  }
}

void Lesson::Count(int view, float value_error) {
  const std::span<float> sums = row(view).last(kColumns);
  sums[kValueError] += value_error;
  sums[kVisits] += 1;
  squared_errors_ += value_error * value_error;
  ++moves_;
}

// Each seat's own moves are an episode, whose last step has the payoff.
void Lesson::AddPlayed(const PlayedGame& game) {
  Prepare(game);
  for (auto turn = game.turns.rbegin(); turn != game.turns.rend(); ++turn) {
    if (turn->view == Turn::kNotOwn) continue;
    Future& future = futures_[turn->seat];
    const float value = playbook_.value(turn->view);
    const float ratio = playbook_.probabilities(turn->view)[turn->move] / turn->probability;
    const Importance importance = Importance::Of(ratio, 1, 1);
    const auto [advantage, correction] =
        VTrace(future.reward, value, future.sequel, importance, options_.discount, options_.lambda);
    row(turn->view)[turn->move] += static_cast<float>(importance.weight * advantage);
    Count(turn->view, static_cast<float>(correction));
    future = {.sequel = {value, correction}};
  }
}

void Lesson::AddImitated(const PlayedGame& game) {
  Prepare(game);
  for (auto turn = game.turns.rbegin(); turn != game.turns.rend(); ++turn) {
    if (turn->view == Turn::kNotOwn) continue;
    double& target = futures_[turn->seat].reward;
    row(turn->view)[turn->move] += 1;
    Count(turn->view, static_cast<float>(target) - playbook_.value(turn->view));
    target *= options_.discount;
  }
}

// A view counts by the root of its visits, which gives every view the same noise. An opponent who
// looks for a weakness goes where the player's own games seldom do.
void Lesson::Reinforce(int view, std::span<const float> logits, const Anchor& anchor,
                       std::span<const float> magnet_logits, std::span<float> derivatives) {
  const std::span<float> sums = row(view);
  const std::span<const float> probabilities = playbook_.probabilities(view);
  const size_t moves = probabilities.size();
  const float visits = sums[moves + kVisits];
  // Each logit's derivative is its move's gain less its share of all gains. The regularisers take
  // logits for logarithms of probabilities, since what tells them apart cancels there.
  float total = 0;
  for (size_t move = 0; move < moves; ++move) {
    const auto penalty = static_cast<float>(anchor.entropy * logits[move] +
                                            anchor.pull * (logits[move] - magnet_logits[move]));
    total += derivatives[move] = sums[move] - visits * probabilities[move] * penalty;
  }
  for (size_t move = 0; move < moves; ++move) derivatives[move] -= probabilities[move] * total;
  derivatives.back() = static_cast<float>(options_.value_weight) * sums[moves + kValueError];
  const float factor = -1 / std::sqrt(visits * static_cast<float>(moves_));
  for (float& derivative : derivatives) derivative *= factor;
}

// The cross-entropy of the moves, and the squared error of the value.
void Lesson::Imitate(int view, std::span<float> derivatives) {
  const std::span<float> sums = row(view);
  const std::span<const float> probabilities = playbook_.probabilities(view);
  const size_t moves = probabilities.size();
  for (size_t move = 0; move < moves; ++move) {
    derivatives[move] = sums[move] - sums[moves + kVisits] * probabilities[move];
  }
  derivatives.back() = static_cast<float>(options_.value_weight) * sums[moves + kValueError];
  for (float& derivative : derivatives) derivative /= -static_cast<float>(moves_);
}

std::span<const float> Lesson::Gradient(std::span<const float> weights, const Anchor* anchor,
                                        absl::FunctionRef<bool()> stopped) {
  const Network& layers = network_.layers();
  const size_t outputs = layers.outputs();
  std::ranges::fill(gradient_, 0);
  double entropies = 0;
  for (int view = 0; view < playbook_.views().size();) {
    if (stopped()) return {};
    const Pass pass = network_.Prepare(playbook_.views(), view, workspace_);
    if (anchor != nullptr && anchor->pull > 0) {
      layers.Forward(anchor->magnet, pass);
      std::ranges::copy(pass.outputs, magnet_outputs_.begin());
    }
    layers.Forward(weights, pass);
    for (size_t first = 0; first < pass.outputs.size(); first += outputs, ++view) {
      const std::span<float> derivatives = pass.output_gradient.subspan(first, outputs);
      if (anchor != nullptr) {
        Reinforce(view, pass.outputs.subspan(first), *anchor,
                  std::span(magnet_outputs_).subspan(first), derivatives);
      } else {
        Imitate(view, derivatives);
      }
      entropies += row(view).back() * EntropyOf(playbook_.probabilities(view));
    }
    layers.Backward(weights, pass, part_);
    Blend(1, gradient_, 1, part_);
  }
  const auto moves = static_cast<double>(std::max<int64_t>(moves_, 1));
  entropy_ = entropies / moves;
  value_loss_ = squared_errors_ / moves;
  return gradient_;
}

void Lesson::Serialize(Archive& archive) { archive(entropy_, value_loss_); }

}  // namespace rlserve
