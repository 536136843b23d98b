#include "tests/fuzz/target.h"

#include <cstdlib>
#include <fstream>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "core/random.h"

namespace rlserve::fuzz {

std::unique_ptr<Target> MakeTarget(absl::string_view name) {
  if (name == "requests") return MakeRequestsTarget();
  if (name == "snapshots") return MakeSnapshotsTarget();
  if (name == "files") return MakeFilesTarget();
  Demand(name == "checkpoints" || name == "journal", "the target has one of the five names");
  return MakeStoredAgentsTarget(name == "journal");
}

void Demand(bool kept, absl::string_view promise) {
  if (kept) return;
  std::cerr << "It is not true that " << promise << "\n";
  std::abort();
}

void Demand(const absl::Status& status) {
  Demand(status.ok(), absl::StrCat("this succeeds: ", status.ToString()));
}

Scratch::Scratch()
    : path_(std::filesystem::temp_directory_path() / absl::StrCat("rlserve-fuzz-", Entropy())) {
  std::filesystem::create_directories(path_);
}

Scratch::~Scratch() { std::filesystem::remove_all(path_); }

void WriteFile(const std::filesystem::path& path, const std::string& contents) {
  std::filesystem::create_directories(path.parent_path());
  Demand((std::ofstream(path, std::ios::binary) << contents).flush().good(),
         "there is room on disk");
}

}  // namespace rlserve::fuzz
