"""Regions, deformed convolutions, cost volumes, sorting, NMS, and a detector that uses them."""

import megengine as mge
import megengine.functional as F
import megengine.module as M
import numpy as np
from dumping import AS_TRACED, FUSED, apply, call, normal, rng, weight, write
from megengine.core.ops import builtin


def regions(x, rois, shifts):
    outputs = {
        "align": F.vision.roi_align(x, rois, (2, 3), "average", 0.5, 2, aligned=True),
        "align_unshifted": F.vision.roi_align(x, rois, 2, "average", 0.3, (3, 1), aligned=False),
        "pool_mean": F.vision.roi_pooling(x, rois, (3, 2), "average", 0.5),
    }
    align = builtin.ROIAlign("max", "NCHW", 0.5, 0.25, 2, 3, 2, 3)
    outputs["align_max"], outputs["align_places"] = apply(align, x, rois)
    outputs["pool_max"], outputs["pool_places"] = apply(
        builtin.ROIPooling("max", 0.5), F.floor(x), rois, mge.Tensor(np.int32([2, 3]))
    )
    for name, (fixed, part) in {"shifted": (0, 3), "coarse": (0, 2), "fixed": (1, 3)}.items():
        pool = builtin.DeformablePSROIPooling(
            no_trans=bool(fixed),
            spatial_scale=0.5,
            trans_std=0.2,
            pooled_h=3,
            pooled_w=3,
            part_size=part,
            sample_per_part=2,
        )
        outputs[name], outputs[f"{name}_counts"] = apply(pool, x, rois, shifts)
    return outputs


def regions_to_any_size(x, rois, size):
    outputs = {"mean": call(builtin.ROIPooling("average", 0.5), x, rois, size)}
    half = call(builtin.GetVarShape(), x[0, 0, ::2, ::2])
    outputs["max"], outputs["places"] = apply(
        builtin.ROIPooling("max", 0.5), F.floor(x), rois, half
    )
    return outputs


def region_inputs(batch, height, width, count):
    corners = rng.uniform(-4, 2 * width, (count, 2))
    rois = np.c_[rng.integers(0, batch, count), corners, corners + rng.uniform(0, 12, (count, 2))]
    # Inverted, outside, and on halves of pixels.
    rois[:3, 1:] = [[9, 8, 3, 2], [60, 50, 70, 66], [1, 3, 9, 5]]
    return {
        "x": normal(batch, 3, height, width),
        "rois": rois.astype(np.float32),
        "shifts": normal(count, 2, 3, 3),
    }


def deformations():
    dense, grouped = weight(10, 6, 3, 3), weight(2, 2, 3, 3, 2)
    bias = mge.Tensor(normal(1, 10, 1, 1))

    def function(x, other, offsets, mask):
        geometry = {"stride": (2, 1), "padding": (1, 1), "dilation": (1, 2), "groups": 2}
        return {
            "dense": F.deformable_conv2d(x, dense, offsets, mask, bias, padding=1),
            "grouped": F.deformable_conv2d(
                x, grouped, offsets[:, :24, ::2], mask[:, :12, ::2], **geometry
            ),
            "costs": F.vision.correlation(x, other, 1, 2, 1, 1, 2),
            "strided_costs": F.vision.correlation(x, other, 3, 3, 2, 2, 2),
            "distances": F.vision.correlation(x, other, 2, 1, 1, 1, 3, is_multiply=False),
        }

    return function


def deformation_inputs(batch, *size):
    return {
        "x": normal(batch, 6, *size),
        "other": normal(batch, 6, *size),
        "offsets": np.round(normal(batch, 36, *size) * 32) / 16,
        "mask": np.round(normal(batch, 18, *size) * 8) / 8,
    }


def sorting(x, k, boxes):
    outputs = {}
    for kind, values in {"float": x, "int": x.astype("int32"), "half": x.astype("float16")}.items():
        for name, descending in {"rising": False, "falling": True}.items():
            results = {
                "sort": F.sort(values, descending),
                "top": F.topk(values, 5, descending, no_sort=False),
            }
            for what, (picked, places) in results.items():
                outputs[f"{kind}_{what}_{name}"] = picked.astype("float32")
                outputs[f"{kind}_{what}_{name}_places"] = places
    outputs["given"], outputs["given_places"] = apply(builtin.TopK("value_idx_sorted"), x, k)
    outputs["kth"] = call(builtin.TopK("kth_only"), x, k)
    unordered = apply(builtin.TopK("value_idx_nosort"), x, k)[1]
    outputs["unordered"] = call(builtin.Argsort(), unordered)
    for limit in (4, 60):
        kept = apply(builtin.NMSKeep(0.25, limit), boxes)
        outputs[f"kept_{limit}"], outputs[f"count_{limit}"] = kept
    outputs["nms"] = F.vision.nms(boxes[0], x[0], 0.5, max_output=30)
    return outputs


def sorting_inputs(rows, columns, k):
    """Whole numbers, so that values tie and overlaps equal the threshold."""
    corners = rng.integers(0, 8, (rows, columns, 2))
    boxes = np.concatenate([corners, corners + rng.integers(-1, 7, corners.shape)], 2)
    return {
        "x": np.trunc(normal(rows, columns) * 4),
        "k": np.int32([k]),
        "boxes": boxes.astype(np.float32),
    }


