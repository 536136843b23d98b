#include "client/cli/signals.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <stop_token>
#include <utility>

namespace rlserve::cli {

Signals::Signals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t held;
  sigemptyset(&held);
  sigaddset(&held, SIGINT);
  sigaddset(&held, SIGTERM);
  // A held signal is queued even if it was to be ignored, which would defeat nohup.
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&held, SIGHUP);
  descriptor_ = signalfd(-1, &held, SFD_CLOEXEC);
  // Without a descriptor, let the signals do what they usually do.
  if (descriptor_ >= 0) pthread_sigmask(SIG_BLOCK, &held, nullptr);
}

Signals::~Signals() { close(descriptor_); }

int Signals::Wait(bool or_end_of_input) { return Next(or_end_of_input ? STDIN_FILENO : -1); }

std::jthread Signals::OnSignal(std::function<void(int)> handle) {
  return std::jthread([this, handle = std::move(handle)](const std::stop_token& token) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return;
    const std::stop_callback wake(token, [&] { close(ends[1]); });
    if (const int first = Next(ends[0])) {
      const auto grace = std::chrono::steady_clock::now() + std::chrono::seconds(1);
      const std::jthread handler(handle, first);
      while (const int again = Next(ends[0])) {
        if (std::chrono::steady_clock::now() > grace) std::_Exit(128 + again);
      }
    }
    close(ends[0]);
  });
}

int Signals::Next(int input) {
  for (;;) {
    pollfd sources[] = {{descriptor_, POLLIN, 0}, {input, POLLIN, 0}};
    if (poll(sources, 2, -1) < 0) continue;
    signalfd_siginfo signal;
    if (sources[0].revents != 0 && read(descriptor_, &signal, sizeof signal) > 0) {
      return static_cast<int>(signal.ssi_signo);
    }
    char ignored[4096];
    if (sources[1].revents != 0 && read(input, ignored, sizeof ignored) <= 0) return 0;
  }
}

}  // namespace rlserve::cli
