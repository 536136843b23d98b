#include "server/services/stream_driver.h"

#include <chrono>
#include <ctime>

#include "core/team.h"

namespace rlserve {
namespace {

// A stream is answered in place while its recent requests took less than this many seconds.
constexpr double kQuick = 500e-6;
// How much of its slowest request a stream remembers after each further one.
constexpr double kMemory = 0.99;
// Sleeping and waking are a quarter of a round trip. So after this many requests that each came
// within `kStayAwake`, a poller waits that long for the next without sleeping.
constexpr int kBriskRequests = 8;
constexpr auto kStayAwake = std::chrono::microseconds(100);
// Most workers wait for a learner rather than compute, so there may be many more than cores.
constexpr size_t kMostWorkers = 256;

// Unlike the wall clock, it does not blame a request for the time that its thread was preempted.
double ThreadSeconds() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

StreamDriver::StreamDriver(grpc::ServerBuilder& builder, int threads) {
  for (int i = 0; i < threads; ++i) queues_.push_back(builder.AddCompletionQueue());
}

void StreamDriver::Start() {
  for (const auto& queue : queues_) pollers_.emplace_back([&queue] { Poll(*queue); });
}

void StreamDriver::Poll(grpc::CompletionQueue& queue) {
  using Clock = std::chrono::steady_clock;
  const bool has_spare_core = AvailableCores() > 1;
  for (int brisk = 0;;) {
    void* tag = nullptr;
    bool ok = false;
    bool arrived = false;
    const Clock::time_point bedtime = Clock::now() + kStayAwake;
    while (has_spare_core && brisk == kBriskRequests && !arrived && Clock::now() < bedtime) {
      arrived = queue.AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) ==
                grpc::CompletionQueue::GOT_EVENT;
    }
    if (!arrived && !queue.Next(&tag, &ok)) return;
    Stream& stream = *static_cast<Stream*>(tag);
    if (stream.reading()) brisk = Clock::now() < bedtime ? std::min(brisk + 1, kBriskRequests) : 0;
    stream.Proceed(ok);
  }
}

void StreamDriver::Stop() {
  {
    // No operation may start on a queue that has been shut down.
    const auto drained = [this] { return streams_ == 0; };
    const absl::MutexLock lock(&mutex_, absl::Condition(&drained));
    stopping_ = true;
  }
  workers_.clear();
  for (const auto& queue : queues_) queue->Shutdown();
  pollers_.clear();
}

void StreamDriver::HandOff(std::function<void()> task) {
  const absl::MutexLock lock(&mutex_);
  tasks_.push_back(std::move(task));
  if (tasks_.size() > idle_workers_ && workers_.size() < kMostWorkers) {
    ++idle_workers_;
    workers_.emplace_back([this] { Work(); });
  }
}

void StreamDriver::Work() {
  const auto wanted = [this] { return stopping_ || !tasks_.empty(); };
  const absl::MutexLock lock(&mutex_);
  for (mutex_.Await(absl::Condition(&wanted)); !stopping_; mutex_.Await(absl::Condition(&wanted))) {
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    --idle_workers_;
    mutex_.Unlock();
    task();
    mutex_.Lock();
    ++idle_workers_;
  }
}

StreamDriver::Stream::Stream(StreamDriver& driver) : driver_(driver) {
  const absl::MutexLock lock(&driver_.mutex_);
  ++driver_.streams_;
}

StreamDriver::Stream::~Stream() {
  const absl::MutexLock lock(&driver_.mutex_);
  --driver_.streams_;
}

void StreamDriver::Stream::Proceed(bool ok) {
  if (state_ == State::kEnding || (state_ == State::kAccepting && !ok)) {
    delete this;
  } else if (!ok) {
    state_ = State::kEnding;
    driver_.HandOff([this] { End(); });
  } else if (state_ != State::kReading) {
    if (state_ == State::kAccepting) Begin();
    state_ = State::kReading;
    Read();
  } else if (slowest_.value_or(kQuick) < kQuick && Prepare()) {
    Respond();
  } else {
    driver_.HandOff([this] { Respond(); });
  }
}

void StreamDriver::Stream::Respond() {
  const double start = ThreadSeconds();
  Handle();
  slowest_ = std::max(ThreadSeconds() - start, kMemory * slowest_.value_or(0));
  state_ = State::kWriting;
  Write();
}

}  // namespace rlserve
