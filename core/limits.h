// The limits that an operator can set.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rlserve {

// Three quarters of what the process may use. The rest is for what no budget counts: the program,
// messages on their way, and the copy that a save makes.
int64_t DefaultMemoryBudget();

// limits.cc says what each one means. A client is one connection.
struct Limits {
  // The defaults, changed by texts such as "memory=8GiB".
  static absl::StatusOr<Limits> Parse(std::span<const std::string> assignments);
  // Each at the highest value that it can be given.
  static Limits Highest();

  // Passed() if `amount` is above the limit. `what` is the subject of "... is AMOUNT".
  absl::Status Check(int64_t Limits::* limit, double amount, absl::string_view what) const;
  // RESOURCE_EXHAUSTED, which goes on from `reason` to name the limit and how to raise it.
  absl::Status Passed(int64_t Limits::* limit, absl::string_view reason) const;

  int64_t memory = DefaultMemoryBudget();
  int64_t memory_per_client = memory / 2;
  int64_t request_bytes = 256 << 20;
  int64_t upload_bytes = int64_t{16} << 30;
  int64_t calls = 4096;
  int64_t calls_per_client = 1024;
  int64_t streams = 16384;
  int64_t streams_per_client = 4096;
  int64_t computations_per_client = 8;
  int64_t handles = 65536;
  int64_t handles_per_client = 16384;
  int64_t envs_per_handle = 1 << 20;
  int64_t seats = 1024;
  int64_t seats_per_client = 256;
  int64_t agents = 10'000;
  int64_t runs = 256;
  int64_t space_depth = 16;
  int64_t space_numbers = 1 << 22;
  int64_t network_parameters = 1 << 24;
  int64_t planner_outcomes = 1 << 27;
  int64_t planner_seconds = 600;
  int64_t search_simulations = 1'000'000;
  int64_t evaluation_episodes = 10'000'000;
};

struct LimitInfo {
  // `amount` in the limit's unit, such as "1.5 GiB" or "4096".
  std::string Format(double amount) const;

  const char* name;
  int64_t Limits::* limit;
  // What the code behind it can take.
  int64_t highest;
  bool in_bytes;
  const char* meaning;
};

std::span<const LimitInfo> AllLimits();
const LimitInfo& InfoOf(int64_t Limits::* limit);

}  // namespace rlserve
