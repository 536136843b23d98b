#include "agents/nn/residual.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tests/agents/nn/allocation_counter.h"

namespace rlserve {
namespace {

using Shape = ResidualNetwork::Shape;
using Use = ResidualNetwork::Use;
using Numbers = std::vector<double>;

// A cell's move is its column, and one more move belongs to no cell.
Shape ShapeOf(int height, int width, int planes, int blocks, int channels) {
  Shape shape = {height, width, planes, width + 1, planes - 1, {}, blocks, channels};
  for (int cell = 0; cell < height * width; ++cell) shape.cell_moves.push_back(cell % width);
  return shape;
}

// The slow, obvious twin of Forward, for one row. `parameters` are read in their order.
Numbers PlainForward(const Shape& shape, const double* parameters, const uint8_t* inputs) {
  const int cells = shape.height * shape.width, channels = shape.channels;
  // A dense layer is a convolution of reach 0 over one cell.
  const auto layer = [&](const Numbers& map, int height, int width, int reach, int outputs) {
    const int depth = static_cast<int>(map.size()) / (height * width), side = 2 * reach + 1;
    const double* biases = parameters + side * side * depth * outputs;
    Numbers result;
    for (int cell = 0; cell < height * width; ++cell) {
      result.insert(result.end(), biases, biases + outputs);
      double* sums = &result[cell * outputs];
      for (int tap = 0; tap < side * side; ++tap) {
        const int y = cell / width + tap / side - reach, x = cell % width + tap % side - reach;
        if (y < 0 || y >= height || x < 0 || x >= width) continue;
        for (int k = 0; k < depth; ++k) {
          const double input = map[(y * width + x) * depth + k];
          const double* weights = parameters + (tap * depth + k) * outputs;
          for (int i = 0; i < outputs && input != 0; ++i) sums[i] += input * weights[i];
        }
      }
    }
    parameters = biases + outputs;
    return result;
  };
  const auto rectify = [](Numbers numbers) {
    for (double& number : numbers) number = std::max(number, 0.0);
    return numbers;
  };
  const auto convolve = [&](const Numbers& map) {
    return layer(map, shape.height, shape.width, 1, channels);
  };

  Numbers trunk;
  for (int cell = 0; cell < cells; ++cell) {
    trunk.insert(trunk.end(), inputs + cell * shape.planes, inputs + (cell + 1) * shape.planes);
    trunk.push_back(1);
  }
  trunk = rectify(convolve(trunk));
  for (int block = 0; block < shape.blocks; ++block) {
    const Numbers change = convolve(rectify(convolve(trunk)));
    for (size_t i = 0; i < trunk.size(); ++i) trunk[i] = std::max(trunk[i] + change[i], 0.0);
  }
  const Numbers of_cells = layer(trunk, shape.height, shape.width, 0, 10);
  Numbers features(8 * cells + channels);
  for (int cell = 0; cell < cells; ++cell) {
    std::copy_n(&of_cells[10 * cell], 8, &features[8 * cell]);
    for (int i = 0; i < channels; ++i)
      features[8 * cells + i] += trunk[cell * channels + i] / cells;
  }
  const Numbers units = rectify(layer(rectify(features), 1, 1, 0, 64));
  Numbers outputs = layer(units, 1, 1, 0, shape.moves + 1);
  for (int cell = 0; cell < cells; ++cell) {
    outputs[shape.cell_moves[cell]] +=
        inputs[cell * shape.planes + shape.playable_plane] * of_cells[10 * cell + 8];
    outputs.push_back(of_cells[10 * cell + 9]);
  }
  return outputs;
}

struct Trial {
  Trial(const Shape& shape, int rows)
      : network(*ResidualNetwork::Make(shape)),
        parameters(network.parameter_count()),
        gradient(network.parameter_count(), NAN),
        pass(network.Prepare(rows, Use::kTraining, workspace)) {
    std::ranges::fill(workspace, NAN);
    network.Initialize(parameters, random);
    for (float& parameter : parameters) parameter += static_cast<float>(0.05 * random.Normal());
    for (uint8_t& input : pass.inputs) input = random.Below(2);
    for (float& slope : pass.output_gradient) slope = static_cast<float>(random.Normal());
  }

