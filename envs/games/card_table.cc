#include "envs/games/card_table.h"

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "envs/drawing/figures.h"

namespace rlserve {
namespace {

constexpr double kWidth = 540;
constexpr double kHeight = 280;

std::string Holder(int seat, int viewer) {
  return seat == viewer ? "You" : absl::StrCat("Seat ", seat);
}

void DrawCard(Picture& picture, Spot center, const std::string& card) {
  constexpr Spot kHalf = {38, 50};
  constexpr Spot kEdge = {3, 3};
  picture.Rectangle(center - kHalf, center + kHalf, Color::kGray, 9);
  picture.Rectangle(center - kHalf + kEdge, center + kHalf - kEdge,
                    card.empty() ? Color::kBlue : Color::kWhite, 6);
  if (!card.empty()) picture.Text(center, card, card.size() <= 2 ? 36 : 14, Color::kBlack);
}

}  // namespace

std::string CardTable::ToString() const {
  std::string text;
  const auto add_line = [&](const std::string& holder, const std::string& card,
                            const std::string& rest) {
    const std::string line =
        absl::StrFormat("%-7s %-3s %s", holder, card.empty() ? "?" : card, rest);
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  };
  for (int seat = 0; const Place& place : places) {
    add_line(Holder(seat++, viewer), place.card,
             absl::StrCat(place.stake > 0 ? absl::StrFormat("stake %-3d ", place.stake) : "",
                          absl::StrJoin(place.actions, " ")));
  }
  if (public_card) add_line("Public", *public_card, "");
  return text;
}

Picture CardTable::Draw() const {
  Picture picture(kWidth, kHeight);
  const double column = kWidth / static_cast<double>(places.size() + public_card.has_value());
  double x = column / 2;
  for (int seat = 0; const Place& place : places) {
    picture.Text({x, 24}, Holder(seat++, viewer), 16);
    DrawCard(picture, {x, 94}, place.card);
    if (place.stake > 0) picture.Text({x, 166}, absl::StrCat("stake ", place.stake), 15);
    if (!place.actions.empty()) picture.Text({x, 190}, absl::StrJoin(place.actions, " "), 12);
    x += column;
  }
  if (public_card) {
    picture.Text({x, 24}, "Public", 16);
    DrawCard(picture, {x, 94}, *public_card);
  }

  constexpr double kButton = 104;
  Spot center = {(kWidth - kButton * (static_cast<double>(offers.size()) - 1)) / 2, 242};
  for (const auto& [move, name] : offers) {
    AddButton(picture, center, kButton - 8, name, move, /*enabled=*/true);
    center.x += kButton;
  }
  return picture;
}

}  // namespace rlserve
