#include "agents/approximators/linear.h"

#include <numeric>

#include "agents/approximators/features.h"
#include "agents/approximators/loops.h"
#include "agents/approximators/unit_scale.h"
#include "agents/export/policy_graph.h"
#include "core/archive.h"
#include "core/huge_pages.h"
#include "core/status.h"

namespace rlserve {
namespace {

// The observation is its own feature vector.
class OwnFeatures final : public Linear {
 public:
  OwnFeatures(const ApproximatorOptions& options, const Outputs& outputs, int numbers)
      : Linear(options, outputs, numbers) {}

  void Encode(const Batch& observations, int row, Input& input) const override {
    input.numbers.resize(observations.space().size());
    observations.Read(row, input.numbers);
    input.features.clear();
    for (int index = 0; index < input.numbers.size(); ++index) {
      if (input.numbers[index] != 0) input.features.push_back({index, input.numbers[index]});
    }
  }

  void Visit(const Batch& observations, int row, Input& input) override {
    Encode(observations, row, input);
    Measure(input);
  }

  Symbol Export(const SymbolBatch& observations) const override {
    return ExportDense(observations.Numbers());
  }

  std::unique_ptr<Approximator> Clone() const override {
    return std::make_unique<OwnFeatures>(*this);
  }
};

// Each category has its own copy of the features.
class MappedFeatures final : public Linear {
 public:
  MappedFeatures(const ApproximatorOptions& options, const Outputs& outputs, UnitScale scale,
                 std::shared_ptr<const FeatureMap> map)
      : Linear(options, outputs, int64_t{scale.categories()} * map->count()),
        scale_(std::move(scale)),
        map_(std::move(map)) {}

  int64_t refits() const override { return scale_.refits(); }

  void Encode(const Batch& observations, int row, Input& input) const override {
    const int category = scale_.Place(observations, row, input.numbers);
    map_->Compute(input.numbers, input.features);
    if (category == 0) return;
    const int first = category * map_->count();
    for (Input::Feature& feature : input.features) feature.index += first;
  }

  void Visit(const Batch& observations, int row, Input& input) override {
    scale_.Observe(observations, row, input.numbers);
    Encode(observations, row, input);
    Measure(input);
  }

  Symbol Export(const SymbolBatch& observations) const override {
    const Symbol features = map_->Export(scale_.ExportPoints(observations));
    const bool dense = IsReal(features.dtype());
    if (scale_.categories() == 1) return dense ? ExportDense(features) : ExportSparse(features, {});
    const Symbol first = scale_.ExportCategories(observations) * map_->count();
    if (!dense) return ExportSparse(first + features, {});
    std::vector<double> all(map_->count());
    std::iota(all.begin(), all.end(), 0);
    return ExportSparse(first + all, features);
  }

  std::unique_ptr<Approximator> Clone() const override {
    return std::make_unique<MappedFeatures>(*this);
  }

  void Serialize(Archive& archive) override {
    archive(scale_);
    Linear::Serialize(archive);
  }

