#include "envs/drawing/figures.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace rlserve {
namespace {

void AddToken(Picture& picture, Spot center, double size, Stock::Token token, Color color) {
  const Spot half = Spot{0.42, 0.42} * size;
  switch (token) {
    case Stock::Token::kCoin: return picture.Circle(center, half.x, color);
    case Stock::Token::kCrate:
      return picture.Rectangle(center - half, center + half, color, size / 8);
    case Stock::Token::kCar:
      if (color != Color::kFaint) return AddCar(picture, center, 0.9 * size, color);
      return picture.Rectangle(center - half, center + half, color, size / 8);
  }
}

}  // namespace

std::string Brief(double number) { return absl::StrFormat("%.3g", number + 0.0); }

void AddCar(Picture& picture, Spot center, double size, Color color, double tilt) {
  const Spot up = Toward(tilt) * size;
  const auto at = [&](double x, double y) { return center + Spot{-up.y, up.x} * x + up * y; };
  picture.Polygon({at(-0.5, -0.18), at(-0.5, 0.05), at(-0.34, 0.08), at(-0.22, 0.3), at(0.14, 0.3),
                   at(0.29, 0.08), at(0.5, 0.02), at(0.5, -0.18)},
                  color);
  picture.Polygon({at(-0.25, 0.08), at(-0.17, 0.24), at(0.1, 0.24), at(0.2, 0.08)}, Color::kWhite);
  for (const double axle : {-0.27, 0.27}) {
    picture.Circle(at(axle, -0.18), 0.12 * size, Color::kInk);
    picture.Circle(at(axle, -0.18), 0.05 * size, Color::kGray);
  }
}

void AddFlag(Picture& picture, Spot center, double size, Color color) {
  const auto at = [&](double x, double y) { return center + Spot{x, y} * size; };
  picture.Polygon({at(-0.25, -0.5), at(0.4, -0.27), at(-0.25, -0.04)}, color);
  picture.Line({at(-0.25, -0.5), at(-0.25, 0.5)}, size / 14, Color::kInk);
}

void AddButton(Picture& picture, Spot center, double width, absl::string_view label, int action,
               bool enabled) {
  const Spot half = {width / 2, 17};
  picture.Rectangle(center - half, center + half, enabled ? Color::kBlue : Color::kFaint, 8);
  picture.Text(center, label, 17, enabled ? Color::kWhite : Color::kGray);
  if (enabled) picture.Offer(action, center - half, center + half);
}

Picture DrawPendulum(double angle) {
  constexpr Spot kPivot = {200, 200};
  constexpr double kLength = 160;
  Picture picture(400, 400);
  picture.Circle(kPivot, kLength + 1.5, Color::kFaint);
  picture.Circle(kPivot, kLength - 1.5, Color::kPaper);
  picture.Circle(kPivot + Toward(0) * kLength, 7, Color::kGreen);
  picture.Line({kPivot, kPivot + Toward(-angle) * (kLength - 24)}, 26, Color::kRed);
  picture.Circle(kPivot, 6, Color::kBlack);
  return picture;
}

Picture Track::Draw(int index, absl::string_view caption) const {
  constexpr int kMostDots = 41;
  const auto at = [&](int point) { return Spot{60 + 480.0 * point / (points - 1), 84}; };
  Picture picture(600, 160);
  picture.Text({300, 28}, caption, 20);
  picture.Line({at(0), at(points - 1)}, 4, Color::kGray);
  for (int point = 1; points <= kMostDots && point < points - 1; ++point) {
    picture.Circle(at(point), 5, Color::kGray);
  }
  for (const int end : {0, points - 1}) {
    picture.Rectangle(at(end) - Spot{5, 22}, at(end) + Spot{5, 22}, Color::kGreen, 3);
    picture.Text(at(end) + Spot{0, 46}, end == 0 ? left : right, 16);
  }
  picture.Circle(at(index), 14, Color::kOrange);
  return picture;
}

Picture DrawStocks(std::initializer_list<Stock> stocks) {
  constexpr double kWidth = 600, kTop = 56, kHeight = 240, kMargin = 20;
  Picture picture(kWidth, kTop + kHeight + kMargin);
  const double share = kWidth / static_cast<double>(stocks.size());
  const double room = share - 2 * kMargin;
  for (double middle = share / 2; const Stock& stock : stocks) {
    picture.Text({middle, 28}, absl::StrCat(stock.name, ": ", stock.count, " of ", stock.capacity),
                 20);
    // Rows of five, ten and so on are easy to count.
    const int fives = static_cast<int>(std::ceil(std::sqrt(stock.capacity * room / kHeight) / 5));
    const int columns = std::min(stock.capacity, 5 * fives);
    const int rows = (stock.capacity + columns - 1) / columns;
    const double size = std::min({room / columns, kHeight / rows, 80.0});
    const Spot first = {middle - size * (columns - 1) / 2,
                        kTop + (kHeight - size * (rows - 1)) / 2};
    for (int place = 0; place < stock.capacity; ++place) {
      const int row = place / columns, column = place % columns;
      AddToken(picture, first + Spot{column * size, row * size}, size, stock.token,
               place < stock.count ? stock.color : Color::kFaint);
    }
    middle += share;
  }
  return picture;
}

}  // namespace rlserve
