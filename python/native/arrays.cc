#include "c2bridge/python/native/arrays.h"

#include <nanobind/ndarray.h>

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace c2bridge::python {
namespace {

using Code = nb::dlpack::dtype_code;

Code CodeOf(ScalarType type) {
  if (type == c10::kBool) return Code::Bool;
  if (type == c10::kByte || type == c10::kUInt16) return Code::UInt;
  return type == c10::kFloat || type == c10::kDouble || type == c10::kHalf ? Code::Float
                                                                           : Code::Int;
}

// Nothing for a foreign byte order, or for a type that tensors cannot hold.
std::optional<ScalarType> TypeOf(const Py_buffer& buffer) {
  constexpr std::string_view kFormats = "fdebhiqBH?";  // In the order of ScalarType.
  const std::string_view format = buffer.format;
  if (format == "l") return buffer.itemsize == sizeof(int64_t) ? c10::kLong : c10::kInt;
  const size_t index = format.size() == 1 ? kFormats.find(format[0]) : std::string_view::npos;
  if (index == std::string_view::npos) return std::nullopt;
  return static_cast<ScalarType>(index);
}

nb::module_ Numpy() { return nb::module_::import_("numpy"); }

Tensor StringsToTensor(nb::handle array) {
  Shape shape;
  for (const nb::handle extent : array.attr("shape")) shape.push_back(nb::cast<int64_t>(extent));
  const Tensor tensor(shape, c10::kString);
  std::string* next = tensor.write<std::string>();
  for (const nb::handle item : array.attr("ravel")().attr("tolist")()) {
    C2B_CHECK(nb::isinstance<nb::bytes>(item) || nb::isinstance<nb::str>(item),
              "an array of objects must hold only bytes or str, not {}",
              nb::inst_name(item).c_str());
    const auto bytes = nb::borrow<nb::bytes>(nb::isinstance<nb::str>(item) ? item.attr("encode")()
                                                                           : nb::borrow(item));
    (next++)->assign(bytes.c_str(), bytes.size());
  }
  return tensor;
}

nb::object StringsToArray(const Tensor& tensor) {
  nb::list items;
  for (const std::string& text : std::span(tensor.read<std::string>(), tensor.numel())) {
    items.append(nb::bytes(text.data(), text.size()));
  }
  nb::list shape;
  for (const int64_t extent : tensor.shape()) shape.append(extent);
  return Numpy().attr("array")(items, "object").attr("reshape")(shape);
}

}  // namespace

ArrayViews::ArrayViews(size_t count) {
  buffers_.reserve(count);  // A buffer may point into itself, so none may move.
  tensors_.reserve(count);
}

ArrayViews::~ArrayViews() {
  for (Py_buffer& buffer : buffers_) PyBuffer_Release(&buffer);
}

bool ArrayViews::TryView(nb::handle value) {
  Py_buffer& buffer = buffers_.emplace_back();
  if (PyObject_GetBuffer(value.ptr(), &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0)
    PyErr_Clear();
  const std::optional<ScalarType> type = buffer.obj != nullptr ? TypeOf(buffer) : std::nullopt;
  if (!type || reinterpret_cast<uintptr_t>(buffer.buf) % buffer.itemsize != 0) {
    PyBuffer_Release(&buffer);
    buffers_.pop_back();
    return false;
  }
  Shape shape;
  for (const Py_ssize_t extent : std::span(buffer.shape, buffer.ndim)) shape.push_back(extent);
  tensors_.emplace_back(shape, c10::kCPU).ShareExternalPointer(buffer.buf, *type);
  return true;
}

void ArrayViews::Add(nb::handle value) {
  if (!nb::isinstance<nb::bytes>(value) && TryView(value)) return;

  const nb::object array = Numpy().attr("asarray")(value);
  const nb::object dtype = array.attr("dtype");
  if (std::string_view("OSUT").find(nb::cast<char>(dtype.attr("kind"))) != std::string_view::npos) {
    tensors_.push_back(StringsToTensor(array));
    return;
  }
  // A copy is contiguous, aligned and in this machine's byte order.
  C2B_CHECK(TryView(array.attr("astype")(dtype.attr("newbyteorder")("="), "C")),
            "Caffe2 has no tensors of NumPy's type {}", nb::str(dtype).c_str());
}

nb::object ToArray(Tensor tensor) {
  if (tensor.IsType<std::string>()) return StringsToArray(tensor);
  C2B_CHECK(tensor.scalar_type() != ScalarType::Undefined, "the tensor was never given values");
  std::array<size_t, kMaxRank> shape{};
  std::ranges::copy(tensor.shape(), shape.begin());
  const nb::dlpack::dtype dtype{.code = static_cast<uint8_t>(CodeOf(tensor.scalar_type())),
                                .bits = static_cast<uint8_t>(tensor.itemsize() * 8),
                                .lanes = 1};
  auto* kept = new Tensor(std::move(tensor));
  const nb::capsule owner(kept, [](void* erased) noexcept { delete static_cast<Tensor*>(erased); });
  return nb::ndarray<nb::numpy>(kept->write_raw(), kept->dim(), shape.data(), owner, nullptr, dtype)
      .cast();
}

}  // namespace c2bridge::python
