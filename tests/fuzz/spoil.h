// Small changes to valid things. Each call makes one.
#pragma once

#include <string>

#include "tests/fuzz/choices.h"

namespace google::protobuf {
class Message;
}

namespace rlserve::fuzz {

// For what an Archive wrote. Most changes keep the length.
void SpoilBytes(Choices& choices, std::string& bytes);
// For CSV and JSON.
void SpoilText(Choices& choices, std::string& text);
// Of any field at any depth, whether it is set or not.
void SpoilMessage(Choices& choices, google::protobuf::Message& message);

}  // namespace rlserve::fuzz
