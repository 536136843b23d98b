#include "agents/approximators/features.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <tuple>

#include "absl/container/fixed_array.h"
#include "agents/approximators/point_set.h"
#include "agents/export/policy_graph.h"
#include "core/random.h"

namespace rlserve {
namespace {

using Kind = ApproximatorOptions::Kind;
using Features = std::vector<Input::Feature>;

int OrDefault(int given, int fallback) { return given > 0 ? given : fallback; }

std::vector<int> Permutation(int count, Random& random) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  random.Shuffle(order);
  return order;
}

// A feature for each vector of whole degrees up to the order. Where those are too many, a feature
// couples only as many dimensions as keeps them few.
class Basis final : public FeatureMap {
 public:
  Basis(const ApproximatorOptions& options, int dimensions)
      : fourier_(options.kind == Kind::kFourier), dimensions_(dimensions) {
    const double root = std::pow(fourier_ ? 256.5 : 81.5, 1.0 / dimensions);
    order_ = OrDefault(options.order, std::clamp(static_cast<int>(root) - 1, 2, 7));
    double newest = dimensions * order_;
    for (double total = 1 + newest; coupled_ < dimensions; ++coupled_) {
      newest *= static_cast<double>(order_) * (dimensions - coupled_) / (coupled_ + 1);
      if ((total += newest) > kMostCoupledTerms) break;
    }
    AddTerms({}, 0, coupled_);
  }

  int count() const override { return static_cast<int>(terms_.size()); }

  void Compute(std::span<const double> point, Features& features) const override {
    features.resize(count());
    if (fourier_) {
      // A cosine is the real part of a product of turns.
      Multiply(point, features, [](double x) { return std::polar(1.0, std::numbers::pi * x); });
      for (Input::Feature& feature : features) feature.value *= terms_[feature.index].amplitude;
    } else {
      // Powers over [-1, 1] span the same functions as over [0, 1], and are far less alike.
      Multiply(point, features, [](double x) { return 2 * x - 1; });
    }
  }

  // Takes every term's first dimension at once, then every term's second, and so on.
  Symbol Export(Symbol points) const override {
    std::vector<double> amplitudes;
    size_t most_coupled = 0;
    for (const Term& term : terms_) {
      amplitudes.push_back(term.amplitude);
      most_coupled = std::max(most_coupled, term.degrees.size());
    }
    const Symbol bases = fourier_ ? points : points * 2 - 1;
    const auto part = [&](size_t place) {
      std::vector<int64_t> dimensions(count());
      std::vector<double> degrees(count());
      for (int index = 0; index < count(); ++index) {
        const auto& pairs = terms_[index].degrees;
        if (place < pairs.size()) std::tie(dimensions[index], degrees[index]) = pairs[place];
      }
      return bases.Columns(dimensions).Apply(fourier_ ? "Mul" : "Pow", {degrees});
    };
    Symbol whole = part(0);
    for (size_t i = 1; i < most_coupled; ++i) whole = fourier_ ? whole + part(i) : whole * part(i);
    // More runtimes have Sin for doubles than Cos.
    return fourier_ ? ((whole + 0.5) * std::numbers::pi).Apply("Sin") * amplitudes : whole;
  }

 private:
  static constexpr int kMostCoupledTerms = 1300;

  struct Term {
    std::vector<std::pair<int, int>> degrees;  // By dimension, without the zeros.
    double amplitude = 1;
  };

  // Konidaris et al. divide a cosine's rate by the length of its frequency vector. This amplitude
  // has the same effect.
  void AddTerms(Term term, int first_dimension, int coupled) {
    double squared_length = 0;
    for (const auto& [dimension, degree] : term.degrees) squared_length += degree * degree;
    term.amplitude = std::pow(std::max(squared_length, 1.0), -0.25);
    terms_.push_back(term);
    if (coupled == 0) return;
    term.degrees.emplace_back();
    for (int dimension = first_dimension; dimension < dimensions_; ++dimension) {
      for (int degree = 1; degree <= order_; ++degree) {
        term.degrees.back() = {dimension, degree};
        AddTerms(term, dimension + 1, coupled - 1);
      }
    }
  }

  // Each term is an earlier one times the base of one dimension.
  template <class BaseOf>
  void Multiply(std::span<const double> point, Features& features, BaseOf base_of) const {
    using Number = decltype(base_of(0));
    absl::FixedArray<Number, 32> bases(dimensions_);
    std::ranges::transform(point, bases.begin(), base_of);
    features[0] = {0, 1};
    MultiplyOn(Number{1}, 0, coupled_, bases.data(), features.data(), 1);
  }

