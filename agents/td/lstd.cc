// Least-squares TD (Bradtke and Barto): the weights at which linear TD's expected update is zero.
#include <Eigen/Dense>
#include <mutex>

#include "agents/approximators/loops.h"
#include "agents/approximators/short_lock.h"
#include "agents/approximators/table.h"
#include "agents/registry.h"
#include "agents/td/given_policy.h"
#include "core/archive.h"
#include "core/settings.h"
#include "core/status.h"
#include "rlserve/v1/value_settings.pb.h"

namespace rlserve {
namespace {

using Kind = Approximator::Kind;

constexpr int kMaxFeatures = 2048;

// The equations `matrix * weights = vector`, summed over transitions.
struct Sums {
  explicit Sums(int features)
      : matrix(static_cast<size_t>(features) * features), vector(features), squares(features) {}

  void Add(const Input& here, const Input& next, double reward, double discount, double ratio) {
    // With many features on, it is faster to go through them all in order.
    const bool dense = 4 * here.features.size() > vector.size();
    if (dense) {
      difference.assign(vector.size(), 0);
      for (const auto& [index, value] : here.features) difference[index] += value;
      for (const auto& [index, value] : next.features) difference[index] -= discount * value;
    }
    for (const auto& [index, value] : here.features) {
      double* row = &matrix[index * vector.size()];
      const double weight = ratio * value;
      if (dense) {
        AddMultiple(weight, difference, row);
      } else {
        const double next_weight = discount * weight;
        for (const auto& other : here.features) row[other.index] += weight * other.value;
        for (const auto& other : next.features) row[other.index] -= next_weight * other.value;
      }
      vector[index] += weight * reward;
      squares[index] += weight * value;
    }
  }

  // A feature that was never on keeps a weight of 0.
  std::vector<double> Solve(double regularization) const {
    std::vector<int> seen;
    for (int index = 0; index < squares.size(); ++index) {
      if (squares[index] > 0) seen.push_back(index);
    }
    // Each equation is divided by its feature's sum of squares, to make pivots comparable.
    Eigen::MatrixXd left(seen.size(), seen.size());
    Eigen::VectorXd right(seen.size());
    for (int i = 0; i < seen.size(); ++i) {
      const double scale = 1 / squares[seen[i]];
      for (int j = 0; j < seen.size(); ++j)
        left(i, j) = scale * matrix[seen[i] * vector.size() + seen[j]];
      left(i, i) += regularization;
      right(i) = scale * vector[seen[i]];
    }
    if (!seen.empty()) right = left.partialPivLu().solve(right).eval();
    std::vector<double> weights(vector.size());
    for (int i = 0; i < seen.size(); ++i) weights[seen[i]] = right(i);
    return weights;
  }

  std::vector<double> matrix;
  std::vector<double> vector;
  std::vector<double> squares;
  std::vector<double> difference;  // Scratch for Add.
};

// Solving costs far more than adding a row, so it waits until someone asks for values.
class LstdPolicy final : public Policy {
 public:
  LstdPolicy(std::unique_ptr<Approximator> features, std::shared_ptr<const GivenPolicy> given,
             double regularization)
      : features_(std::move(features)),
        given_(std::move(given)),
        regularization_(regularization),
        lock_(features_->kind()),
        sums_(feature_count()) {}

  int feature_count() const { return static_cast<int>(features_->parameters()); }
  int64_t transitions() const { return transitions_; }
  bool tabular() const { return features_->kind() == Kind::kTable; }

  void Act(const Query& query, Random& random, Decisions& decisions) const override {
    given_->Act(query, {}, random, decisions);
  }

  Estimates Estimate(const Query& query) const override {
    Estimates estimates = {.probabilities = given_->Probabilities(query, {})};
    const std::vector<double> weights = Weights();
    Input input;
    ShortLock::Reading hold(lock_);
    for (int row = 0; row < query.observations.rows(); ++row, hold.Pause()) {
      Encode(query.observations, row, input);
      double value = 0;
      for (const Input::Feature& feature : input.features)
        value += feature.value * weights[feature.index];
      estimates.state_values.push_back(KeepFinite(value));
    }
    return estimates;
  }

  absl::Status Export(PolicyGraph& graph) const override { return given_->Export(graph); }

  void Learn(const Transitions& transitions, double discount) {
    const auto& linear = static_cast<const Linear&>(*features_);
    Input here;
    Input next;
    std::vector<double> scratch;
    ShortLock::Writing hold(lock_);
    for (int row = 0; row < transitions.rows(); ++row, hold.Pause()) {
      const int64_t refits = linear.refits();
      features_->Visit(transitions.observations, row, here);
      if (tabular()) here.features.assign(1, {here.row, 1});
      // Sums over features that no longer exist are worthless.
      if (linear.refits() != refits) sums_ = Sums(feature_count());
      next.features.clear();
      if (!transitions.terminated[row]) Encode(transitions.next_observations, row, next);
      sums_.Add(here, next, transitions.rewards[row], discount,
                given_->Ratio(transitions, row, scratch));
      ++transitions_;
    }
  }

