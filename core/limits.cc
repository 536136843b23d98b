#include "core/limits.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/machine.h"
#include "core/status.h"
#include "core/suggest.h"

namespace rlserve {
namespace {

constexpr int64_t kAnyBytes = int64_t{1} << 50;
constexpr int64_t kAnyCount = 1'000'000'000;

constexpr LimitInfo kLimits[] = {
    {"memory", &Limits::memory, kAnyBytes, true,
     "What agents, environments, streams and computations may reserve in all"},
    {"memory_per_client", &Limits::memory_per_client, kAnyBytes, true,
     "The part of that for one client's environments, lanes and updates under way"},
    {"request_bytes", &Limits::request_bytes, INT32_MAX, true, "One message"},
    {"upload_bytes", &Limits::upload_bytes, kAnyBytes, true,
     "One upload of logged data, or one MDP file that the server reads"},
    {"calls", &Limits::calls, kAnyCount, false, "Calls under way, other than streams"},
    {"calls_per_client", &Limits::calls_per_client, kAnyCount, false, "Those of one client"},
    {"streams", &Limits::streams, kAnyCount, false, "Open streams"},
    {"streams_per_client", &Limits::streams_per_client, kAnyCount, false, "Those of one client"},
    {"computations_per_client", &Limits::computations_per_client, kAnyCount, false,
     "One client's solves, evaluations, searches and exports at a time; more wait their turn"},
    {"handles", &Limits::handles, kAnyCount, false, "Open batches of environments"},
    {"handles_per_client", &Limits::handles_per_client, kAnyCount, false,
     "Those that one client made"},
    {"envs_per_handle", &Limits::envs_per_handle, 1 << 24, false, "Environments in one batch"},
    {"seats", &Limits::seats, kAnyCount, false, "Seats that clients hold at shared tables"},
    {"seats_per_client", &Limits::seats_per_client, kAnyCount, false, "Those of one client"},
    {"agents", &Limits::agents, kAnyCount, false, "Agents in the state directory"},
    {"runs", &Limits::runs, kAnyCount, false, "Runs under way"},
    // A level takes up to three of the 100 that Protocol Buffers parse.
    {"space_depth", &Limits::space_depth, 30, false, "Levels of nesting in a space"},
    {"space_numbers", &Limits::space_numbers, 1 << 24, false, "Numbers in an element of a space"},
    {"network_parameters", &Limits::network_parameters, 1 << 28, false,
     "Parameters of one network"},
    {"planner_outcomes", &Limits::planner_outcomes, 1 << 30, false,
     "Entries in the table of a problem to solve"},
    {"planner_seconds", &Limits::planner_seconds, kAnyCount, false, "The time for one solution"},
    {"search_simulations", &Limits::search_simulations, 10'000'000, false,
     "Simulations of one search"},
    {"evaluation_episodes", &Limits::evaluation_episodes, kAnyCount, false,
     "Episodes of one evaluation"},
};

struct Unit {
  const char* name;
  double bytes;
};

// The largest first, and the one that is a suffix of the others last.
constexpr Unit kUnits[] = {{"TiB", 0x1p40}, {"GiB", 0x1p30}, {"MiB", 0x1p20},
                           {"KiB", 0x1p10}, {"TB", 1e12},    {"GB", 1e9},
                           {"MB", 1e6},     {"kB", 1e3},     {"B", 1}};

absl::StatusOr<int64_t> ParseValue(const LimitInfo& info, absl::string_view text) {
  const std::string plain = absl::AsciiStrToLower(absl::StrReplaceAll(text, {{"_", ""}}));
  absl::string_view digits = plain;
  double scale = 1;
  for (const Unit& unit : kUnits) {
    if (!info.in_bytes || !absl::ConsumeSuffix(&digits, absl::AsciiStrToLower(unit.name))) continue;
    scale = unit.bytes;
    break;
  }
  double number = 0;
  if (absl::SimpleAtod(digits, &number) && (scale > 1 || number == std::floor(number)) &&
      number * scale >= 1 && number * scale <= static_cast<double>(info.highest)) {
    return static_cast<int64_t>(number * scale);
  }
  return Invalid(info.name, " is ", Quote(text), ", but takes ",
                 info.in_bytes ? "a size, such as 512MiB," : "a whole number", " from 1 to ",
                 info.highest);
}

}  // namespace

int64_t DefaultMemoryBudget() {
  static const int64_t budget = AvailableMemory() / 4 * 3;
  return budget;
}

absl::StatusOr<Limits> Limits::Parse(std::span<const std::string> assignments) {
  Limits limits{.memory_per_client = 0};
  for (const std::string& assignment : assignments) {
    const std::vector<std::string> sides = absl::StrSplit(assignment, absl::MaxSplits('=', 1));
    if (sides.size() != 2) return Invalid("takes NAME=VALUE, not ", Quote(assignment));
    const auto* info = std::ranges::find(kLimits, sides[0], &LimitInfo::name);
    if (info == std::end(kLimits)) {
      std::vector<std::string> names;
      for (const LimitInfo& known : kLimits) names.emplace_back(known.name);
      return Invalid("knows no ", Quote(sides[0]), Suggest(sides[0], names));
    }
    ASSIGN_OR_RETURN(limits.*info->limit, ParseValue(*info, sides[1]));
  }
  if (limits.memory_per_client == 0) limits.memory_per_client = limits.memory / 2;
  return limits;
}

Limits Limits::Highest() {
  Limits limits;
  for (const LimitInfo& info : kLimits) limits.*info.limit = info.highest;
  return limits;
}

absl::Status Limits::Check(int64_t Limits::* limit, double amount, absl::string_view what) const {
  if (amount <= static_cast<double>(this->*limit)) return absl::OkStatus();
  return Passed(limit, absl::StrCat(what, " is ", InfoOf(limit).Format(amount)));
}

absl::Status Limits::Passed(int64_t Limits::* limit, absl::string_view reason) const {
  const LimitInfo& info = InfoOf(limit);
  return TooLarge(reason, ", but the limit ", info.name, " allows at most ",
                  info.Format(static_cast<double>(this->*limit)),
                  this->*limit < info.highest
                      ? absl::StrCat("; raise it with the server's --limit ", info.name, "=VALUE")
                      : "");
}

std::string LimitInfo::Format(double amount) const {
  if (!in_bytes) return absl::StrFormat("%.15g", amount);
  for (const Unit& unit : std::span(kUnits).first(4)) {
    if (amount >= unit.bytes) return absl::StrFormat("%.4g %s", amount / unit.bytes, unit.name);
  }
  return absl::StrFormat("%.0f bytes", amount);
}

std::span<const LimitInfo> AllLimits() { return kLimits; }

const LimitInfo& InfoOf(int64_t Limits::* limit) {
  return *std::ranges::find(kLimits, limit, &LimitInfo::limit);
}

}  // namespace rlserve
