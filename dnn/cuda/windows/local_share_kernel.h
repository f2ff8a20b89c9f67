// Local-share convolution and its gradients, as the Products of products_kernel.h.
#pragma once

#include "dnn/cuda/windows/products_kernel.h"
#include "dnn/cuda/windows/sliding.h"

namespace relite::cuda {

struct ImageStrides {
  RELITE_DEVICE int64_t Offset(int64_t n, int64_t c, int y, int x) const {
    return n * image + c * channel + y * row + x * column;
  }

  int64_t image, channel, row, column;
};

// In terms of the forward operator, whichever of its three tensors is being computed.
struct LocalShareGeometry {
  struct Cell {
    int group, row, column;
  };
  struct FilterStrides {
    int64_t group, grid_row, grid_column, in_channel, row, column, out_channel;
  };

  RELITE_DEVICE Cell CellAt(int64_t number) const {
    const auto cell = static_cast<int>(number / groups);
    return {static_cast<int>(number % groups), cell / grid_columns, cell % grid_columns};
  }
  RELITE_DEVICE int RowOf(const Cell& cell, int pixel) const {
    return cell.row * cell_rows + pixel / cell_columns;
  }
  RELITE_DEVICE int ColumnOf(const Cell& cell, int pixel) const {
    return cell.column * cell_columns + pixel % cell_columns;
  }

  RELITE_DEVICE int64_t XOffset(int image, int group, int channel, int row, int column) const {
    return x.Offset(image, int64_t{group} * in_channels + channel, row, column);
  }
  RELITE_DEVICE int64_t YOffset(int image, int group, int channel, int row, int column) const {
    return y.Offset(image, int64_t{group} * out_channels + channel, row, column);
  }
  RELITE_DEVICE int64_t FilterOffset(const Cell& cell, int in, int row, int column, int out) const {
    return cell.group * filter.group + cell.row * filter.grid_row +
           cell.column * filter.grid_column + in * filter.in_channel + row * filter.row +
           column * filter.column + out * filter.out_channel;
  }

  SlidingAxis rows, columns;
  int groups, in_channels, out_channels;  // The channels of one group.
  int grid_columns, cell_rows, cell_columns;
  ImageStrides x, y;
  FilterStrides filter;
};

template <typename T>
struct LocalShareOperands {
  using Element = T;

  ProductShape shape;
  LocalShareGeometry geometry;
  const T* left;
  const T* right;
  T* result;
};

// For each cell and group: (images and pixels) by (output channels), over taps and input channels.
template <typename T>
struct LocalShareOutput : LocalShareOperands<T> {
  struct Batch {
    LocalShareGeometry::Cell cell;
    int steps;
  };

  RELITE_DEVICE Batch BatchAt(int64_t batch) const {
    const LocalShareGeometry& g = this->geometry;
    return {g.CellAt(batch), g.rows.size * g.columns.size};
  }
  RELITE_DEVICE Line<T> Left(const Batch& batch, int row, int tap) const {
    const LocalShareGeometry& g = this->geometry;
    const int pixels = g.cell_rows * g.cell_columns;
    const int y = g.rows.InputOf(g.RowOf(batch.cell, row % pixels), tap / g.columns.size);
    const int x = g.columns.InputOf(g.ColumnOf(batch.cell, row % pixels), tap % g.columns.size);
    if (y < 0 || x < 0) return {};
    return {this->left + g.XOffset(row / pixels, batch.cell.group, 0, y, x), g.x.channel};
  }
  RELITE_DEVICE Line<T> Right(const Batch& batch, int channel, int tap) const {
    const LocalShareGeometry& g = this->geometry;
    return {this->right +
                g.FilterOffset(batch.cell, 0, tap / g.columns.size, tap % g.columns.size, channel),
            g.filter.in_channel};
  }
  RELITE_DEVICE void Store(const Batch& batch, int row, int channel, float sum) const {
    const LocalShareGeometry& g = this->geometry;
    const int pixels = g.cell_rows * g.cell_columns;
    const int y = g.RowOf(batch.cell, row % pixels);
    const int x = g.ColumnOf(batch.cell, row % pixels);
    this->result[g.YOffset(row / pixels, batch.cell.group, channel, y, x)] = FromFloat<T>(sum);
  }
};

// For each input pixel and group: (images) by (input channels), over the windows on that pixel,
// which may lie in different cells, and output channels.
template <typename T>
struct LocalShareDataGradient : LocalShareOperands<T> {
  struct Batch {
    int group, row, column;
    TapRun down, across;
    int steps;
  };