class RetinaNet(M.Module):
    """From an image to its boxes, with anchors that follow the image's size."""

    WIDTH, CLASSES = 16, 4
    SHAPES = ((4, 4), (5.6, 2.8), (2.8, 5.6))  # Of the anchors, in strides.

    def __init__(self):
        super().__init__()
        widths = (8, 8, 16, 24, 32)
        self.stages = [
            M.Sequential(M.Conv2d(a, b, 3, 2, 1, bias=False), M.BatchNorm2d(b), M.ReLU())
            for a, b in zip((3, *widths), widths)
        ]
        self.lateral = [M.Conv2d(width, self.WIDTH, 1) for width in widths[2:]]
        self.smooth = [M.Conv2d(self.WIDTH, self.WIDTH, 3, 1, 1) for _ in widths[2:]]
        self.coarser = M.Conv2d(self.WIDTH, self.WIDTH, 3, 2, 1)
        self.classify, self.regress = (
            M.Sequential(
                M.Conv2d(self.WIDTH, self.WIDTH, 3, 1, 1),
                M.ReLU(),
                M.Conv2d(self.WIDTH, len(self.SHAPES) * values, 3, 1, 1),
            )
            for values in (self.CLASSES, 4)
        )

    def pyramid(self, x):
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(x)
        levels, above = [], None
        for lateral, smooth, level in reversed(list(zip(self.lateral, self.smooth, maps[2:]))):
            level = lateral(level)
            if above is not None:
                level = level + F.vision.interpolate(above, scale_factor=2, mode="nearest")
            above = level
            levels.insert(0, smooth(level))
        return [*levels, self.coarser(levels[-1])]

    def anchors(self, level, stride):
        """Rows of (x, y, width, height)."""
        height, width = level.shape[2], level.shape[3]
        grid = (height, width, len(self.SHAPES))
        ys, xs = (F.linspace(0.5, n - 0.5, n, device="xpux") for n in (height, width))
        parts = [xs.reshape(1, -1, 1), ys.reshape(-1, 1, 1), *map(mge.Tensor, zip(*self.SHAPES))]
        return F.stack([F.broadcast_to(part, grid) for part in parts], 3).reshape(-1, 4) * stride

    def forward(self, image):
        found = []
        for index, level in enumerate(self.pyramid(image)):
            scores = F.sigmoid(self.classify(level).transpose(0, 2, 3, 1).reshape(-1))
            deltas = self.regress(level).transpose(0, 2, 3, 1).reshape(-1, 4)
            scores, places = F.topk(scores, 60, descending=True, no_sort=False)
            scores, confident = F.cond_take(scores > 0.52, scores)
            places = places[confident]
            anchors = self.anchors(level, 8 << index)[places // self.CLASSES]
            deltas = deltas[places // self.CLASSES]
            centres = anchors[:, :2] + deltas[:, :2] * anchors[:, 2:]
            halves = anchors[:, 2:] * F.exp(deltas[:, 2:]) / 2
            boxes = F.concat([centres - halves, centres + halves], 1)
            found.append((F.maximum(boxes, 0), scores, places % self.CLASSES))
        boxes, scores, labels = (F.concat(parts) for parts in zip(*found))
        # Moving each class far from the others lets one NMS serve all.
        apart = boxes + labels.reshape(-1, 1).astype("float32") * (boxes.max() + 1)
        # F.vision.nms, which cannot be traced once a shape depends on data.
        order = apply(builtin.Argsort("descending"), scores.reshape(1, -1))[1].reshape(-1)
        kept, count = apply(builtin.NMSKeep(0.1, 100), apart[order].reshape(1, -1, 4))
        kept = order[kept[0][: count[0]]]
        return {"boxes": boxes[kept], "scores": scores[kept], "labels": labels[kept]}


def decisive_image(detector, size):
    """One whose scores are too far apart for rounding to reorder them."""
    while True:
        image = np.round(normal(1, 3, *size) * 4)
        if np.diff(detector(mge.Tensor(image))["scores"].numpy()).max() < -3e-5:
            return image


def main():
    runs = [region_inputs(2, 9, 11, 8), region_inputs(3, 6, 5, 5)]
    write("regions.traced", regions, runs, **AS_TRACED)
    runs = [deformation_inputs(1, 5, 6), deformation_inputs(2, 7, 5)]
    write("deformations.traced", deformations(), runs, **AS_TRACED)
    runs = [sorting_inputs(3, 40, 7), sorting_inputs(2, 150, -20), sorting_inputs(1, 4, -9)]
    write("sorting.traced", sorting, runs, **AS_TRACED)

    detector = RetinaNet()
    detector.eval()
    runs = [{"image": decisive_image(detector, size)} for size in ((64, 64), (96, 128))]
    write("retinanet.traced", detector, runs, **AS_TRACED)
    write("retinanet.fused", detector, runs, **FUSED)

    runs = []
    for shape, size in (((2, 9, 11, 8), (3, 2)), ((3, 6, 5, 5), (1, 7)), ((1, 14, 13, 9), (7, 6))):
        inputs = region_inputs(*shape)
        runs.append({"x": inputs["x"], "rois": inputs["rois"], "size": np.int32(size)})
    write("sized_regions.traced", regions_to_any_size, runs, **AS_TRACED)
