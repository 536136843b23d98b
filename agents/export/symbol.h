// Tensors of an exported model, and arithmetic that adds to the model instead of computing.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "core/space.h"

namespace rlserve {

class Operand;
class PolicyGraph;

// A setting of an ONNX operator.
struct Attribute {
  const char* name;
  std::variant<int64_t, std::vector<int64_t>, std::string_view> value;
};

// A tensor that the model will compute, usually [rows, columns]. Operands broadcast as in NumPy. It
// is a handle, valid as long as its graph.
class Symbol {
 public:
  PolicyGraph& graph() const { return *graph_; }
  DType dtype() const { return dtype_; }

  // Any ONNX operator whose result has the type of its first input, which is this.
  Symbol Apply(const char* op, std::initializer_list<Operand> others = {},
               std::initializer_list<Attribute> attributes = {}) const;

  // Real numbers become integers by truncation.
  Symbol Cast(DType dtype) const;
  // One length may be -1, for whatever is left.
  Symbol Reshape(const std::vector<int64_t>& shape) const;
  // `order` names the old axis that takes each place.
  Symbol Transpose(const std::vector<int64_t>& order) const;
  Symbol Clamp(const Operand& low, const Operand& high) const;
  Symbol Equals(const Operand& other) const;

  Symbol Columns(int64_t first, int64_t count) const;
  Symbol Columns(const std::vector<int64_t>& indices) const;
  // The rows, or a vector's entries, that `indices` name. Their axes replace the first.
  Symbol Rows(Symbol indices) const;

  // A reduction, such as "ReduceSum", across the columns. It leaves one.
  Symbol Reduce(const char* op) const;
  // The first place of the largest along the last axis, which is left with a length of 1.
  Symbol ArgMax() const;

 private:
  friend class PolicyGraph;

  Symbol(PolicyGraph& graph, int id, DType dtype) : graph_(&graph), id_(id), dtype_(dtype) {}

  PolicyGraph* graph_;
  int id_;
  DType dtype_;
};

// A symbol, a number, or a view of a number for each column.
class Operand {
 public:
  Operand(Symbol symbol) : value_(symbol) {}
  Operand(double number) : value_(number) {}
  Operand(std::span<const double> numbers) : value_(numbers) {}
  Operand(const std::vector<double>& numbers) : value_(std::span(numbers)) {}

  // Numbers become a constant of the other's type.
  Symbol Beside(Symbol other) const;

 private:
  std::variant<Symbol, double, std::span<const double>> value_;
};

Symbol operator+(Symbol left, const Operand& right);
Symbol operator-(Symbol left, const Operand& right);
Symbol operator*(Symbol left, const Operand& right);
Symbol operator/(Symbol left, const Operand& right);
Symbol operator<=(Symbol left, const Operand& right);
Symbol operator>(Symbol left, const Operand& right);

Symbol Where(Symbol condition, Symbol chosen, const Operand& otherwise);
// The columns of all the parts, side by side.
Symbol Join(const std::vector<Symbol>& parts);

// Floats, with 0 in place of any that is not finite.
Symbol ZeroOverflows(Symbol floats);

// The type in which to compute with numbers of `dtype`. Many runtimes have no doubles, so it is
// float32 if that holds them all.
constexpr DType RealTypeFor(DType dtype) {
  return dtype == DType::kFloat32 || SizeOf(dtype) <= 2 ? DType::kFloat32 : DType::kFloat64;
}

// The counterpart of Batch: for each leaf of the space, [rows, its size] in its own type.
struct SymbolBatch {
  PolicyGraph& graph() const { return leaves.front().graph(); }
  // [rows, space.size()]
  Symbol Numbers(DType dtype = DType::kFloat64) const;
  // [rows, columns]
  Symbol Zeros(int64_t columns, DType dtype) const;

  Space space;
  std::vector<Symbol> leaves;
};

}  // namespace rlserve
