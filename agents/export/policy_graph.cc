#include "agents/export/policy_graph.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "core/status.h"
#include "onnx/onnx_pb.h"

namespace rlserve {
namespace {

// The first operator set with the bitwise operators that hashing needs, and its file format.
constexpr int kOperatorSet = 18;
constexpr int kFormatVersion = 8;

template <class T>
std::string Bytes(std::span<const T> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

void Describe(const std::string& name, DType dtype, const PolicyGraph::Shape& row_shape,
              onnx::ValueInfoProto& info) {
  info.set_name(name);
  onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int32_t>(PolicyGraph::OnnxType(dtype)));
  type.mutable_shape()->add_dim()->set_dim_param("batch");
  for (const int64_t length : row_shape) type.mutable_shape()->add_dim()->set_dim_value(length);
}

}  // namespace

struct PolicyGraph::Model {
  onnx::ModelProto proto;
  onnx::GraphProto& graph = *proto.mutable_graph();
  std::vector<std::string> names;  // By a symbol's id.
  absl::flat_hash_set<std::string> taken;
  std::optional<Symbol> mask;
};

PolicyGraph::PolicyGraph(const Spaces& spaces)
    : model_(std::make_unique<Model>()),
      observations_{spaces.observation},
      action_space_(spaces.action) {
  for (const Space::Leaf& leaf : spaces.observation.leaves()) {
    const Symbol input = AddInput("observation" + leaf.path, leaf.dtype, leaf.shape);
    observations_.leaves.push_back(leaf.shape.size() == 1 ? input : input.Reshape({-1, leaf.size}));
  }
  if (const int64_t width = action_space_.mask_width(); width > 0) {
    model_->mask = AddInput("action_mask", DType::kBool, {width});
  }
}

PolicyGraph::~PolicyGraph() = default;

int64_t PolicyGraph::OnnxType(DType dtype) {
  using Tensor = onnx::TensorProto;
  constexpr int kTypes[] = {Tensor::BOOL,   Tensor::INT8,  Tensor::UINT8,  Tensor::INT16,
                            Tensor::UINT16, Tensor::INT32, Tensor::UINT32, Tensor::INT64,
                            Tensor::UINT64, Tensor::FLOAT, Tensor::DOUBLE};
  return kTypes[static_cast<int>(dtype) - 1];
}

Symbol PolicyGraph::mask() const { return model_->mask.value(); }

Symbol PolicyGraph::Constant(std::span<const double> numbers, const Shape& shape, DType dtype) {
  std::string bytes(numbers.size() * SizeOf(dtype), 0);
  VisitDType(dtype, [&]<class T>(T) {
    std::ranges::transform(numbers, reinterpret_cast<T*>(bytes.data()),
                           [](double number) { return static_cast<T>(number); });
  });
  return AddConstant(std::move(bytes), shape, dtype);
}

Symbol PolicyGraph::Constant(std::span<const float> numbers, const Shape& shape) {
  return AddConstant(Bytes(numbers), shape, DType::kFloat32);
}

Symbol PolicyGraph::Integers(const std::vector<int64_t>& vector) {
  return AddConstant(Bytes(std::span(vector)), {std::ssize(vector)}, DType::kInt64);
}

Symbol PolicyGraph::Add(const char* op, const std::vector<Symbol>& inputs, DType dtype,
                        std::initializer_list<Attribute> attributes) {
  const Symbol result = NewSymbol(absl::StrCat(op, "_", model_->names.size()), dtype);
  onnx::NodeProto& node = *model_->graph.add_node();
  node.set_op_type(op);
  node.set_name(model_->names[result.id_]);
  node.add_output(node.name());
  for (const Symbol input : inputs) node.add_input(model_->names[input.id_]);
  for (const auto& [name, value] : attributes) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    if (const auto* list = std::get_if<std::vector<int64_t>>(&value)) {
      attribute.set_type(onnx::AttributeProto::INTS);
      attribute.mutable_ints()->Add(list->begin(), list->end());
    } else if (const auto* text = std::get_if<std::string_view>(&value)) {
      attribute.set_type(onnx::AttributeProto::STRING);
      attribute.set_s(std::string(*text));
    } else {
      attribute.set_type(onnx::AttributeProto::INT);
      attribute.set_i(std::get<int64_t>(value));
    }
  }
  return result;
}

