#include "server/services/stream_driver.h"

#include <ctime>

namespace rlserve {
namespace {

// A stream is answered in place while its recent requests took less than this many seconds.
constexpr double kQuick = 500e-6;
// How much of its slowest request a stream remembers after each further one.
constexpr double kMemory = 0.99;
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
  for (const auto& queue : queues_) {
    pollers_.emplace_back([&queue] {
      void* tag = nullptr;
      for (bool ok = false; queue->Next(&tag, &ok);) static_cast<Stream*>(tag)->Proceed(ok);
    });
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
