// Things that several environments draw.
#pragma once

#include <cmath>
#include <initializer_list>
#include <string>

#include "absl/strings/string_view.h"
#include "core/picture.h"

namespace rlserve {

// One unit at `angle` clockwise from straight up.
inline Spot Toward(double angle) { return {std::sin(angle), -std::cos(angle)}; }

// A number as a label.
std::string Brief(double number);

// Each of these fits in a square of `size` around `center`.
void AddCar(Picture& picture, Spot center, double size, Color color, double tilt = 0);
void AddFlag(Picture& picture, Spot center, double size, Color color);

// A button that offers `action` if it is `enabled`.
void AddButton(Picture& picture, Spot center, double width, absl::string_view label, int action,
               bool enabled);

// A rod on a pivot. The angle is counterclockwise from upright, as in Gymnasium.
Picture DrawPendulum(double angle);

// A line of evenly spaced points.
struct Track {
  // A marker on point `index`.
  Picture Draw(int index, absl::string_view caption) const;

  int points = 2;
  // Written under its ends.
  std::string left;
  std::string right;
};

// So many of something, out of a capacity of at most a few thousand.
struct Stock {
  enum class Token : uint8_t { kCoin, kCrate, kCar };

  std::string name;
  int count = 0;
  int capacity = 1;
  Token token = Token::kCrate;
  Color color = Color::kBlue;
};

// Side by side, each a token for every place.
Picture DrawStocks(std::initializer_list<Stock> stocks);

}  // namespace rlserve
