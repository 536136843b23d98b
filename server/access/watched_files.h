// Files that belong together, and that an operator may replace while the server runs.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace rlserve {

// Not thread-safe.
class WatchedFiles {
 public:
  // A text for each path, or why one of the files cannot be read.
  using Contents = absl::StatusOr<std::vector<std::string>>;

  // An empty path stands for an empty file.
  explicit WatchedFiles(std::vector<std::string> paths)
      : paths_(std::move(paths)), piped_(paths_.size()) {}

  // Reads the files, and returns what they hold `at_once`, or else if it has changed. A change
  // counts once two calls in a row have seen it, so that a half-written file is passed over.
  std::optional<Contents> Poll(bool at_once);

 private:
  Contents Read();

  std::vector<std::string> paths_;
  // The texts of pipes, which can be read only once.
  std::vector<std::optional<std::string>> piped_;
  Contents seen_;
  Contents returned_;
};

}  // namespace rlserve
