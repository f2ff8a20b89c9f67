/* The enumerations of the MegEngine Lite API. Their values are fixed by its existing clients. */
#ifndef LITE_COMMON_ENUM_C_H_
#define LITE_COMMON_ENUM_C_H_

typedef enum { DEBUG = 0, INFO = 1, WARN = 2, ERROR = 3 } LiteLogLevel;

/* Every failure has the code LITE_INTERNAL_ERROR. */
typedef enum { OK = 0, LITE_INTERNAL_ERROR = 1, LITE_UNKNOWN_ERROR = 2 } ErrorCode;

typedef enum { LITE_DEFAULT = 0 } LiteBackend;

/* Relite runs on LITE_CPU and LITE_CUDA. LITE_DEVICE_DEFAULT is the CPU. */
typedef enum {
  LITE_CPU = 0,
  LITE_CUDA = 1,
  LITE_ATLAS = 3,
  LITE_NPU = 4,
  LITE_CAMBRICON = 5,
  LITE_DEVICE_DEFAULT = 7
} LiteDeviceType;

typedef enum {
  LITE_FLOAT = 0,
  LITE_HALF = 1,
  LITE_INT = 2,
  LITE_INT16 = 3,
  LITE_INT8 = 4,
  LITE_UINT8 = 5, /* Also a model's bool. */
  /* uint32. The Python package uses this number for uint16, so liblite_shared.so accepts it only
   * for a tensor that already has the type. */
  LITE_UINT = 6,
  LITE_UINT16 = 7,
  LITE_INT64 = 8
} LiteDataType;

/* Where to look for a name. LITE_IO tries the inputs, then the outputs. */
typedef enum { LITE_IO = 0, LITE_INPUT = 1, LITE_OUTPUT = 2 } LiteTensorPhase;

/* An output with LITE_IO_SHAPE gets a layout and no values. */
typedef enum { LITE_IO_VALUE = 0, LITE_IO_SHAPE = 1 } LiteIOType;

/* Bits, which can be combined. */
typedef enum {
  LITE_ALGO_HEURISTIC = 1,
  LITE_ALGO_PROFILE = 2,      /* Choose algorithms by timing them. */
  LITE_ALGO_REPRODUCIBLE = 4, /* The same bits on every run. */
  LITE_ALGO_OPTIMIZED = 8
} LiteAlgoSelectStrategy;

/* No function takes this. */
typedef enum {
  LITE_NOT_COMPAT = 0,
  LITE_SERIES_COMPAT = 1,
  LITE_VENDOR_COMPAT = 2,
  LITE_CACHE_COMPAT_LEVEL_CNT = 3
} LiteOpenCLCacheCompatLevel;

#endif /* LITE_COMMON_ENUM_C_H_ */
