/* Tensors of the MegEngine Lite API. global_c.h has the rules for errors, handles and threads.
 *
 * A tensor is a layout, strides and shared storage, which is allocated and zeroed on first use.
 */
#ifndef LITE_TENSOR_C_H_
#define LITE_TENSOR_C_H_

#include <stddef.h>
#include <stdint.h>

#include "common_enum_c.h"
#include "macro.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LAYOUT_MAX_DIM (7)

/* An ndim of 0 means "no layout yet"; a scalar has the shape [1]. */
typedef struct LiteLayout {
  size_t shapes[LAYOUT_MAX_DIM];
  size_t ndim;
  LiteDataType data_type;
} LiteLayout;

typedef struct LiteTensorDesc {
  int is_pinned_host; /* With LITE_CUDA: host memory that the device copies quickly. */
  LiteLayout layout;
  LiteDeviceType device_type;
  int device_id;
} LiteTensorDesc;

typedef void* LiteTensor;

extern LITE_API const LiteLayout default_layout;   /* No layout, LITE_FLOAT. */
extern LITE_API const LiteTensorDesc default_desc; /* default_layout on the CPU. */

/* A tensor without a layout takes the type of its first layout or copy. */
LITE_API int LITE_make_tensor(LiteTensorDesc description, LiteTensor* tensor);

/* Storage lives on while another tensor refers to it. */
LITE_API int LITE_destroy_tensor(LiteTensor tensor);

/* Makes the tensor contiguous. It keeps its address and bytes if they fit its storage, and
 * otherwise moves to new storage. A slice cannot grow. */
LITE_API int LITE_set_tensor_layout(LiteTensor tensor, LiteLayout layout);

/* Makes the tensor borrow `data`, which may have any alignment and is never freed. The storage is
 * as large as the current layout, however large `bytes` is. */
LITE_API int LITE_reset_tensor_memory(LiteTensor tensor, void* data, size_t bytes);

/* Sets the layout, then borrows `data`. */
LITE_API int LITE_reset_tensor(LiteTensor tensor, LiteLayout layout, void* data);

/* For contiguous tensors. One extent may be -1. */
LITE_API int LITE_tensor_reshape(LiteTensor tensor, const int* shape, int ndim);

/* A view of the first `count` axes, which the caller destroys. The values count as signed: a
 * negative bound counts from the end, and a negative step walks backwards. NULL steps are 1. */
LITE_API int LITE_tensor_slice(LiteTensor tensor, const size_t* start, const size_t* end,
                               const size_t* step, size_t count, LiteTensor* slice);

LITE_API int LITE_tensor_fill_zero(LiteTensor tensor);

/* Between any devices; it has finished when it returns. The types must agree. A contiguous
 * destination takes the source's shape, and a strided one must have it. */
LITE_API int LITE_tensor_copy(LiteTensor destination, LiteTensor source);

/* Gives `destination` the storage and layout of `source`. */
LITE_API int LITE_tensor_share_memory_with(LiteTensor destination, LiteTensor source);

/* Joins tensors along `axis` into a new one, which the caller destroys. LITE_DEVICE_DEFAULT and the
 * id -1 stand for the first tensor's. The result is never pinned. */
LITE_API int LITE_tensor_concat(LiteTensor* tensors, int count, int axis,
                                LiteDeviceType device_type, int device_id, LiteTensor* result);

/* The address of the first element, or of the one at `index`, whose missing entries are 0. */
LITE_API int LITE_get_tensor_memory(LiteTensor tensor, void** data);
LITE_API int LITE_get_tensor_memory_with_index(LiteTensor tensor, const size_t* index, size_t count,
                                               void** data);

/* Of the elements, not of the storage. */
LITE_API int LITE_get_tensor_total_size_in_byte(LiteTensor tensor, size_t* bytes);
LITE_API int LITE_get_tensor_layout(LiteTensor tensor, LiteLayout* layout);
LITE_API int LITE_get_tensor_device_type(LiteTensor tensor, LiteDeviceType* device_type);
LITE_API int LITE_get_tensor_device_id(LiteTensor tensor, int* device_id);
LITE_API int LITE_is_pinned_host(LiteTensor tensor, int* is_pinned_host);
LITE_API int LITE_is_memory_continue(LiteTensor tensor, int* is_contiguous);

#ifdef __cplusplus
}
#endif

#endif /* LITE_TENSOR_C_H_ */
