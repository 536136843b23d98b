// The web page: its files, and the routes that it reads.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/web/parameters.h"
#include "server/web/ration.h"

namespace rlserve {

struct Host;
class Roster;

// Thread-safe.
class Page {
 public:
  // How many requests for data may be under way, of those that read and of those that compute.
  static constexpr int kReadingPlaces = 8;
  static constexpr int kComputingPlaces = 4;

  struct Reply {
    std::string type;
    std::string body;
    // To be held until the body has been sent.
    std::shared_ptr<Contribution> place = nullptr;
  };

  explicit Page(Host& host);
  ~Page();

  // `path` begins with a slash.
  absl::StatusOr<Reply> Get(absl::string_view path, const Parameters& parameters);
  // Cuts short the requests for data, and refuses any more.
  void BeginClosing();

 private:
  Host& host_;
  const std::unique_ptr<Roster> roster_;
  Ration reading_{{kReadingPlaces, /*share=*/0.1, /*burst=*/1, absl::Seconds(3)}};
  Ration computing_{{kComputingPlaces, /*share=*/0.2, /*burst=*/2, absl::Seconds(3)}};
};

}  // namespace rlserve
