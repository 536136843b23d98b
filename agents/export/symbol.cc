#include "agents/export/symbol.h"

#include <limits>

#include "agents/export/policy_graph.h"

namespace rlserve {
namespace {

Symbol Compare(const char* op, Symbol left, const Operand& right) {
  return left.graph().Add(op, {left, right.Beside(left)}, DType::kBool);
}

}  // namespace

Symbol Symbol::Apply(const char* op, std::initializer_list<Operand> others,
                     std::initializer_list<Attribute> attributes) const {
  std::vector<Symbol> inputs = {*this};
  for (const Operand& other : others) inputs.push_back(other.Beside(*this));
  return graph_->Add(op, inputs, dtype_, attributes);
}

Symbol Symbol::Cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  return graph_->Add("Cast", {*this}, dtype, {{"to", PolicyGraph::OnnxType(dtype)}});
}

Symbol Symbol::Reshape(const std::vector<int64_t>& shape) const {
  return Apply("Reshape", {graph_->Integers(shape)});
}

Symbol Symbol::Transpose(const std::vector<int64_t>& order) const {
  return Apply("Transpose", {}, {{"perm", order}});
}

// Unlike these, Clip takes only one pair of bounds for all columns.
Symbol Symbol::Clamp(const Operand& low, const Operand& high) const {
  return Apply("Max", {low}).Apply("Min", {high});
}

Symbol Symbol::Equals(const Operand& other) const { return Compare("Equal", *this, other); }

Symbol Symbol::Columns(int64_t first, int64_t count) const {
  return Apply("Slice", {graph_->Integers({first}), graph_->Integers({first + count}),
                         /*axes=*/graph_->Integers({1})});
}

Symbol Symbol::Columns(const std::vector<int64_t>& indices) const {
  return Apply("Gather", {graph_->Integers(indices)}, {{"axis", 1}});
}

Symbol Symbol::Rows(Symbol indices) const { return Apply("Gather", {indices}); }

Symbol Symbol::Reduce(const char* op) const { return Apply(op, {graph_->Integers({1})}); }

Symbol Symbol::ArgMax() const {
  return graph_->Add("ArgMax", {*this}, DType::kInt64, {{"axis", -1}});
}

Symbol Operand::Beside(Symbol other) const {
  if (const Symbol* symbol = std::get_if<Symbol>(&value_)) return *symbol;
  if (const double* number = std::get_if<double>(&value_)) {
    return other.graph().Constant({number, 1}, {}, other.dtype());
  }
  const auto numbers = std::get<std::span<const double>>(value_);
  return other.graph().Constant(numbers, {std::ssize(numbers)}, other.dtype());
}

Symbol operator+(Symbol left, const Operand& right) { return left.Apply("Add", {right}); }
Symbol operator-(Symbol left, const Operand& right) { return left.Apply("Sub", {right}); }
Symbol operator*(Symbol left, const Operand& right) { return left.Apply("Mul", {right}); }
Symbol operator/(Symbol left, const Operand& right) { return left.Apply("Div", {right}); }
Symbol operator<=(Symbol left, const Operand& right) { return Compare("LessOrEqual", left, right); }
Symbol operator>(Symbol left, const Operand& right) { return Compare("Greater", left, right); }

Symbol Where(Symbol condition, Symbol chosen, const Operand& otherwise) {
  return chosen.graph().Add("Where", {condition, chosen, otherwise.Beside(chosen)}, chosen.dtype());
}

Symbol Join(const std::vector<Symbol>& parts) {
  const Symbol first = parts.front();
  if (parts.size() == 1) return first;
  return first.graph().Add("Concat", parts, first.dtype(), {{"axis", 1}});
}

Symbol ZeroOverflows(Symbol floats) {
  return Where(floats.Apply("Abs") <= std::numeric_limits<float>::max(), floats, 0);
}

Symbol SymbolBatch::Numbers(DType dtype) const {
  std::vector<Symbol> parts;
  for (const Symbol leaf : leaves) parts.push_back(leaf.Cast(dtype));
  return Join(parts);
}

Symbol SymbolBatch::Zeros(int64_t columns, DType dtype) const {
  const Symbol rows = graph().Add("Shape", {leaves.front()}, DType::kInt64, {{"end", 1}});
  const Symbol shape = rows.Apply("Concat", {graph().Integers({columns})}, {{"axis", 0}});
  return graph().Add("ConstantOfShape", {shape}, DType::kFloat32).Cast(dtype);
}

}  // namespace rlserve
