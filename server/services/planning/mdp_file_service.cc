#include <algorithm>
#include <string>
#include <utility>

#include "core/status.h"
#include "envs/finite/mdp_file.h"
#include "rlserve/v1/mdp_file_service.grpc.pb.h"
#include "server/hosting/host.h"
#include "server/services/computation.h"
#include "server/services/rpc.h"
#include "server/services/service.h"

namespace rlserve {
namespace {

using ReadStream = grpc::ServerReaderWriter<v1::ReadMdpResponse, v1::ReadMdpRequest>;

// A row is held in a list, a table and a message, and may bring labels of its own.
double WorkingBytes(const std::string& csv) {
  const auto rows = std::max(std::ranges::count(csv, '\n'), std::ranges::count(csv, '\r'));
  return 200 * static_cast<double>(rows) + 3 * static_cast<double>(csv.size());
}

absl::StatusOr<v1::Mdp> Receive(ReadStream& stream, Computation& computation) {
  v1::ReadMdpRequest request;
  bool open = stream.Read(&request);
  const google::protobuf::Struct options = request.options();
  const Allowance allowance = computation.allowance();
  std::string piece;
  double size = 0;
  const auto next = [&]() -> absl::StatusOr<absl::string_view> {
    for (piece.clear(); open && piece.empty(); open = stream.Read(&request)) {
      piece = std::move(*request.mutable_csv());
    }
    if (computation.Cancelled()) return absl::CancelledError();
    size += static_cast<double>(piece.size());
    RETURN_IF_ERROR(
        allowance.limits().Check(&Limits::upload_bytes, size, "the size of the file so far"));
    RETURN_IF_ERROR(allowance.Reserve(WorkingBytes(piece), "reading the file"));
    return absl::string_view(piece);
  };
  return ReadMdp(next, options);
}

absl::Status AnswerReadMdp(ReadStream& stream, Computation& computation) {
  constexpr size_t kPieceBytes = 1 << 20;
  RETURN_IF_ERROR(computation.AwaitTurn());
  ASSIGN_OR_RETURN(const v1::Mdp mdp, Receive(stream, computation));
  if (mdp.ByteSizeLong() > INT32_MAX)
    return TooLarge("the MDP takes over 2 GiB; shorten its labels");
  const std::string bytes = mdp.SerializeAsString();
  v1::ReadMdpResponse response;
  for (size_t sent = 0; sent < bytes.size(); sent += kPieceBytes) {
    response.mutable_mdp()->assign(bytes, sent, kPieceBytes);
    if (!stream.Write(response)) return absl::CancelledError();
  }
  return absl::OkStatus();
}

class MdpFileService final : public ServiceOf<v1::MdpFileService> {
 public:
  explicit MdpFileService(Host& host) : host_(host) {}

  grpc::Status ReadMdp(grpc::ServerContext* context, ReadStream* stream) override {
    return AnswerStream(host_, *context, "MdpFileService/ReadMdp", [&] {
      Computation computation(host_.quotas, *context);
      return AnswerReadMdp(*stream, computation);
    });
  }

 private:
  Host& host_;
};

}  // namespace

std::unique_ptr<Service> MakeMdpFileService(Host& host) {
  return std::make_unique<MdpFileService>(host);
}

}  // namespace rlserve
