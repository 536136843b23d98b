#include "server/fair_pool.h"

#include <system_error>
#include <utility>

namespace rlserve {

FairPool::~FairPool() {
  const auto ended = [this] { return threads_.empty(); };
  const absl::MutexLock lock(&mutex_);
  stopping_ = true;
  wake_.SignalAll();
  mutex_.Await(absl::Condition(&ended));
}

int FairPool::threads() const {
  const absl::MutexLock lock(&mutex_);
  return static_cast<int>(threads_.size());
}

void FairPool::Run(const std::string& client, Task task) {
  const absl::MutexLock lock(&mutex_);
  const Shares::iterator share = shares_.try_emplace(client).first;
  share->second.tasks.push_back(std::move(task));
  if (share->second.threads == threads_per_client_) return;
  ++share->second.threads;
  granted_.push_back(share);
  if (granted_.size() <= idle_) return wake_.Signal();
  const auto thread = threads_.emplace(threads_.end());
  try {
    *thread = std::jthread([this, thread] { Work(thread); });
    ++idle_;
  } catch (const std::system_error&) {
    // The system has no more to give, so the task waits for a thread that is busy now or, if there
    // is none, for the client's next.
    threads_.erase(thread);
    if (!threads_.empty()) return;
    granted_.pop_back();
    --share->second.threads;
  }
}

void FairPool::Work(Threads::iterator self) {
  std::jthread previous;
  const absl::MutexLock lock(&mutex_);
  // One always stays, in case no other can be started.
  for (bool bored = false; !granted_.empty() || !(stopping_ || (bored && threads_.size() > 1));) {
    bored = granted_.empty() && wake_.WaitWithTimeout(&mutex_, patience_);
    if (granted_.empty()) continue;
    const Shares::iterator client = granted_.front();
    granted_.pop_front();
    Serve(client);
    bored = false;
  }
  --idle_;
  previous = std::exchange(ended_, std::move(*self));
  threads_.erase(self);
}

void FairPool::Serve(Shares::iterator client) {
  --idle_;
  for (std::deque<Task>& tasks = client->second.tasks; !tasks.empty();) {
    const Task task = std::move(tasks.front());
    tasks.pop_front();
    mutex_.Unlock();
    task();
    mutex_.Lock();
  }
  if (--client->second.threads == 0) shares_.erase(client);
  ++idle_;
}

}  // namespace rlserve
