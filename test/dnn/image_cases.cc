// The operators of networks that produce images.
#include "dnn/ops/color.h"
#include "dnn/ops/conv_transpose.h"
#include "dnn/ops/image.h"
#include "dnn/ops/normalize.h"
#include "dnn/ops/pad.h"
#include "dnn/ops/sample.h"
#include "test/dnn/case_parts.h"

namespace relite::test {
namespace {

Dims AnyOrder(Random& random, int rank) {
  return random.Pick({RowMajorOrder(rank), ChannelsLastOrder(rank), random.Permutation(rank)});
}

template <typename Enum>
Enum AnyOf(Random& random) {
  return static_cast<Enum>(random.Int(0, EnumNames(Enum{}).size() - 1));
}

Case RandomResize(Random& random, int index) {
  Resize op = {.mode = AnyOf<Resize::Mode>(random),
               .coordinates = AnyOf<Resize::Coordinates>(random),
               .rounding = AnyOf<Resize::Rounding>(random),
               .exclude_outside = random.Flip()};
  const int axes = random.Pick({1, 2, 2, 3});
  op.antialias = axes < 3 && random.Flip();
  const bool crops = op.coordinates == Resize::Coordinates::kTfCropAndResize;
  if (!crops && random.Flip()) op.target = Resize::Target::kScales;
  Dims x = {random.Int(1, 2), random.Pick({1, 3, 16, 21})};
  Dims sizes;
  std::vector<float> scales, region(size_t{2} * axes);
  for (int axis = 0; axis < axes; ++axis) {
    x.push_back(random.Int(3, axis + 1 == axes ? 40 : 6));
    scales.push_back(random.Pick({0.4f, 0.75f, 1.0f, 1.3f, 2.0f, 3.0f}));
    sizes.push_back(static_cast<int64_t>(x.back() * scales.back()));
    region[axis] = random.Real(0.05f, 0.95f);
    region[axes + axis] = random.Real(0.05f, 0.95f);
  }
  std::vector<Input> inputs = {
      {random.Floats(x), false, AnyOrder(random, x.size())},
      Constant(op.target == Resize::Target::kScales ? Tensor::FromFloats({axes}, scales)
                                                    : Tensor::FromInts(sizes))};
  if (crops) inputs.push_back(Constant(Tensor::FromFloats({std::ssize(region)}, region)));
  Case result = {StrCat("random ", index), op, inputs, {"separable"}, 1};
  if (index % 8 == 0) result.output_order = random.Permutation(x.size());
  return result;
}

// Mostly inside the image, and past each of its edges.
Tensor RandomMatrices(Random& random, int64_t count, int64_t rows, const Dims& x,
                      const Dims& size) {
  std::vector<float> values;
  for (int64_t i = 0; i < count; ++i) {
    for (const int axis : {3, 2}) {
      const auto extent = static_cast<float>(x[axis]);
      values.insert(values.end(), {random.Real(-0.5f, 1.5f) * extent / size[1],
                                   random.Real(-0.5f, 1) * extent / size[0], random.Real(-3, 3)});
    }
    if (rows == 3) values.insert(values.end(), {random.Real(0, 0.01f), random.Real(0, 0.01f), 1});
  }
  return Tensor::FromFloats({count, rows, 3}, values);
}

Case RandomSampling(Random& random, int index) {
  using enum Interpolation;
  const DType dtype = random.Pick({DType::kF32, DType::kF32, DType::kU8, DType::kU8, DType::kI8});
  const Dims x = {random.Int(1, 2), random.Pick({1, 2, 3, 3, 3, 4, 21}), random.Int(1, 12),
                  random.Int(1, 40)};
  const Dims size = {random.Int(1, 5), index % 20 < 3 ? 300 : random.Int(1, 40)};
  const Input image = {dtype == DType::kF32 ? random.Floats(x) : random.Bytes({dtype, x}), false,
                       random.Pick({ChannelsLastOrder(4), AnyOrder(random, 4)})};
  const bool like_opencv = dtype != DType::kI8 && x[1] <= 3 && random.Int(0, 2) != 0;
  const Border border = AnyOf<Border>(random);
  const float value = dtype == DType::kF32 ? 0.75f : 100.6f;
  const auto finish = [&](const Op& op, std::vector<Input> inputs, std::string_view algorithm) {
    return Case{StrCat(index, " ", op.Describe()),
                op,
                std::move(inputs),
                {algorithm},
                1,
                index % 7 == 0 ? random.Permutation(4) : Dims()};
  };
  if (index % 3 == 0) {
    const Interpolation mode =
        like_opencv ? AnyOf<Interpolation>(random) : random.Pick({kNearest, kLinear, kCubic});
    const bool filters = like_opencv && x[1] != 2 && mode > kLinear;
    return finish(ResizeImage{mode, like_opencv}, {image, Constant(Tensor::FromInts(size))},
                  dtype == DType::kF32 ? "separable"
                  : filters            ? "byte_lines"
                                       : "pixel_runs");
  }
  if (index % 6 == 1) {
    return finish(Remap{random.Pick({kNearest, kLinear}), border, value},
                  {image, {random.Floats({x[0], size[0], size[1], 2}, -3, 14)}}, "pixel_runs");
  }
  Tensor indices;
  if (random.Flip()) {
    indices = Tensor({DType::kI32, {3}});
    std::generate_n(indices.data<int32_t>(), 3, [&] { return random.Int(0, x[0] - 1); });
  }
  const Warp op = {
      like_opencv ? random.Pick({kNearest, kLinear, kLinear, kCubic, kLanczos4}) : kLinear, border,
      value, like_opencv, dtype == DType::kU8 && index % 5 == 0};
  return finish(op,
                {image,
                 {RandomMatrices(random, indices ? 3 : x[0], random.Int(2, 3), x, size)},
                 Constant(Tensor::FromInts(size)),
                 {indices}},
                "pixel_runs");
}

Case Transposed(Random& random, std::string purpose, const ConvTranspose& op, const Dims& x,
                const Dims& filter) {
  const bool depthwise = op.groups == x[1] && filter[1] == 1;
  return {std::move(purpose),
          op,
          {{random.Floats(x)},
           {random.Floats(filter), random.Flip()},
           random.Flip() ? Input{random.Floats({filter[1] * op.groups})} : Input{}},
          {depthwise ? "depthwise" : "gemm_overlap"},
          4};
}

Case RandomTransposed(Random& random, int index) {
  ConvTranspose op = {.groups = random.Pick({1, 1, 3}), .activation = AnyActivation(random)};
  Dims filter = {op.groups * random.Pick({1, 5, 17}), random.Pick({1, 3, 16, 37})};
  if (index % 4 == 0) filter = {op.groups = random.Pick({3, 40, 101}), 1};
  Dims x = {random.Int(1, 2), filter[0]};
  const int64_t axes = random.Pick({1, 2, 2, 3});
  for (int64_t axis = 0; axis < axes; ++axis) {
    filter.push_back(random.Int(1, 6 - axes));
    op.window.stride.push_back(random.Int(1, 3));
    op.window.dilation.push_back(random.Pick({1, 1, 2}));
    op.window.pad_begin.push_back(random.Int(0, filter.back() / 2));
    op.window.pad_end.push_back(random.Int(0, filter.back() / 2));
    op.output_padding.push_back(random.Int(0, op.window.stride.back() - 1));
    x.push_back(random.Int(2, 6 - axes));
  }
  return Transposed(random, StrCat("random ", index), op, x, filter);
}

Case RandomVolume(Random& random, int index) {
  Conv op = {.groups = random.Pick({1, 1, 2}), .activation = AnyActivation(random)};
  Dims filter = {op.groups * random.Pick({1, 7, 20}), random.Pick({1, 3, 9})};
  Dims x = {random.Int(1, 2), op.groups * filter[1]};
  const bool pads = index % 4 != 0;
  for (int axis = 0; axis < 3; ++axis) {
    filter.push_back(random.Int(1, 3));
    op.window.stride.push_back(random.Int(1, 2));
    op.window.dilation.push_back(random.Pick({1, 1, 2}));
    op.window.pad_begin.push_back(random.Int(0, pads));
    op.window.pad_end.push_back(random.Int(0, pads));
    x.push_back(2 * filter.back() + random.Int(0, 3));
  }
  std::vector<Input> inputs = {{random.Floats(x), false, AnyOrder(random, 5)},
                               {random.Floats(filter), random.Flip()},
                               {random.Floats({filter[0]})}};
  if (random.Flip())
    inputs.push_back({random.Floats(WindowedShape(x[0], filter[0], op.Axes(x, filter)))});
  return {StrCat("three axes ", index), op, inputs, {"implicit_gemm_3d"}, 4};
}

Input AnyBytes(Random& random, const Dims& shape) {
  const DType dtype = random.Pick({DType::kF32, DType::kF32, DType::kF32, DType::kU8, DType::kI64});
  return {dtype == DType::kF32 ? random.Floats(shape) : random.Bytes({dtype, shape}), false,
          AnyOrder(random, shape.size())};
}

Case RandomPad(Random& random, int index) {
  const int rank = static_cast<int>(random.Int(1, 4));
  Dims shape, amounts = Dims::Filled(int64_t{2} * rank, 0);
  for (int axis = 0; axis < rank; ++axis) {
    shape.push_back(axis == index % rank ? 37 : random.Int(4, 6));
    amounts[axis] = random.Pick({-1, 0, 0, 1, 2});
    amounts[rank + axis] = random.Pick({amounts[axis] < 0 ? 0 : -1, 0, 1, 2});
  }
  const Input x = AnyBytes(random, shape);
  const Tensor fill =
      x.tensor.dtype() == DType::kF32 ? random.Floats({}) : random.Bytes({x.tensor.dtype(), {}});
  return {StrCat("pad ", index),
          Pad{AnyOf<Pad::Mode>(random)},
          {x, Constant(Tensor::FromInts(amounts)), random.Flip() ? Input{fill} : Input{}},
          {"blocked_copy"}};
}

}  // namespace

std::vector<Case> ResamplingCases() {
  Random random(20);
  std::vector<Case> cases;
  const auto add = [&](const char* purpose, const Resize& op, const Tensor& x, const Dims& sizes) {
    for (const Dims& order : {RowMajorOrder(4), ChannelsLastOrder(4)}) {
      cases.push_back(
          {purpose, op, {{x, false, order}, Constant(Tensor::FromInts(sizes))}, {"separable"}, 1});
    }
  };
  for (const auto mode : {Resize::Mode::kNearest, Resize::Mode::kLinear, Resize::Mode::kCubic}) {
    add("lines in several pieces", {mode}, random.Floats({1, 70, 3, 50}), {5, 100});
    add("pixels in several pieces", {mode}, random.Floats({1, 6200, 2, 2}), {3, 3});
    add("a long line", {mode}, random.Floats({1, 1, 2, 3200}), {3, 6400});
    add("one pixel", {mode}, random.Floats({1, 19, 1, 1}), {4, 5});
    add("to one pixel", {mode}, random.Floats({2, 19, 4, 5}), {1, 1});
    add("nothing changes", {mode}, random.Floats({1, 1, 1, 1}), {1, 1});
    add("channels", {.mode = mode, .axes = {1}}, random.Floats({2, 5, 4, 9}), {11});
    add("special values", {.mode = mode, .exclude_outside = true},
        With(With(random.Floats({1, 2, 6, 9}), 0, kInfinity), 80, kNan), {12, 18});
  }
  add("a wide filter", {.mode = Resize::Mode::kCubic, .antialias = true},
      random.Floats({1, 3, 100, 90}), {7, 8});
  for (int i = 0; i < 16; ++i) {
    const GridSample op = {
        .padding = i % 2 == 0 ? GridSample::Padding::kZeros : GridSample::Padding::kBorder,
        .align_corners = i % 4 < 2};
    const Tensor grid =
        With(With(random.Floats({2, 9, 30, 2}, -1.5f, 1.5f), 4, kNan), 9, kInfinity);
    cases.push_back({StrCat("grid ", i),
                     op,
                     {{random.Floats({2, random.Pick({1, 3, 35}), random.Int(1, 9), 7})}, {grid}},
                     {"bilinear"},
                     1});
  }
  for (int i = 0; i < 150; ++i) cases.push_back(RandomResize(random, i));
  return cases;
}

std::vector<Case> SamplingCases() {
  Random random(21);
  std::vector<Case> cases;
  cases.reserve(240);
  for (int i = 0; i < 240; ++i) cases.push_back(RandomSampling(random, i));
  const Tensor photo = random.Bytes({DType::kU8, {1, 3, 12, 18}});
  for (const Dims& size : {Dims{6, 9}, Dims{4, 6}, Dims{1, 1}}) {
    cases.push_back({StrCat("whole areas to ", size),
                     ResizeImage{Interpolation::kArea, true},
                     {{photo}, Constant(Tensor::FromInts(size))},
                     {"byte_lines"}});
  }
  for (const Dims& size : {Dims{18, 42}, Dims{5, 70}}) {
    cases.push_back({StrCat("repeated pixels to ", size),
                     ResizeImage{Interpolation::kNearest},
                     {{random.Floats({2, 30, 9, 21})}, Constant(Tensor::FromInts(size))},
                     {"separable"}});
  }
  for (const int64_t channels : {1, 2, 3, 4}) {
    cases.push_back(
        {StrCat("bands of ", channels, " channels"),
         ResizeImage{},
         {{random.Bytes({DType::kU8, {2, channels, 13, 400}}), false, ChannelsLastOrder(4)},
          Constant(Tensor::FromInts({21, 530}))},
         {"pixel_runs"}});
  }
  const auto wild =
      std::to_array<float>({0, 0, kNan, 1, kInfinity, -kInfinity, 1e30f, 2, -3e9f, 17.5f});
  const Tensor spoiled = With(random.Floats({1, 2, 3, 3}), 0, kInfinity);
  for (size_t i = 0; i < EnumNames(Border{}).size(); ++i) {
    const auto border = static_cast<Border>(i);
    cases.push_back(
        {StrCat("wild positions ", i),
         Remap{.border = border, .border_value = 7},
         {{photo, false, ChannelsLastOrder(4)}, {Tensor::FromFloats({1, 1, 5, 2}, wild)}},
         {"pixel_runs"}});
    for (const bool like_opencv : {false, true}) {
      cases.push_back(
          {StrCat("a horizon ", i),
           Warp{.border = border, .like_opencv = like_opencv},
           {{photo},
            {Tensor::FromFloats({1, 3, 3}, std::to_array<float>({1, 0, -2, 0, 1, 0, 1, 0, -2}))},
            Constant(Tensor::FromInts({3, 5}))},
           {"pixel_runs"}});
    }
  }
  cases.push_back({"an infinity becomes the border's value",
                   Warp{.border = Border::kConstant, .border_value = 5},
                   {{spoiled}, {random.Floats({1, 2, 3})}, Constant(Tensor::FromInts({4, 4}))},
                   {"pixel_runs"}});
  return cases;
}

std::vector<Case> ColorCases() {
  using enum ConvertColor::Format;
  Random random(22);
  std::vector<Case> cases;
  for (const auto source : {kGray, kRgb, kBgr, kYuv, kRgba, kNv21, kNv12, kYv12, kYu12}) {
    for (const auto target : {kGray, kRgb, kBgr, kYuv}) {
      if (target == kYuv && (source == kYuv || ChannelsOf(source) == 1)) continue;
      const Dims shape = {2, 12, random.Pick({2, 70, 326}), ChannelsOf(source)};
      for (const bool other : {false, true}) {
        const ConvertColor op = {source, target, other};
        const Tensor x =
            other && !op.reads_frame() ? random.Floats(shape) : random.Bytes({DType::kU8, shape});
        cases.push_back({StrCat(Op(op).Describe(), " of ", x.type()), op, {{x}}, {"vectorized"}});
      }
    }
  }
  return cases;
}

std::vector<Case> TransposedConvCases() {
  Random random(21);
  const Window doubles = {.stride = {2, 2}, .pad_begin = {1, 1}, .pad_end = {1, 1}};
  std::vector<Case> cases = {
      Transposed(random, "bands that wrap in the ring", {doubles}, {1, 2, 23, 12}, {2, 64, 4, 4}),
      Transposed(random, "bands without overlap", {{.stride = {2, 2}}}, {2, 2, 11, 24},
                 {2, 150, 2, 2}),
      Transposed(random, "bands of one axis", {{.stride = {8}, .pad_begin = {4}}}, {1, 2, 290},
                 {2, 48, 16}),
      Transposed(random, "a window over several bands", {{.dilation = {70}}}, {1, 2, 300},
                 {2, 500, 3}),
      Transposed(random, "one pixel", {}, {1, 100, 1, 1}, {100, 24, 4, 4}),
      Transposed(random, "a given size", {doubles}, {1, 4, 3, 3}, {4, 5, 3, 3}),
  };
  cases.back().inputs.push_back(Constant(Tensor::FromInts({6, 5})));
  for (int i = 0; i < 80; ++i) cases.push_back(RandomTransposed(random, i));
  return cases;
}

std::vector<Case> VolumeCases() {
  Random random(22);
  std::vector<Case> cases;
  cases.reserve(24);
  for (int i = 0; i < 24; ++i) cases.push_back(RandomVolume(random, i));
  return cases;
}

std::vector<Case> RearrangeCases() {
  Random random(23);
  std::vector<Case> cases;
  for (int i = 0; i < 60; ++i) {
    cases.push_back(RandomPad(random, i));
    const int rank = static_cast<int>(random.Int(1, 4));
    Dims shape = random.Shape(rank, 3);
    shape[i % rank] = random.Pick({1, 33});
    cases.push_back({StrCat("tile ", i),
                     Tile{},
                     {AnyBytes(random, shape), Constant(Tensor::FromInts(random.Shape(rank, 3)))},
                     {"blocked_copy"}});
    const PixelShuffle op = {random.Pick({1, 2, 2, 3}), random.Flip(), random.Flip()};
    const int64_t side = op.to_depth ? op.block : 1;
    const int64_t depth = random.Pick({1, 3, 16, 35}) * (op.to_depth ? 1 : op.block * op.block);
    cases.push_back({StrCat("pixel shuffle ", i),
                     op,
                     {AnyBytes(random, {2, depth, 2 * side, random.Pick({3, 18}) * side})},
                     {"blocked_copy"}});
  }
  return cases;
}

std::vector<Case> ImageNormCases() {
  Random random(24);
  std::vector<Case> cases;
  const auto add = [&](std::string purpose, const Op& op, std::vector<Input> inputs) {
    cases.push_back({std::move(purpose), op, std::move(inputs), {"vectorized"}});
  };
  add("a mean far above the spread", GroupNorm{2}, {{random.Floats({1, 6, 50, 41}, 1000, 1001)}});
  add("constant planes", GroupNorm{}, {{random.Floats({1, 3, 30, 31}, 0.7f, 0.7f)}});
  add("an outlier first", GroupNorm{}, {{With(random.Floats({1, 2, 9000}), 0, 300)}});
  for (const float special : {kNan, kInfinity}) {
    const Input x = {With(random.Floats({2, 20, 5, 5}), 60, special)};
    add("a special value", GroupNorm{4}, {x});
    add("a special value", LocalResponseNorm{3}, {x});
  }
  for (int i = 0; i < 40; ++i) {
    const int64_t groups = random.Pick({1, 3, 8});
    Dims x = {random.Int(1, 2), groups * random.Pick({1, 2, 11})};
    for (int64_t axes = random.Int(1, 2); axes > 0; --axes) x.push_back(random.Pick({2, 7, 24}));
    const auto maybe = [&] { return random.Flip() ? Input{random.Floats({x[1]})} : Input{}; };
    add(StrCat("group ", i), GroupNorm{random.Flip() ? groups : 0},
        {{random.Floats(x)}, maybe(), maybe()});
    add(StrCat("local ", i),
        LocalResponseNorm{random.Int(1, 6), 0.5f, random.Pick({0.75f, 0.6f}), 2},
        {{random.Floats(x, -3, 3)}});
  }
  return cases;
}

}  // namespace relite::test
