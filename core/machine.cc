#include "core/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"

namespace rlserve {
namespace {

namespace fs = std::filesystem;

// The number at this place in a file. No limit is written as "max" or -1, which give infinity.
double NumberIn(const fs::path& path, int place = 0) {
  std::ifstream file(path);
  double number = 0;
  for (int i = 0; i <= place; ++i) file >> number;
  return file && number > 0 ? number : HUGE_VAL;
}

void Tighten(const fs::path& folder, ControlGroup& group) {
  const auto share = [](double quota, double period) {
    return std::isfinite(period) ? quota / period : HUGE_VAL;
  };
  group.cores = std::min(
      {group.cores, share(NumberIn(folder / "cpu.max"), NumberIn(folder / "cpu.max", 1)),
       share(NumberIn(folder / "cpu.cfs_quota_us"), NumberIn(folder / "cpu.cfs_period_us"))});
  group.memory_bytes = std::min({group.memory_bytes, NumberIn(folder / "memory.max"),
                                 NumberIn(folder / "memory.limit_in_bytes")});
}

int AllowedCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

double CoreQuota() {
  static const double quota = ControlGroup::Read().cores;
  return quota;
}

}  // namespace

ControlGroup ControlGroup::Read(const fs::path& root) {
  ControlGroup group;
  std::ifstream memberships(root / "proc/self/cgroup");
  // A line is ID:CONTROLLERS:PATH, with no controllers in version 2 (cgroups(7)).
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    // A container may see its own group at the top, and none of the path.
    fs::path folder = root / "sys/fs/cgroup" / fields[1];
    Tighten(folder, group);
    for (const fs::path& name : fs::path(fields[2]).relative_path()) Tighten(folder /= name, group);
  }
  return group;
}

int AvailableCores() {
  return static_cast<int>(std::min<double>(AllowedCores(), std::ceil(CoreQuota())));
}

bool CoresAreRationed() { return CoreQuota() < AllowedCores(); }

int64_t AvailableMemory() {
  rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &space);
  return static_cast<int64_t>(
      std::min({static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
                ControlGroup::Read().memory_bytes, static_cast<double>(space.rlim_cur)}));
}

double ThreadSeconds() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
}

}  // namespace rlserve