 private:
  UnitScale scale_;
  std::shared_ptr<const FeatureMap> map_;
};

}  // namespace

Linear::Linear(const ApproximatorOptions& options, const Outputs& outputs, int64_t features)
    : outputs_(outputs.count),
      initial_(outputs.initial),
      kind_(options.kind),
      raw_steps_(options.raw_steps) {
  // An observation's rows lie far apart.
  ReserveHuge(weights_, features * outputs.count);
  weights_.resize(features * outputs.count);
}

void Linear::Measure(const Input& input) {
  if (raw_steps_) return;
  double sum = 0;
  for (const Input::Feature& feature : input.features) sum += feature.value * feature.value;
  squared_length_ = std::max(squared_length_, sum);
}

std::span<const double> Linear::Predict(Input& input) const {
  input.outputs.resize(outputs_);
  SumRows(input.features, weights_.data(), initial_, input.outputs);
  for (double& output : input.outputs) output = KeepFinite(output);
  return input.outputs;
}

Symbol Linear::ExportDense(Symbol features) const {
  const Symbol weights = features.graph().Constant(weights_, {parameters() / outputs_, outputs_});
  return features.Apply("MatMul", {weights}) + initial_;
}

Symbol Linear::ExportSparse(Symbol indices, const std::optional<Symbol>& values) const {
  PolicyGraph& graph = indices.graph();
  Symbol terms = graph.Constant(weights_, {parameters() / outputs_, outputs_}).Rows(indices);
  if (values) terms = terms * values->Apply("Unsqueeze", {graph.Integers({2})});
  return terms.Reduce("ReduceSum").Reshape({-1, outputs_}) + initial_;
}

void Linear::Step(Input& input, int output, double error, double rate) {
  const double step = Scaled(rate) * error;
  for (const auto& [index, value] : input.features) {
    weights_[index * outputs_ + output] += step * value;
  }
}

void Linear::Step(Input& input, std::span<const double> direction, double rate) {
  if (kind_ == Kind::kTable) input.features.assign(1, {input.row, 1});
  const double scaled = Scaled(rate);
  for (const auto [index, value] : input.features) {
    double* const row = &weights_[index * outputs_];
    for (size_t i = 0; i < direction.size(); ++i) row[i] += scaled * direction[i] * value;
  }
}

void Linear::Accumulate(Input& input, std::span<const double> direction, double decay, bool replace,
                        Trace& trace) {
  constexpr float kStale = 1e-6;
  std::vector<Trace::Entry>& entries = trace.entries;
  places_.resize(weights_.size());
  int kept = 0;
  for (Trace::Entry entry : entries) {
    entry.freshness *= static_cast<float>(decay);
    entry.value *= decay;
    if (entry.freshness < kStale) continue;
    entries[kept++] = entry;
    places_[entry.weight] = kept;
  }
  entries.resize(kept);
  for (int output = 0; output < outputs_; ++output) {
    if (direction[output] == 0) continue;
    for (const auto& [index, value] : input.features) {
      Trace::Entry entry = {index * outputs_ + output, 1, direction[output] * value};
      if (const int place = places_[entry.weight]; place > 0) {
        if (!replace) entry.value += entries[place - 1].value;
        entries[place - 1] = entry;
      } else {
        entries.push_back(entry);
      }
    }
  }
  for (int i = 0; i < kept; ++i) places_[entries[i].weight] = 0;
}

void Linear::Follow(const Trace& trace, double error, double rate) {
  const double step = Scaled(rate) * error;
  for (const Trace::Entry& entry : trace.entries) {
    weights_[entry.weight] = KeepFinite(weights_[entry.weight] + step * entry.value);
  }
}

void Linear::Serialize(Archive& archive) { archive(std::span(weights_), squared_length_); }

void Linear::SerializeTrace(Trace& trace, Archive& archive) const {
  archive(trace.entries);
  for (const Trace::Entry& entry : trace.entries) {
    archive.Require(entry.weight >= 0 && entry.weight < parameters(), "an eligibility trace");
  }
}

void Trace::Entry::Serialize(Archive& archive) { archive(weight, freshness, value); }

absl::Status CheckWeightCount(int64_t features, const Outputs& outputs, Allowance allowance) {
  if (const int64_t weights = features * outputs.count; weights <= kMaxWeights) {
    return allowance.Reserve(kBytesPerParameter * static_cast<double>(weights),
                             absl::StrCat("an approximator of ", weights, " weights"));
  }
  return TooLarge("the approximator would have ", features, " features for each of ", outputs.count,
                  " outputs, but the limit is ", kMaxWeights, " weights");
}

absl::StatusOr<std::unique_ptr<Approximator>> MakeFeatureSum(const ApproximatorOptions& options,
                                                             const Space& observations,
                                                             const Outputs& outputs) {
  if (options.kind == Approximator::Kind::kLinear) {
    RETURN_IF_ERROR(CheckWeightCount(observations.size(), outputs, options.allowance));
    return std::make_unique<OwnFeatures>(options, outputs, observations.size());
  }
  ASSIGN_OR_RETURN(UnitScale scale, UnitScale::Make(observations, options));
  const int64_t budget = kMaxWeights / 4 / scale.categories() / outputs.count;
  auto map = MakeFeatureMap(options, scale.dimensions(), static_cast<int>(budget));
  RETURN_IF_ERROR(
      CheckWeightCount(int64_t{scale.categories()} * map->count(), outputs, options.allowance));
  return std::make_unique<MappedFeatures>(options, outputs, std::move(scale), std::move(map));
}

}  // namespace rlserve
