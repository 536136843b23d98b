// One frame of an environment or a game, as a few shapes. Whoever shows it does the rasterising.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace rlserve {

// One of these, or Rgb(0x...). The first three follow the page, which may be light or dark, and the
// others can be seen on both.
enum class Color : uint32_t {
  kInk = 1 << 24,  // That of text.
  kFaint,          // Close to the background, for cells and guides.
  kPaper,          // The background.
  kGray = 0x8a919c,
  kRed = 0xe5484d,
  kOrange = 0xf08c2e,
  kYellow = 0xf2c037,
  kGreen = 0x30a46c,
  kBlue = 0x3b82f6,
  kPurple = 0x9d6fe0,
  kBrown = 0xb98550,
  // Only on top of a shape of one of the fixed colours.
  kBlack = 0x16181d,
  kWhite = 0xffffff,
};

constexpr Color Rgb(uint32_t rgb) { return static_cast<Color>(rgb & 0xffffff); }

// "ink", "faint", "paper" or "#rrggbb".
std::string NameOf(Color color);

// In pixels from the top left.
struct Spot {
  double x = 0;
  double y = 0;

  Spot operator+(Spot other) const { return {x + other.x, y + other.y}; }
  Spot operator-(Spot other) const { return {x - other.x, y - other.y}; }
  Spot operator*(double factor) const { return {x * factor, y * factor}; }
};

// Later shapes cover earlier ones. All the frames of one environment should have one size, so that
// they can be a video. Whatever is drawn, the result is small and safe to show: a shape is left out
// if it is not finite or there are too many, and text is cut to one short line of valid UTF-8.
class Picture {
 public:
  static constexpr int kMaxSide = 2048;
  static constexpr size_t kMaxShapes = 8192;
  static constexpr size_t kMaxSpots = 65536;  // Of all shapes together.
  static constexpr size_t kMaxLetters = 64;   // Of one text.

  // picture.proto says what the spots and the size of each kind mean.
  struct Shape {
    enum class Kind : uint8_t { kRectangle = 1, kCircle, kLine, kPolygon, kText };

    Kind kind;
    Color color;
    std::vector<Spot> spots;
    double size = 0;
    std::string text = {};
  };

  // Where a person clicks to take an action. It is not drawn.
  struct Target {
    int action;
    Spot corner;
    Spot opposite;
  };

  // The sides are rounded up to even numbers, which video encoders need.
  Picture(double width, double height);

  void Rectangle(Spot corner, Spot opposite, Color color, double corner_radius = 0);
  void Circle(Spot center, double radius, Color color);
  void Line(std::vector<Spot> spots, double width, Color color);
  void Polygon(std::vector<Spot> spots, Color color);
  // A letter is about 0.6 of `size` wide.
  void Text(Spot center, absl::string_view text, double size, Color color = Color::kInk);
  // A line with a head at `to`.
  void Arrow(Spot from, Spot to, double width, Color color);

  void Offer(int action, Spot corner, Spot opposite);

  int width() const { return width_; }
  int height() const { return height_; }
  const std::vector<Shape>& shapes() const { return shapes_; }
  const std::vector<Target>& targets() const { return targets_; }

 private:
  void Add(Shape shape);

  int width_;
  int height_;
  std::vector<Shape> shapes_;
  std::vector<Target> targets_;
  size_t spots_ = 0;
};

namespace v1 {
class Picture;
}

v1::Picture PictureToProto(const Picture& picture);

}  // namespace rlserve
