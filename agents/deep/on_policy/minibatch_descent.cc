#include "agents/deep/on_policy/minibatch_descent.h"

#include <algorithm>
#include <numeric>

#include "core/archive.h"

namespace rlserve {

void GradientSum::Add(bool first, size_t count,
                      absl::FunctionRef<void(std::span<float>)> backward) {
  const std::span<float> sum = std::span(total).first(count);
  if (first) return backward(sum);
  piece.resize(count);
  backward(piece);
  Blend(1, sum, 1, piece);
}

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
  if (minibatches_ > 1) random_.Shuffle(order_);
  return minibatches_;
}

void MinibatchDescent::ComputeGradient(const ActorCritic& model, const Network& network,
                                       std::span<const float> parameters, const Batch& observations,
                                       int minibatch, Slopes slopes) {
  const size_t begin = order_.size() * minibatch / minibatches_;
  const size_t end = order_.size() * (minibatch + 1) / minibatches_;
  const size_t piece = ActorCritic::PieceRows(network);
  for (size_t first = begin; first < end; first += piece) {
    const auto rows = std::span(order_).subspan(first, std::min(piece, end - first));
    gathered_.Resize(static_cast<int>(rows.size()));
    for (int i = 0; i < rows.size(); ++i) gathered_.CopyRow(i, observations, rows[i]);
    const Pass pass =
        model.Forward(network, parameters, {gathered_}, 0, gathered_.rows(), workspace_);
    AddPiece(network, parameters,
             {pass, rows, 1 / static_cast<double>(end - begin), first == begin}, slopes);
  }
}

void MinibatchDescent::AddPiece(const Network& network, std::span<const float> parameters,
                                const Piece& piece, Slopes slopes,
                                std::span<float> input_gradient) {
  const size_t own = network.parameter_count();
  const std::span<float> extra_gradient = std::span(gradient_.total).subspan(own);
  if (piece.first) std::ranges::fill(extra_gradient, 0);
  slopes(piece.pass, piece.rows, piece.share, extra_gradient);
  gradient_.Add(piece.first, own, [&](std::span<float> gradient) {
    network.Backward(parameters.first(own), piece.pass, gradient, input_gradient);
  });
}

void MinibatchDescent::Serialize(Archive& archive) { archive(optimizer_, random_); }

}  // namespace rlserve
