#pragma once

#include <cstdint>
#include <string>

#include "c2bridge/core/error.h"
#include "c2bridge/core/scalar_type.h"

namespace c2bridge {

// For kernels that only move elements: calls `visit.template operator()<T>()` with the unsigned
// integer of the element's size. Strings have none, and are left to the CPU.
template <class Visitor>
void VisitElementBits(ScalarType type, const Visitor& visit) {
  if (type == c10::kString) Fail<c10::UnsupportedOnDevice>("strings stay on the host");
  switch (ElementSize(type)) {
    case sizeof(uint8_t):
      return visit.template operator()<uint8_t>();
    case sizeof(uint16_t):
      return visit.template operator()<uint16_t>();
    case sizeof(uint32_t):
      return visit.template operator()<uint32_t>();
    default:
      return visit.template operator()<uint64_t>();
  }
}

// As VisitElementBits(), with std::string for strings.
template <class Visitor>
void VisitMovableType(ScalarType type, const Visitor& visit) {
  if (type == c10::kString) {
    visit.template operator()<std::string>();
  } else {
    VisitElementBits(type, visit);
  }
}

}  // namespace c2bridge
