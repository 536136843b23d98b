// Giving an off-policy agent logged transitions, all of them or none. docs/logged-data.md describes
// the file, and how the agent then trains.
#pragma once

#include <string>

#include "client/cpp/remote_agent.h"

namespace rlserve {

// An upload that is under way, for one thread at a time. Unless it is committed, nothing is kept.
// The server may report a bad row at any later call.
class LogUpload {
 public:
  // If the agent already has an upload named `upload_id`, this one is not kept again.
  LogUpload(const Client& client, const std::string& agent, const std::string& upload_id = "");

  // An upload is either the pieces of one CSV file, or rows, whose `lanes` number their episodes.
  absl::Status AddCsv(std::string bytes);
  absl::Status AddRows(const RemoteAgent::Experience& rows);
  // Returns when the rows are on the server's disk.
  absl::StatusOr<v1::UploadResponse> Commit();

 private:
  absl::Status Send();

  OpenCall call_;
  v1::UploadRequest request_;
};

absl::StatusOr<v1::UploadResponse> UploadCsvFile(const Client& client, const std::string& agent,
                                                 const std::string& path,
                                                 const std::string& upload_id = "");

}  // namespace rlserve
