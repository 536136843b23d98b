// Ending on a signal only after the agents are saved.
#pragma once

#include <functional>
#include <thread>

namespace rlserve::cli {

// From its construction to the end of the process, SIGINT, SIGTERM and SIGHUP are held for it, and
// a closed pipe is a failed write. Construct it before any other thread starts.
class Signals {
 public:
  Signals();
  Signals(const Signals&) = delete;
  ~Signals();

  // Sleeps until a signal comes, and returns it. With `or_end_of_input`, it returns 0 when standard
  // input ends.
  int Wait(bool or_end_of_input);

  // While the result lives, the first signal calls `handle` on another thread. Another one, a
  // second or more later, ends the process at once: sooner than that it may be the same request,
  // sent to both the process and its group.
  [[nodiscard]] std::jthread OnSignal(std::function<void(int signal)> handle);

 private:
  // Like Wait, with any descriptor as the input.
  int Next(int input);

  int descriptor_;
};

}  // namespace rlserve::cli
