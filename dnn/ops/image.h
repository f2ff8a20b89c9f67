// Image processing, with MegEngine's arithmetic. Images are (N, C, H, W), of float32, float16,
// bfloat16, int8 or uint8, and pixel centres lie on whole numbers. Interpolation is in float32,
// and integer results round halves away from zero and saturate.
#pragma once

#include "dnn/core/op.h"

namespace relite {

enum class Interpolation { kNearest, kLinear, kArea, kCubic, kLanczos4 };
// What lies outside an image. kReflect repeats the edge pixel, and kReflect101 does not.
enum class Border { kReplicate, kReflect, kReflect101, kWrap, kConstant };

constexpr auto EnumNames(Interpolation) {
  return std::to_array<std::string_view>({"nearest", "linear", "area", "cubic", "lanczos4"});
}
constexpr auto EnumNames(Border) {
  return std::to_array<std::string_view>(
      {"replicate", "reflect", "reflect_101", "wrap", "constant"});
}

// Inputs: x, and the output's height and width as a vector. Unlike Resize, it rounds the scale and
// each position to float32. kNearest reads floor(o / scale); the other modes align the outer edges.
struct ResizeImage {
  static constexpr std::string_view kName = "ResizeImage";
  static constexpr Arity kInputs = {2, 2};
  static constexpr uint32_t kValueInputs = 0b10;

  Interpolation mode = Interpolation::kLinear;
  // With 1 or 3 channels, every mode but kLinear follows OpenCV, in fixed point for uint8. With
  // other counts, every mode but kNearest is kLinear. kArea and kLanczos4 need this.
  bool like_opencv = false;

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("mode", mode);
    visit("like_opencv", like_opencv);
  }
};

// Inputs: x; matrices (M, 3, 3), or (M, 2, 3) if affine, that take an output pixel (x, y, 1) to the
// input; the output's height and width as a vector; and optionally M integers that say which image
// each matrix reads. Under kConstant, a result that is not finite becomes the border's value.
struct Warp {
  static constexpr std::string_view kName = "Warp";
  static constexpr Arity kInputs = {3, 4};
  static constexpr uint32_t kValueInputs = 0b100;
  static constexpr int kIndexInput = 3;

  Interpolation mode = Interpolation::kLinear;
  Border border = Border::kReplicate;
  float border_value = 0;
  // Images of float32 or uint8 with up to 3 channels follow OpenCV: positions round to 1/32 of a
  // pixel, and results that are not finite stay. Only these take other modes than kLinear.
  bool like_opencv = false;
  bool to_float = false;  // Gives float32, without rounding.

  bool FollowsOpenCv(const TensorType& x) const;
  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands inputs) const {
    return TensorType::Unranked(to_float ? DType::kF32 : inputs[0].dtype);
  }

  void Reflect(auto& visit) {
    visit("mode", mode);
    visit("border", border);
    visit("border_value", border_value);
    visit("like_opencv", like_opencv);
    visit("to_float", to_float);
  }
};

// Inputs: x, and a map (N, OH, OW, 2) of the column and the row that each output pixel reads. Takes
// kLinear, and kNearest, which rounds halves to even.
struct Remap {
  static constexpr std::string_view kName = "Remap";
  static constexpr Arity kInputs = {2, 2};

  Interpolation mode = Interpolation::kLinear;
  Border border = Border::kReplicate;
  float border_value = 0;  // Rounded to an integer x's type.

  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("mode", mode);
    visit("border", border);
    visit("border_value", border_value);
  }
};

// Inputs: x, and float32 weights to correlate with along its width and along its height, centred
// on element size / 2. kConstant pads with zeros. For integers, each weight is cut to 8 binary
// places, and halves round up.
struct SeparableFilter {
  static constexpr std::string_view kName = "SeparableFilter";
  static constexpr Arity kInputs = {3, 3};

  Border border = Border::kReplicate;

  TensorType Infer(Operands inputs) const;
  void Reflect(auto& visit) { visit("border", border); }
};

// A SeparableFilter with Gaussian weights. As in OpenCV, a size of 0 follows from its sigma, a
// sigma_y of 0 is sigma_x, and a sigma that is still 0 follows from its size.
struct GaussianBlur {
  static constexpr std::string_view kName = "GaussianBlur";
  static constexpr Arity kInputs = {1, 1};

  Dims size = {0, 0};  // Height and width, both odd.
  float sigma_x = 0, sigma_y = 0;
  Border border = Border::kReplicate;

  std::vector<float> Weights(bool vertical) const;
  TensorType Infer(Operands inputs) const;

  void Reflect(auto& visit) {
    visit("size", size);
    visit("sigma_x", sigma_x);
    visit("sigma_y", sigma_y);
    visit("border", border);
  }
};

// The orthonormal DCT-II of each square of `block` pixels a side, in float32. Each channel becomes
// one channel per coefficient, in row-major order. Inputs: x, and optionally C + 1 offsets and the
// list that they divide, of the coefficients that each channel keeps.
struct BlockDct {
  static constexpr std::string_view kName = "BlockDct";
  static constexpr Arity kInputs = {1, 3};

  int64_t block = 8;

  TensorType Infer(Operands inputs) const;
  TensorType InferUnranked(Operands) const { return TensorType::Unranked(DType::kF32); }
  void Reflect(auto& visit) { visit("block", block); }
};

// A quarter turn of a tensor of any type, whose rows and columns are `axes`.
struct Rotate {
  static constexpr std::string_view kName = "Rotate";
  static constexpr Arity kInputs = {1, 1};

  Dims axes = {-2, -1};
  bool clockwise = true;

  TensorType Infer(Operands inputs) const;
  std::optional<View> ViewOf(Operands inputs, int output, const Dims& shape) const;

  void Reflect(auto& visit) {
    visit("axes", axes);
    visit("clockwise", clockwise);
  }
};

}  // namespace relite
