/* A user's program: server BUNDLE. The bundle has search-spaces/gemm.py in float32, with N=48, K=40 and a dynamic M. */
#include <stdio.h>
#include <tilewright/tilewright.h>

enum { kMostRows = 100, kColumns = 48, kDepth = 40 };

static float a[kMostRows][kDepth] __attribute__((aligned(16)));
static float b[kDepth][kColumns] __attribute__((aligned(16)));
static float c[kMostRows][kColumns] __attribute__((aligned(16)));

static int failed(tw_status status) {
  if (status != TW_OK) fprintf(stderr, "%s\n", tw_last_error());
  return status != TW_OK;
}

static DLTensor matrix(void* data, int64_t* shape) {
  const DLTensor tensor = {data, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 0};
  return tensor;
}

static int is_product(int rows) {
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      float sum = 0;
      for (int k = 0; k < kDepth; ++k) sum += a[row][k] * b[k][column];
      if (sum != c[row][column]) return 0;
    }
  }
  return 1;
}

static int serve(tw_kernel* gemm, int rows) {
  const tw_argument problem[] = {tw_int("M", rows), tw_int("N", kColumns), tw_int("K", kDepth),
                                 tw_string("dtype", "float32")};
  int64_t shapes[3][2] = {{rows, kDepth}, {kDepth, kColumns}, {rows, kColumns}};
  const DLTensor tensors[] = {matrix(a, shapes[0]), matrix(b, shapes[1]), matrix(c, shapes[2])};
  const DLTensor* const all[] = {&tensors[0], &tensors[1], &tensors[2]};
  tw_answer answer;
  for (int k = 0; k < kDepth; ++k) {
    for (int row = 0; row < rows; ++row) a[row][k] = (float)((row * rows + k) % 7 - 3);
    for (int column = 0; column < kColumns; ++column) b[k][column] = (float)((k * 3 + column) % 5 - 2);
  }
  if (failed(tw_lookup(gemm, problem, 4, &answer)) || failed(tw_launch(gemm, all, 3, NULL, 0, NULL))) return 0;
  printf("M=%d: %s, %s\n", rows, answer.match == TW_EXACT ? "exact" : "nearest", is_product(rows) ? "right" : "WRONG");
  return is_product(rows);
}

int main(int argc, char** argv) {
  tw_catalog* catalog = NULL;
  tw_kernel* gemm = NULL;
  if (argc != 2 || failed(tw_open(argv[1], &catalog))) return 2;
  const int served = !failed(tw_find_kernel(catalog, "gemm", NULL, &gemm)) && serve(gemm, 64) && serve(gemm, 1) &&
                     serve(gemm, kMostRows - 1);
  tw_close(catalog);
  return served ? 0 : 1;
}
