R"(// What the Intel SDM says that the dot-product instructions do, in plain C++.
static float model_bfloat16(unsigned word, int half) { return __builtin_bit_cast(float, word >> 16 * half << 16); }
static void model_vdpbf16ps(float& sum, unsigned a, unsigned b) {
  for (int half = 1; half >= 0; --half) sum += model_bfloat16(a, half) * model_bfloat16(b, half);
}
static void model_vpdpbusd(int& sum, unsigned a, unsigned b) {
  for (int byte = 0; byte < 4; ++byte) sum += (unsigned char)(a >> 8 * byte) * (signed char)(b >> 8 * byte);
}
static void model_vpmaddwd(int& sum, unsigned a, unsigned b) {
  for (int half = 0; half < 2; ++half) sum += (short)(a >> 16 * half) * (short)(b >> 16 * half);
}
#define MODEL_LANES(name, instruction, Sum)                         \
  template <class V, class W> static V name(V sums, W a, W b) {     \
    for (unsigned lane = 0; lane < sizeof(V) / 4; ++lane) {         \
      Sum sum = sums[lane];                                         \
      model_##instruction(sum, a[lane], b[lane]);                   \
      sums[lane] = sum;                                             \
    }                                                               \
    return sums;                                                    \
  }
MODEL_LANES(tw_dot_bfloat16x16, vdpbf16ps, float)
MODEL_LANES(tw_dot_int8x16, vpdpbusd, int)
MODEL_LANES(tw_dot_int8x8, vpdpbusd, int)
MODEL_LANES(tw_dot_int16x16, vpmaddwd, int)

static thread_local unsigned model_tiles[8][16][16];
static thread_local bool model_is_configured;
static void tw_amx_begin() { model_is_configured = true; }
static void tw_amx_end() { model_is_configured = false; }
static void model_move(int tile, const void* first, long stride, bool stores) {
  if (!model_is_configured) __builtin_trap();
  for (int row = 0; row < 16; ++row) {
    char* memory = (char*)first + row * stride;
    stores ? __builtin_memcpy(memory, model_tiles[tile][row], 64) : __builtin_memcpy(model_tiles[tile][row], memory, 64);
  }
}
template <class Sum> static void model_product(void (*dot)(Sum&, unsigned, unsigned), int c, int a, int b) {
  for (int m = 0; m < 16; ++m)
    for (int k = 0; k < 16; ++k)
      for (int n = 0; n < 16; ++n) dot((Sum&)model_tiles[c][m][n], model_tiles[a][m][k], model_tiles[b][k][n]);
}
#define model_tdpbf16ps model_vdpbf16ps
#define model_tdpbusd model_vpdpbusd
#define TW_TILE_LOAD(t, row, bytes) model_move(t, row, bytes, false)
#define TW_TILE_STORE(t, row, bytes) model_move(t, row, bytes, true)
#define TW_TILE_DOT(instruction, c, a, b) model_product(model_##instruction, c, a, b)
)"
