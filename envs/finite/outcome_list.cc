#include "envs/finite/outcome_list.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "core/csv.h"
#include "core/status.h"
#include "core/suggest.h"
#include "envs/finite/mdp_builder.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

using google::protobuf::Value;

std::string Label(const std::vector<std::string>& names, int index) {
  return names.empty() ? absl::StrCat(index) : Quote(names[index]);
}

std::string Place(const OutcomeList& list, size_t outcome) {
  return list.lines.empty() ? absl::StrCat("outcome ", outcome)
                            : absl::StrCat("line ", list.lines[outcome]);
}

// The end of a message, if another name differs from this one only in case or punctuation.
std::string LookAlike(const std::vector<std::string>& names, int index) {
  const std::string key = names.empty() ? "" : ColumnKey(names[index]);
  if (std::ranges::none_of(key, absl::ascii_isalpha)) return "";
  for (const std::string& name : names) {
    if (name != names[index] && ColumnKey(name) == key) {
      return absl::StrCat("; ", Quote(names[index]), " and ", Quote(name), " count as different");
    }
  }
  return "";
}

// Finds the states that an option names.
class StateFinder {
 public:
  explicit StateFinder(const OutcomeList& list) : list_(list) {}

  absl::StatusOr<int> One(absl::string_view name, absl::string_view option) {
    if (const int state = Find(name); state >= 0) return state;
    return Invalid(option, " has ", Quote(name), ", which is not a state",
                   list_.state_names.empty()
                       ? absl::StrCat("; they run from 0 to ", list_.state_count - 1)
                       : Suggest(name, list_.state_names));
  }

  // `value` is nothing, a state, a list of states, or their names with commas between.
  absl::StatusOr<std::vector<int>> All(const Value& value, absl::string_view option) {
    std::vector<std::string> names;
    if (value.has_list_value()) {
      for (const Value& element : value.list_value().values()) names.push_back(Text(element));
    } else if (value.has_string_value() && Find(value.string_value()) < 0) {
      for (const absl::string_view name : absl::StrSplit(value.string_value(), ',')) {
        names.emplace_back(absl::StripAsciiWhitespace(name));
      }
    } else if (value.kind_case() != Value::KIND_NOT_SET && !value.has_null_value()) {
      names.push_back(Text(value));
    }
    std::vector<int> states;
    for (const std::string& name : names) {
      ASSIGN_OR_RETURN(states.emplace_back(), One(name, option));
    }
    return states;
  }

 private:
  static std::string Text(const Value& value) {
    if (value.has_number_value()) return absl::StrFormat("%.15g", value.number_value());
    if (value.has_bool_value()) return value.bool_value() ? "true" : "false";
    return value.has_string_value() ? value.string_value() : "{...}";
  }

  // -1 if there is none.
  int Find(absl::string_view name) {
    if (list_.state_names.empty()) {
      int state = 0;
      return absl::SimpleAtoi(name, &state) && state < list_.state_count ? state : -1;
    }
    if (numbers_.empty()) {
      for (int state = 0; const std::string& known : list_.state_names) numbers_[known] = state++;
    }
    const auto found = numbers_.find(name);
    return found == numbers_.end() ? -1 : found->second;
  }

  const OutcomeList& list_;
  absl::flat_hash_map<absl::string_view, int> numbers_;
};

// A flag per state: whether episodes go on from it. Every other next state must be declared
// terminal, by the option or by an outcome that leads to it.
absl::StatusOr<Flags> LiveStates(const OutcomeList& list, const std::vector<int>& terminal_states) {
  Flags live(list.state_count);
  for (const int state : list.states) live[state] = 1;
  Flags known = live;
  for (const int state : terminal_states) {
    live[state] = 0;
    known[state] = 1;
  }
  if (std::ranges::count(live, 1) == 0) return Invalid("terminal_states leaves no state to act in");
  for (size_t i = 0; i < list.states.size(); ++i) {
    if (list.terminated[i]) known[list.next_states[i]] = 1;
  }
  for (size_t i = 0; i < list.states.size(); ++i) {
    const int next = list.next_states[i];
    if (known[next] || !live[list.states[i]] || list.probabilities[i] == 0) continue;
    std::vector<std::string> names;
    for (size_t state = 0; state < list.state_names.size(); ++state) {
      if (known[state]) names.push_back(list.state_names[state]);
    }
    return Invalid(Place(list, i), ": the next state ", Label(list.state_names, next),
                   " has no outcomes of its own. If episodes end there, say so with `terminated` "
                   "or the option terminal_states. Otherwise it may be a typo",
                   names.empty() ? "" : Suggest(list.state_names[next], names));
  }
  return live;
}

