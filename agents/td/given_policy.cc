#include "agents/td/given_policy.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "agents/approximators/linear.h"
#include "agents/greedy.h"
#include "core/status.h"
#include "google/protobuf/struct.pb.h"

namespace rlserve {
namespace {

using google::protobuf::Value;

absl::Status WrongForm() {
  return Invalid(
      "policy must be \"uniform\", an agent's name, {\"agent\": NAME, \"explore\": BOOL} "
      "or a list with an entry for each state");
}

// One state's entry in a table: an action, counted from `first_action`, or their probabilities. A
// terminal state, in which nothing is chosen, may have null.
absl::Status ReadEntry(const Value& entry, double first_action, std::span<double> shares) {
  if (entry.has_null_value()) return absl::OkStatus();
  if (entry.has_number_value()) {
    const double index = entry.number_value() - first_action;
    if (!(index >= 0 && index < std::ssize(shares)) || index != std::floor(index)) {
      return Invalid(entry.number_value(), " is not an action from ", first_action, " to ",
                     first_action + static_cast<double>(shares.size()) - 1);
    }
    shares[static_cast<int>(index)] = 1;
    return absl::OkStatus();
  }
  const auto& numbers = entry.list_value().values();
  const auto is_share = [](const Value& it) {
    return it.has_number_value() && it.number_value() >= 0;
  };
  if (numbers.size() != shares.size() || !std::all_of(numbers.begin(), numbers.end(), is_share)) {
    return Invalid("it must be an action or a list of ", shares.size(), " probabilities");
  }
  std::transform(numbers.begin(), numbers.end(), shares.begin(), std::mem_fn(&Value::number_value));
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  if (std::abs(sum - 1) > 1e-6) return Invalid("its probabilities sum to ", sum, ", not 1");
  return absl::OkStatus();
}

bool IsBoundedBox(const Space& space) {
  for (int i = 0; i < space.size(); ++i) {
    if (!std::isfinite(space.high()[i] - space.low()[i])) return false;
  }
  return std::ranges::all_of(space.leaves(), IsReal, &Space::Leaf::dtype);
}

}  // namespace

bool GivenPolicy::IsSet(const Value& setting) {
  return setting.kind_case() != Value::KIND_NOT_SET && !setting.has_null_value();
}

GivenPolicy::GivenPolicy(const Spaces& spaces) : spaces_(spaces) {
  auto actions = Enumeration::Of(spaces.action, Enumeration::kMaxActions, "actions");
  if (actions.ok()) actions_ = *std::move(actions);
}

absl::StatusOr<std::shared_ptr<const GivenPolicy>> GivenPolicy::Make(
    const Value& setting, const LearnerContext& context) {
  GivenPolicy policy(context.spaces);
  policy.corrects_ = IsSet(setting) && policy.enumerable();
  if (setting.has_list_value()) {
    RETURN_IF_ERROR(policy.ReadTable(setting));
  } else if (IsSet(setting) && setting.string_value() != "uniform") {
    RETURN_IF_ERROR(policy.Borrow(setting, context));
  } else if (!policy.enumerable() && !IsBoundedBox(context.spaces.action)) {
    return Invalid("a uniform policy needs up to ", Enumeration::kMaxActions,
                   " discrete actions or a bounded Box, not ", context.spaces.action.ToString());
  }
  return std::make_shared<const GivenPolicy>(std::move(policy));
}

absl::Status GivenPolicy::ReadTable(const Value& setting) {
  if (!enumerable() || spaces_.observation.Count() * spaces_.action.Count() > kMaxWeights) {
    return Invalid("policy can be a list only for finite spaces with up to ", kMaxWeights,
                   " pairs of a state and an action");
  }
  ASSIGN_OR_RETURN(states_, Enumeration::Of(spaces_.observation, kMaxWeights, "observations"));
  const auto& entries = setting.list_value().values();
  if (entries.size() != states_->count()) {
    return Invalid("policy has ", entries.size(), " entries, but there are ", states_->count(),
                   " states");
  }
  const int64_t width = actions_->count();
  const double first =
      spaces_.action.kind() == Space::Kind::kDiscrete ? spaces_.action.low()[0] : 0;
  table_.resize(entries.size() * width);
  for (int state = 0; state < entries.size(); ++state) {
    const absl::Status read =
        ReadEntry(entries[state], first, std::span(table_).subspan(state * width, width));
    if (!read.ok()) return Annotate(read, absl::StrCat("policy[", state, "]"));
  }
  return absl::OkStatus();
}

absl::Status GivenPolicy::Borrow(const Value& setting, const LearnerContext& context) {
  std::string agent = setting.string_value();
  for (const auto& [key, value] : setting.struct_value().fields()) {
    if (key == "agent") {
      agent = value.string_value();
    } else if (key == "explore" && value.has_bool_value()) {
      borrowed_explores_ = value.bool_value();
    } else {
      return WrongForm();
    }
  }
  if (agent.empty()) return WrongForm();
  if (!context.borrow_policy) return Invalid("policy names an agent, but there are none here");
  auto borrowed = context.borrow_policy(agent);
  if (!borrowed.ok()) return Annotate(borrowed.status(), "policy");
  if ((*borrowed)->memory_size() > 0) {
    return Invalid(
        "policy names an agent with memory, whose actions depend on more than the state");
  }
  borrowed_ = *std::move(borrowed);
  return absl::OkStatus();
}

void GivenPolicy::Distribution(const Query& query, int row, double epsilon,
                               std::span<double> shares) const {
  if (borrowed_) {
    // Asked alone, since a network's last bits may depend on the rest of its batch.
    Batch observation(spaces_.observation);
    observation.Append(query.observations, row);
    Masks mask;
    mask.Append(query.masks, row);
    const Estimates estimates = borrowed_->Estimate({observation, mask, !borrowed_explores_});
    std::ranges::copy(estimates.probabilities, shares.begin());
  } else if (states_) {
    std::copy_n(&table_[states_->Index(query.observations, row) * shares.size()], shares.size(),
                shares.begin());
  } else {
    std::ranges::fill(shares, 1);
  }

  Flags scratch;
  const std::span<const uint8_t> legal = actions_->Legal(query.masks, row, scratch);
  double total = 0;
  int legal_count = 0;
  for (int action = 0; action < shares.size(); ++action) {
    legal_count += IsLegal(legal, action);
    total += IsLegal(legal, action) ? shares[action] : 0;
  }
  // A policy that wants only illegal actions takes any other.
  const double uniform = (total > 0 ? epsilon : 1) / legal_count;
  const double scale = total > 0 ? (1 - epsilon) / total : 0;
  for (int action = 0; action < shares.size(); ++action) {
    shares[action] = IsLegal(legal, action) ? uniform + scale * shares[action] : 0;
  }
}

void GivenPolicy::Act(const Query& query, std::span<const double> epsilons, Random& random,
                      Decisions& decisions) const {
  if (!enumerable() && borrowed_) {
    return borrowed_->Act({query.observations, query.masks, !borrowed_explores_}, random,
                          decisions);
  }
  const int rows = query.observations.rows();
  decisions.Resize(rows);
  if (!enumerable()) return DrawFromBox(random, decisions);
  std::vector<double> shares(actions_->count());
  for (int row = 0; row < rows; ++row) {
    Distribution(query, row, epsilons.empty() ? 0 : epsilons[row], shares);
    const int action = SampleAction(shares, random);
    actions_->Write(action, decisions.actions, row);
    decisions.probabilities[row] = shares[action];
  }
}

void GivenPolicy::DrawFromBox(Random& random, Decisions& decisions) const {
  const Space& box = spaces_.action;
  std::vector<double> numbers(box.size());
  for (int row = 0; row < decisions.actions.rows(); ++row) {
    double density = 1;
    for (int i = 0; i < box.size(); ++i) {
      numbers[i] = random.Uniform(box.low()[i], box.high()[i]);
      if (box.high()[i] > box.low()[i]) density /= box.high()[i] - box.low()[i];
    }
    decisions.actions.Write(row, numbers);
    decisions.probabilities[row] = std::clamp(density, 1e-300, 1e300);
  }
}

std::vector<double> GivenPolicy::Probabilities(const Query& query,
                                               std::span<const double> epsilons) const {
  if (!enumerable()) return {};
  const int64_t width = actions_->count();
  std::vector<double> all(query.observations.rows() * width);
  for (int row = 0; row < query.observations.rows(); ++row) {
    Distribution(query, row, epsilons.empty() ? 0 : epsilons[row],
                 std::span(all).subspan(row * width, width));
  }
  return all;
}

double GivenPolicy::KnownRatio(const Transitions& transitions, int row,
                               std::vector<double>& scratch) const {
  scratch.resize(actions_->count());
  Distribution({transitions.observations, transitions.masks}, row, 0, scratch);
  return scratch[actions_->Index(transitions.actions, row)] /
         transitions.behavior_probabilities[row];
}

}  // namespace rlserve