std::pair<Symbol, Symbol> PolicyGraph::Least(Symbol numbers, int64_t count) {
  const Symbol least = numbers.Apply("TopK", {Integers({count})}, {{"largest", 0}});
  const Symbol places = NewSymbol(model_->names[least.id_] + "_places", DType::kInt64);
  model_->graph.mutable_node()->rbegin()->add_output(model_->names[places.id_]);
  return {least, places};
}

void PolicyGraph::SetActions(Symbol numbers) {
  const bool whole = action_space_.leaves().size() == 1;
  for (const Space::Leaf& leaf : action_space_.leaves()) {
    SetActions(leaf, whole ? numbers : numbers.Columns(leaf.offset, leaf.size));
  }
}

void PolicyGraph::SetActions(const Space::Leaf& leaf, Symbol numbers) {
  if (IsReal(numbers.dtype())) {
    numbers = numbers.Cast(IsReal(leaf.dtype) ? leaf.dtype : numbers.dtype())
                  .Clamp(action_space_.low().subspan(leaf.offset, leaf.size),
                         action_space_.high().subspan(leaf.offset, leaf.size));
  }
  AddOutput("action" + leaf.path, numbers.Cast(leaf.dtype), leaf.shape);
}

void PolicyGraph::SetActionValues(Symbol values) {
  AddOutput("action_values", values.Cast(DType::kFloat32),
            {static_cast<int64_t>(action_space_.Count())});
}

absl::StatusOr<std::string> PolicyGraph::Serialize(const Metadata& metadata) {
  onnx::ModelProto& proto = model_->proto;
  proto.set_ir_version(kFormatVersion);
  proto.add_opset_import()->set_version(kOperatorSet);
  proto.set_producer_name("rlserve");
  model_->graph.set_name("greedy_policy");
  for (const auto& [key, value] : metadata) {
    onnx::StringStringEntryProto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  if (const size_t size = proto.ByteSizeLong(); size > std::numeric_limits<int32_t>::max()) {
    return TooLarge("the model would take ", size, " bytes, but an ONNX file holds at most 2 GiB");
  }
  return proto.SerializeAsString();
}

Symbol PolicyGraph::NewSymbol(std::string name, DType dtype) {
  // Two leaves can have one path, if a key holds a dot or a bracket.
  while (!model_->taken.insert(name).second) name += '_';
  model_->names.push_back(std::move(name));
  return {*this, static_cast<int>(model_->names.size()) - 1, dtype};
}

Symbol PolicyGraph::AddInput(std::string name, DType dtype, const Shape& row_shape) {
  const Symbol input = NewSymbol(std::move(name), dtype);
  Describe(model_->names[input.id_], dtype, row_shape, *model_->graph.add_input());
  return input;
}

void PolicyGraph::AddOutput(std::string name, Symbol value, const Shape& row_shape) {
  Shape shape = {-1};
  for (const int64_t length : row_shape) shape.push_back(length);
  value.Reshape(shape);
  const Symbol output = NewSymbol(std::move(name), value.dtype());
  model_->graph.mutable_node()->rbegin()->set_output(0, model_->names[output.id_]);
  Describe(model_->names[output.id_], value.dtype(), row_shape, *model_->graph.add_output());
}

Symbol PolicyGraph::AddConstant(std::string bytes, const Shape& shape, DType dtype) {
  const Symbol constant = NewSymbol(absl::StrCat("constant_", model_->names.size()), dtype);
  onnx::TensorProto& tensor = *model_->graph.add_initializer();
  tensor.set_name(model_->names[constant.id_]);
  tensor.set_data_type(static_cast<int32_t>(OnnxType(dtype)));
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  tensor.set_raw_data(std::move(bytes));
  return constant;
}

}  // namespace rlserve
