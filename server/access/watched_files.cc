#include "server/access/watched_files.h"

#include <filesystem>
#include <system_error>

#include "core/secret_file.h"
#include "core/status.h"

namespace rlserve {

std::optional<WatchedFiles::Contents> WatchedFiles::Poll(bool at_once) {
  const Contents before = std::exchange(seen_, Read());
  if (!at_once && (seen_ != before || seen_ == returned_)) return std::nullopt;
  return returned_ = seen_;
}

WatchedFiles::Contents WatchedFiles::Read() {
  std::vector<std::string> texts;
  for (size_t i = 0; i < paths_.size(); ++i) {
    std::string& text = texts.emplace_back(piped_[i].value_or(""));
    if (paths_[i].empty() || piped_[i]) continue;
    ASSIGN_OR_RETURN(text, ReadSecretFile(paths_[i]));
    if (std::error_code ignored; std::filesystem::is_other(paths_[i], ignored)) piped_[i] = text;
  }
  return texts;
}

}  // namespace rlserve
