/* A binary for made-up bundles, as the CPU back end would write it. Each block sets Y[block] = X[block] + 1. */
void fill(void* const* tensors, char* scratch, int block) {
  (void)scratch;
  ((float*)tensors[1])[block] = ((const float*)tensors[0])[block] + 1;
}

/* The same for all of the N elements in one block, with N after the tensors. */
void fill_all(void* const* tensors, char* scratch, int block) {
  (void)block;
  for (int at = 0; at < (int)(long)tensors[2]; ++at) fill(tensors, scratch, at);
}
