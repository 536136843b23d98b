#include "tests/server/faulty_disk.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include "core/status.h"

namespace rlserve {

namespace fs = std::filesystem;

class FaultyDisk::FaultyFile final : public File {
 public:
  FaultyFile(FaultyDisk& disk, std::unique_ptr<File> real, std::shared_ptr<Node> node)
      : disk_(disk), real_(std::move(real)), node_(std::move(node)) {}

  absl::Status Write(int64_t offset, absl::string_view bytes) override {
    const std::lock_guard lock(disk_.mutex_);
    const absl::Status status = disk_.Call(/*needs_room=*/true);
    if (!status.ok()) bytes = bytes.substr(0, bytes.size() / 2);
    RETURN_IF_ERROR(real_->Write(offset, bytes));
    node_->bytes.resize(std::max(node_->bytes.size(), offset + bytes.size()));
    std::ranges::copy(bytes, node_->bytes.begin() + offset);
    return status;
  }

  absl::Status Sync() override {
    const std::lock_guard lock(disk_.mutex_);
    const absl::Status status = disk_.SyncNode(node_.get());
    // As on Linux, what a failed sync was to write is given up, and the next one succeeds without.
    const size_t safe = std::min(node_->synced_bytes.size(), node_->bytes.size());
    if (!status.ok()) std::fill(node_->bytes.begin() + safe, node_->bytes.end(), 0);
    return status;
  }

 private:
  FaultyDisk& disk_;
  const std::unique_ptr<File> real_;
  const std::shared_ptr<Node> node_;
};

FaultyDisk::FaultyDisk(uint64_t seed)
    : root_(fs::temp_directory_path() / absl::StrCat("rlserve-disk-", Entropy())), random_(seed) {
  fs::create_directory(root_);
}

FaultyDisk::~FaultyDisk() { fs::remove_all(root_); }

int64_t FaultyDisk::calls() {
  const std::lock_guard lock(mutex_);
  return calls_;
}

void FaultyDisk::Fail(int64_t first, int64_t end) {
  const std::lock_guard lock(mutex_);
  first_failure_ = calls_ + first;
  end_of_failures_ = calls_ + end;
}

bool FaultyDisk::has_failed() {
  const std::lock_guard lock(mutex_);
  return calls_ > first_failure_;
}

void FaultyDisk::set_full(bool full) {
  const std::lock_guard lock(mutex_);
  full_ = full;
}

void FaultyDisk::set_syncs_fail(bool fail) {
  const std::lock_guard lock(mutex_);
  syncs_fail_ = fail;
}

absl::Status FaultyDisk::Call(bool needs_room) {
  const int64_t call = calls_++;
  if (call >= first_failure_ && call < end_of_failures_) {
    return absl::UnavailableError("Input/output error");
  }
  return needs_room && full_ ? TooLarge("No space left on device") : absl::OkStatus();
}

FaultyDisk::Node* FaultyDisk::Find(const fs::path& path) {
  if (path == root_) return top_.get();
  Node* const parent = Find(path.parent_path());
  if (parent == nullptr) return nullptr;
  const auto found = parent->names.find(path.filename());
  return found == parent->names.end() ? nullptr : found->second.get();
}

absl::StatusOr<std::unique_ptr<Disk::File>> FaultyDisk::Create(const fs::path& path) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Call(/*needs_room=*/true));
  ASSIGN_OR_RETURN(std::unique_ptr<File> real, Real().Create(path));
  std::shared_ptr<Node>& node = Find(path.parent_path())->names[path.filename()];
  if (node == nullptr) node = std::make_shared<Node>();
  node->bytes.clear();
  return std::make_unique<FaultyFile>(*this, std::move(real), node);
}

absl::StatusOr<std::string> FaultyDisk::Read(const fs::path& path, int64_t offset, uint64_t most) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Call());
  return Real().Read(path, offset, most);
}

absl::Status FaultyDisk::MakeFolder(const fs::path& path) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Call(/*needs_room=*/true));
  RETURN_IF_ERROR(Real().MakeFolder(path));
  Find(path.parent_path())->names.try_emplace(path.filename(), std::make_shared<Node>(Node{true}));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> FaultyDisk::List(const fs::path& path) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Call());
  return Real().List(path);
}

absl::Status FaultyDisk::Rename(const fs::path& from, const fs::path& to) {
  std::unique_lock lock(mutex_);
  RETURN_IF_ERROR(Call());
  RETURN_IF_ERROR(Real().Rename(from, to));
  if (auto entry = Find(from.parent_path())->names.extract(from.filename())) {
    Find(to.parent_path())->names[to.filename()] = entry.mapped();
  }
  lock.unlock();
  after_rename();
  return absl::OkStatus();
}

absl::Status FaultyDisk::Remove(const fs::path& path) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Call());
  if (Node* const parent = Find(path.parent_path())) parent->names.erase(path.filename());
  return Real().Remove(path);
}

absl::Status FaultyDisk::Sync(const fs::path& path) {
  const std::lock_guard lock(mutex_);
  return SyncNode(Find(path));
}

absl::Status FaultyDisk::SyncNode(Node* node) {
  RETURN_IF_ERROR(Call());
  if (syncs_fail_) return absl::UnavailableError("Input/output error");
  if (node == nullptr) return absl::NotFoundError("No such file or directory");
  node->synced_names = node->names;
  node->synced_bytes = node->bytes;
  return absl::OkStatus();
}

void FaultyDisk::CutPower(bool luck) {
  const std::lock_guard lock(mutex_);
  fs::remove_all(root_);
  top_ = Survivor(*top_, root_, luck);
}

std::shared_ptr<FaultyDisk::Node> FaultyDisk::Survivor(const Node& node, const fs::path& path,
                                                       bool luck) {
  const auto lucky = [&] { return luck && random_.Below(2) == 0; };
  const auto survivor = std::make_shared<Node>(Node{node.is_folder});
  if (node.is_folder) {
    fs::create_directory(path);
    Names either = node.names;
    either.insert(node.synced_names.begin(), node.synced_names.end());
    for (const auto& entry : either) {
      const std::string& name = entry.first;
      const Names& names = lucky() ? node.names : node.synced_names;
      if (!names.contains(name)) continue;
      survivor->names[name] = Survivor(*names.at(name), path / name, luck);
    }
    survivor->synced_names = survivor->names;
    return survivor;
  }
  std::string bytes = node.synced_bytes;
  if (const size_t safe = bytes.size(); node.bytes.size() > safe && lucky()) {
    bytes = node.bytes.substr(0, safe + random_.Below(node.bytes.size() - safe + 1));
    // A later sector may reach the disk although an earlier one does not.
    const size_t hole = safe + random_.Below(bytes.size() - safe + 1);
    if (lucky()) std::fill_n(bytes.begin() + hole, std::min<size_t>(512, bytes.size() - hole), 0);
  }
  std::ofstream(path, std::ios::binary) << bytes;
  survivor->bytes = survivor->synced_bytes = bytes;
  return survivor;
}

}  // namespace rlserve
