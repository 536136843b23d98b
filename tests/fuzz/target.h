// The fuzz targets. Each takes something valid that the product made or accepts, spoils it as the
// input says, seals it again where it has a checksum, and gives it to the product. So any bytes are
// a useful input, and no corpus is kept.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "tests/fuzz/choices.h"

namespace rlserve::fuzz {

class Target {
 public:
  virtual ~Target() = default;

  // Returns whether the product accepted what was spoiled. It aborts on a broken promise.
  virtual bool Try(Choices& choices) = 0;
};

// "requests", "snapshots", "checkpoints", "journal" or "files".
std::unique_ptr<Target> MakeTarget(absl::string_view name);

std::unique_ptr<Target> MakeRequestsTarget();
std::unique_ptr<Target> MakeSnapshotsTarget();
// It spoils the journal, or else the other files.
std::unique_ptr<Target> MakeStoredAgentsTarget(bool journal);
std::unique_ptr<Target> MakeFilesTarget();

// These abort with a message if the promise is broken.
void Demand(bool kept, absl::string_view promise);
void Demand(const absl::Status& status);
template <class T>
T Demand(absl::StatusOr<T> result) {
  Demand(result.status());
  return *std::move(result);
}

// A temporary folder, which goes with this object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

void WriteFile(const std::filesystem::path& path, const std::string& contents);

}  // namespace rlserve::fuzz