  // Writes the terms that extend `term` from `index` on, in the order of AddTerms. Returns their
  // end.
  template <class Number>
  int MultiplyOn(Number term, int first_dimension, int coupled, const Number* bases,
                 Input::Feature* features, int index) const {
    for (int dimension = first_dimension; dimension < dimensions_; ++dimension) {
      const bool extends = coupled > 1 && dimension + 1 < dimensions_;
      Number product = term;
      for (int degrees = order_; degrees > 0; --degrees) {
        product *= bases[dimension];
        features[index] = {index, std::real(product)};
        ++index;
        if (extends)
          index = MultiplyOn(product, dimension + 1, coupled - 1, bases, features, index);
      }
    }
    return index;
  }

  bool fourier_;
  int dimensions_;
  int order_;
  int coupled_ = 1;
  std::vector<Term> terms_;
};

// [count, dimensions]: points that are evenly spaced along every axis.
std::vector<double> LatinHypercube(int count, int dimensions) {
  std::vector<double> points(static_cast<size_t>(count) * dimensions);
  Random random(0);
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    const std::vector<int> places = Permutation(count, random);
    for (int i = 0; i < count; ++i) points[i * dimensions + dimension] = (places[i] + 0.5) / count;
  }
  return points;
}

// Round fields, sharp (coarse coding) or Gaussian (radial), and a constant for what they miss.
class Fields final : public FeatureMap {
 public:
  Fields(const ApproximatorOptions& options, int dimensions)
      : gaussian_(options.kind == Kind::kRadial),
        fields_(OrDefault(options.centers,
                          (gaussian_ ? 32 : 128) * std::min(dimensions * dimensions, 12))),
        centers_(dimensions, LatinHypercube(fields_, dimensions)) {
    squared_width_ = options.width > 0 ? std::max(options.width * options.width, 1e-300)
                     : gaussian_       ? SquaredReach(dimensions, std::min(4 * dimensions, 16)) / 4
                                       : SquaredReach(dimensions, fields_ / 16);
  }

  int count() const override { return fields_ + 1; }

  void Compute(std::span<const double> point, Features& features) const override {
    // Which fields are near is hard to predict, so they are gathered without a branch.
    features.resize(fields_);
    Input::Feature* next = features.data();
    const double farthest = squared_width_ * (gaussian_ ? kNegligible : 1);
    centers_.ForEachDistance(point, [&](int field, double distance) {
      *next = {field, distance};
      next += distance <= farthest;
    });
    features.resize(next - features.data());
    if (gaussian_) {
      MakeBumps(0, squared_width_, features);
    } else {
      for (auto& [field, value] : features) value = 1;
    }
    features.push_back({fields_, 1});
  }

  Symbol Export(Symbol points) const override {
    const Symbol reach = centers_.ExportDistances(points) / squared_width_;
    const Symbol fields = gaussian_ ? Where(reach <= kNegligible, (reach / -2).Apply("Exp"), 0)
                                    : (reach <= 1).Cast(DType::kFloat64);
    return Join({fields, points.Columns(0, 1) * 0 + 1});
  }

 private:
  static constexpr double kNegligible = 20;  // In squared deviations.

  // The squared radius within which a typical centre has this many others.
  double SquaredReach(int dimensions, int others) const {
    if (fields_ == 1) return 0.25;
    const int samples = std::min(fields_, 16);
    const std::vector<double> centers = centers_.Numbers();
    std::vector<double> distances(fields_);
    double sum = 0;
    for (int sample = 0; sample < samples; ++sample) {
      centers_.ForEachDistance(std::span(centers).subspan(sample * dimensions, dimensions),
                               [&](int field, double distance) { distances[field] = distance; });
      const auto last = distances.begin() + std::clamp(others, 1, fields_ - 1);
      std::ranges::nth_element(distances, last);
      sum += *last;
    }
    return sum / samples;
  }

  bool gaussian_;
  int fields_;
  PointSet centers_;
  double squared_width_;
};