  void Run() {
    network.Compile(parameters, Use::kTraining, kernels);
    network.Forward(kernels, pass);
    network.Backward(kernels, pass, gradient);
  }

  Numbers PlainOutputs(const Numbers& at) const {
    Numbers all;
    for (int row = 0; row < pass.rows; ++row) {
      const Numbers outputs =
          PlainForward(network.shape(), at.data(), &pass.inputs[row * network.inputs()]);
      all.insert(all.end(), outputs.begin(), outputs.end());
    }
    return all;
  }

  // Where each layer's weights begin, and its biases; and the end.
  std::vector<int> Parts() const {
    const Shape& shape = network.shape();
    std::vector<int> parts = {0};
    const auto add = [&](int inputs, int outputs) {
      parts.push_back(parts.back() + inputs * outputs);
      parts.push_back(parts.back() + outputs);
    };
    add(9 * (shape.planes + 1), shape.channels);
    for (int i = 0; i < 2 * shape.blocks; ++i) add(9 * shape.channels, shape.channels);
    add(shape.channels, 10);
    add(8 * shape.height * shape.width + shape.channels, 64);
    add(64, shape.moves + 1);
    return parts;
  }

  Random random;
  const ResidualNetwork network;
  Floats parameters, gradient, kernels, workspace;
  const ResidualNetwork::Pass pass;
};

template <class Check>
void OnEveryTarget(Check check) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
    hwy::SetSupportedTargetsForTest(0);
  }
}

// Between them, every size of tile, alone and among others, whole and cut by the edge.
class EveryBoard : public testing::TestWithParam<Shape> {};
INSTANTIATE_TEST_SUITE_P(, EveryBoard,
                         testing::Values(ShapeOf(3, 3, 6, 2, 48), ShapeOf(6, 7, 6, 2, 32),
                                         ShapeOf(7, 7, 14, 1, 16), ShapeOf(5, 4, 16, 1, 16),
                                         ShapeOf(9, 8, 3, 1, 16), ShapeOf(11, 19, 2, 1, 16),
                                         ShapeOf(1, 2, 1, 0, 16)),
                         [](const auto& info) {
                           return std::to_string(info.param.height) + "x" +
                                  std::to_string(info.param.width);
                         });

TEST_P(EveryBoard, OutputsAndGradientAreThoseOfThePlainNetwork) {
  Trial trial(GetParam(), 2);
  const Numbers at(trial.parameters.begin(), trial.parameters.end());
  const Numbers outputs = trial.PlainOutputs(at);
  const std::vector<int> parts = trial.Parts();
  ASSERT_EQ(parts.back(), at.size());

  // The slope along a random direction within each part, by finite differences.
  constexpr double kStep = 1e-9;
  Numbers direction(at.size()), slopes;
  for (size_t part = 0; part + 1 < parts.size(); ++part) {
    Numbers moved = at;
    for (int i = parts[part]; i < parts[part + 1]; ++i) {
      direction[i] = trial.random.Normal();
      moved[i] += kStep * direction[i];
    }
    const Numbers changed = trial.PlainOutputs(moved);
    double& slope = slopes.emplace_back();
    for (size_t i = 0; i < outputs.size(); ++i) {
      slope += (changed[i] - outputs[i]) / kStep * trial.pass.output_gradient[i];
    }
  }

  OnEveryTarget([&] {
    trial.Run();
    for (size_t i = 0; i < outputs.size(); ++i) {
      ASSERT_NEAR(trial.pass.outputs[i], outputs[i], 1e-4) << i;
    }
    for (size_t part = 0; part < slopes.size(); ++part) {
      double slope = 0, squared_norm = 0;
      for (int i = parts[part]; i < parts[part + 1]; ++i) {
        slope += trial.gradient[i] * direction[i];
        squared_norm += std::pow(trial.gradient[i], 2);
      }
      EXPECT_GT(squared_norm, 0) << part;
      EXPECT_NEAR(slope, slopes[part], 1e-4 * std::sqrt(squared_norm)) << part;
    }
  });
}

