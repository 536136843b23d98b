#include "core/picture.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "rlserve/v1/picture.pb.h"

namespace rlserve {
namespace {

using Kind = Picture::Shape::Kind;

// Far enough outside any picture, and near enough for a rasteriser's integers.
constexpr double kReach = 8 * Picture::kMaxSide;

int EvenSide(double length) {
  return length > 2
             ? 2 * static_cast<int>(std::ceil(std::min<double>(length, Picture::kMaxSide) / 2))
             : 2;
}

bool InReach(Spot spot) { return std::abs(spot.x) <= kReach && std::abs(spot.y) <= kReach; }

// The top left and the bottom right of a rectangle.
std::vector<Spot> Corners(Spot a, Spot b) {
  if (a.x > b.x) std::swap(a.x, b.x);
  if (a.y > b.y) std::swap(a.y, b.y);
  return {a, b};
}

// The bytes of the letter that `text` begins with, or 0 for a control or for what RFC 3629 forbids.
size_t LetterLength(absl::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7f;
  const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc0 || lead > 0xf4 || text.size() < length) return 0;
  uint32_t code = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr uint32_t kLeast[] = {0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLeast[length - 2] && code <= 0x10ffff && !surrogate ? length : 0;
}

std::string ShortLine(absl::string_view text) {
  std::string line;
  for (size_t letters = 0; !text.empty() && letters < Picture::kMaxLetters; ++letters) {
    const size_t length = LetterLength(text);
    absl::StrAppend(&line, length == 0 ? "?" : text.substr(0, length));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return line;
}

}  // namespace

std::string NameOf(Color color) {
  if (color == Color::kInk) return "ink";
  if (color == Color::kFaint) return "faint";
  if (color == Color::kPaper) return "paper";
  return absl::StrCat("#", absl::Hex(static_cast<uint32_t>(color) & 0xffffff, absl::kZeroPad6));
}

Picture::Picture(double width, double height)
    : width_(EvenSide(width)), height_(EvenSide(height)) {}

void Picture::Add(Shape shape) {
  if (shapes_.size() == kMaxShapes || spots_ + shape.spots.size() > kMaxSpots) return;
  if (!(shape.size >= 0 && shape.size <= kMaxSide)) return;
  if (!std::ranges::all_of(shape.spots, InReach)) return;
  spots_ += shape.spots.size();
  shapes_.push_back(std::move(shape));
}

void Picture::Rectangle(Spot corner, Spot opposite, Color color, double corner_radius) {
  Add({Kind::kRectangle, color, Corners(corner, opposite), corner_radius});
}

void Picture::Circle(Spot center, double radius, Color color) {
  Add({Kind::kCircle, color, {center}, radius});
}

void Picture::Line(std::vector<Spot> spots, double width, Color color) {
  if (spots.size() >= 2) Add({Kind::kLine, color, std::move(spots), width});
}

void Picture::Polygon(std::vector<Spot> spots, Color color) {
  if (spots.size() >= 3) Add({Kind::kPolygon, color, std::move(spots)});
}

void Picture::Text(Spot center, absl::string_view text, double size, Color color) {
  if (!text.empty() && size >= 1) Add({Kind::kText, color, {center}, size, ShortLine(text)});
}

void Picture::Arrow(Spot from, Spot to, double width, Color color) {
  const double length = std::hypot(to.x - from.x, to.y - from.y);
  if (length == 0) return;
  const Spot head = (to - from) * std::min(1.0, 3.5 * width / length);
  const Spot neck = to - head;
  const Spot wing = Spot{-head.y, head.x} * 0.55;
  Line({from, neck}, width, color);
  Polygon({to, neck + wing, neck - wing}, color);
}

void Picture::Offer(int action, Spot corner, Spot opposite) {
  if (targets_.size() == kMaxShapes || !InReach(corner) || !InReach(opposite)) return;
  const std::vector<Spot> corners = Corners(corner, opposite);
  targets_.push_back({action, corners[0], corners[1]});
}

v1::Picture PictureToProto(const Picture& picture) {
  const auto add_spot = [](auto& message, Spot spot) {
    message.add_points(static_cast<float>(spot.x));
    message.add_points(static_cast<float>(spot.y));
  };
  v1::Picture message;
  message.set_width(picture.width());
  message.set_height(picture.height());
  for (const Picture::Shape& shape : picture.shapes()) {
    v1::Picture::Shape& added = *message.add_shapes();
    added.set_kind(static_cast<v1::Picture::Shape::Kind>(shape.kind));
    added.set_color(NameOf(shape.color));
    for (const Spot spot : shape.spots) add_spot(added, spot);
    added.set_size(static_cast<float>(shape.size));
    added.set_text(shape.text);
  }
  for (const Picture::Target& target : picture.targets()) {
    v1::Picture::Target& added = *message.add_targets();
    added.set_action(target.action);
    add_spot(added, target.corner);
    add_spot(added, target.opposite);
  }
  return message;
}

}  // namespace rlserve