  RELITE_DEVICE Batch BatchAt(int64_t batch) const {
    const LocalShareGeometry& g = this->geometry;
    const auto pixel = static_cast<int>(batch / g.groups);
    const int row = pixel / g.columns.input;
    const int column = pixel % g.columns.input;
    const TapRun down = g.rows.TapsOn(row);
    const TapRun across = g.columns.TapsOn(column);
    return {static_cast<int>(batch % g.groups), row, column, down, across,
            down.count * across.count};
  }
  RELITE_DEVICE Line<T> Left(const Batch& batch, int image, int window) const {
    const LocalShareGeometry& g = this->geometry;
    const int y = batch.down.Position(window / batch.across.count);
    const int x = batch.across.Position(window % batch.across.count);
    return {this->left + g.YOffset(image, batch.group, 0, y, x), g.y.channel};
  }
  RELITE_DEVICE Line<T> Right(const Batch& batch, int channel, int window) const {
    const LocalShareGeometry& g = this->geometry;
    const int i = window / batch.across.count;
    const int j = window % batch.across.count;
    const LocalShareGeometry::Cell cell = {batch.group, batch.down.Position(i) / g.cell_rows,
                                           batch.across.Position(j) / g.cell_columns};
    return {this->right + g.FilterOffset(cell, channel, batch.down.Tap(i), batch.across.Tap(j), 0),
            g.filter.out_channel};
  }
  RELITE_DEVICE void Store(const Batch& batch, int image, int channel, float sum) const {
    this->result[this->geometry.XOffset(image, batch.group, channel, batch.row, batch.column)] =
        FromFloat<T>(sum);
  }
};

// For each cell and group: (taps and input channels) by (output channels), over the cell's pixels
// and images.
template <typename T>
struct LocalShareFilterGradient : LocalShareOperands<T> {
  struct Batch {
    LocalShareGeometry::Cell cell;
    int steps;
  };

  RELITE_DEVICE Batch BatchAt(int64_t batch) const {
    const LocalShareGeometry& g = this->geometry;
    return {g.CellAt(batch), g.cell_rows * g.cell_columns};
  }
  RELITE_DEVICE Line<T> Left(const Batch& batch, int row, int pixel) const {
    const LocalShareGeometry& g = this->geometry;
    const int tap = row / g.in_channels;
    const int y = g.rows.InputOf(g.RowOf(batch.cell, pixel), tap / g.columns.size);
    const int x = g.columns.InputOf(g.ColumnOf(batch.cell, pixel), tap % g.columns.size);
    if (y < 0 || x < 0) return {};
    return {this->left + g.XOffset(0, batch.cell.group, row % g.in_channels, y, x), g.x.image};
  }
  RELITE_DEVICE Line<T> Right(const Batch& batch, int channel, int pixel) const {
    const LocalShareGeometry& g = this->geometry;
    const int y = g.RowOf(batch.cell, pixel);
    const int x = g.ColumnOf(batch.cell, pixel);
    return {this->right + g.YOffset(0, batch.cell.group, channel, y, x), g.y.image};
  }
  RELITE_DEVICE void Store(const Batch& batch, int row, int channel, float sum) const {
    const LocalShareGeometry& g = this->geometry;
    const int tap = row / g.in_channels;
    this->result[g.FilterOffset(batch.cell, row % g.in_channels, tap / g.columns.size,
                                tap % g.columns.size, channel)] = FromFloat<T>(sum);
  }
};

}  // namespace relite::cuda
