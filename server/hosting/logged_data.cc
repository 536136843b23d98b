#include "server/hosting/logged_data.h"

#include <algorithm>
#include <cstdio>

#include "core/archive.h"
#include "core/status.h"
#include "server/store/files.h"

namespace rlserve {
namespace {

namespace fs = std::filesystem;

// Few enough that a turn at the agent stays short. Remembering is much cheaper than learning.
constexpr int kRowsToRemember = 1024;
constexpr int kRowsToLearn = 64;

fs::path UploadPath(const fs::path& home, size_t index) {
  return home / absl::StrCat("upload-", index);
}

}  // namespace

bool ReplayHasOverflowed(Learner& learner) {
  return learner.log() != nullptr && learner.log()->begin() > 0;
}

bool LoggedData::Has(const std::string& upload_id) const {
  return !upload_id.empty() &&
         std::ranges::find(uploads_, upload_id, &Upload::id) != uploads_.end();
}

absl::Status LoggedData::Add(const LogFolder& folder, const std::string& upload_id,
                             const fs::path& home, Inbox& inbox) {
  RETURN_IF_ERROR(inbox.failure());
  const fs::path path = UploadPath(home, uploads_.size());
  // A crash may have left one that no checkpoint names.
  std::error_code ignored;
  fs::remove_all(path, ignored);
  if (std::rename(folder.path.c_str(), path.c_str()) != 0) return FileError("create", path);
  RETURN_IF_ERROR(SyncFolder(home));
  uploads_.push_back({upload_id, folder.chunks});
  rows_ += folder.rows;
  inbox.CountLogged(folder.rows, folder.episodes);
  return absl::OkStatus();
}

absl::Status LoggedData::Introduce(const fs::path& home, Inbox& inbox) {
  ASSIGN_OR_RETURN(const Transitions rows, Read(fresh_, kRowsToRemember, home, inbox));
  if (!has_fresh_rows()) {
    fresh_.loaded_path.clear();
    fresh_.loaded = rows.Slice(0, 0);
  }
  return inbox.Remember(rows);
}

absl::Status LoggedData::Advance(int64_t limit, const fs::path& home, Inbox& inbox) {
  limit = std::min<int64_t>(limit, kRowsToLearn);
  if (inbox.learner().log() != nullptr && !ReplayHasOverflowed(inbox.learner())) {
    return inbox.Rehearse(static_cast<int>(limit));
  }
  if (pass_.upload == uploads_.size()) pass_.upload = 0;
  ASSIGN_OR_RETURN(const Transitions rows, Read(pass_, limit, home, inbox));
  return inbox.Relearn(rows);
}

absl::StatusOr<Transitions> LoggedData::Read(Cursor& cursor, int64_t limit, const fs::path& home,
                                             Inbox& inbox) const {
  const fs::path path = LogFolder::ChunkPath(UploadPath(home, cursor.upload), cursor.chunk);
  if (path != cursor.loaded_path) {
    cursor.loaded_path.clear();
    ASSIGN_OR_RETURN(const std::vector<std::string> frames, ReadFrames(path, 1));
    if (!LoadFromBytes(frames[0], cursor.loaded).ok() || !cursor.loaded.IsWhole() ||
        cursor.row >= cursor.loaded.rows()) {
      return absl::DataLossError(path.string() + " belongs to another agent");
    }
    cursor.loaded_path = path;
  }
  const auto end = static_cast<int>(std::min<int64_t>(cursor.row + limit, cursor.loaded.rows()));
  Transitions rows = cursor.loaded.Slice(cursor.row, end);
  if (cursor.lane < 0) cursor.lane = inbox.OpenLane(Inbox::Holder::kRun);
  rows.lanes.assign(rows.rows(), cursor.lane);

  cursor.row = end % cursor.loaded.rows();
  if (cursor.row == 0 && ++cursor.chunk == uploads_[cursor.upload].chunks) {
    cursor.chunk = 0;
    ++cursor.upload;
  }
  return rows;
}

void LoggedData::Upload::Serialize(Archive& archive) { archive(id, chunks); }

void LoggedData::Cursor::Serialize(Archive& archive) { archive(upload, chunk, row, lane); }

void LoggedData::Serialize(Archive& archive) { archive(uploads_, rows_, fresh_, pass_); }

bool LoggedData::Fits(const Inbox& inbox) const {
  const auto fits = [&](const Cursor& cursor) {
    return cursor.upload >= 0 && cursor.upload <= uploads_.size() && cursor.row >= 0 &&
           (cursor.lane < 0 || inbox.Holds(Inbox::Holder::kRun, cursor.lane));
  };
  return (uploads_.empty() ? rows_ == 0 : rows_ > 0) && fits(fresh_) && fits(pass_);
}

}  // namespace rlserve