absl::Status AddStarts(const OutcomeList& list, const Flags& live, const Value& start,
                       StateFinder& finder, MdpBuilder& builder) {
  std::vector<std::pair<int, double>> weights;
  if (start.has_struct_value()) {
    double sum = 0;
    for (const auto& [name, probability] : start.struct_value().fields()) {
      ASSIGN_OR_RETURN(const int state, finder.One(name, "start"));
      if (!probability.has_number_value() || !(probability.number_value() >= 0)) {
        return Invalid("start must give ", Quote(name), " a probability from 0 to 1");
      }
      weights.emplace_back(state, probability.number_value());
      sum += probability.number_value();
    }
    if (std::abs(sum - 1) > kSumTolerance) {
      return Invalid("the probabilities of start sum to ", sum, ", but must sum to 1");
    }
  } else {
    ASSIGN_OR_RETURN(const std::vector<int> states, finder.All(start, "start"));
    for (const int state : states) weights.emplace_back(state, 1);
  }
  for (const auto& [state, weight] : weights) {
    if (weight > 0 && !live[state]) {
      return Invalid("start has ", Label(list.state_names, state), ", which is terminal");
    }
    builder.AddStart(state, weight);
  }
  return absl::OkStatus();
}

// A stable counting sort of `order` by `keys`, which are below `count`.
std::vector<int32_t> SortBy(const std::vector<int32_t>& order, const std::vector<int32_t>& keys,
                            int count) {
  std::vector<int32_t> next(count + 1);
  for (const int32_t key : keys) ++next[key + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<int32_t> sorted(order.size());
  for (const int32_t outcome : order) sorted[next[keys[outcome]]++] = outcome;
  return sorted;
}

// How far from 1 rounding can have moved the sum: half a unit of the finest place written, for each
// probability that has at least two decimals.
double RoundingError(const OutcomeList& list, std::span<const int32_t> choice) {
  if (list.decimals.empty()) return 0;
  int finest = 0;
  int rounded = 0;
  for (const int32_t outcome : choice) {
    finest = std::max<int>(finest, list.decimals[outcome]);
    rounded += list.decimals[outcome] >= 2;
  }
  return std::min(rounded * 0.499 * std::pow(0.1, finest), 0.025);
}

// `choice` is the outcomes of one state and action.
absl::Status AddChoice(const OutcomeList& list, std::span<const int32_t> choice,
                       MdpBuilder& builder) {
  const int state = list.states[choice[0]];
  const int action = list.actions[choice[0]];
  double sum = 0;
  for (const int32_t i : choice) {
    if (list.probabilities[i] < 0 || list.probabilities[i] > 1 + kSumTolerance) {
      return Invalid(Place(list, i), ": the probability is ", list.probabilities[i],
                     ", but must be from 0 to 1");
    }
    sum += list.probabilities[i];
  }
  const double error = std::abs(sum - 1);
  if (error > kSumTolerance && error > RoundingError(list, choice)) {
    return Invalid(
        Place(list, choice[0]), ": the probabilities of state ", Label(list.state_names, state),
        " and action ", Label(list.action_names, action),
        absl::StrFormat(" sum to %.9g, but must sum to 1", sum),
        choice.size() > 1 ? "; the last of them is at " + Place(list, choice.back()) : "",
        LookAlike(list.state_names, state), LookAlike(list.action_names, action));
  }
  // Probabilities that are right to a double's precision stay as the user wrote them.
  const double scale = error < 1e-14 ? 1 : sum;
  for (const int32_t i : choice) {
    builder.Add(state, action,
                {list.next_states[i], list.probabilities[i] / scale, list.rewards[i],
                 list.terminated[i] != 0});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Mdp> Tabulate(OutcomeList list, const v1::MdpOptions& options) {
  StateFinder finder(list);
  ASSIGN_OR_RETURN(const std::vector<int> terminal_states,
                   finder.All(options.terminal_states(), "terminal_states"));
  ASSIGN_OR_RETURN(const Flags live, LiveStates(list, terminal_states));
  MdpBuilder builder(list.state_count, list.action_count);
  RETURN_IF_ERROR(AddStarts(list, live, options.start(), finder, builder));

  const auto key = [&](int32_t i) { return std::pair(list.states[i], list.actions[i]); };
  std::vector<int32_t> order(list.states.size());
  std::iota(order.begin(), order.end(), 0);
  if (!std::ranges::is_sorted(order, {}, key)) {
    order = SortBy(order, list.actions, list.action_count);
    order = SortBy(order, list.states, list.state_count);
  }

  builder.Reserve(order.size());
  for (auto first = order.begin(); first != order.end();) {
    const auto last =
        std::find_if(first, order.end(), [&](int32_t i) { return key(i) != key(*first); });
    if (live[list.states[*first]]) RETURN_IF_ERROR(AddChoice(list, {first, last}, builder));
    first = last;
  }
  Mdp mdp = std::move(builder).Build();
  mdp.state_names = std::move(list.state_names);
  mdp.action_names = std::move(list.action_names);
  return mdp;
}

}  // namespace rlserve
