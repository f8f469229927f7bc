// `c2bridge ops`.
#pragma once

#include <string>
#include <vector>

namespace c2bridge::cli {

// A line for each type, with its devices and its schema.
void ListOperators(const std::vector<std::string>& types);

// docs/operators.md. It leaves out the devices, so that every build prints the same.
void PrintOperatorReference(const std::vector<std::string>& types);

}  // namespace c2bridge::cli
