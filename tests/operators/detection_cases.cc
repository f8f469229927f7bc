// Detection and image operators: rows that real Caffe2 cannot record on a CPU, and refusals.
#include <array>

#include "c2bridge/tests/operators/op_test.h"

namespace c2bridge::test {
namespace {

constexpr OpCase Good(std::string_view name, std::string_view op, std::string_view args,
                      std::string_view in, std::string_view out) {
  return {.name = name, .op = op, .args = args, .in = in, .out = out};
}

constexpr std::string_view kImage = "float[1,2,4,4] ~0";
constexpr std::string_view kInSecondImage = "float[1,1,2,2] ~0; float[1,5] 1 0 0 1 1";

constexpr auto kCases = std::to_array({
    Good("Doubling", "UpsampleNearest", "", "float[1,2,1,2] 1 2 3 4",
         "float[1,2,2,4] 1 1 2 2 1 1 2 2 3 3 4 4 3 3 4 4"),
    Good("OneImage", "UpsampleNearest", "scale=3", "float[1,1,1] 7",
         "float[1,3,3] 7 7 7 7 7 7 7 7 7"),
    Good("AnyScale", "ResizeNearest3D", "temporal_scale=1.5 width_scale=0.5",
         "float[1,2,2,1,2] 1 2 3 4 5 6 7 8", "float[1,2,3,1,1] 1 1 3 5 5 7"),
    Good("Crop", "SpatialNarrowAs", "", "float[1,1,3,3] 1 2 3 4 5 6 7 8 9; float[1,1,2,2] ~0",
         "float[1,1,2,2] 1 2 4 5"),
    Good("WithoutChannels", "SpatialNarrowAs", "",
         "int32[1,2,2,2] 1 2 3 4 5 6 7 8; float[1,2,1] ~0", "int32[1,2,2,1] 1 3 5 7"),
    Good("TwoGroups", "GroupSpatialSoftmax", "num_classes=2",
         "float[1,4,1,2] 0 1.0986123 0 0 200 -200 200 0",
         "float[1,4,1,2] 0.5 0.75 0.5 0.25 0.5 0 0.5 1"),
    Good("Halves", "RoIPoolF", "pooled_w=2 spatial_scale=0.5",
         "float[1,1,2,4] 1 8 3 4 5 6 7 2; float[1,5] 0 0 0 6.4 2",
         "float[1,1,1,2] 8 7; int32[1,1,1,2] 1 6"),
    Good("ChannelForEachBin", "PSRoIPool", "group_size=2",
         "float[1,4,2,2] 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16; float[1,5] 0 0 0 1 1",
         "float[1,1,2,2] 1 6 11 16; int32[1,1,2,2] 0 1 2 3"),
    Good("MeansAndNothing", "PSRoIPool", "output_dim=2 spatial_scale=0.5",
         "float[1,2,2,2] 1 2 3 4 5 6 7 8; float[2,5] 0 0 0 3 1 0 8 8 9 9",
         "float[2,2,1,1] 1.5 5.5 0 0"),
    Good("AlignedPoint", "RoIAlign", "aligned=1", "float[1,1,2,2] 1 2 3 4; float[1,4] 1 1 1 1",
         "float[1,1,1,1] 0"),
    Good("UndefinedBox", "RoIPool", "", "float[1,1,1,1] 5; float[1,5] 0 nan nan nan nan",
         "float[1,1,1,1] 0"),
    Good("ImagesInAnyOrder", "BBoxTransform", "",
         "float[2,5] 1 0 0 30 30 0 0 0 30 30; float[2,4] 0 0 0 0 0 0 0 0; float[2,3] 10 10 1 20 20 "
         "1",
         "float[2,4] 0 0 19 19 0 0 9 9"),
    Good("Groups", "LC", "kernels=[1] group=2",
         "float[1,2,2] 1 2 3 4; float[2,2,1,1] 1 10 100 1000", "float[1,2,2] 1 200 30 4000"),
    Good("EmptyBatch", "Im2Col", "kernel=2", "float[0,2,3,3]", "float[0,8,2,2]"),
    Good("NegativePad", "BatchToSpace", "block_size=1 pad=-1", "float[1,1,1,1] 5",
         "float[1,1,3,3] 0 0 0 0 5 0 0 0 0"),

    Bad("Image", "RoIAlign", "", kInSecondImage, "in image 1, but the batch has 1"),
    Bad("Image", "RoIPool", "", kInSecondImage, "in image 1, but the batch has 1"),
    Bad("Columns", "RoIAlignRotated", "", "float[1,1,2,2] ~0; float[1,4] ~0", "5 or 6 columns"),
    Bad("NoBins", "RoIAlign", "pooled_h=0", kInSecondImage, "at least one bin"),
    Bad("InsideOut", "RoIAlign", "aligned=1", "float[1,1,2,2] ~0; float[1,4] 2 2 1 1",
        "negative or undefined size"),
    Bad("VastRegion", "RoIAlign", "", "float[1,1,2,2] ~0; float[1,4] 0 0 1e30 1e30",
        "more than 4194304 samples"),
    Bad("Channels", "PSRoIPool", "group_size=2", kInSecondImage, "a channel for each"),
    Bad("Image", "BBoxTransform", "", "float[1,5] -1 0 0 1 1; float[1,4] ~0; float[1,3] 9 9 1",
        "in image -1"),
    Bad("Deltas", "BBoxTransform", "", "float[1,4] ~0; float[1,6] ~0; float[1,3] 9 9 1",
        "a multiple of 4 columns"),
    Bad("Period", "BBoxTransform", "rotated=1 angle_bound_hi=0",
        "float[1,5] ~0; float[1,5] ~0; float[1,3] 9 9 1", "multiple of 180"),
    Bad("Deltas", "GenerateProposals", "",
        "float[1,1,2,2] ~0; float[1,4,2,1] ~0; float[1,3] 9 9 1; float[1,4] ~0",
        "bbox_deltas must have the shape", 2),
    Bad("Boxes", "BoxWithNMSLimit", "", "float[1,2] ~0; float[1,4] ~0", "boxes must have", 3),
    Bad("Splits", "BoxWithNMSLimit", "", "float[1,2] ~0; float[1,8] ~0; float[2] 2 -1",
        "cannot have 2 of the 1 regions", 3),
    Bad("Method", "BoxWithNMSLimit", "soft_nms_method=hard", "float[1,2] ~0; float[1,8] ~0",
        "linear or gaussian", 3),
    Bad("Inputs", "CollectRpnProposals", "", "float[1,5] ~0; float[1] 1", "for 5 levels"),
    Bad("Outputs", "DistributeFpnProposals", "", "float[0,5]", "takes 5 outputs", 3),
    Bad("InsideOut", "DistributeFpnProposals", "", "float[1,4] 9 0 0 9", "an area of -80", 5),
    Bad("Oblong", "HeatmapMaxKeypoint", "", "float[1,1,2,3] ~0; float[1,4] ~0", "square"),
    Bad("Index", "BatchPermutation", "", "float[2] 1 2; int32[2] 0 2", "index 2 is out of range"),
    Bad("Channels", "AffineChannel", "", "float[1,2] ~0; float[2] ~0; float[1] 1", "2 channels"),
    Bad("Groups", "GroupSpatialSoftmax", "", kImage, "groups of 81"),
    Bad("Larger", "SpatialNarrowAs", "", "float[1,1,2,2] ~0; float[1,1,2,3] ~0", "cannot narrow"),
    Bad("Filter", "LC", "kernel=1", "float[1,1,2,2] ~0; float[1,1,1,1,1,1] 1",
        "must have the shape"),
    Bad("NoKernel", "Im2Col", "", kImage, "kernels must be at least 1"),
    Bad("Patches", "Col2Im", "kernel=2", "float[3] ~0; float[1,1,2,2] ~0", "the patches of"),
    Bad("Blocks", "SpaceToBatch", "block_size=3", kImage, "do not tile"),
    Bad("Batch", "BatchToSpace", "", kImage, "a multiple of 4"),
    Bad("Scale", "UpsampleBilinear", "width_scale=0.0", kImage, "cannot scale by 0"),
});
const bool added = AddCases(kCases);

}  // namespace
}  // namespace c2bridge::test
