/* Looks up tuned configs, and launches the kernels of a bundle. docs/deploy.md is the manual.
 *
 * Any number of threads may call any function, but for tw_close. None aborts or throws. */
#ifndef TILEWRIGHT_TILEWRIGHT_H_
#define TILEWRIGHT_TILEWRIGHT_H_

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  TW_OK = 0,
  TW_MISS = 1,         /* Nothing that was tuned serves this problem. */
  TW_OTHER_DEVICE = 2, /* It was tuned only on another model of device, or for other threads. */
  TW_STALE = 3,        /* It was tuned from an older text of the kernel. */
  TW_BAD_ARGUMENT = 4,
  TW_BAD_TENSOR = 5,  /* Of the wrong type, shape, strides, alignment or device. */
  TW_BAD_FILE = 6,    /* Unreadable, truncated, altered, or from a later release. */
  TW_UNSUPPORTED = 7, /* This machine lacks the device, or a feature that the binary needs. */
  TW_FAILED = 8       /* The kernel's assert, the driver or the system failed. */
} tw_status;

/* Why this thread's last call did not return TW_OK. It lasts until the thread's next call. */
const char* tw_last_error(void);
const char* tw_version(void);

/* A store or a bundle, open for reading. Every pointer that it hands out lasts until it is closed. */
typedef struct tw_catalog tw_catalog;

tw_status tw_open(const char* path, tw_catalog** catalog);
/* Reads the file again. Other threads go on meanwhile, and after a failure all is as it was. */
tw_status tw_reload(tw_catalog* catalog);
/* No call may be under way, and no GPU work or graph may still need its kernels. */
void tw_close(tw_catalog* catalog);
/* JSON: a list of {"kernel", "file", "device", "threads", "problems", "launches"}. */
tw_status tw_contents(tw_catalog* catalog, const char** json);

typedef struct {
  const char* name;  /* "cpu", "cuda" or "cuda:N". NULL: a GPU if there is one and the kernel was tuned on one. */
  const char* model; /* Whose results to take, as in tw_contents. NULL: the device's own. */
  int threads;       /* That a CPU kernel was tuned for. 0: the most that there are cores for, or else the fewest. */
} tw_device;

/* A kernel of a catalog, on one device. It follows reloads. */
typedef struct tw_kernel tw_kernel;

/* `name` is "FUNCTION", "FILE.py" or "FILE.py:FUNCTION". If that file exists, only what was tuned from its text counts
 * as current. `device` may be NULL. A kernel that was never tuned is found too, and its lookups miss. */
tw_status tw_find_kernel(tw_catalog* catalog, const char* name, const tw_device* device, tw_kernel** kernel);

/* From now on, adds each problem that has no exact answer to a CSV file, which `tune --problems` takes. NULL stops. */
tw_status tw_log_misses(tw_kernel* kernel, const char* path);

typedef enum { TW_INT = 0, TW_BOOL = 1, TW_FLOAT = 2, TW_STRING = 3, TW_JSON = 4 } tw_kind;

typedef struct {
  const char* name;
  tw_kind kind;
  int64_t integer;  /* TW_INT and TW_BOOL */
  double real;      /* TW_FLOAT */
  const char* text; /* TW_STRING; and TW_JSON, which is for None, lists and dicts */
} tw_argument;

static inline tw_argument tw_int(const char* name, int64_t value) {
  const tw_argument argument = {name, TW_INT, value, 0, ""};
  return argument;
}
static inline tw_argument tw_bool(const char* name, int value) {
  const tw_argument argument = {name, TW_BOOL, value != 0, 0, ""};
  return argument;
}
static inline tw_argument tw_float(const char* name, double value) {
  const tw_argument argument = {name, TW_FLOAT, 0, value, ""};
  return argument;
}
static inline tw_argument tw_string(const char* name, const char* value) {
  const tw_argument argument = {name, TW_STRING, 0, 0, value};
  return argument;
}

typedef enum { TW_NONE = 0, TW_EXACT = 1, TW_NEAREST = 2 } tw_match;

typedef struct {
  tw_match match;
  double time_us;            /* As it was measured: for TW_NEAREST, on a neighbouring shape. */
  const char* config_json;   /* An object. */
  const tw_argument* config; /* The same, by name. */
  size_t config_count;
  const char* device;   /* The model that it was measured on. */
  const char* compiler; /* The version of Tilewright that it was measured with. */
  const void* reserved[4];
} tw_answer;

/* The config for a problem. Arguments that have defaults may be left out. Under TW_OTHER_DEVICE and TW_STALE the answer
 * is filled in all the same, for a caller who wants it; after any other failure its match is TW_NONE. */
tw_status tw_lookup(const tw_kernel* kernel, const tw_argument* problem, size_t count, tw_answer* answer);

/* Runs the kernel on `tensors`: all of its parameters in order, and then its scratch tensors. Their shapes and types
 * say which problem it is, and `problem` adds what they do not; it may be NULL. On a GPU the work is only queued, on
 * `stream`: a CUstream or cudaStream_t of the primary context. */
tw_status tw_launch(tw_kernel* kernel, const DLTensor* const* tensors, size_t tensor_count, const tw_argument* problem,
                    size_t count, void* stream);

/* Reads, checks and loads all of the kernel's binaries now, and not at their first launches. */
tw_status tw_prepare(tw_kernel* kernel);

typedef enum {
  TW_INPUT = 0,
  TW_WRITTEN = 1, /* Written, and maybe read. */
  TW_RESULT = 2,  /* What the TileLang function would return. Its first contents do not matter. */
  TW_SCRATCH = 3
} tw_role;

enum { TW_MOST_AXES = 12, TW_MOST_TENSORS = 64 };

typedef struct {
  const char* name;
  tw_role role;
  DLDataType dtype;
  int ndim;
  int64_t shape[TW_MOST_AXES];
  int64_t strides[TW_MOST_AXES]; /* In elements. */
} tw_tensor_form;

/* The tensors that tw_launch would need. `tensors` may leave out all results and scratch, and their data is not used.
 * `forms` has room for TW_MOST_TENSORS. `answer`, which may be NULL, gets the config that would run. */
tw_status tw_describe(tw_kernel* kernel, const DLTensor* const* tensors, size_t tensor_count,
                      const tw_argument* problem, size_t count, tw_tensor_form* forms, size_t* form_count,
                      tw_answer* answer);

#ifdef __cplusplus
}
#endif

#endif /* TILEWRIGHT_TILEWRIGHT_H_ */
