// What the machine, or the container, gives this process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>

namespace rlserve {

// The cores that this process may run on, or fewer if its control group may not keep them busy.
int AvailableCores();
// Whether the latter holds. Then a thread that spins on an idle core takes time from the others.
bool CoresAreRationed();

// In bytes: the least of the machine's memory, its control group's and its address space.
int64_t AvailableMemory();

// The processor time that the calling thread has used. Unlike the wall clock, it does not count the
// time for which the thread was preempted.
double ThreadSeconds();

// The tightest limits of a process's control groups and their ancestors, in version 1 or 2.
struct ControlGroup {
  // `root` is where /proc and /sys are.
  static ControlGroup Read(const std::filesystem::path& root = "/");

  double cores = std::numeric_limits<double>::infinity();
  double memory_bytes = std::numeric_limits<double>::infinity();
};

}  // namespace rlserve
