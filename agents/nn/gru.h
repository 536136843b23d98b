// A recurrent layer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/nn/floats.h"
#include "agents/nn/network.h"

namespace rlserve {

// A gated recurrent unit (Cho et al., 2014), with the equations of PyTorch's:
//
//   reset     = sigmoid(x Wr + br + state Ur + cr)
//   keep      = sigmoid(x Wk + bk + state Uk + ck)
//   candidate = tanh(x Wc + bc + reset * (state Uc + cc))
//   state     = keep * state + (1 - keep) * candidate
//
// The products with x are a linear Network, so images go through towers, and all the steps of a
// sequence through one product. Its parameters come first, then U as [size, 3 * size], then c. Like
// a Network, it holds no numbers and never changes.
class Gru {
 public:
  // Sequences on their way through it. Rows are in the order of time: the first step of every
  // sequence, then the second of those that have one, and so on, with longer sequences first.
  struct Unrolling {
    std::span<const int> widths;  // How many sequences have each step.
    Pass pass;                    // From Prepare. The caller fills its inputs.
    // [rows, size]: the states around each step. The caller fills the first step's `before`. With
    // one step and no Backward, the two may be the same.
    std::span<float> before;
    std::span<float> after;
  };

  // `inputs` and `images` are as in Network::Shape. Reserves the memory to train it.
  static absl::StatusOr<Gru> Make(int inputs, int size, const std::vector<Image>& images = {},
                                  Allowance allowance = {});

  int size() const { return drive_.outputs() / 3; }
  int parameter_count() const { return biases() + drive_.outputs(); }
  const Network& drive() const { return drive_; }

  void Initialize(std::span<float> parameters, Random& random) const;

  Pass Prepare(int rows, std::vector<float>& workspace, Team* team = nullptr) const {
    return drive_.Prepare(rows, workspace, team);
  }

  // A state whose numbers are within -1 and 1 stays so.
  void Forward(std::span<const float> parameters, const Unrolling& steps) const;
  // One step in an exported model. Returns the next state.
  Symbol Export(std::span<const float> parameters, Symbol inputs, Symbol state) const;

  // Once after each Forward: overwrites `gradient` with that of the sum of after * after_gradient,
  // through time. It spoils `after_gradient`, and `room` grows if it must.
  void Backward(std::span<const float> parameters, const Unrolling& steps,
                std::span<float> after_gradient, std::span<float> gradient, Floats& room) const;

 private:
  explicit Gru(Network drive);

  int weights() const { return drive_.parameter_count(); }
  int biases() const { return weights() + size() * drive_.outputs(); }

  Network drive_;
};

}  // namespace rlserve
