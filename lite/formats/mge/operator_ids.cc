#include "lite/formats/mge/operator_ids.h"

#include <xxhash.h>

#include <algorithm>
#include <string>
#include <unordered_map>

namespace relite::mge {
namespace {

struct NameList {
  OutputRule outputs;
  std::string_view names;  // As MegEngine registers them, with any version suffix.
  std::string_view refusal;
};

constexpr NameList kOperators[] = {
    {OutputRule::kOne,
     "AdaptivePoolingV1 AddUpdate Alloc Argmax Argmin AssertEqual AxisAddRemove "
     "BatchConvBiasForwardV1 BatchedIncrMeshIndexing BatchedMatrixMulV2 BatchedMeshIndexing "
     "BatchedSetMeshIndexing BetaRNG Broadcast Concat CondExecPredLogical ConvBiasForwardV4 "
     "Convolution3D Convolution3DBackwardData ConvolutionBackwardDataV2 "
     "ConvolutionBackwardFilterV2 ConvolutionV2 Copy CorrelationForward Cross CumsumV1 "
     "CvtColor DctChannelSelectV1 DeformableConvForwardV1 Diag Dimshuffle Dot Elemwise "
     "ElemwiseMultiType ExponentialRNG Eye FakeQuant Flip GammaRNG GaussianBlur GaussianRNGV1 "
     "GetVarShapeV1 GroupLocalV2 Host2DeviceCopy Identity Images2Neibs ImmutableTensor "
     "IncrMeshIndexing IncrSubtensor IndexingIncrMultiAxisVec IndexingMultiAxisVec "
     "IndexingOneHot IndexingRemap IndexingSetMultiAxisVec IndexingSetOneHot LRN LSQ Linspace "
     "LocalShareForwardV1 LocalV2 MarkDynamicVar MarkNoBroadcastElemwise MaskConvolutionV2 "
     "MaskPropagate MaskedFill MatrixInverse MatrixMulV2 MeshIndexing MultinomialRNG NonZero "
     "Padding PermutationRNG PersistentOutputStorage PoissonRNG PoolingBackwardV1 PoolingV1 "
     "PowC RNNCellForward ReduceV2 RegionRestrictedConvolution "
     "RegionRestrictedConvolutionBackwardData RelayoutFormatV1 RemapV1 ReshapeV1 Resize3D "
     "ResizeV2 Rotate SetMeshIndexing SetSubtensor SharedDeviceTensor "
     "SharedDeviceTensorWithFormat Sleep SlidingWindowTranspose Softmax Subtensor TQT "
     "TypeCvtV2 UniformRNGV1 VirtualDep VolatileSharedDeviceTensor WarpAffineV2 "
     "WarpPerspectiveV2 Where"},
    {OutputRule::kTwo,
     "Argsort CondTake DeformablePSROIPoolingForward Dropout NMSKeepMGB ROIAlignV1 ROIPooling "
     "ShuffleRNG"},
    {OutputRule::kThree, "GeneralNorm GroupNorm InstanceNorm LSTMCellForward LayerNorm RNNForward"},
    {OutputRule::kFour, "LSTMForward MultiHeadAttn"},
    {OutputRule::kPerTensor, "MultipleDeviceTensorHolder MultipleDeviceTensorWithFormatHolder"},
    {OutputRule::kInputsLessOne, "CondExecMark Split"},
    {OutputRule::kTopK, "TopK"},
    {OutputRule::kSvd, "SVD"},
    {OutputRule::kPredicate, "CondExecPred"},
    {OutputRule::kMerge, "CondExecMerge"},
    {OutputRule::kBatchNorm, "BatchNormV1"},
    {OutputRule::kUnknown,
     "AtlasRuntimeOpr CambriconRuntimeOpr ExternCOprRunner MagicMindRuntimeOpr NvOf "
     "TensorRTRuntimeOpr",
     "needs a vendor's runtime or hardware"},
    {OutputRule::kUnknown, "CustomOpNode dynamic", "needs its author's code"},
    {OutputRule::kUnknown, "CounterProvider InputMaker opr::Loop", "part of a MegBrain loop"},
    {OutputRule::kUnknown, "WinogradFilterPreprocess",
     "holds a filter transformed for MegEngine's kernels"},
    {OutputRule::kUnknown,
     "AdaptivePoolingBackwardV1 ArgsortBackward BatchNormBackwardV1 CheckHasInf CheckNonFinite "
     "Convolution3DBackwardFilter CorrelationBackwardData1 CorrelationBackwardData2 "
     "DeformableConvBackwardDataV1 DeformableConvBackwardFilterV1 DeformablePSROIPoolingBackward "
     "DiagBackward DropoutBackward FakeQuantBackward GeneralNormBackward "
     "GroupLocalBackwardDataV2 GroupLocalBackwardFilterV2 GroupNormBackward Images2NeibsBackward "
     "IndexingRemapBackward InstanceNormBackward LRNBackward LSQBackward LSTMBackward "
     "LayerNormBackward LocalBackwardDataV2 LocalBackwardFilterV2 LocalShareBackwardDataV1 "
     "LocalShareBackwardFilterV1 MultiHeadAttnBackward PaddingBackward ParamPackConcat "
     "RNNBackward ROIAlignBackwardV1 ROIPoolingBackward "
     "RegionRestrictedConvolutionBackwardFilter RemapBackwardDataV1 RemapBackwardMatV1 "
     "ResizeBackward ShuffleRNGBackward SlidingWindowTransposeBackward SoftmaxBackward "
     "TQTBackward VirtualGrad WarpPerspectiveBackwardDataV2 WarpPerspectiveBackwardMatV2 "
     "WhereBackward",
     "only for training"},
};

uint64_t Hash(std::string_view text) {
  constexpr uint64_t kSeed = 20160701;
  return XXH64(text.data(), text.size(), kSeed);
}

std::string_view WithoutVersion(std::string_view name) {
  const bool versioned = name[name.size() - 2] == 'V' && '0' <= name.back() && name.back() <= '9';
  return versioned ? name.substr(0, name.size() - 2) : name;
}

std::unordered_map<uint64_t, OperatorKind> KindsById() {
  std::unordered_map<uint64_t, OperatorKind> kinds;
  for (auto [outputs, names, refusal] : kOperators) {
    while (!names.empty()) {
      const std::string_view registered = names.substr(0, names.find(' '));
      names.remove_prefix(std::min(names.size(), registered.size() + 1));
      const OperatorKind kind = {WithoutVersion(registered), outputs, refusal};
      // The three spellings never collide, so one map serves every container.
      kinds[Hash(kind.name)] = kind;
      kinds[Hash(std::string(kind.name) + '\0')] = kind;
      kinds[Hash(std::string(registered) + '\0')] = kind;
    }
  }
  return kinds;
}

}  // namespace

std::vector<OperatorKind> AllKinds() {
  std::vector<OperatorKind> kinds;
  for (const auto& [id, kind] : KindsById()) {
    if (id == Hash(kind.name)) kinds.push_back(kind);
  }
  std::ranges::sort(kinds, {}, &OperatorKind::name);
  return kinds;
}

OperatorKind KindOf(uint64_t id) {
  static const auto& kinds = *new auto(KindsById());
  const auto found = kinds.find(id);
  return found == kinds.end() ? OperatorKind() : found->second;
}

}  // namespace relite::mge
