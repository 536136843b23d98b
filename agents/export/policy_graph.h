// A policy as an ONNX model. docs/export.md describes the model that users get.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/export/symbol.h"

namespace rlserve {

// The model that Policy::Export builds. It begins with its inputs, and the policy leads them to
// actions, here or with agents/export/choice.h:
//
//   const Symbol weights = graph.Constant(weights_, {inputs, outputs});
//   graph.SetActions(graph.observations().Numbers().Apply("MatMul", {weights}));
//
// Operators are those of ONNX's operator set 18.
class PolicyGraph {
 public:
  using Shape = std::vector<int64_t>;
  using Metadata = std::vector<std::pair<std::string, std::string>>;

  // Neither space may be an empty tuple.
  explicit PolicyGraph(const Spaces& spaces);
  ~PolicyGraph();

  const SymbolBatch& observations() const { return observations_; }
  const Space& action_space() const { return action_space_; }
  // [rows, mask_width] of bool. Only if the action space has choices.
  Symbol mask() const;

  // For a policy with memory. The first adds the input, [rows, size] of floats, and the second the
  // output that is fed to it at the next step. Call that after the actions are set.
  Symbol AddMemory(int size) { return AddInput("memory", DType::kFloat32, {size}); }
  void SetNextMemory(Symbol memory, int size) { AddOutput("next_memory", memory, {size}); }

  // These copy the numbers.
  Symbol Constant(std::span<const double> numbers, const Shape& shape,
                  DType dtype = DType::kFloat64);
  Symbol Constant(std::span<const float> numbers, const Shape& shape);
  Symbol Integers(const std::vector<int64_t>& vector);

  // Adds an operator, and returns its result, of type `dtype`.
  Symbol Add(const char* op, const std::vector<Symbol>& inputs, DType dtype,
             std::initializer_list<Attribute> attributes = {});
  // The `count` least of each row, rising, and their places. Of equals, the earlier comes first.
  std::pair<Symbol, Symbol> Least(Symbol numbers, int64_t count);

  // Call it once, with [rows, action_space().size()] of any type. It clips real numbers to their
  // bounds.
  void SetActions(Symbol numbers);
  // The same a leaf at a time, in their order.
  void SetActions(const Space::Leaf& leaf, Symbol numbers);
  // Adds an output after the actions: [rows, actions], in the units of the rewards.
  void SetActionValues(Symbol values);

  // The bytes of the file. RESOURCE_EXHAUSTED past the format's limit of 2 GiB.
  absl::StatusOr<std::string> Serialize(const Metadata& metadata);

  static int64_t OnnxType(DType dtype);

 private:
  struct Model;

  Symbol NewSymbol(std::string name, DType dtype);
  Symbol AddInput(std::string name, DType dtype, const Shape& row_shape);
  void AddOutput(std::string name, Symbol value, const Shape& row_shape);
  Symbol AddConstant(std::string bytes, const Shape& shape, DType dtype);

  const std::unique_ptr<Model> model_;
  SymbolBatch observations_;
  Space action_space_;
};

}  // namespace rlserve
