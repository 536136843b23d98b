#include "agents/deep/on_policy/minibatch_descent.h"

#include <algorithm>
#include <numeric>

#include "core/archive.h"

namespace rlserve {

MinibatchDescent::MinibatchDescent(const Optimizer::Options& options, int parameter_count,
                                   const Space& observations, const Random& random)
    : optimizer_(options, parameter_count),
      random_(random),
      gathered_(observations),
      gradient_(parameter_count) {}

int MinibatchDescent::Deal(int rows, int batch_size) {
  order_.resize(rows);
  std::iota(order_.begin(), order_.end(), 0);
  minibatches_ = batch_size == 0 ? 1 : (rows - 1) / batch_size + 1;
  for (int left = rows; minibatches_ > 1 && left > 1; --left) {
    std::swap(order_[left - 1], order_[random_.Below(left)]);
  }
  return minibatches_;
}

void MinibatchDescent::ComputeGradient(const ActorCritic& model, const Network& network,
                                       std::span<const float> parameters, const Batch& observations,
                                       int minibatch, Slopes slopes) {
  const size_t begin = order_.size() * minibatch / minibatches_;
  const size_t end = order_.size() * (minibatch + 1) / minibatches_;
  const size_t piece = ActorCritic::PieceRows(network);
  const size_t own = network.parameter_count();
  const std::span<float> own_gradient = std::span(gradient_).first(own);
  const std::span<float> extra_gradient = std::span(gradient_).subspan(own);
  std::ranges::fill(extra_gradient, 0);
  for (size_t first = begin; first < end; first += piece) {
    const auto rows = std::span(order_).subspan(first, std::min(piece, end - first));
    gathered_.Resize(static_cast<int>(rows.size()));
    for (int i = 0; i < rows.size(); ++i) gathered_.CopyRow(i, observations, rows[i]);
    const Pass pass =
        model.Forward(network, parameters, gathered_, 0, gathered_.rows(), workspace_);
    slopes(pass, rows, 1 / static_cast<double>(end - begin), extra_gradient);
    if (first == begin) {
      network.Backward(parameters.first(own), pass, own_gradient);
    } else {
      piece_gradient_.resize(own);
      network.Backward(parameters.first(own), pass, piece_gradient_);
      Blend(1, own_gradient, 1, piece_gradient_);
    }
  }
}

void MinibatchDescent::Serialize(Archive& archive) { archive(optimizer_, random_); }

}  // namespace rlserve
