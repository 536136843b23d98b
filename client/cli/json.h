// JSON for `--json`. Protobuf's own printer quotes every int64 and shuffles the keys of a map.
#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <ostream>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace google::protobuf {
class Message;
}

namespace rlserve::cli {

// The text of one value.
class Json {
 public:
  // null
  Json() = default;
  Json(bool value) : text_(value ? "true" : "false") {}
  template <std::integral Integer>
  Json(Integer value) : text_(std::to_string(value)) {}
  // As in protobuf's JSON, a number that is not finite is "NaN", "Infinity" or "-Infinity".
  Json(double value);
  Json(absl::string_view value);
  Json(const char* value) : Json(absl::string_view(value)) {}
  Json(const std::string& value) : Json(absl::string_view(value)) {}
  // Fields have their names in the .proto file. An absent one is null, or left out of a oneof.
  Json(const google::protobuf::Message& message);
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  static Json Object(std::initializer_list<std::pair<absl::string_view, Json>> members = {});
  static Json Array();
  template <class Range>
  static Json Array(const Range& elements) {
    Json array = Array();
    for (const auto& element : elements) array.Append(element);
    return array;
  }

  // For an object.
  Json& Add(absl::string_view key, const Json& value);
  // For an array.
  Json& Append(const Json& value);

  const std::string& text() const { return text_; }

 private:
  Json& Insert(absl::string_view member);

  std::string text_ = "null";
};

inline std::ostream& operator<<(std::ostream& out, const Json& json) { return out << json.text(); }

}  // namespace rlserve::cli
