#include "client/worker/worker.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "core/random.h"

namespace rlserve {
namespace {

using State = WorkerStatus::State;

// For a connection, an answer, or each chunk of the weights.
constexpr absl::Duration kPatience = absl::Seconds(5);
// From the request to stop until the last delivery is given up.
constexpr absl::Duration kGrace = absl::Seconds(4);
// Back-off doubles up to this many intervals.
constexpr int kLongestBackOff = 8;
// Weights are most of a worker's traffic. After fetching them it waits this many times as long as
// that took, so a slow link or a crowded server gets fewer downloads and still takes the results.
constexpr int kRestPerFetch = 50;
constexpr absl::Duration kLongestRest = absl::Seconds(20);

// On a clock that is never set.
absl::Duration Uptime() {
  return absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

class Worker {
 public:
  Worker(const std::vector<JobMaker>& kinds, const WorkerOptions& options)
      : kinds_(kinds), options_(options) {}

  absl::Status Run(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] {
      deadline_ = Uptime() + kGrace;
      stopping_.Notify();
    });
    TakeUp(0, kinds_.front()());
    const absl::Status outcome = Attend();
    StopProducing();
    if (outcome.ok()) Flush();
    status_.state = State::kStopped;
    Report();
    return outcome;
  }

 private:
  void TakeUp(size_t kind, std::unique_ptr<Job> job) {
    kind_ = kind;
    job_ = std::move(job);
    status_.id = job_->id();
    status_.unit = job_->unit();
    for (int i = 0; i < options_.threads; ++i) {
      producers_.emplace_back([this](const std::stop_token& own) { job_->Produce(own); });
    }
  }

  void StopProducing() {
    for (std::jthread& producer : producers_) producer.request_stop();
    producers_.clear();
  }

  absl::Status Attend() {
    for (int back_off = 0;;) {
      const absl::Status status = Exchange();
      if (!status.ok()) Stumble(status);
      if (IsHopeless(status)) return status;
      Report();
      back_off = status.ok() ? 0 : std::clamp(2 * back_off, 1, kLongestBackOff);
      if (job_->paced() && status_.state == State::kWorking && !stopping()) continue;
      // Without jitter, the workers that lost a server together would come back together.
      const double intervals = std::max(back_off, 1) * jitter_.Uniform(0.5, 1.5);
      if (stopping_.WaitForNotificationWithTimeout(options_.interval * intervals)) {
        return absl::OkStatus();
      }
    }
  }

  void Flush() {
    while (job_->held() > 0 && Timeout() > absl::ZeroDuration()) {
      const absl::Status status = Deliver();
      if (status.ok()) continue;
      Stumble(status);
      if (absl::IsNotFound(status) || IsHopeless(status)) return;
      absl::SleepFor(std::min(Timeout(), options_.interval / 4));
    }
    if (job_->held() == 0) status_.obstacle.clear();
  }

  absl::Status Exchange() {
    if (job_->paced()) in_touch_ = false;
    const bool out_of_touch = !in_touch_;
    const bool delivers = job_->held() > 0;
    if (out_of_touch) RETURN_IF_ERROR(Fetch());
    RETURN_IF_ERROR(Deliver());
    const bool wants_news = stale_ || (!delivers && !out_of_touch);
    return wants_news && Uptime() >= next_fetch_ && !stopping() ? Fetch() : absl::OkStatus();
  }

  absl::Status Fetch() {
    ASSIGN_OR_RETURN(const Client client, Connect());
    const absl::Duration start = Uptime();
    ASSIGN_OR_RETURN(const Job::Orders orders, FetchForAnyJob(client));
    next_fetch_ = Uptime() + std::min(kRestPerFetch * (Uptime() - start), kLongestRest);
    in_touch_ = true;
    stale_ = false;
    status_.version = orders.version;
    status_.dropped += orders.dropped;
    if (orders.dropped > 0) status_.unconfirmed = 0;
    standby_ = orders.standby;
    Obey(orders.paused);
    return absl::OkStatus();
  }

