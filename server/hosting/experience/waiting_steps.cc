#include "server/hosting/experience/waiting_steps.h"

#include "core/status.h"
#include "server/hosting/experience/decision_table.h"

namespace rlserve {

WaitingSteps::WaitingSteps(int lane_count, int delay)
    : delay_(delay),
      first_id_(FirstDecisionId()),
      closed_(lane_count),
      abandoned_(lane_count * delay_) {}

uint64_t WaitingSteps::OpenDecision(int32_t lane) const {
  return first_id_ + closed_[lane] * closed_.size() + lane;
}

absl::StatusOr<WaitingSteps::Place> WaitingSteps::Find(uint64_t decision) const {
  const auto lane = static_cast<int32_t>((decision - first_id_) % closed_.size());
  const uint64_t number = (decision - first_id_) / closed_.size();
  if (number > closed_[lane]) return absl::NotFoundError("that this stream has not made");
  const uint64_t age = closed_[lane] - number;
  if (age > delay_) {
    return absl::OutOfRangeError(absl::StrCat("that has been learned from: it is ", age,
                                              " steps late, but reward_delay is ", delay_));
  }
  if (age > 0 && abandoned_[Slot(lane, number)]) {
    return NotNow("that led to no transition, since its episode was abandoned");
  }
  return Place{lane, static_cast<int32_t>(age)};
}

void WaitingSteps::Close(int32_t lane, bool abandoned) {
  abandoned_[Slot(lane, closed_[lane]++)] = abandoned;
}

}  // namespace rlserve
