// The C++ client's side of the sweep of planners, files and stored agents.
//
//   width_bulk_client ADDRESS solve ENV METHOD     METHOD is the number of a SolveMethod
//   width_bulk_client ADDRESS read FILE.csv        reads an MDP file, and solves it at discount 0
//   width_bulk_client ADDRESS upload AGENT FILE.csv
//   width_bulk_client ADDRESS load AGENT
//   width_bulk_client ADDRESS list
//   width_bulk_client ADDRESS connect
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "client/cpp/planning.h"
#include "client/cpp/upload.h"
#include "envs/finite/mdp_file.h"
#include "rlserve/v1/agent_service.pb.h"

namespace rlserve {
namespace {

absl::Status Run(std::vector<std::string> words) {
  words.resize(4);
  const std::string& verb = words[1];
  const std::string& subject = words[2];
  ASSIGN_OR_RETURN(const Client client, Client::Connect(words[0]));
  if (verb == "connect") return client.Call(v1::ListAlgorithmsRequest()).status();
  if (verb == "list") return client.Call(v1::ListAgentsRequest()).status();
  if (verb == "load") return RemoteAgent::Open(client, subject).status();
  if (verb == "upload") return UploadCsvFile(client, subject, words[3]).status();

  v1::SolveRequest request;
  if (verb == "read") {
    ASSIGN_OR_RETURN(*request.mutable_env(), ReadMdpFile(subject, {}));
    request.set_discount(0);
  } else if (int method = 0; verb == "solve" && absl::SimpleAtoi(words[3], &method)) {
    request.mutable_env()->set_id(subject);
    request.set_method(static_cast<v1::SolveMethod>(method));
    if (method >= v1::SOLVE_METHOD_ITERATIVE) request.mutable_policy()->set_uniform(true);
  } else {
    return Invalid("usage: width_bulk_client ADDRESS solve|read|upload|load|list|connect ...");
  }
  return Solve(client, std::move(request)).status();
}

}  // namespace
}  // namespace rlserve

int main(int argc, char** argv) {
  const absl::Status status = rlserve::Run({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
