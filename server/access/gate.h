// Decides who gets in, for both ports.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "core/access_options.h"
#include "server/access/roles.h"
#include "server/access/tls.h"
#include "server/access/tokens.h"
#include "server/access/watched_files.h"

namespace rlserve {

// What a caller has shown.
struct Caller {
  // From the value of an `authorization` header: a bearer token, or the password of Basic.
  static std::string TokenIn(absl::string_view authorization);

  std::string token;
  // The handshake verified its certificate.
  bool certified = false;
};

// Thread-safe.
class Gate {
 public:
  static absl::StatusOr<std::unique_ptr<Gate>> Open(const AccessOptions& options);

  bool encrypts() const { return !options_.certificate_file.empty(); }
  bool wants_certificate() const { return !options_.client_ca_file.empty(); }
  bool wants_token() const { return !options_.tokens_file.empty() || is_private(); }
  bool authenticates() const { return wants_certificate() || wants_token(); }
  bool is_private() const { return !options_.private_token.empty(); }

  // The latest. Null unless it encrypts.
  std::shared_ptr<const Tls> tls() const;

  // UNAUTHENTICATED or PERMISSION_DENIED, with a message about `action`.
  absl::Status Admit(const Caller& caller, Role needed, absl::string_view action) const;

  // Takes up files that have changed, as `WatchedFiles::Poll` finds them. Faulty ones are logged,
  // and what was read before stays in force.
  void Reload(bool at_once);

 private:
  explicit Gate(const AccessOptions& options);

  absl::StatusOr<Role> RoleOf(const Caller& caller) const;
  absl::Status SetTokens(const std::string& text);
  absl::Status ReloadTokens(bool at_once);
  absl::Status ReloadTls(bool at_once);

  const AccessOptions options_;

  // Apart from `mutex_`, so that no call waits for a disk.
  absl::Mutex files_mutex_;
  WatchedFiles tokens_file_ ABSL_GUARDED_BY(files_mutex_);
  WatchedFiles tls_files_ ABSL_GUARDED_BY(files_mutex_);

  mutable absl::Mutex mutex_;
  Tokens tokens_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Tls> tls_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
