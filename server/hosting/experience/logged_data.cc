#include "server/hosting/experience/logged_data.h"

#include <algorithm>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

// Few enough that a turn at the agent stays short. Remembering is much cheaper than learning.
constexpr int kRowsToRemember = 1024;
constexpr int kRowsToLearn = 64;

std::string UploadName(size_t index) { return absl::StrCat("upload-", index); }

}  // namespace

bool ReplayHasOverflowed(Learner& learner) {
  return learner.log() != nullptr && learner.log()->begin() > 0;
}

bool LoggedData::Has(const std::string& upload_id) const {
  return !upload_id.empty() &&
         std::ranges::find(uploads_, upload_id, &Upload::id) != uploads_.end();
}

std::string LoggedData::NextFolder() const { return UploadName(uploads_.size()); }

void LoggedData::Add(const LoggedUpload& upload, Inbox& inbox) {
  uploads_.push_back({upload.id, upload.chunks});
  rows_ += upload.rows;
  inbox.CountLogged(upload.rows, upload.episodes, upload.checksum);
}

absl::Status LoggedData::Introduce(const Folder& home, Inbox& inbox) {
  ASSIGN_OR_RETURN(const Transitions rows, Read(fresh_, kRowsToRemember, home, inbox));
  if (!has_fresh_rows()) {
    fresh_.loaded_place.reset();
    fresh_.loaded = rows.Slice(0, 0);
  }
  return inbox.Remember(rows);
}

absl::Status LoggedData::Advance(int64_t limit, const Folder& home, Inbox& inbox) {
  limit = std::min<int64_t>(limit, kRowsToLearn);
  if (inbox.learner().log() != nullptr && !ReplayHasOverflowed(inbox.learner())) {
    return inbox.Rehearse(static_cast<int>(limit));
  }
  if (pass_.upload == uploads_.size()) pass_.upload = 0;
  ASSIGN_OR_RETURN(const Transitions rows, Read(pass_, limit, home, inbox));
  return inbox.Relearn(rows);
}

absl::StatusOr<Transitions> LoggedData::Read(Cursor& cursor, int64_t limit, const Folder& home,
                                             Inbox& inbox) const {
  if (const std::pair place(cursor.upload, cursor.chunk); place != cursor.loaded_place) {
    const Folder folder = home.Child(UploadName(cursor.upload));
    const std::string name = absl::StrCat(cursor.chunk);
    cursor.loaded_place.reset();
    ASSIGN_OR_RETURN(const std::vector<std::string> frames, folder.Read(name, 1));
    if (!LoadFromBytes(frames[0], cursor.loaded).ok() || !cursor.loaded.IsWhole() ||
        cursor.row >= cursor.loaded.rows()) {
      return absl::DataLossError((folder.path / name).string() + " belongs to another agent");
    }
    cursor.loaded_place = place;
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
