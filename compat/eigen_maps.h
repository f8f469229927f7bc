// Caffe2's views of memory as Eigen's column-major matrices and arrays, where Eigen is installed.
#pragma once

#if __has_include(<Eigen/Core>)
#include <Eigen/Core>

#define C2B_DEFINE_EIGEN_MAPS(Name, Kind, columns)                         \
  template <class T>                                                       \
  using Eigen##Name = Eigen::Map<Eigen::Kind<T, Eigen::Dynamic, columns>>; \
  template <class T>                                                       \
  using ConstEigen##Name = Eigen::Map<const Eigen::Kind<T, Eigen::Dynamic, columns>>;

namespace caffe2::inline c2b {

C2B_DEFINE_EIGEN_MAPS(MatrixMap, Matrix, Eigen::Dynamic)
C2B_DEFINE_EIGEN_MAPS(ArrayMap, Array, Eigen::Dynamic)
C2B_DEFINE_EIGEN_MAPS(VectorMap, Matrix, 1)
C2B_DEFINE_EIGEN_MAPS(VectorArrayMap, Array, 1)

}  // namespace caffe2::inline c2b

#undef C2B_DEFINE_EIGEN_MAPS
#endif
