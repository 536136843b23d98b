#include "envs/drawing/generic.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "envs/games/game.h"

namespace rlserve {

Picture DrawObservation(const Batch& observations, int row) {
  std::vector<double> numbers(observations.space().size());
  observations.Read(row, numbers);
  const int count = std::min(observations.space().size(), 16);
  Picture picture(480, 30 * count + 30);
  for (int i = 0; i < count; ++i) picture.Text({240, 30.0 * i + 30}, absl::StrCat(numbers[i]), 16);
  return picture;
}

Picture DrawView(const GameSpec& game, const Position& position, int seat) {
  Batch view(game.spaces.observation, 1);
  position.Observe(seat, view.leaf<uint8_t>());
  return DrawObservation(view, 0);
}

}  // namespace rlserve
