#include "server/hosting/waiting_steps.h"

#include <algorithm>
#include <iterator>

#include "core/status.h"

namespace rlserve {

WaitingSteps::WaitingSteps(int lane_count, int delay)
    : delay_(delay), first_id_(FirstDecisionId()), lanes_(lane_count) {}

uint64_t WaitingSteps::OpenDecision(int32_t lane) const {
  return first_id_ + lanes_[lane].closed * lanes_.size() + lane;
}

absl::StatusOr<WaitingSteps::Place> WaitingSteps::Find(uint64_t decision) {
  const auto index = static_cast<int32_t>((decision - first_id_) % lanes_.size());
  const uint64_t number = (decision - first_id_) / lanes_.size();
  Lane& lane = lanes_[index];
  if (number > lane.closed) return absl::NotFoundError("that this stream has not made");
  const uint64_t age = lane.closed - number;
  if (age == 0) return Place{index, nullptr};
  if (age > lane.outcomes.size()) {
    return absl::OutOfRangeError(absl::StrCat("that has been learned from: it is ", age,
                                              " steps late, but reward_delay is ", delay_));
  }
  std::vector<double>& rewards = lane.outcomes[lane.outcomes.size() - age].transitions.rewards;
  if (rewards.empty()) return NotNow("that led to no transition, since its episode was abandoned");
  return Place{index, rewards.data()};
}

void WaitingSteps::Hold(int32_t lane, Delivery outcome, std::vector<Delivery>& due) {
  std::deque<Delivery>& outcomes = lanes_[lane].outcomes;
  ++lanes_[lane].closed;
  outcomes.push_back(std::move(outcome));
  if (outcomes.size() <= delay_) return;
  due.push_back(std::move(outcomes.front()));
  outcomes.pop_front();
}

void WaitingSteps::ReleaseAll(std::vector<Delivery>& due) {
  for (Lane& lane : lanes_) {
    std::ranges::move(lane.outcomes, std::back_inserter(due));
    lane.outcomes.clear();
  }
}

}  // namespace rlserve
