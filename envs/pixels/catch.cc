// A paddle under a falling ball, seen as an image: the smallest test of learning from pixels.
#include <algorithm>
#include <vector>

#include "core/settings.h"
#include "envs/batched.h"
#include "envs/drawing/cells.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

constexpr uint8_t kLit = 255;

struct Catch : Dynamics {
  struct State {
    int32_t ball_row, ball_column, paddle;

    void Serialize(Archive& archive) { archive(ball_row, ball_column, paddle); }
  };

  void Reset(State& state, const Start&, Random& random) const {
    state = {0, static_cast<int32_t>(random.Below(columns)), columns / 2};
  }

  StepResult Step(State& state, Action action, Random&) const {
    state.paddle = std::clamp(state.paddle + static_cast<int>(action) - 1, 0, columns - 1);
    if (++state.ball_row < rows - 1) return {};
    return {state.paddle == state.ball_column ? 1.0 : -1.0, true};
  }

  void Observe(const State& state, Observations& observations, int row) const {
    const size_t side = cell_pixels, width = columns * side, size = rows * side * width;
    const std::span<uint8_t> image = observations.values.leaf<uint8_t>().subspan(row * size, size);
    const auto light = [&](size_t y, size_t x) {
      for (size_t line = y * side; line < (y + 1) * side; ++line) {
        std::fill_n(&image[line * width + x * side], side, kLit);
      }
    };
    std::ranges::fill(image, 0);
    light(state.ball_row, state.ball_column);
    light(rows - 1, state.paddle);
  }

  Picture Draw(const State& state) const {
    const Cells cells(rows, columns);
    Picture picture = cells.Blank();
    picture.Rectangle(cells.Corner(0), cells.Center(rows * columns - 1, 0.5, 0.5), Color::kFaint,
                      4);
    const int paddle = (rows - 1) * columns + state.paddle;
    picture.Rectangle(cells.Center(paddle, -0.5, 0.2), cells.Center(paddle, 0.5, 0.5), Color::kBlue,
                      4);
    picture.Circle(cells.Center(state.ball_row * columns + state.ball_column, 0, -0.14),
                   0.34 * cells.side(), Color::kOrange);
    return picture;
  }

  bool Valid(const State& state, bool live) const {
    const auto below = [](int number, int limit) { return number >= 0 && number < limit; };
    return below(state.ball_row, live ? rows - 1 : rows) && below(state.ball_column, columns) &&
           below(state.paddle, columns);
  }

  int rows;
  int columns;
  int cell_pixels;
};

std::shared_ptr<const Env> MakeCatch(const v1::CatchOptions& options, EnvSpec spec) {
  const Catch rules = {{}, options.rows(), options.columns(), options.cell_pixels()};
  const int height = rules.rows * rules.cell_pixels, width = rules.columns * rules.cell_pixels;
  const size_t size = static_cast<size_t>(height) * width;
  spec.spaces = {Space::Box(std::vector<double>(size, 0), std::vector<double>(size, kLit),
                            DType::kUint8, {height, width}),
                 Space::Discrete(3)};
  spec.frames_per_second = 10;
  return Batched(std::move(spec), rules);
}

}  // namespace

void RegisterCatch(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "Catch-v0",
          .summary = "Move a paddle under a falling ball, from pixels",
          .pass_mark = 0.95},
         Preset<v1::CatchOptions>(R"({"rows": 10, "columns": 5, "cell_pixels": 1})"), MakeCatch);
}

}  // namespace rlserve
