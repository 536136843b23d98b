#include "client/cpp/planning.h"

#include <cstring>

namespace rlserve {
namespace {

// Not ReadArray, since a value may be beyond the range that requests are held to.
template <class T>
void Append(const v1::Tensor& piece, std::vector<T>& array) {
  const size_t count = piece.data().size() / sizeof(T);
  if (count == 0) return;
  array.resize(array.size() + count);
  std::memcpy(&array[array.size() - count], piece.data().data(), count * sizeof(T));
}

void Append(const google::protobuf::RepeatedPtrField<std::string>& piece,
            std::vector<std::string>& names) {
  names.insert(names.end(), piece.begin(), piece.end());
}

}  // namespace

absl::StatusOr<Solution> Solve(const Client& client, v1::SolveRequest request,
                               std::span<const v1::Matrices> later_blocks) {
  OpenCall call = client.Open<v1::SolveRequest>();
  request.set_form(v1::TENSOR_FORM_DATA);
  for (const v1::Matrices& block : later_blocks) {
    RETURN_IF_ERROR(call.Send(request));
    request.Clear();
    *request.mutable_matrices() = block;
  }
  RETURN_IF_ERROR(call.SendLast(request));
  request.Clear();  // An embedded server needs the memory.

  Solution solution;
  for (v1::SolveResponse piece;;) {
    ASSIGN_OR_RETURN(const bool received, call.Receive(piece));
    if (!received) return solution;
    if (piece.has_summary()) solution.summary = piece.summary();
    Append(piece.values(), solution.values);
    Append(piece.policy(), solution.policy);
    Append(piece.action_values(), solution.action_values);
    Append(piece.action_counts(), solution.action_counts);
    Append(piece.actions(), solution.actions);
    Append(piece.step_policies(), solution.step_policies);
    Append(piece.state_distribution(), solution.state_distribution);
    Append(piece.state_names(), solution.state_names);
    Append(piece.action_names(), solution.action_names);
    Append(piece.coordinates(), solution.coordinates);
    Append(piece.controls(), solution.controls);
  }
}

}  // namespace rlserve