  std::unique_ptr<Policy> Clone() const {
    auto copy = std::make_unique<LstdPolicy>(features_->Clone(), given_, regularization_);
    copy->sums_ = sums_;
    copy->transitions_ = transitions_;
    return copy;
  }

  void Serialize(Archive& archive) override {
    archive(*features_, std::span(sums_.matrix), std::span(sums_.vector), std::span(sums_.squares),
            transitions_);
    if (archive.reading()) solved_at_ = -1;
  }

 private:
  void Encode(const Batch& observations, int row, Input& input) const {
    features_->Encode(observations, row, input);
    if (tabular()) input.features.assign(1, {input.row, 1});
  }

  std::vector<double> Weights() const {
    const std::lock_guard solving(solution_mutex_);
    std::optional<Sums> newer;
    if (const ShortLock::Reading hold(lock_); solved_at_ != transitions_) {
      newer = sums_;
      solved_at_ = transitions_;
    }
    if (newer) solution_ = newer->Solve(regularization_);
    return solution_;
  }

  const std::unique_ptr<Approximator> features_;
  const std::shared_ptr<const GivenPolicy> given_;
  const double regularization_;
  ShortLock lock_;
  Sums sums_;
  int64_t transitions_ = 0;

  mutable std::mutex solution_mutex_;
  mutable std::vector<double> solution_;
  mutable int64_t solved_at_ = -1;
};

class Lstd final : public Learner {
 public:
  Lstd(std::unique_ptr<Approximator> features, std::shared_ptr<const GivenPolicy> given,
       const v1::LstdSettings& settings)
      : policy_(std::move(features), std::move(given), settings.regularization()),
        discount_(settings.discount()) {}

  LearnerTraits traits() const override {
    const bool cheap_steps = policy_.tabular() || policy_.feature_count() <= 16;
    return {.num_envs = 8, .default_steps = cheap_steps ? 8'000'000 : 1'000'000, .predicts = true};
  }
  absl::Status Learn(const Transitions& transitions) override {
    policy_.Learn(transitions, discount_);
    return absl::OkStatus();
  }
  absl::Status CutLane(int /*lane*/) override { return absl::OkStatus(); }
  const Policy& policy() const override { return policy_; }
  std::unique_ptr<Policy> Freeze() const override { return policy_.Clone(); }
  absl::Status SetValues(const Batch& /*observations*/, const Estimates& /*values*/) override {
    return NotNow("lstd's values follow from its transitions alone, so they cannot be set");
  }
  LearnerReport Report() const override {
    return {.updates = policy_.transitions(), .parameters = policy_.feature_count()};
  }
  void Serialize(Archive& archive) override { policy_.Serialize(archive); }

 private:
  LstdPolicy policy_;
  const double discount_;
};

v1::LstdSettings Defaults(const Spaces& /*spaces*/) {
  return Preset<v1::LstdSettings>(R"({"discount": 0.99, "regularization": 1e-10})");
}

absl::StatusOr<std::unique_ptr<Learner>> Make(const v1::LstdSettings& settings,
                                              const LearnerContext& context) {
  const Space& observations = context.spaces.observation;
  ApproximatorOptions options = ApproximatorOptions::From(settings.approximator());
  options.allowance = context.allowance;
  const bool few_states = observations.Count() <= kMaxFeatures;
  if (options.kind == Kind::kAutomatic) {
    // Where they fit, the features that `td` would choose.
    options.kind = few_states                 ? Kind::kTable
                   : observations.size() <= 2 ? Kind::kTiles
                                              : Kind::kFourier;
  }
  if (options.kind == Kind::kNetwork || options.kind == Kind::kNearest ||
      options.kind == Kind::kKernel) {
    return Invalid("lstd needs a table or fixed linear features; td takes the other approximators");
  }
  ASSIGN_OR_RETURN(auto features, MakeApproximator(options, observations, {}, settings.seed()));
  const double count = options.kind == Kind::kTable ? observations.Count()
                                                    : static_cast<double>(features->parameters());
  if (count > kMaxFeatures) {
    return TooLarge("lstd takes up to ", kMaxFeatures, " features, but this approximator has ",
                    count, "; choose a smaller one, or use td");
  }
  // The matrix of doubles, its factors and a checkpoint's copy.
  RETURN_IF_ERROR(context.allowance.Reserve(3 * sizeof(double) * count * count, "its matrix"));
  ASSIGN_OR_RETURN(auto given, GivenPolicy::Make(settings.policy(), context));
  return std::make_unique<Lstd>(std::move(features), std::move(given), settings);
}

}  // namespace

void RegisterLstd(AlgorithmRegistry& registry) {
  registry.Add(Algorithm::Of("lstd", "Least-squares prediction: the fixed point of linear TD.",
                             Defaults, Make));
}

}  // namespace rlserve
