#include "server/access/gate.h"

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/status.h"
#include "core/suggest.h"
#include "server/log.h"

namespace rlserve {
namespace {

absl::Status Check(const AccessOptions& options) {
  const bool encrypts = !options.certificate_file.empty();
  if (encrypts == options.key_file.empty()) return Invalid("--tls-cert and --tls-key go together");
  if (!options.client_ca_file.empty() && !encrypts) {
    return Invalid("--client-ca needs --tls-cert and --tls-key");
  }
  if (!options.private_token.empty() && (encrypts || !options.tokens_file.empty())) {
    return Invalid("--private goes with neither --tokens nor --tls-cert");
  }
  if (options.client_role.empty()) return absl::OkStatus();
  if (!ParseRole(options.client_role)) {
    return Invalid("--client-role is ", Quote(options.client_role),
                   ", but takes observer, client or admin");
  }
  if (options.client_ca_file.empty() || !options.tokens_file.empty()) {
    return Invalid("--client-role is for --client-ca without --tokens; a token has its own role");
  }
  return absl::OkStatus();
}

bool OthersMay(const std::filesystem::path& path, mode_t permission) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 && (file.st_mode & permission) != 0;
}

// A private folder protects its files, as that of make-credentials does.
void WarnIfExposed(const std::string& path) {
  std::error_code ignored;
  const std::filesystem::path file = std::filesystem::canonical(path, ignored);
  if (OthersMay(file, S_IROTH) && OthersMay(file.parent_path(), S_IXOTH)) {
    LogWarning(absl::StrCat("every user may read ", path, "; protect it with `chmod o-r`"));
  }
}

}  // namespace

std::string Caller::TokenIn(absl::string_view authorization) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(authorization, absl::MaxSplits(' ', 1));
  const absl::string_view value = absl::StripAsciiWhitespace(parts.second);
  if (absl::EqualsIgnoreCase(parts.first, "Bearer")) return std::string(value);
  std::string login;
  if (!absl::EqualsIgnoreCase(parts.first, "Basic") || !absl::Base64Unescape(value, &login)) {
    return "";
  }
  return login.substr(login.find(':') + 1);
}

absl::StatusOr<std::unique_ptr<Gate>> Gate::Open(const AccessOptions& options) {
  RETURN_IF_ERROR(Check(options));
  std::unique_ptr<Gate> gate(new Gate(options));
  if (gate->is_private()) RETURN_IF_ERROR(gate->SetTokens("admin " + options.private_token));
  RETURN_IF_ERROR(gate->ReloadTokens(/*at_once=*/true));
  RETURN_IF_ERROR(gate->ReloadTls(/*at_once=*/true));
  // Later on, emptying the file is a way to shut everyone out.
  if (const absl::MutexLock lock(&gate->mutex_); gate->wants_token() && gate->tokens_.size() == 0) {
    return Invalid(options.tokens_file, " has no tokens; each line is a role and a token");
  }
  WarnIfExposed(options.tokens_file);
  WarnIfExposed(options.key_file);
  return gate;
}

Gate::Gate(const AccessOptions& options)
    : options_(options),
      tokens_file_({options.tokens_file}),
      tls_files_({options.certificate_file, options.key_file, options.client_ca_file}) {}

std::shared_ptr<const Tls> Gate::tls() const {
  const absl::ReaderMutexLock lock(&mutex_);
  return tls_;
}

absl::Status Gate::Admit(const Caller& caller, Role needed, absl::string_view action) const {
  if (needed == Role::kAnyone || !authenticates()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Role role, RoleOf(caller));
  if (role >= needed) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat(action, " needs the role ", NameOf(needed), ", but this ",
                   wants_token() ? "token" : "certificate", " has the role ", NameOf(role)));
}

absl::StatusOr<Role> Gate::RoleOf(const Caller& caller) const {
  if (wants_certificate() && !caller.certified) {
    return absl::UnauthenticatedError("the server needs a client certificate");
  }
  if (!wants_token()) return ParseRole(options_.client_role).value_or(Role::kClient);
  const absl::ReaderMutexLock lock(&mutex_);
  if (const std::optional<Role> role = tokens_.Find(caller.token)) return *role;
  if (is_private()) {
    return absl::UnauthenticatedError(
        "the server is private to the user who started it; share agents with `rlserve serve`");
  }
  return absl::UnauthenticatedError(caller.token.empty() ? "the server needs a token"
                                                         : "the server does not know this token");
}

void Gate::Reload(bool at_once) {
  for (const absl::Status& status : {ReloadTokens(at_once), ReloadTls(at_once)}) {
    if (!status.ok()) LogError(absl::StrCat(status.message(), " (keeping what was read before)"));
  }
}

absl::Status Gate::SetTokens(const std::string& text) {
  ASSIGN_OR_RETURN(Tokens tokens, Tokens::Parse(text));
  if (!is_private()) LogInfo(absl::StrCat("tokens in ", options_.tokens_file, ": ", tokens.size()));
  const absl::MutexLock lock(&mutex_);
  tokens_ = std::move(tokens);
  return absl::OkStatus();
}

absl::Status Gate::ReloadTokens(bool at_once) {
  if (options_.tokens_file.empty()) return absl::OkStatus();
  const absl::MutexLock files_lock(&files_mutex_);
  const std::optional<WatchedFiles::Contents> change = tokens_file_.Poll(at_once);
  if (!change) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<std::string> texts, *change);
  const absl::Status status = SetTokens(texts[0]);
  return status.ok() ? status : Annotate(status, options_.tokens_file);
}

absl::Status Gate::ReloadTls(bool at_once) {
  if (!encrypts()) return absl::OkStatus();
  const absl::MutexLock files_lock(&files_mutex_);
  const std::optional<WatchedFiles::Contents> change = tls_files_.Poll(at_once);
  if (!change) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<std::string> texts, *change);
  if (wants_certificate() && texts[2].empty()) return Invalid("--client-ca is an empty file");
  ASSIGN_OR_RETURN(std::shared_ptr<const Tls> tls, Tls::Parse({texts[0], texts[1], texts[2]}));
  LogInfo("read the certificate in " + options_.certificate_file);
  if (tls->expired()) LogWarning("that certificate has expired, so clients will refuse it");
  const absl::MutexLock lock(&mutex_);
  tls_ = std::move(tls);
  return absl::OkStatus();
}

}  // namespace rlserve