TEST_P(EveryBoard, ABatchEqualsItsRowsOneByOne) {
  Trial trial(GetParam(), 53);
  const ResidualNetwork& network = trial.network;
  OnEveryTarget([&] {
    trial.Run();
    Floats kernels, workspace, gradient(trial.gradient.size()), sum(gradient.size());
    for (int row = 0; row < trial.pass.rows; ++row) {
      const auto pass = network.Prepare(1, Use::kTraining, workspace);
      std::copy_n(&trial.pass.inputs[row * network.inputs()], network.inputs(), &pass.inputs[0]);
      std::copy_n(&trial.pass.output_gradient[row * network.outputs()], network.outputs(),
                  &pass.output_gradient[0]);
      network.Forward(trial.kernels, pass);
      ASSERT_TRUE(std::ranges::equal(
          pass.outputs, trial.pass.outputs.subspan(row * network.outputs(), network.outputs())));
      network.Backward(trial.kernels, pass, gradient);
      Blend(1, sum, 1, gradient);
    }
    Blend(1, sum, -1, trial.gradient);
    EXPECT_LT(Dot(sum, sum), 1e-9 * Dot(trial.gradient, trial.gradient));

    network.Compile(trial.parameters, Use::kEvaluation, kernels);
    for (const int rows : {0, 5, 8, 53}) {
      const auto pass = network.Prepare(rows, Use::kEvaluation, workspace);
      std::ranges::copy(trial.pass.inputs.last(pass.inputs.size()), pass.inputs.begin());
      network.Forward(kernels, pass);
      EXPECT_TRUE(std::ranges::equal(pass.outputs, trial.pass.outputs.last(pass.outputs.size())));
    }
  });
}

TEST(ResidualNetwork, StartsWithOutputsOfZero) {
  Trial trial(ShapeOf(6, 7, 6, 2, 16), 3);
  trial.network.Initialize(trial.parameters, trial.random);
  trial.Run();
  EXPECT_EQ(Dot(trial.pass.outputs, trial.pass.outputs), 0);
  EXPECT_GT(Dot(trial.gradient, trial.gradient), 0);
}

TEST(ResidualNetwork, NamesTheBlocksAndTheDenseLayerAsHidden) {
  const Trial trial(ShapeOf(3, 3, 2, 1, 16), 1);
  const std::vector<int> parts = trial.Parts();
  std::vector<std::vector<int>> matrices;
  for (const auto& matrix : trial.network.hidden_matrices()) {
    matrices.push_back({matrix.offset, matrix.rows, matrix.columns});
  }
  const std::vector<std::vector<int>> expected = {
      {parts[2], 144, 16}, {parts[4], 144, 16}, {parts[8], 88, 64}};
  EXPECT_EQ(matrices, expected);
}

TEST(ResidualNetwork, AllocatesOnlyForTheLargestBatch) {
  Trial trial(ShapeOf(6, 7, 6, 1, 16), 25);
  trial.Run();
  EXPECT_EQ(AllocationsDuring([&] {
              trial.Run();
              for (int rows = 0; rows <= 25; ++rows) {
                trial.network.Prepare(rows, Use::kTraining, trial.workspace);
              }
            }),
            0);
}

TEST(ResidualNetwork, RefusesWhatItCannotBuild) {
  const auto code = [](const Shape& shape) { return ResidualNetwork::Make(shape).status().code(); };
  using enum absl::StatusCode;
  EXPECT_EQ(code(ShapeOf(3, 3, 2, 1, 24)), kInvalidArgument);
  EXPECT_EQ(code(ShapeOf(3, 3, 2, 1, 0)), kInvalidArgument);
  EXPECT_EQ(code(ShapeOf(3, 3, 2, -1, 16)), kInvalidArgument);
  EXPECT_EQ(code(ShapeOf(0, 3, 2, 1, 16)), kInvalidArgument);
  EXPECT_EQ(code(ShapeOf(3, 3, 2, 0, 1 << 30)), kResourceExhausted);
  EXPECT_EQ(code(ShapeOf(3, 3, 2, 1 << 30, 16)), kResourceExhausted);
  Shape stray = ShapeOf(3, 3, 2, 1, 16);
  stray.cell_moves[4] = stray.moves;
  EXPECT_EQ(code(stray), kInvalidArgument);
}

}  // namespace
}  // namespace rlserve
