#include "core/allowance.h"

#include "core/quota.h"

namespace rlserve {

const Limits& Allowance::limits() const {
  static const Limits defaults;
  return memory_ != nullptr ? memory_->quota().limits() : defaults;
}

absl::Status Allowance::Reserve(double bytes, absl::string_view what) const {
  return memory_ != nullptr ? memory_->Add(bytes, what) : absl::OkStatus();
}

}  // namespace rlserve
