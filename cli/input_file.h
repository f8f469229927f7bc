#pragma once

#include <string>

#include "c2bridge/cli/image.h"
#include "c2bridge/core/tensor.h"

namespace c2bridge::cli {

// An input of `c2bridge run`. The content decides the format.
class InputFile {
 public:
  // `word` is FILE, or BLOB=FILE. The file must exist.
  explicit InputFile(const std::string& word);

  const std::string& blob() const { return blob_; }  // Empty if it goes by position.
  const std::string& path() const { return path_; }

  // What the file can be fed as. The second reading is for a net that refuses the first: float for
  // float64, which is NumPy's default, and grey for an image. It is undefined if there is none.
  struct Readings {
    Tensor first, second;
    bool is_image;
  };
  Readings Read(const ImageOptions& options) const;

 private:
  std::string blob_, path_;
};

}  // namespace c2bridge::cli
