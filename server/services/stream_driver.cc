#include "server/services/stream_driver.h"

#include <chrono>

#include "core/machine.h"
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
constexpr std::chrono::microseconds kStayAwake(1000);
constexpr std::chrono::microseconds kStayAwakeOnRation(100);
// A thread that has given way waits out the other's whole time slice, where one that slept would
// have been woken at once. After that has happened, none gives way or polls for this long.
constexpr std::chrono::milliseconds kCrowded(100);
// A poller that has been on one request for this long is relieved.
constexpr auto kStuck = std::chrono::milliseconds(10);
// Most workers wait for a learner rather than compute, so there may be many more than cores.
constexpr int kWorkersPerClient = 64;

}  // namespace

StreamDriver::StreamDriver(grpc::ServerBuilder& builder, int threads, Quota& streams,
                           OpenStreams& open_streams)
    : quota_(streams), open_streams_(open_streams), queues_(threads), pool_(kWorkersPerClient) {
  for (Queue& queue : queues_) queue.events = builder.AddCompletionQueue();
}

void StreamDriver::Start() {
  for (Queue& queue : queues_) {
    pollers_.emplace_back([this, &queue] { Poll(queue); });
    reliefs_.emplace_back([this, &queue] { Relieve(queue); });
  }
}

bool StreamDriver::GiveWay() {
  const Clock::time_point start = Clock::now();
  if (start < crowded_until_.load()) return false;
  std::this_thread::yield();
  if (const Clock::time_point end = Clock::now(); end - start > kStayAwake) {
    crowded_until_ = end + kCrowded;
  }
  return true;
}

void StreamDriver::Poll(Queue& queue) {
  const bool has_spare_core = AvailableCores() > 1;
  const auto stay_awake = CoresAreRationed() ? kStayAwakeOnRation : kStayAwake;
  for (int brisk = 0;;) {
    void* tag = nullptr;
    bool ok = false;
    bool arrived = false;
    const Clock::time_point bedtime = Clock::now() + stay_awake;
    while (has_spare_core && brisk == kBriskRequests && Clock::now() < bedtime) {
      arrived = queue.events->AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) ==
                grpc::CompletionQueue::GOT_EVENT;
      if (arrived || !GiveWay()) break;
    }
    if (!arrived && !queue.events->Next(&tag, &ok)) return;
    Stream& stream = *static_cast<Stream*>(tag);
    if (stream.reading()) brisk = Clock::now() < bedtime ? std::min(brisk + 1, kBriskRequests) : 0;
    ++queue.turn;
    stream.Proceed(ok, /*may_answer_in_place=*/true);
    ++queue.turn;
  }
}

void StreamDriver::Relieve(Queue& queue) {
  const auto needed = [this] { return stopping_ || streams_ > listeners_; };
  for (uint64_t seen = 0;; seen = queue.turn) {
    {
      const absl::MutexLock lock(&mutex_, absl::Condition(&needed));
      if (mutex_.AwaitWithTimeout(absl::Condition(&stopping_), absl::FromChrono(kStuck))) return;
    }
    while (seen % 2 == 1 && queue.turn == seen) {
      void* tag = nullptr;
      bool ok = false;
      if (queue.events->AsyncNext(&tag, &ok, std::chrono::system_clock::now() + kStuck) ==
          grpc::CompletionQueue::GOT_EVENT) {
        static_cast<Stream*>(tag)->Proceed(ok, /*may_answer_in_place=*/false);
      }
    }
  }
}

void StreamDriver::Stop() {
  {
    // No operation may start on a queue that has been shut down.
    const auto drained = [this] { return streams_ == 0; };
    const absl::MutexLock lock(&mutex_, absl::Condition(&drained));
    stopping_ = true;
  }
  reliefs_.clear();
  pool_.reset();
  for (const Queue& queue : queues_) queue.events->Shutdown();
  pollers_.clear();
}

StreamDriver::Stream::Stream(StreamDriver& driver) : driver_(driver) {
  const absl::MutexLock lock(&driver_.mutex_);
  ++driver_.streams_;
}

StreamDriver::Stream::~Stream() {
  const absl::MutexLock lock(&driver_.mutex_);
  --driver_.streams_;
}

void StreamDriver::Stream::Proceed(bool ok, bool may_answer_in_place) {
  if (state_ == State::kWriting) {
    if (!ok) written_ = false;
    if (--unfinished_ > 0) return;
    ok = written_;
  }
  const absl::Status admitted = state_ == State::kAccepting && ok ? Begin() : absl::OkStatus();
  if (state_ == State::kEnding || (state_ == State::kAccepting && !ok)) {
    delete this;
  } else if (!admitted.ok()) {
    state_ = State::kEnding;
    End(admitted);
  } else if (!ok) {
    state_ = State::kEnding;
    driver_.pool_->Run(client_, [this] { End(absl::OkStatus()); });
  } else if (state_ != State::kReading) {
    state_ = State::kReading;
    Read();
  } else if (may_answer_in_place && slowest_.value_or(kQuick) < kQuick && Prepare()) {
    Respond();
  } else {
    driver_.pool_->Run(client_, [this] { Respond(); });
  }
}

void StreamDriver::Stream::Respond() {
  const double start = ThreadSeconds();
  Handle();
  const bool has_sequel = HasSequel();
  state_ = State::kWriting;
  unfinished_ = has_sequel ? 2 : 1;
  if (has_sequel) {
    Write();
    // The kernel tends to wake a client on the core of the thread that wrote to it, where it would
    // wait for the sequel.
    driver_.GiveWay();
    Sequel();
  }
  slowest_ = std::max(ThreadSeconds() - start, kMemory * slowest_.value_or(0));
  // After either of these, another thread may have the stream.
  if (!has_sequel) return Write();
  Proceed(/*ok=*/true, /*may_answer_in_place=*/false);
}

}  // namespace rlserve
