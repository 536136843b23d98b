#include "server/hosting/workers/pacer.h"

#include <algorithm>

namespace rlserve {
namespace {

// Below these, a parcel's calls and its sync would cost more than its transitions.
constexpr int kLeastTransitions = 64;
constexpr int kLeastSteps = 16;
// A worker makes one parcel while another is on its way, and the weights behind them may be as many
// parcels old again.
constexpr int kGrantsPerWorker = 2;
constexpr int kWindowShares = 2 * kGrantsPerWorker;
// What it takes to learn a parcel, so that others get their turn at the agent; and all the parcels
// that are granted, so that none waits past its worker's patience.
constexpr double kParcelSeconds = 0.05;
constexpr double kBacklogSeconds = 1;
constexpr double kTimingDecay = 0.75;

}  // namespace

Pacer::Pacer(const Options& options)
    : options_(options),
      smallest_(static_cast<int32_t>(
          std::min<int64_t>({std::max(kLeastTransitions, kLeastSteps * options.lane_count),
                             options.largest, options.window}))) {}

void Pacer::Expire(Clock::time_point now) {
  for (auto entry = seated_.begin(); entry != seated_.end();) {
    Worker& worker = entry->second;
    if (calls_.contains(entry->first)) worker.heard = worker.served = now;
    if (now - worker.served > kPatience) worker.grants.clear();
    entry = now - worker.heard > kPatience ? seated_.erase(entry) : std::next(entry);
  }
}

bool Pacer::Attended(Clock::time_point now) {
  Expire(now);
  return !seated_.empty();
}

double Pacer::LearnedIn(double seconds) const {
  return timed_seconds_ > 0 ? seconds * timed_transitions_ / timed_seconds_ : 0;
}

bool Pacer::Seat(const Request& request, Clock::time_point now) {
  Expire(now);
  const double shares = std::min(static_cast<double>(options_.window) / kWindowShares,
                                 LearnedIn(kBacklogSeconds) / kGrantsPerWorker);
  // With two, one acts while the other's parcel is learned from.
  const auto seats = static_cast<size_t>(std::clamp<double>(shares / smallest_, 2, kMaxSeats));
  if (seated_.size() >= seats && !seated_.contains(request.worker)) return false;
  Worker& worker = seated_[request.worker];
  worker.heard = now;
  std::erase_if(worker.grants, [&](const auto& grant) {
    return grant.first >= request.sequence || request.sequence - grant.first > request.held;
  });
  return true;
}

int32_t Pacer::ParcelSize() const {
  const auto workers = static_cast<double>(seated_.size());
  const double size = std::min({static_cast<double>(options_.window) / (kWindowShares * workers),
                                LearnedIn(kBacklogSeconds) / (kGrantsPerWorker * workers),
                                LearnedIn(kParcelSeconds)});
  const auto whole = static_cast<int32_t>(std::clamp<double>(size, smallest_, options_.largest));
  return whole - whole % options_.lane_count;
}

int32_t Pacer::Grant(const Request& request, const Moment& moment) {
  if (!Seat(request, moment.now)) return 0;
  Worker& worker = seated_[request.worker];
  if (request.held >= kGrantsPerWorker || moment.now < worker.rests_until) return 0;
  int64_t granted = 0;
  int64_t oldest = moment.weights_position;
  for (const auto& [id, other] : seated_) {
    for (const auto& [sequence, promise] : other.grants) {
      granted += promise.transitions;
      oldest = std::min(oldest, promise.weights_position);
    }
  }
  if (granted >= moment.room) return 0;
  const int lanes = options_.lane_count;
  auto size = static_cast<int32_t>(std::min<int64_t>(ParcelSize(), moment.room - granted));
  size = (size + lanes - 1) / lanes * lanes;
  const auto backlog = static_cast<double>(granted + size);
  if (granted > 0 && (moment.position - oldest + granted + size > options_.window ||
                      backlog > std::max(LearnedIn(kBacklogSeconds), 2.0 * smallest_))) {
    return 0;
  }
  worker.served = moment.now;
  worker.grants[request.sequence] = {size, moment.weights_position};
  return size;
}

void Pacer::BeginCall(const std::string& worker) { ++calls_[worker]; }

void Pacer::EndCall(const std::string& worker, Clock::time_point now) {
  Expire(now);
  if (--calls_[worker] == 0) calls_.erase(worker);
}

void Pacer::Release(const std::string& worker, uint64_t sequence) {
  if (const auto found = seated_.find(worker); found != seated_.end()) {
    std::erase_if(found->second.grants, [&](const auto& grant) { return grant.first <= sequence; });
  }
}

void Pacer::Rest(const std::string& worker, Clock::time_point now) {
  if (const auto found = seated_.find(worker); found != seated_.end()) {
    found->second.rests_until = now + kRest;
  }
}

void Pacer::Time(int64_t transitions, Clock::duration time) {
  timed_transitions_ = kTimingDecay * timed_transitions_ + static_cast<double>(transitions);
  timed_seconds_ = kTimingDecay * timed_seconds_ + std::chrono::duration<double>(time).count();
}

}  // namespace rlserve
