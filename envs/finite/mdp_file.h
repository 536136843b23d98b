// MDPs in CSV files, an outcome to a row. docs/mdp-files.md describes the format.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/csv.h"
#include "google/protobuf/struct.pb.h"
#include "rlserve/v1/env.pb.h"

namespace rlserve {

// What to send to a server for the MDP at `path`, with these `options`. It is checked here, so that
// an error can name the line.
absl::StatusOr<v1::EnvConfig> ReadMdpFile(const std::string& path,
                                          const google::protobuf::Struct& options);

// The same for a file from elsewhere, whose name its errors lack.
absl::StatusOr<v1::Mdp> ReadMdp(const ByteSource& file, const google::protobuf::Struct& options);

}  // namespace rlserve
