#include "client/cpp/private_token.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <iterator>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cpp/credentials.h"

namespace rlserve {
namespace {

std::string Folder() { return absl::StrCat("/tmp/rlserve-", geteuid()); }

// Anyone can make a folder or a link of that name.
bool FolderIsOurs() {
  struct stat folder{};
  return lstat(Folder().c_str(), &folder) == 0 && S_ISDIR(folder.st_mode) &&
         folder.st_uid == geteuid() && (folder.st_mode & 077) == 0;
}

}  // namespace

std::string PrivateToken::Draw() {
  std::random_device entropy("/dev/urandom");
  std::string token;
  for (int i = 0; i < 4; ++i) absl::StrAppend(&token, absl::Hex(entropy(), absl::kZeroPad8));
  return token;
}

std::optional<std::string> PrivateToken::Find(const std::string& address) {
  if (!IsLoopback(address) || !FolderIsOurs()) return std::nullopt;
  const std::string path = absl::StrCat(Folder(), "/", address);
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  const bool abandoned = flock(descriptor, LOCK_SH | LOCK_NB) == 0;
  close(descriptor);
  const absl::StatusOr<std::string> token = ReadTokenFile(path);
  if (abandoned || !token.ok()) return std::nullopt;
  return *token;
}

std::unique_ptr<PrivateToken> PrivateToken::Publish(const std::string& address,
                                                    const std::string& token) {
  mkdir(Folder().c_str(), 0700);
  if (!FolderIsOurs()) return nullptr;
  std::string path = absl::StrCat(Folder(), "/", address);
  unlink(path.c_str());  // A killed server left it, since the port is now ours.
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0) return nullptr;
  std::unique_ptr<PrivateToken> published(new PrivateToken(std::move(path), descriptor));
  if (flock(descriptor, LOCK_EX) != 0 ||
      write(descriptor, token.data(), token.size()) != std::ssize(token)) {
    return nullptr;
  }
  return published;
}

PrivateToken::PrivateToken(std::string path, int descriptor)
    : path_(std::move(path)), descriptor_(descriptor) {}

PrivateToken::~PrivateToken() {
  unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace rlserve
