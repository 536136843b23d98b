// A disk that fails on request, and forgets what was never synced.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/random.h"
#include "server/store/disk.h"

namespace rlserve {

// It works on real files in a temporary folder, and keeps beside them what a power cut would leave.
class FaultyDisk final : public Disk {
 public:
  explicit FaultyDisk(uint64_t seed = 0);
  ~FaultyDisk() override;

  const std::filesystem::path& root() const { return root_; }
  int64_t calls();

  // Of the calls from now on, counting from 0, those in [first, end) fail.
  void Fail(int64_t first, int64_t end = INT64_MAX / 2);
  void Mend() { Fail(0, 0); }
  // Whether it has come to the calls that fail.
  bool has_failed();
  // While it is full, whatever needs room fails.
  void set_full(bool full);
  void set_syncs_fail(bool fail);

  // Called after each rename that succeeds.
  std::function<void()> after_rename = [] {};

  // Rewrites the folder, which nobody may be using. With `luck`, some of what was not synced is
  // there too, in any order.
  void CutPower(bool luck = true);

  absl::StatusOr<std::unique_ptr<File>> Create(const std::filesystem::path& path) override;
  absl::StatusOr<std::string> Read(const std::filesystem::path& path, int64_t offset,
                                   uint64_t most) override;
  absl::Status MakeFolder(const std::filesystem::path& path) override;
  absl::StatusOr<std::vector<std::string>> List(const std::filesystem::path& path) override;
  absl::Status Rename(const std::filesystem::path& from, const std::filesystem::path& to) override;
  absl::Status Remove(const std::filesystem::path& path) override;
  absl::Status Sync(const std::filesystem::path& path) override;

 private:
  class FaultyFile;
  struct Node;
  using Names = std::map<std::string, std::shared_ptr<Node>>;
  struct Node {
    bool is_folder = false;
    Names names, synced_names;
    std::string bytes, synced_bytes;
  };

  // These need the lock.
  absl::Status Call(bool needs_room = false);
  absl::Status SyncNode(Node* node);
  // Null for what was made behind its back.
  Node* Find(const std::filesystem::path& path);
  std::shared_ptr<Node> Survivor(const Node& node, const std::filesystem::path& path, bool luck);

  const std::filesystem::path root_;
  std::mutex mutex_;
  Random random_;
  std::shared_ptr<Node> top_ = std::make_shared<Node>(Node{true});
  int64_t calls_ = 0;
  int64_t first_failure_ = 0;
  int64_t end_of_failures_ = 0;
  bool full_ = false;
  bool syncs_fail_ = false;
};

}  // namespace rlserve
