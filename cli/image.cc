#include "c2bridge/cli/image.h"

#include <libexif/exif-data.h>
#include <stb_image.h>
#if __has_include(<stb_image_resize2.h>)
#include <stb_image_resize2.h>
#else
#include <stb_image_resize.h>
#endif

#include <algorithm>
#include <charconv>
#include <climits>
#include <cmath>
#include <memory>

namespace c2bridge::cli {
namespace {

constexpr int64_t kMaxPixels = int64_t{1} << 27;

struct Size {
  int width, height;
  friend bool operator==(Size, Size) = default;
};

// Interleaved channels of one byte.
struct Pixels {
  Pixels(Size extent, int depth) : size(extent), channels(depth) {
    C2B_CHECK(int64_t{size.width} * size.height <= kMaxPixels,
              "{}x{} is past the limit of {} pixels", size.width, size.height, kMaxPixels);
    values.resize(static_cast<size_t>(size.width) * size.height * channels);
  }

  Size size;
  int channels;
  std::vector<stbi_uc> values;
};

// "N" gives a square.
Size ParseSize(std::string_view option, std::string_view text) {
  const auto side = [&](std::string_view digits) {
    int value = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), value).ptr;
    C2B_CHECK(end == digits.data() + digits.size() && value > 0,
              "{} takes a size such as 224 or 320x240, not {}", option, Quoted(text));
    return value;
  };
  const size_t cross = text.find_first_of("xX");
  return {side(text.substr(0, cross)),
          side(cross == std::string_view::npos ? text : text.substr(cross + 1))};
}

Size ResizedSize(std::string_view option, Size original) {
  const Size asked = ParseSize("--resize", option);
  if (option.find_first_of("xX") != std::string_view::npos) return asked;
  const double factor =
      static_cast<double>(asked.width) / std::min(original.width, original.height);
  const auto scaled = [&](int side) {
    return static_cast<int>(std::min<double>(std::round(side * factor), INT_MAX));
  };
  return {scaled(original.width), scaled(original.height)};
}

Pixels Decode(std::string_view bytes, int channels) {
  C2B_CHECK(bytes.size() <= INT_MAX, "the image is past the limit of 2 GiB");
  const auto* data = reinterpret_cast<const stbi_uc*>(bytes.data());
  const auto length = static_cast<int>(bytes.size());
  const auto check = [](bool succeeded) {
    C2B_CHECK(succeeded, "the image is truncated or damaged ({})", stbi_failure_reason());
  };
  Size size{};
  check(stbi_info_from_memory(data, length, &size.width, &size.height, nullptr) != 0);
  Pixels pixels(size, channels);
  const std::unique_ptr<stbi_uc, void (*)(void*)> decoded(
      stbi_load_from_memory(data, length, &size.width, &size.height, nullptr, channels),
      stbi_image_free);
  check(decoded != nullptr && size == pixels.size);
  std::copy_n(decoded.get(), pixels.values.size(), pixels.values.begin());
  return pixels;
}

// From 1 to 8, where 1 is upright.
int ExifOrientation(std::string_view bytes) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()),
      exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  return entry != nullptr && entry->size >= 2
             ? exif_get_short(entry->data, exif_data_get_byte_order(exif.get()))
             : 1;
}

Pixels Upright(Pixels stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const auto [width, height] = stored.size;
  const bool is_sideways = orientation >= 5;
  const bool flips_columns = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool flips_rows =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Pixels upright(is_sideways ? Size{height, width} : stored.size, stored.channels);
  auto next = stored.values.begin();
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t column = 0; column < width; ++column, next += stored.channels) {
      const int64_t y = flips_rows ? height - 1 - row : row;
      const int64_t x = flips_columns ? width - 1 - column : column;
      std::copy_n(
          next, stored.channels,
          &upright.values[(is_sideways ? (x * height) + y : (y * width) + x) * stored.channels]);
    }
  }
  return upright;
}

Pixels Resize(Pixels from, Size size) {
  if (size == from.size) return from;
  Pixels to(size, from.channels);
#if __has_include(<stb_image_resize2.h>)
  const bool succeeded =
      stbir_resize_uint8_linear(from.values.data(), from.size.width, from.size.height, 0,
                                to.values.data(), size.width, size.height, 0,
                                static_cast<stbir_pixel_layout>(from.channels)) != nullptr;
#else
  const bool succeeded =
      stbir_resize_uint8(from.values.data(), from.size.width, from.size.height, 0, to.values.data(),
                         size.width, size.height, 0, from.channels) != 0;
#endif
  C2B_CHECK(succeeded, "cannot resize the image to {}x{}", size.width, size.height);
  return to;
}

float ForChannel(std::string_view option, const std::vector<float>& values, int channel,
                 int channels, float fallback) {
  C2B_CHECK(values.size() <= 1 || std::ssize(values) == channels, "{} has {} for {}", option,
            Counted(values.size(), "value"), Counted(channels, "channel"));
  return values.empty() ? fallback : values[channel % values.size()];
}

}  // namespace

bool IsImage(std::string_view bytes) {
  return bytes.starts_with("\x89PNG") || bytes.starts_with("\xFF\xD8\xFF");
}

Tensor DecodeImage(std::string_view bytes, const ImageOptions& options) {
  const int channels = options.is_grey() ? 1 : 3;
  Pixels pixels = Upright(Decode(bytes, channels), ExifOrientation(bytes));
  if (!options.resize.empty()) {
    const Size size = ResizedSize(options.resize, pixels.size);
    pixels = Resize(std::move(pixels), size);
  }
  const auto [width, height] =
      options.crop.empty() ? pixels.size : ParseSize("--crop", options.crop);
  C2B_CHECK(width <= pixels.size.width && height <= pixels.size.height,
            "cannot crop {}x{} out of {}x{}", width, height, pixels.size.width, pixels.size.height);
  const int64_t left = (pixels.size.width - width) / 2;
  const int64_t top = (pixels.size.height - height) / 2;

  const Tensor tensor(
      options.channels_last ? Shape{1, height, width, channels} : Shape{1, channels, height, width},
      c10::kFloat);
  const int64_t pixel_step = options.channels_last ? channels : 1;
  const int64_t channel_step = options.channels_last ? 1 : int64_t{height} * width;
  for (int channel = 0; channel < channels; ++channel) {
    const float mean = ForChannel("--mean", options.mean, channel, channels, 0);
    const float scale = ForChannel("--scale", options.scale, channel, channels, 1);
    const int source = options.channels == "bgr" ? 2 - channel : channel;
    float* plane = tensor.write<float>() + (channel * channel_step);
    for (int64_t y = 0; y < height; ++y) {
      const stbi_uc* row =
          &pixels.values[((((top + y) * pixels.size.width) + left) * channels) + source];
      for (int64_t x = 0; x < width; ++x) {
        plane[((y * width) + x) * pixel_step] =
            (static_cast<float>(row[x * channels]) - mean) * scale;
      }
    }
  }
  return tensor;
}

}  // namespace c2bridge::cli
