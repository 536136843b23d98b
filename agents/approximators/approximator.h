// Learned functions from an observation to a few numbers: values, preferences or means.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/allowance.h"
#include "core/batch.h"

namespace rlserve {

class Archive;
class Symbol;
struct SymbolBatch;

// v1::ApproximatorSettings as a plain value; its comments apply.
struct ApproximatorOptions {
  // Numbered like the message's.
  enum class Kind : uint8_t {
    kAutomatic,
    kTable,
    kLinear,
    kPolynomial,
    kFourier,
    kCoarse,
    kTiles,
    kRadial,
    kNetwork,
    kNearest,
    kKernel,
  };

  template <class Message>
  static ApproximatorOptions From(const Message& message) {
    return {.kind = static_cast<Kind>(message.kind()),
            .order = message.order(),
            .tilings = message.tilings(),
            .tiles = message.tiles(),
            .centers = message.centers(),
            .width = message.width(),
            .neighbors = message.neighbors(),
            .hidden = {message.hidden().begin(), message.hidden().end()},
            .low = {message.low().begin(), message.low().end()},
            .high = {message.high().begin(), message.high().end()},
            .raw_steps = message.raw_steps()};
  }

  // `kind`, or what suits the space if that is kAutomatic.
  Kind KindFor(const Space& observations) const;

  Kind kind = Kind::kAutomatic;
  int order = 0;
  int tilings = 0;
  int tiles = 0;
  int centers = 0;
  double width = 0;
  int neighbors = 0;
  std::vector<int> hidden;
  std::vector<double> low;
  std::vector<double> high;
  bool raw_steps = false;
  Allowance allowance = {};
};

// What an approximator computes.
struct Outputs {
  int count = 1;
  // Every output starts here (a network's, close to here).
  double initial = 0;
  // They are in the units of the rewards, so a network adapts to their size.
  bool are_values = false;
};

// An observation as one approximator sees it, with the memory to evaluate it. Reusing one avoids
// allocation. It is never saved: keep the observation instead, and encode it again.
struct Input {
  struct Feature {
    int32_t index;
    double value;
  };

  int32_t row = 0;                // Of a table; 0 for every other kind.
  std::vector<Feature> features;  // Those that are not zero, for the linear and memory kinds.
  std::vector<double> numbers;
  std::vector<double> outputs;
  std::vector<float> activations;
  int64_t activations_version = -1;  // Of the network's weights.
};

// One lane's eligibility trace: a fading sum of gradients. Save it with SerializeTrace.
struct Trace {
  struct Entry {
    void Serialize(Archive& archive);

    int32_t weight;
    float freshness;  // The decay since it was last added to; a stale entry is dropped.
    double value;
  };

  void Clear() {
    entries.clear();
    dense.clear();
  }

  std::vector<Entry> entries;
  std::vector<float> dense;  // A network's.
};

// Const methods may run concurrently, each with its own Input, but not beside a change: guard a
// shared one with a ShortLock. Given finite errors, predictions are always finite; it is the
// learner's job to notice that they have grown absurd.
//
// A rate is the share of the error that a step removes (see `raw_steps`), except for a network,
// where it is Adam's step size.
class Approximator {
 public:
  using Kind = ApproximatorOptions::Kind;

  virtual ~Approximator() = default;

  // Never kAutomatic.
  virtual Kind kind() const = 0;
  virtual int64_t parameters() const = 0;

  // Encodes an observation for Predict.
  virtual void Encode(const Batch& observations, int row, Input& input) const = 0;
  // Encodes an observation for learning too. It may first adapt to it: refit its scale, or make
  // room for it. Only such an input may be given to Step and Accumulate.
  virtual void Visit(const Batch& observations, int row, Input& input) = 0;

  // The outputs, valid until `input` is used again or the function changes.
  virtual std::span<const double> Predict(Input& input) const = 0;
  // The same in an exported model: [rows, outputs] of doubles.
  virtual Symbol Export(const SymbolBatch& observations) const = 0;

  // weights += rate * error * (the gradient of one output).
  virtual void Step(Input& input, int output, double error, double rate) = 0;
  // weights += rate * (the gradient of direction . outputs).
  virtual void Step(Input& input, std::span<const double> direction, double rate) = 0;

  // trace = decay * trace + (the gradient of direction . outputs). If `replace`, a linear weight's
  // new gradient takes the place of its old trace instead.
  virtual void Accumulate(Input& input, std::span<const double> direction, double decay,
                          bool replace, Trace& trace) = 0;
  // weights += rate * error * trace.
  virtual void Follow(const Trace& trace, double error, double rate) = 0;

  virtual std::unique_ptr<Approximator> Clone() const = 0;
  virtual void Serialize(Archive& archive) = 0;
  // Call it after Serialize, so that a trace can be checked against the weights.
  virtual void SerializeTrace(Trace& trace, Archive& archive) const = 0;
};

// INVALID_ARGUMENT if the options do not suit the space, and RESOURCE_EXHAUSTED, before allocating,
// if the function would be too large. `seed` draws a network's first weights.
absl::StatusOr<std::unique_ptr<Approximator>> MakeApproximator(const ApproximatorOptions& options,
                                                               const Space& observations,
                                                               const Outputs& outputs,
                                                               uint64_t seed);

}  // namespace rlserve
