// Rewrites a graph into a faster one with the same results.
#pragma once

#include "lite/graph/graph.h"

namespace relite {

// Whether UseCpuTypes or UseDeviceHalves can find anything.
bool TakesOtherTypesOnCpu(const Graph& graph);

// Replaces float operators between Dequantize and Quantize by ones on codes, which only the CPU
// has, and float16 arithmetic by float32. It comes before Optimize, which would dequantize the
// weights.
Graph UseCpuTypes(Graph graph, const std::vector<ValueId>& wanted);

// Replaces the operators that round as MegEngine's CPU kernels do by the plain float16 ones, which
// a device has.
Graph UseDeviceHalves(Graph graph, const std::vector<ValueId>& wanted);

// Returns a graph that computes `wanted`. Other values may be fused away; those that remain keep
// their ids. The rewrites hold for every input shape.
Graph Optimize(Graph graph, const std::vector<ValueId>& wanted);

// Joins the element-wise nodes of an optimized graph, for a device on which each node costs a
// launch.
Graph FuseChains(Graph graph, const std::vector<ValueId>& wanted);

// Brings the operators that only the CPU has into an optimized graph.
Graph FuseForCpu(Graph graph, const std::vector<ValueId>& wanted);

}  // namespace relite
