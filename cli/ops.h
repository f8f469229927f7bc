#pragma once

#include <string>
#include <vector>

namespace c2bridge::cli {

// `c2bridge ops`: a line for each of `types`, or for every operator if there are none.
void ListOperators(const std::vector<std::string>& types);

}  // namespace c2bridge::cli
