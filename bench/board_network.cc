// Times a residual network on one thread, and prints a line of JSON. rows/self_play.py runs it.
//
//   board_network HEIGHT WIDTH PLANES BLOCKS CHANNELS ROWS SECONDS [train]
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "agents/nn/muon.h"
#include "agents/nn/residual.h"
#include "agents/nn/winograd.h"

namespace rlserve {
namespace {

// The median microseconds of a call, over about `seconds`.
template <class Work>
double Time(double seconds, Work work) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  for (double spent = 0; spent < 1e6 * seconds || times.size() < 3; spent += times.back()) {
    const auto start = Clock::now();
    work();
    times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

int Run(ResidualNetwork::Shape shape, int rows, double seconds, bool training) {
  const int cells = shape.height * shape.width;
  shape.moves = cells + 1;
  for (int cell = 0; cell < cells; ++cell) shape.cell_moves.push_back(cell);
  const auto network = ResidualNetwork::Make(shape);
  if (!network.ok()) {
    std::fprintf(stderr, "%s\n", network.status().ToString().c_str());
    return 2;
  }
  Random random;
  Floats parameters(network->parameter_count()), gradient(parameters.size()), kernels, workspace;
  network->Initialize(parameters, random);
  for (float& parameter : parameters) parameter += static_cast<float>(0.02 * random.Normal());
  const auto use = training ? ResidualNetwork::Use::kTraining : ResidualNetwork::Use::kEvaluation;
  const auto pass = network->Prepare(rows, use, workspace);
  for (uint8_t& input : pass.inputs) input = random.Below(2);
  for (float& slope : pass.output_gradient) slope = static_cast<float>(random.Normal());

  const double compile = Time(seconds / 10, [&] { network->Compile(parameters, use, kernels); });
  const double batch = Time(seconds, [&] {
    network->Forward(kernels, pass);
    if (training) network->Backward(kernels, pass, gradient);
  });
  std::printf(R"({"batch_us": %.1f, "row_us": %.2f, "compile_us": %.0f)", batch, batch / rows,
              compile);
  if (training) {
    Muon muon(network->hidden_matrices(), network->parameter_count());
    std::printf(R"(, "muon_us": %.0f)", Time(seconds / 10, [&] {
                  if (!muon.Step(parameters, gradient, 1e-6, 0)) std::abort();
                }));
  } else {
    // Of the products that direct 3x3 convolutions would make.
    const Winograd winograd(shape.height, shape.width, shape.channels);
    std::printf(R"(, "executed_share": %.3f)",
                winograd.tiles() * winograd.points() / (9.0 * cells));
  }
  std::puts("}");
  return 0;
}

}  // namespace
}  // namespace rlserve

int main(int count, char** words) {
  if (count < 8) {
    std::fputs("usage: board_network HEIGHT WIDTH PLANES BLOCKS CHANNELS ROWS SECONDS [train]\n",
               stderr);
    return 2;
  }
  const auto number = [&](int index) { return std::atoi(words[index]); };
  return rlserve::Run({.height = number(1),
                       .width = number(2),
                       .planes = number(3),
                       .blocks = number(4),
                       .channels = number(5)},
                      std::max(1, number(6)), std::atof(words[7]), count > 8);
}
