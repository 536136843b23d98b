#include "agents/nn/optimizer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "agents/nn/elementwise.h"
#include "core/archive.h"
#include "core/team.h"

namespace rlserve {
namespace {

constexpr size_t kMaxShards = 16;
// The least that is worth a shard, when summing squares and when taking a step.
constexpr size_t kMinSumFloats = 1 << 17;
constexpr size_t kMinStepFloats = 1 << 14;

// Calls visit(shard, cut) for each shard of arrays of `size`. cut(array) is the shard's part.
template <class Visit>
void ForEachShard(Team* team, size_t size, size_t least, Visit visit) {
  const size_t shards = std::clamp<size_t>(size / least, 1, kMaxShards);
  const size_t length = (size / shards / kCacheLineBytes + 1) * kCacheLineBytes;
  RunShards(team, static_cast<int>(shards), [&](size_t shard) {
    visit(shard, [&](auto& array) {
      const std::span all(array);
      return all.empty() ? all
                         : all.subspan(shard * length, std::min(length, size - shard * length));
    });
  });
}

}  // namespace

Optimizer::Optimizer(const Options& options, int parameter_count)
    : options_(options),
      means_(options.kind == Kind::kAdam ? parameter_count : 0),
      squares_(options.kind == Kind::kSgd ? 0 : parameter_count) {}

bool Optimizer::Step(std::span<float> parameters, std::span<const float> gradient,
                     double learning_rate) {
  std::array<float, kMaxShards> squares = {};
  ForEachShard(options_.team, gradient.size(), kMinSumFloats,
               [&](size_t shard, auto cut) { squares[shard] = Dot(cut(gradient), cut(gradient)); });
  const double norm = std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.F));
  if (!std::isfinite(norm)) return false;
  const double limit = options_.max_gradient_norm;
  const double scale = limit > 0 && norm > limit ? limit / norm : 1;
  ++steps_;
  if (options_.kind == Kind::kSgd) {
    Blend(1, parameters, static_cast<float>(-learning_rate * scale), gradient);
    return true;
  }

  // Adam's moments start at 0, so they are too small by these factors.
  const auto filled = [&](double decay) {
    return options_.kind == Kind::kAdam ? 1 - std::pow(decay, static_cast<double>(steps_)) : 1;
  };
  const double root_filled = std::sqrt(filled(options_.square_decay));
  ForEachShard(options_.team, gradient.size(), kMinStepFloats, [&](size_t /*shard*/, auto cut) {
    Descend({.gradient_scale = static_cast<float>(scale),
             .mean_decay = static_cast<float>(options_.mean_decay),
             .square_decay = static_cast<float>(options_.square_decay),
             .rate = static_cast<float>(learning_rate * root_filled / filled(options_.mean_decay)),
             .epsilon = static_cast<float>(options_.epsilon * root_filled),
             .means = cut(means_),
             .squares = cut(squares_)},
            cut(parameters), cut(gradient));
  });
  return true;
}

void Optimizer::Serialize(Archive& archive) {
  archive(steps_, std::span(means_), std::span(squares_));
  archive.Require(steps_ >= 0, "the optimiser's count of steps");
}

}  // namespace rlserve
