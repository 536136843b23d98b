#include "agents/td/value_learner.h"

#include "agents/given_values.h"
#include "agents/td/given_policy.h"
#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr double kLargestNumber = 1e100;
constexpr int64_t kMaxHeldBytes = 1 << 28;
constexpr int64_t kMaxTraceNumbers = 1 << 28;

// About what a lane keeps of each step.
int64_t StepBytes(const Spaces& spaces) {
  const int64_t numbers = spaces.observation.size() + spaces.action.size();
  return int64_t{sizeof(Trajectory::Step)} + int64_t{sizeof(double)} * numbers +
         spaces.action.mask_width();
}

absl::Status CheckMagnitudes(std::span<const double> numbers, absl::string_view name) {
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (std::abs(numbers[i]) <= kLargestNumber) continue;
    return Invalid(name, "[", i, "] is ", numbers[i], ", but the limit is ", kLargestNumber,
                   " either way");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<ValuePolicy>> ValueLearner::MakePolicy(const ValueOptions& options,
                                                                      const Spaces& spaces) {
  ValuePolicy::Options policy = options.policy;
  policy.on_policy = options.target == Target::kSampled || options.target == Target::kExpected;
  int outputs = 1;
  if (options.target != Target::kState) {
    ASSIGN_OR_RETURN(policy.actions,
                     Enumeration::Of(spaces.action, Enumeration::kMaxActions, "actions"));
    outputs =
        static_cast<int>(policy.actions->count()) * (options.target == Target::kDouble ? 2 : 1);
  } else if ((policy.epsilon.start > 0 || policy.epsilon.end > 0) && !policy.given->enumerable()) {
    return Invalid("off-policy prediction needs discrete actions, not ", spaces.action.ToString());
  }
  ASSIGN_OR_RETURN(
      auto approximator,
      MakeApproximator(options.approximator, spaces.observation,
                       {outputs, options.initial_value, /*are_values=*/true}, options.seed));
  return std::make_unique<ValuePolicy>(std::move(policy), std::move(approximator), outputs);
}

ValueLearner::ValueLearner(std::unique_ptr<ValuePolicy> policy, const ValueOptions& options,
                           const Spaces& spaces)
    : policy_(std::move(policy)),
      values_(policy_->values()),
      actions_(policy_->options().actions ? &*policy_->options().actions : nullptr),
      spaces_(spaces),
      target_(options.target),
      discount_(options.discount),
      learning_rate_(options.learning_rate),
      monitor_(options.discount),
      random_(options.seed, /*stream=*/1),
      initial_parameters_(values_.approximator().parameters()),
      max_held_steps_(kMaxHeldBytes / StepBytes(spaces)),
      holds_back_(values_.approximator().kind() == Approximator::Kind::kNetwork && discount_ < 1),
      direction_(values_.outputs()),
      spare_lane_{Trajectory(spaces)} {
  monitor_.AllowValue(options.initial_value);
  Attain(options.initial_value);
}

int64_t ValueLearner::DefaultSteps() const {
  if (const Table* table = values_.table()) {
    const int64_t entries = table->grows() ? kMaxWeights : initial_parameters_;
    // An on-policy learner explores less, so it takes longer to try everything.
    const int64_t least_steps = policy_->options().on_policy ? 16'000'000 : 4'000'000;
    return std::clamp<int64_t>(2000 * entries, least_steps, 20'000'000);
  }
  // A prediction keeps getting more precise, and with few weights its steps are cheap.
  if (actions_ || initial_parameters_ == 0) return 1'000'000;
  return std::clamp<int64_t>(100'000'000 / initial_parameters_, 1'000'000, 16'000'000);
}

LearnerTraits ValueLearner::traits() const {
  const Table* table = values_.table();
  return {.num_envs = table ? 64 : 4,
          .default_steps = DefaultSteps(),
          .keep_best = !table && actions_ != nullptr,
          .predicts = actions_ == nullptr,
          .on_policy_values = policy_->options().on_policy,
          .exploring_starts = policy_->options().exploring_starts};
}

absl::Status ValueLearner::Check(const Transitions& transitions) const {
  return CheckMagnitudes(transitions.rewards, "rewards");
}

absl::Status ValueLearner::RequireLanes(const Transitions& transitions, absl::string_view need) {
  for (int row = 0; row < transitions.rows() && transitions.lanes.empty(); ++row) {
    if (!transitions.ends_episode(row))
      return Invalid(need, ", since row ", row, " does not end its episode");
  }
  return absl::OkStatus();
}

absl::Status ValueLearner::CheckTraceRoom(const Transitions& transitions,
                                          const Approximator& function) {
  // Only a network's traces are as large as itself from the first step on.
  if (function.kind() != Approximator::Kind::kNetwork) return absl::OkStatus();
  const int64_t max_lanes = kMaxTraceNumbers / function.parameters();
  if (std::ranges::any_of(transitions.lanes, [&](int lane) { return lane >= max_lanes; })) {
    return TooLarge("the traces of this network have room for ", max_lanes, " lanes");
  }
  return absl::OkStatus();
}

int64_t ValueLearner::TraceBytes(const Approximator& function) const {
  if (function.kind() != Approximator::Kind::kNetwork) return 0;
  return 2 * int64_t{sizeof(float)} * function.parameters() * lane_count();
}

// Each entry of a table has its own rate, so that goes into the trace with it.
void ValueLearner::StepAlongTrace(int output, const Correction& correction, double lambda,
                                  Trace& trace, double ratio, bool replace) {
  const bool own_rates = values_.table() && learning_rate_.per_visit();
  direction_[output] = own_rates ? Weighted(correction.rate, ratio) : ratio;
  values_.approximator().Accumulate(here_, direction_, ratio * discount_ * lambda, replace, trace);
  direction_[output] = 0;
  values_.approximator().Follow(trace, correction.error, own_rates ? 1 : correction.rate);
}

void ValueLearner::AddLanes(int count) { lanes_.resize(count, {Trajectory(spaces_)}); }

absl::Status ValueLearner::CutLane(int lane) {
  Hold hold(values_.lock());
  if (lane < lane_count()) {
    Cut(lanes_[lane], hold);
    room_ -= lanes_[lane].room;
    lanes_[lane] = {Trajectory(spaces_)};
  }
  return Health();
}

double ValueLearner::CrossValue(std::span<const double> values, std::span<const uint8_t> legal,
                                int half) {
  const int count = policy_->action_count();
  return values[count - half + EpsilonGreedy(values.subspan(half, count), legal).Sample(random_)];
}

absl::Status ValueLearner::Health() const {
  if (!monitor_.diverged()) return absl::OkStatus();
  return NotNow("the learner diverged after ", values_.transitions(),
                " transitions: a value passed ", monitor_.limit(),
                ", far more than its rewards can add up to; try a lower learning_rate, an "
                "on-policy method or another approximator");
}

std::unique_ptr<Policy> ValueLearner::Freeze() const {
  return std::make_unique<ValuePolicy>(*policy_);
}

absl::Status ValueLearner::SetValues(const Batch& observations, const Estimates& values) {
  if (!values_.table()) return Learner::SetValues(observations, values);
  const char* name = actions_ ? "action_values" : "state_values";
  const std::vector<double>& numbers = actions_ ? values.action_values : values.state_values;
  if (!values.probabilities.empty() ||
      !(actions_ ? values.state_values : values.action_values).empty()) {
    return Invalid("only ", name, " can be set on this agent");
  }
  if (numbers.empty()) return absl::OkStatus();
  const int64_t width = policy_->action_count();
  RETURN_IF_ERROR(CheckGivenCount(name, numbers, observations.rows(), width));
  RETURN_IF_ERROR(CheckMagnitudes(numbers, name));

  Input input;
  Hold hold(values_.lock());
  for (int row = 0; row < observations.rows(); ++row, hold.Pause()) {
    values_.Visit(observations, row, input);
    const std::span<double> entries =
        values_.table()->values().subspan(input.row * values_.outputs(), values_.outputs());
    for (int output = 0; output < entries.size(); ++output) {
      entries[output] = numbers[row * width + output % width];
      monitor_.AllowValue(entries[output]);
    }
  }
  return absl::OkStatus();
}

LearnerReport ValueLearner::Report() const {
  return {.updates = monitor_.updates(),
          .parameters = values_.approximator().parameters(),
          .statistics = {{"epsilon", policy_->Epsilon(here_)}, {"loss", monitor_.loss()}},
          // Here and in a checkpoint.
          .lane_bytes = 2 * room_ * StepBytes(spaces_)};
}

void ValueLearner::Serialize(Archive& archive) {
  constexpr int kMaxLanes = 1 << 24;
  int count = lane_count();
  archive(*policy_, random_, here_.row, monitor_, least_value_, greatest_value_, count);
  archive.Require(here_.row >= 0 && here_.row < (values_.table() ? values_.table()->rows() : 1) &&
                      count >= 0 && count <= kMaxLanes,
                  "a learner's counts");
  for (int index = 0; index < count && archive.ok(); ++index) {
    if (index == lane_count()) AddLanes(index + 1);
    Lane& lane = lanes_[index];
    lane.steps.Serialize(archive, spaces_.action.mask_width(), policy_->action_count());
    values_.approximator().SerializeTrace(lane.trace, archive);
    archive(lane.awaits_action);
    CountRoom(lane);
  }
}

}  // namespace rlserve