// Grids displaced by odd multiples of a fraction of a tile, as Miller and Glanz advise. With many
// dimensions a whole grid would never see a cell twice, so each takes a few of them.
class Tiles final : public FeatureMap {
 public:
  Tiles(const ApproximatorOptions& options, int dimensions, int budget)
      : tilings_(OrDefault(options.tilings, dimensions <= 4   ? 16
                                            : dimensions <= 6 ? 32
                                                              : 64)),
        tiles_(OrDefault(options.tiles, dimensions <= 2   ? 8
                                        : dimensions <= 4 ? 6
                                                          : 4)),
        axes_per_tiling_(dimensions <= 6 ? dimensions : 4) {
    const double cells = std::pow(tiles_ + 1, axes_per_tiling_);
    cells_ = static_cast<int>(std::min<double>(cells, std::max(budget / tilings_, 1)));
    hashed_ = cells_ < cells;
    Random random(0);
    std::vector<int> chosen(dimensions);
    std::iota(chosen.begin(), chosen.end(), 0);
    for (int tiling = 0; tiling < tilings_; ++tiling) {
      if (axes_per_tiling_ < dimensions) chosen = Permutation(dimensions, random);
      for (int axis = 0; axis < axes_per_tiling_; ++axis) {
        const double offset = static_cast<double>(tiling * (2 * axis + 1) % tilings_) / tilings_;
        axes_.push_back({chosen[axis], offset});
      }
    }
  }

  int count() const override { return tilings_ * cells_; }

  void Compute(std::span<const double> point, Features& features) const override {
    features.resize(tilings_);
    const Axis* axis = axes_.data();
    for (int tiling = 0; tiling < tilings_; ++tiling) {
      uint64_t cell = 0;
      for (int i = 0; i < axes_per_tiling_; ++i, ++axis) {
        cell =
            cell * (tiles_ + 1) + static_cast<int>(point[axis->dimension] * tiles_ + axis->offset);
      }
      if (hashed_) cell = Scramble(cell * tilings_ + tiling) % cells_;
      features[tiling] = {tiling * cells_ + static_cast<int>(cell), 1};
    }
  }

  Symbol Export(Symbol points) const override {
    const auto place_along = [&](int i) {
      std::vector<int64_t> dimensions;
      std::vector<double> offsets;
      for (size_t axis = i; axis < axes_.size(); axis += axes_per_tiling_) {
        dimensions.push_back(axes_[axis].dimension);
        offsets.push_back(axes_[axis].offset);
      }
      return (points.Columns(dimensions) * tiles_ + offsets).Cast(DType::kInt64);
    };
    Symbol cells = place_along(0);
    for (int i = 1; i < axes_per_tiling_; ++i) cells = cells * (tiles_ + 1) + place_along(i);
    std::vector<int64_t> numbers(tilings_);
    std::iota(numbers.begin(), numbers.end(), 0);
    const Symbol tiling = points.graph().Integers(numbers);
    if (hashed_) {
      const Symbol hash = Scramble(cells * tilings_ + tiling).Cast(DType::kUint64);
      cells = hash.Apply("Mod", {static_cast<double>(cells_)}).Cast(DType::kInt64);
    }
    return tiling * cells_ + cells;
  }

 private:
  struct Axis {
    int dimension;
    double offset;
  };

  int tilings_;
  int tiles_;
  int axes_per_tiling_;
  int cells_;  // Of one tiling.
  bool hashed_;
  std::vector<Axis> axes_;
};

}  // namespace

// ONNX shifts only unsigned numbers, and more runtimes multiply signed ones. The bits are the same.
Symbol Scramble(Symbol bits) {
  PolicyGraph& graph = bits.graph();
  const auto fold = [](Symbol word, double shift) {
    const Symbol high =
        word.Cast(DType::kUint64).Apply("BitShift", {shift}, {{"direction", "RIGHT"}});
    return word.Apply("BitwiseXor", {high.Cast(DType::kInt64)});
  };
  bits = fold(bits, 30) * graph.Integers({static_cast<int64_t>(0xbf58476d1ce4e5b9)});
  bits = fold(bits, 27) * graph.Integers({static_cast<int64_t>(0x94d049bb133111eb)});
  return fold(bits, 31);
}

std::shared_ptr<const FeatureMap> MakeFeatureMap(const ApproximatorOptions& options, int dimensions,
                                                 int budget) {
  switch (options.kind) {
    case Kind::kPolynomial:
    case Kind::kFourier: return std::make_shared<Basis>(options, dimensions);
    case Kind::kCoarse:
    case Kind::kRadial: return std::make_shared<Fields>(options, dimensions);
    default: return std::make_shared<Tiles>(options, dimensions, budget);
  }
}

}  // namespace rlserve
