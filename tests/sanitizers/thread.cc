// Tells ThreadSanitizer how the system's Abseil and gRPC order threads. They are not instrumented,
// so it would take everything that they guard for a race. Each function here takes the place of the
// library's, for the libraries' own calls too, and passes the call on.
#include <dlfcn.h>
#include <grpc/grpc.h>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

extern "C" {
void __tsan_acquire(void* address);
void __tsan_release(void* address);
void AnnotateIgnoreReadsBegin(const char* file, int line);
void AnnotateIgnoreReadsEnd(const char* file, int line);
}

namespace {

// The library's function of the same name as the caller, which must be exported and not optimised.
void* Replaced() {
  Dl_info caller;
  dladdr(__builtin_return_address(0), &caller);
  return dlsym(RTLD_NEXT, caller.dli_sname);
}

// Surrounds a call that lets go of one mutex and then holds another. Either may be null.
class Handover {
 public:
  Handover(absl::Mutex* released, absl::Mutex* acquired) : acquired_(acquired) {
    if (released != nullptr) __tsan_release(released);
    // Meanwhile Abseil evaluates conditions, under the lock.
    AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
  }
  ~Handover() {
    AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
    if (acquired_ != nullptr) __tsan_acquire(acquired_);
  }

 private:
  absl::Mutex* acquired_;
};

template <class Result, class... Arguments>
Result Call(void* function, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

grpc_event Received(grpc_event event) {
  if (event.type == GRPC_OP_COMPLETE && event.tag != nullptr) __tsan_acquire(event.tag);
  return event;
}

}  // namespace

#define PASS_ON(Result, released, acquired, ...) \
  static void* const replaced = Replaced();      \
  const Handover handover(released, acquired);   \
  return Call<Result>(replaced, __VA_ARGS__)

void absl::Mutex::Lock() { PASS_ON(void, nullptr, this, this); }
void absl::Mutex::ReaderLock() { PASS_ON(void, nullptr, this, this); }
bool absl::Mutex::TryLock() { PASS_ON(bool, nullptr, this, this); }
void absl::Mutex::Unlock() { PASS_ON(void, this, nullptr, this); }
void absl::Mutex::ReaderUnlock() { PASS_ON(void, this, nullptr, this); }
void absl::Mutex::LockWhen(const Condition& until) { PASS_ON(void, nullptr, this, this, &until); }
void absl::Mutex::Await(const Condition& until) { PASS_ON(void, this, this, this, &until); }

bool absl::Mutex::LockWhenWithTimeout(const Condition& until, Duration timeout) {
  PASS_ON(bool, nullptr, this, this, &until, timeout);
}

bool absl::Mutex::AwaitWithTimeout(const Condition& until, Duration timeout) {
  PASS_ON(bool, this, this, this, &until, timeout);
}

bool absl::Mutex::AwaitWithDeadline(const Condition& until, Time deadline) {
  PASS_ON(bool, this, this, this, &until, deadline);
}

void absl::CondVar::Wait(Mutex* mutex) { PASS_ON(void, mutex, mutex, this, mutex); }

bool absl::CondVar::WaitWithTimeout(Mutex* mutex, Duration timeout) {
  PASS_ON(bool, mutex, mutex, this, mutex, timeout);
}

bool absl::CondVar::WaitWithDeadline(Mutex* mutex, Time deadline) {
  PASS_ON(bool, mutex, mutex, this, mutex, deadline);
}

// Copies of an error share its text, and the last to let go frees it.
void absl::Status::UnrefNonInlined(uintptr_t rep) {
  static void* const replaced = Replaced();
  __tsan_release(RepToPointer(rep));
  __tsan_acquire(RepToPointer(rep));
  Call<void>(replaced, rep);
}

// Starting an operation comes before the event that carries its tag.
grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* operations, size_t count,
                                      void* tag, void* reserved) {
  static void* const replaced = Replaced();
  if (tag != nullptr) __tsan_release(tag);
  return Call<grpc_call_error>(replaced, call, operations, count, tag, reserved);
}

grpc_event grpc_completion_queue_next(grpc_completion_queue* queue, gpr_timespec deadline,
                                      void* reserved) {
  static void* const replaced = Replaced();
  return Received(Call<grpc_event>(replaced, queue, deadline, reserved));
}
