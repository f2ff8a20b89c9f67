// Makes the kernels of products_kernel.h into algorithms.
//
// An operator describes itself with a type that has
//   static std::vector<WindowAxis> Axes(const Problem&)
//   static ProductShape Shape(const Problem&)
//   static double Steps(const Problem&)             of the longest sum
//   template <typename T> static P Prepare(const Problem&)    its Product, without addresses
//   static void Bind(P&, const Args&)
#pragma once

#include "dnn/cuda/cost.h"
#include "dnn/cuda/float_types.h"
#include "dnn/cuda/launch.h"
#include "dnn/cuda/windows/geometry.h"
#include "dnn/cuda/windows/products_kernel.h"

namespace relite::cuda {

const char* DeclineProducts(const Problem& problem, const std::vector<WindowAxis>& axes,
                            const ProductShape& shape);
Grid TileGrid(const ProductShape& shape);
double DirectCost(const Problem& problem, const ProductShape& shape, double steps);
double TiledCost(const Problem& problem, const ProductShape& shape, double steps);

template <typename Operator, typename T>
using ProductFor = decltype(Operator::template Prepare<T>(std::declval<const Problem&>()));

template <typename Operator, typename Body>
Kernel LaunchProducts(const Body& prepared, const Grid& grid) {
  return [prepared, grid](const Args& args) {
    Body body = prepared;
    Operator::Bind(body.product, args);
    Launch(args, grid, body);
  };
}

// Its grid never outgrows a device, as each thread loops over results.
template <typename Operator>
Algorithm DirectAlgorithm() {
  return {
      .name = "direct",
      .decline =
          [](const Problem& problem) {
            return DeclineProducts(problem, Operator::Axes(problem), Operator::Shape(problem));
          },
      .cost =
          [](const Problem& problem) {
            return DirectCost(problem, Operator::Shape(problem), Operator::Steps(problem));
          },
      .prepare =
          [](const Problem& problem) {
            const ProductShape shape = Operator::Shape(problem);
            const int64_t results = problem.outputs[0].count();
            return VisitFloat(problem.inputs[0].dtype, [&]<typename T>(T) {
              const DirectProducts<ProductFor<Operator, T>> body = {
                  Operator::template Prepare<T>(problem), results, Divisor::Of(shape.columns),
                  Divisor::Of(shape.batches)};
              return LaunchProducts<Operator>(body, GridForItems(problem.handle, results));
            });
          },
  };
}

template <typename Operator>
Algorithm TiledAlgorithm() {
  return {
      .name = "tiled",
      .decline =
          [](const Problem& problem) {
            const ProductShape shape = Operator::Shape(problem);
            if (const char* reason = DeclineProducts(problem, Operator::Axes(problem), shape))
              return reason;
            return DeclineGrid<TiledProducts<ProductFor<Operator, float>>>(problem.handle,
                                                                           TileGrid(shape));
          },
      .cost =
          [](const Problem& problem) {
            return TiledCost(problem, Operator::Shape(problem), Operator::Steps(problem));
          },
      .prepare =
          [](const Problem& problem) {
            return VisitFloat(problem.inputs[0].dtype, [&]<typename T>(T) {
              const TiledProducts<ProductFor<Operator, T>> body = {
                  Operator::template Prepare<T>(problem)};
              return LaunchProducts<Operator>(body, TileGrid(body.product.shape));
            });
          },
  };
}

}  // namespace relite::cuda
