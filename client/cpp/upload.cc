#include "client/cpp/upload.h"

#include <cerrno>
#include <cstdio>
#include <memory>

namespace rlserve {

LogUpload::LogUpload(const Client& client, const std::string& agent, const std::string& upload_id)
    : call_(client.Open<v1::UploadRequest>()) {
  request_.set_agent(agent);
  request_.set_upload_id(upload_id);
}

absl::Status LogUpload::AddCsv(std::string bytes) {
  request_.set_csv(std::move(bytes));
  return Send();
}

absl::Status LogUpload::AddRows(const RemoteAgent::Experience& rows) {
  *request_.mutable_rows() = rows.ToProto();
  return Send();
}

absl::Status LogUpload::Send() {
  absl::Status status = call_.Send(request_);
  request_.Clear();
  return status;
}

absl::StatusOr<v1::UploadResponse> LogUpload::Commit() {
  request_.set_commit(true);
  RETURN_IF_ERROR(call_.SendLast(request_));
  v1::UploadResponse response;
  ASSIGN_OR_RETURN(const bool answered, call_.Receive(response));
  if (!answered) return NotNow("the upload is over");
  return response;
}

absl::StatusOr<v1::UploadResponse> UploadCsvFile(const Client& client, const std::string& agent,
                                                 const std::string& path,
                                                 const std::string& upload_id) {
  constexpr size_t kPieceBytes = 1 << 20;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (file == nullptr) return absl::ErrnoToStatus(errno, "cannot open it");
  LogUpload upload(client, agent, upload_id);
  while (std::feof(file.get()) == 0) {
    std::string piece(kPieceBytes, '\0');
    piece.resize(std::fread(piece.data(), 1, piece.size(), file.get()));
    if (std::ferror(file.get()) != 0) return absl::ErrnoToStatus(errno, "cannot read it");
    RETURN_IF_ERROR(upload.AddCsv(std::move(piece)));
  }
  return upload.Commit();
}

}  // namespace rlserve