  absl::StatusOr<Job::Orders> FetchForAnyJob(const Client& client) {
    absl::StatusOr<Job::Orders> own = job_->Fetch(client);
    if (!absl::IsFailedPrecondition(own.status())) return own;
    absl::Status refusal;
    for (size_t kind = 0; kind < kinds_.size(); ++kind) {
      std::unique_ptr<Job> other = kind == kind_ ? nullptr : kinds_[kind]();
      absl::StatusOr<Job::Orders> orders = other ? other->Fetch(client) : own;
      refusal = orders.status();
      if (absl::IsFailedPrecondition(refusal)) continue;
      RETURN_IF_ERROR(refusal);
      StopProducing();
      orders->dropped += job_->held();
      TakeUp(kind, std::move(other));
      return orders;
    }
    return refusal;
  }

  // What is finished meanwhile may wait for the next delivery.
  absl::Status Deliver() {
    for (int64_t left = job_->held(); left > 0 && Timeout() > absl::ZeroDuration();) {
      ASSIGN_OR_RETURN(const Client client, Connect());
      status_.unconfirmed = job_->Pack();
      Report();
      ASSIGN_OR_RETURN(const Job::Receipt receipt, job_->Send(client));
      left -= std::exchange(status_.unconfirmed, 0);
      status_.acknowledged += receipt.stored;
      status_.refused += receipt.refused;
      if (receipt.refused > 0) status_.last_refusal = std::string(receipt.refusal.message());
      stale_ = receipt.stale;
      Obey(receipt.paused);
      Report();
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Client> Connect() {
    if (!client_) {
      ASSIGN_OR_RETURN(client_, options_.connect(Timeout()));
    }
    return client_->WithTimeout(Timeout());
  }

  void Obey(bool paused) {
    job_->SetPaused(paused);
    status_.state = paused ? State::kPaused : standby_ ? State::kStandby : State::kWorking;
    status_.obstacle.clear();
  }

  void Stumble(const absl::Status& status) {
    // After a cut, TCP may take as long again to resume an old connection.
    if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)) client_.reset();
    if (absl::IsNotFound(status)) job_->SetPaused(true);
    // Unless the server was only busy, the agent may by now be one with no use for the results.
    if (!absl::IsResourceExhausted(status)) in_touch_ = false;
    status_.state = State::kWaiting;
    status_.obstacle = std::string(status.message());
  }

  bool IsHopeless(const absl::Status& status) const {
    switch (status.code()) {
      case absl::StatusCode::kInvalidArgument:
      case absl::StatusCode::kUnauthenticated:
      case absl::StatusCode::kPermissionDenied:
      case absl::StatusCode::kUnimplemented: return true;
      // At the start, these mean the wrong agent. Later, whoever runs the server may put it right.
      case absl::StatusCode::kFailedPrecondition:
      case absl::StatusCode::kDataLoss: return !status_.version;
      default: return false;
    }
  }

  void Report() {
    status_.held = job_->held();
    if (status_ == reported_) return;
    reported_ = status_;
    options_.report(status_);
  }

  bool stopping() const { return stopping_.HasBeenNotified(); }
  absl::Duration Timeout() const { return stopping() ? deadline_ - Uptime() : kPatience; }

  const std::vector<JobMaker>& kinds_;
  const WorkerOptions& options_;
  size_t kind_ = 0;
  std::unique_ptr<Job> job_;
  std::vector<std::jthread> producers_;
  Random jitter_{Entropy()};
  std::optional<Client> client_;
  WorkerStatus status_;
  WorkerStatus reported_;
  bool in_touch_ = false;
  bool stale_ = false;
  bool standby_ = false;
  absl::Duration next_fetch_;

  absl::Notification stopping_;
  // Set before `stopping_`.
  absl::Duration deadline_;
};

}  // namespace

absl::Status RunWorker(const std::vector<JobMaker>& kinds, const WorkerOptions& options,
                       const std::stop_token& stop) {
  return Worker(kinds, options).Run(stop);
}

}  // namespace rlserve
