# Gives DeviceOption, in the generated HEADER, the accessors that C++ from 2018 calls. The field
# `cuda_gpu_id` cannot be declared, since it has the number of `device_id`.
set(marker "// @@protoc_insertion_point(class_scope:caffe2.DeviceOption)")
file(READ ${HEADER} text)
string(REPLACE "${marker}" [[
  bool has_cuda_gpu_id() const { return has_device_id(); }
  int32_t cuda_gpu_id() const { return device_id(); }
  void set_cuda_gpu_id(int32_t value) { set_device_id(value); }
  void clear_cuda_gpu_id() { clear_device_id(); }
  // For caffe2::CUDA and its siblings, which were plain numbers.
  template <class DeviceType, class = decltype(DeviceType::OnlyForTest)>
  void set_device_type(DeviceType value) { set_device_type(static_cast<int32_t>(value)); }
]] text "${text}")
file(WRITE ${HEADER} "${text}")
